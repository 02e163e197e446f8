"""Objects from the live API: every list whole, or an error."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from http import HTTPStatus
from typing import TypeVar

from renderer.cluster.api import Api, ApiError
from renderer.cluster.cluster import CORE_TYPES, Cluster
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.core import DECLARATIVE_LABEL, ConfigMap
from renderer.cluster.kinds.gateway_api import GATEWAY_TYPES, GROUP, Gateway
from renderer.errors import Problems, Where
from renderer.shapes import Record

T = TypeVar("T")
PAGE_SIZE = 500
_RESTARTS = 3


def read_live(api: Api, problems: Problems, *, with_configuration: bool = False) -> Cluster:
    """Every object that we use. `with_configuration` also looks for the controller's ConfigMap, which has no label."""
    objects = []
    for kind in CORE_TYPES:
        objects += _list(api, kind, list_path(kind), list_query(kind, with_configuration=with_configuration), problems)
    try:
        served = gateway_paths(api)
        objects += [obj for kind, path in served.items() for obj in _list(api, kind, path, {}, problems)]
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        reason = (
            f"this user may not list Gateway API objects. Allow that in {GROUP}, as the RBAC that pfgitops ships does"
        )
        Where(problems).warn(f"{reason}, to have them in the snapshot.")
        return replace(Cluster.of(objects), no_gateway_api=reason)
    reason = "" if Gateway in served else "the cluster does not serve Gateway API. Install its CRDs"
    return replace(Cluster.of(objects), no_gateway_api=reason)


def list_path(kind: type[KubeObject], version: str = "") -> str:
    """Where the API lists a kind, across namespaces."""
    version = version or kind.API_VERSIONS[0]
    return f"/{'apis' if '/' in version else 'api'}/{version}/{kind.PLURAL}"


def list_query(kind: type[KubeObject], *, with_configuration: bool) -> dict[str, str]:
    """What narrows the list of a kind."""
    return {"labelSelector": "=".join(DECLARATIVE_LABEL)} if kind is ConfigMap and not with_configuration else {}


def gateway_paths(api: Api) -> dict[type[KubeObject], str]:
    """Where the cluster lists each Gateway API kind that it serves. Discovery needs no rights, unlike a list."""
    served = {
        (version, row.get("name"))
        for version in (row.get("groupVersion") for row in _discover(api, GROUP, "versions"))
        for row in _discover(api, str(version), "resources")
    }
    return {
        kind: list_path(kind, version)
        for kind in GATEWAY_TYPES
        for version in reversed(kind.API_VERSIONS)  # so that the newest is the one that stays
        if (version, kind.PLURAL) in served
    }


def _discover(api: Api, name: str, key: str) -> list[Record]:
    try:
        rows = api.get(f"/apis/{name}", {}).get(key)
    except ApiError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        return []
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []


def _list(api: Api, kind: type[KubeObject], path: str, query: dict[str, str], problems: Problems) -> list[KubeObject]:
    def read(items: Iterator[Record]) -> list[KubeObject]:
        faults = Problems()  # held back, since the list may yet be begun again
        objects = [found for raw in items if kind.is_relevant(raw) and (found := kind.read(raw, faults))]
        problems.extend(faults)
        return objects

    return read_list(api, kind, path, query, read)


def read_list(
    api: Api, kind: type[KubeObject], path: str, query: dict[str, str], read: Callable[[Iterator[Record]], T]
) -> T:
    """What `read` makes of a list's items, which are fetched a page at a time.

    A list whose continue token expires is begun again, since going on would mix two states of the cluster.
    """
    for _ in range(_RESTARTS):
        try:
            return read(_items(api, kind, path, query))
        except ApiError as error:
            if error.status != HTTPStatus.GONE:
                raise
    raise ApiError(f"the list of {kind.PLURAL} expired {_RESTARTS} times before its last page. Try again later.")


def _is_list(page: Record) -> bool:
    items = [] if page.get("items", False) is None else page.get("items")
    return isinstance(page.get("metadata"), dict) and isinstance(items, list) and all(type(i) is dict for i in items)


def _items(api: Api, kind: type[KubeObject], path: str, query: dict[str, str]) -> Iterator[Record]:
    tokens = [""]
    while True:
        page = api.get(path, query | {"limit": str(PAGE_SIZE)} | ({"continue": tokens[-1]} if tokens[-1] else {}))
        if not _is_list(page):
            raise ApiError(f"{api.host} did not answer with a list of {kind.PLURAL}. Is it the Kubernetes API?")
        yield from page["items"] or []
        if not (token := page["metadata"].get("continue")):
            return
        if token in tokens:
            raise ApiError(
                f"{api.host} sends the same page of {kind.PLURAL} again and again. Check any proxy before it."
            )
        tokens.append(token)

"""Objects from the live API: every list whole, or an error."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import TypeVar

from renderer.cluster.api import Api, ApiError
from renderer.cluster.cluster import CORE_TYPES, STANDARD_TYPES, TYPES, Cluster, Demand
from renderer.cluster.discovery import Discovery
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.config_map import DECLARATIVE_LABEL, ConfigMap
from renderer.errors import Problems
from renderer.shapes import Record

T = TypeVar("T")
PAGE_SIZE = 500
_RESTARTS = 3


def read_live(
    api: Api, problems: Problems, *, with_configuration: bool = False, demand: Demand = lambda _: ()
) -> Cluster:
    """The objects of the standard kinds, and of those that `demand` asks for in view of what has been read.

    `with_configuration` also looks for the controller's ConfigMap, which has no label.
    """
    cluster, discovery, pending, done = Cluster(), Discovery(api), list(STANDARD_TYPES), set()
    while pending:
        for kind in pending:
            query = list_query(kind, with_configuration=with_configuration)
            cluster = _with_kind(cluster, kind, discovery, partial(_list, api, kind, query=query, problems=problems))
        done.update(pending)
        needed = demand(cluster)
        pending = [kind for kind in TYPES if kind in needed and kind not in done]
    return cluster


def _with_kind(
    cluster: Cluster, kind: type[KubeObject], discovery: Discovery, read: Callable[[str], list[KubeObject]]
) -> Cluster:
    """The cluster with all objects of a kind, or with the reason for none. Of namesakes, the current group's stays."""
    try:
        paths = [path for group in reversed(kind.groups()) if (path := discovery.path(kind, group))]
        listed = Cluster.of(found for path in paths for found in read(path))
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN or kind in CORE_TYPES:
            raise
        return replace(cluster, forbidden=cluster.forbidden | {kind})
    if not paths:
        return replace(cluster, unserved=cluster.unserved | {kind})
    return replace(cluster, objects=cluster.objects | listed.objects)


def list_query(kind: type[KubeObject], *, with_configuration: bool) -> dict[str, str]:
    """What narrows the list of a kind."""
    return {"labelSelector": "=".join(DECLARATIVE_LABEL)} if kind is ConfigMap and not with_configuration else {}


def _list(api: Api, kind: type[KubeObject], path: str, query: dict[str, str], problems: Problems) -> list[KubeObject]:
    def read(items: Iterator[Record]) -> list[KubeObject]:
        faults = Problems()  # held back, since the list may yet be begun again
        trimmed = (kind.read(raw, faults, is_cluster_only=True) for raw in items if kind.is_relevant(raw))
        objects = [found for found in trimmed if found]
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

"""Objects from the live API: every list whole, or an error."""

from http import HTTPStatus

from renderer.cluster.api import Api, ApiError
from renderer.cluster.base import KubeObject
from renderer.cluster.objects import DECLARATIVE_LABEL, TYPES, Cluster, ConfigMap
from renderer.errors import Problems
from renderer.shapes import Record

PAGE_SIZE = 500
_RESTARTS = 3


def read_live(api: Api, problems: Problems, *, with_configuration: bool = False) -> Cluster:
    """Every object that we use. `with_configuration` also looks for the controller's ConfigMap, which has no label."""
    objects = []
    for kind in TYPES:
        query = {"labelSelector": "=".join(DECLARATIVE_LABEL)} if kind is ConfigMap and not with_configuration else {}
        objects += _list(api, kind, query, problems)
    return Cluster.of(objects)


def list_path(kind: type[KubeObject]) -> str:
    """Where the API lists a kind, across namespaces."""
    version = kind.API_VERSIONS[0]
    return f"/{'apis' if '/' in version else 'api'}/{version}/{kind.PLURAL}"


def _list(api: Api, kind: type[KubeObject], query: dict[str, str], problems: Problems) -> list[KubeObject]:
    """A list whose continue token expires is begun again, since going on would mix two states of the cluster."""
    for _ in range(_RESTARTS):
        try:
            return _pages(api, kind, query, problems)
        except ApiError as error:
            if error.status != HTTPStatus.GONE:
                raise
    raise ApiError(f"the list of {kind.PLURAL} expired {_RESTARTS} times before its last page. Try again later.")


def _is_list(page: Record) -> bool:
    items = [] if page.get("items", False) is None else page.get("items")
    return isinstance(page.get("metadata"), dict) and isinstance(items, list) and all(type(i) is dict for i in items)


def _pages(api: Api, kind: type[KubeObject], query: dict[str, str], problems: Problems) -> list[KubeObject]:
    found: list[KubeObject | None] = []
    faults, tokens = Problems(), [""]
    while True:
        page = api.get(
            list_path(kind), query | {"limit": str(PAGE_SIZE)} | ({"continue": tokens[-1]} if tokens[-1] else {})
        )
        if not _is_list(page):
            raise ApiError(f"{api.host} did not answer with a list of {kind.PLURAL}. Is it the Kubernetes API?")
        metadata = page["metadata"]
        found += [kind.read(raw, faults) for raw in page["items"] or [] if kind.is_relevant(raw)]
        if not metadata.get("continue"):
            problems += faults
            return [each for each in found if each]
        if metadata["continue"] in tokens:
            raise ApiError(
                f"{api.host} sends the same page of {kind.PLURAL} again and again. Check any proxy before it."
            )
        tokens.append(metadata["continue"])

"""Where a cluster lists each kind. Discovery needs no rights, unlike a list, so it tells absent from forbidden."""

from http import HTTPStatus

from renderer.cluster.api import Api, ApiError
from renderer.cluster.cluster import CORE_TYPES
from renderer.cluster.kinds.base import KubeObject


def list_path(kind: type[KubeObject], version: str = "") -> str:
    """Where the API lists a kind, across namespaces."""
    version = version or kind.API_VERSIONS[0]
    return f"/{'apis' if '/' in version else 'api'}/{version}/{kind.PLURAL}"


class Discovery:
    """What a cluster serves at one moment. Each question is put to it once, and only when a kind needs the answer."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._answers: dict[str, set[str]] = {}

    def path(self, kind: type[KubeObject], group: str) -> str | None:
        """Where the newest served version of a kind is listed in one of its API groups, if it is served there."""
        if kind in CORE_TYPES or not group:
            return list_path(kind) if group == kind.groups()[0] else None
        for version in kind.API_VERSIONS:
            if (
                version.startswith(f"{group}/")
                and version in self._ask(group, "versions", "groupVersion")
                and kind.PLURAL in self._ask(version, "resources", "name")
            ):
                return list_path(kind, version)
        return None

    def _ask(self, name: str, key: str, column: str) -> set[str]:
        if name not in self._answers:
            try:
                rows = self._api.get(f"/apis/{name}", {}).get(key)
            except ApiError as error:
                if error.status != HTTPStatus.NOT_FOUND:
                    raise
                rows = None
            rows = rows if isinstance(rows, list) else []
            self._answers[name] = {str(row.get(column)) for row in rows if isinstance(row, dict)}
        return self._answers[name]

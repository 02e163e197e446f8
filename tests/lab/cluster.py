"""The test cluster: objects of any kind, put into a real control plane."""

import contextlib
import copy
from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from tests.lab.control_plane import READER, ApiError, ControlPlane
from tests.lab.loopback import wait_until
from tests.lab.tree import Tree

_RBAC = "rbac.authorization.k8s.io"
_SWEPT = {"Node": "v1", "Service": "v1", "ConfigMap": "v1", "Ingress": "networking.k8s.io/v1"}
_DEFINITION = "CustomResourceDefinition"


class _Resource(NamedTuple):
    base: str
    plural: str
    namespaced: bool
    has_status: bool

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        scope = f"namespaces/{namespace}" if self.namespaced and namespace else None
        return "/".join(filter(None, [self.base, scope, self.plural, name]))


def _documents(source: str | Tree | Iterable[Tree]) -> list[Tree]:
    loaded = YAML(typ="safe").load_all(source) if isinstance(source, str) else source
    documents = [loaded] if isinstance(loaded, dict) else [document for document in loaded if document]
    return [item for d in documents for item in (d["items"] if d["kind"].endswith("List") else [d])]


class Cluster(ControlPlane):
    """Nothing here changes by itself, so a test sets each status that a controller would."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._resources: dict[str, _Resource] = {}
        self._applied: dict[str, str] = {}
        self._granted: list[Tree] = []
        self._namespaces: set[str] = set()

    def apply(self, objects: str | Tree | Iterable[Tree]) -> list[Tree]:
        """Create or replace objects, with their namespaces and status, and return them as stored."""
        return [self._apply(copy.deepcopy(document)) for document in _documents(objects)]

    def get(self, kind: str, namespace: str | None, name: str) -> Tree:
        """Return one object."""
        return dict(self.request("GET", self._path(kind, namespace, name)))

    def patch(self, kind: str, namespace: str | None, name: str, merge_patch: Tree, status: bool = False) -> Tree:
        """Apply a merge patch to an object, or through its status subresource."""
        return dict(self.request("PATCH", self._path(kind, namespace, name) + "/status" * status, merge_patch))

    def delete(self, kind: str, namespace: str | None, name: str) -> None:
        """Ask for an object's deletion; one with finalizers stays, with a deletion timestamp."""
        self.request("DELETE", self._path(kind, namespace, name))

    def grant(self, rbac_yaml_text: str) -> None:
        """Bind the ClusterRoles in a manifest to the reader, and wait until that has effect."""
        for role in (document for document in _documents(rbac_yaml_text) if document["kind"] == "ClusterRole"):
            name = role["metadata"]["name"]
            binding = {
                "apiVersion": f"{_RBAC}/v1",
                "kind": "ClusterRoleBinding",
                "metadata": {"name": f"lab-{name}"},
                "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": name},
                "subjects": [{"apiGroup": _RBAC, "kind": "User", "name": READER}],
            }
            self.apply([role, binding])
            self._granted += [rule for rule in role["rules"] if "resources" in rule and "resourceNames" not in rule]
        wait_until(lambda: all(map(self._reader_may, self._granted)), "the grant to take effect")

    def clear(self) -> None:
        """Remove what was applied, and any other Node, Service, Ingress or ConfigMap. Namespaces stay, unlabelled."""
        for path, kind in sorted(self._applied.items(), key=lambda item: item[1] == _DEFINITION):
            if kind == "Namespace":
                self.request("PATCH", path, {"metadata": {"labels": None, "annotations": None}})
            else:
                self._remove(path, kind)
        for kind, version in _SWEPT.items():
            resource = self._resource(kind, version)
            for metadata in (item["metadata"] for item in self.request("GET", resource.path())["items"]):
                namespace, name = metadata.get("namespace"), metadata["name"]
                if namespace != "kube-system" and (kind, namespace, name) != ("Service", "default", "kubernetes"):
                    self._remove(resource.path(namespace, name), kind)
        wait_until(lambda: not any(map(self._reader_may, self._granted)), "the grant to end")
        if _DEFINITION in self._applied.values():
            self._resources.clear()
        self._applied.clear()
        self._granted.clear()

    def _apply(self, document: Tree) -> Tree:
        kind, metadata = document["kind"], document["metadata"]
        resource = self._resource(kind, document["apiVersion"])
        namespace = metadata.setdefault("namespace", "default") if resource.namespaced else None
        if namespace and namespace not in self._namespaces:
            if not self._find(f"/api/v1/namespaces/{namespace}"):
                self.request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
            self._namespaces.add(namespace)
        for field in ("uid", "resourceVersion", "creationTimestamp", "managedFields"):
            metadata.pop(field, None)
        path = resource.path(namespace, metadata["name"])
        if existing := self._find(path):
            metadata["resourceVersion"] = existing["metadata"]["resourceVersion"]
        stored: Tree = self.request(*(("PUT", path) if existing else ("POST", resource.path(namespace))), document)
        self._applied[path] = kind
        if kind == _DEFINITION:
            self._await_definition(document["spec"])
        elif resource.has_status and "status" in document:
            stored = self.request("PUT", f"{path}/status", {**stored, "status": document["status"]})
        return stored

    def _await_definition(self, spec: Tree) -> None:
        for version in (f"{spec['group']}/{version['name']}" for version in spec["versions"] if version["served"]):
            wait_until(lambda v=version: spec["names"]["kind"] in self._discover(v), f"{version} to be served")

    def _remove(self, path: str, kind: str) -> None:
        with contextlib.suppress(ApiError):  # It may be gone already; the wait below notices anything else.
            if self.request("DELETE", path).get("metadata", {}).get("finalizers") and kind != _DEFINITION:
                self.request("PATCH", path, {"metadata": {"finalizers": None}})
        wait_until(lambda: not self._find(path), f"{path} to go", interval=0.02)

    def _find(self, path: str) -> Any:
        try:
            return self.request("GET", path)
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    def _path(self, kind: str, namespace: str | None, name: str) -> str:
        return self._resource(kind).path(namespace or "default", name)

    def _resource(self, kind: str, version: str | None = None) -> _Resource:
        """Find a kind in the given API version, or else in the first that has it."""
        known = self._resources.get(f"{version} {kind}" if version else kind)
        if known:
            return known
        groups = [] if version else self.request("GET", "/apis")["groups"]
        for candidate in (version or "v1", *(group["preferredVersion"]["groupVersion"] for group in groups)):
            if found := self._discover(candidate).get(kind):
                self._resources[f"{candidate} {kind}"] = self._resources[kind] = found
                return found
        raise LookupError(f"the cluster serves no {kind} in {version or 'any API version'}")

    def _discover(self, version: str) -> dict[str, _Resource]:
        base = "/api/v1" if version == "v1" else f"/apis/{version}"
        listed = {entry["name"]: entry for entry in (self._find(base) or {}).get("resources", [])}
        return {
            entry["kind"]: _Resource(base, name, entry["namespaced"], f"{name}/status" in listed)
            for name, entry in listed.items()
            if "/" not in name
        }

    def _reader_may(self, rule: Tree) -> bool:
        attributes = {"group": rule["apiGroups"][0], "resource": rule["resources"][0], "verb": rule["verbs"][0]}
        review = {"spec": {"user": READER, "resourceAttributes": attributes}}
        answer = self.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
        return bool(answer["status"]["allowed"])

"""The test control plane."""

import pytest

from tests.lab.cluster import Cluster
from tests.lab.control_plane import ApiError

SERVICE = """
apiVersion: v1
kind: Service
metadata: {name: web, namespace: apps, finalizers: [example.test/keep]}
spec: {type: LoadBalancer, ports: [{port: 80, nodePort: 30080}]}
status: {loadBalancer: {ingress: [{ip: 203.0.113.10}]}}
"""
ROLE = """
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: nodes}
rules: [{apiGroups: [""], resources: [nodes], verbs: [list]}]
"""
CUSTOM = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
{apiVersion: example.test/v1, kind: Widget, metadata: {name: one}, status: {ready: true}}
"""


def test_objects(cluster: Cluster) -> None:
    """An object is created with its namespace and status, replaced, patched and cleared, finalizers or not."""
    cluster.apply(SERVICE)
    cluster.apply(SERVICE.replace("30080", "30081"))
    stored = cluster.patch("Service", "apps", "web", {"metadata": {"labels": {"a": "b"}}})
    assert stored["spec"]["ports"][0]["nodePort"] == 30081
    assert stored["status"]["loadBalancer"]["ingress"][0]["ip"] == "203.0.113.10"
    cluster.clear()
    assert cluster.request("GET", "/api/v1/namespaces/apps/services")["items"] == []


def test_reader(cluster: Cluster) -> None:
    """The reader has rights only between a grant and the next clearing."""
    cluster.grant(ROLE)
    assert cluster.request("GET", "/api/v1/nodes", token=cluster.reader_token)["items"] == []
    cluster.clear()
    with pytest.raises(ApiError, match="403"):
        cluster.request("GET", "/api/v1/nodes", token=cluster.reader_token)


def test_custom_kinds(cluster: Cluster) -> None:
    """A definition and its objects can be applied together, and both are cleared."""
    cluster.apply(CUSTOM)
    assert cluster.get("Widget", "default", "one")["status"] == {"ready": True}
    cluster.clear()
    with pytest.raises(ApiError, match="404"):
        cluster.request("GET", "/apis/example.test/v1/widgets")

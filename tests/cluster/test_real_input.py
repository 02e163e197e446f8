"""Manifests as people have them: among other projects' objects, and sometimes damaged."""

import pytest

from renderer import yaml_writer
from tests.objects import backend, declared, node

EDGE = declared(backend("web", "192.0.2.10:80"))
WEB = "haproxy/backends/web.xml"
GATEWAY_API = "gateway.networking.k8s.io/v1"
TEXT = yaml_writer.dump(EDGE)


@pytest.mark.parametrize(
    "other",
    [
        f"{{apiVersion: {GATEWAY_API}alpha2, kind: TCPRoute}}",
        f"{{apiVersion: {GATEWAY_API}, kind: UDPRoute}}",
        "{kind: TCPRoute}",
        "{apiVersion: traefik.io/v1alpha1, kind: IngressRouteUDP}",
        "{apiVersion: example.com/v1, kind: AllowList, spec: {}}",
        "{kind: Deployment, metadata: {labels: {a: b, a: c}}}",
        "{kind: Deployment, kind: Deployment}",
        "{kind: List, items: [{kind: Deployment, spec: {a: b, a: c}}]}",
        "{kind: ConfigMap, data: {a: b, a: c}}",
        "{apiVersion: serving.knative.dev/v1, kind: Service, spec: {a: b, a: c}}",
        "kind: PrometheusRule\nsummary: {{ $labels.job }}",
        "{kind: Job, spec: {<<: a, null: b}}",
    ],
)
def test_an_object_that_is_not_read_stops_nothing(repo, other):
    """Neither by a kind that resembles ours, nor by a fault inside it."""
    assert repo.run("render", "-f", repo.write("in.yaml", f"{other}\n---\n{TEXT}")).err == ""
    assert WEB in repo.files()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{{apiVersion: {GATEWAY_API}, kind: HTPRoute}}", "Write HTTPRoute."),
        (f"{{apiVersion: {GATEWAY_API}, kind: Gatewya}}", "Write Gateway."),
        ("{apiVersion: v1, kind: , metadata: {name: a}}", "this object has no `kind`"),
        ("{kind: list, items: []}", "'list' is not the kind of a list. Write List."),
        ("{kind: Lsit, items: [{kind: Node}]}", "Write List."),
        ("{items: [{kind: Node}]}", "Write List."),
        ("{kind: List, Items: []}", "has no `items`"),
        ("{kind: List, items: {kind: Node}}", "has no `items`"),
        ("{kind: List, items: [], items: [{kind: Node}]}", "the key 'items' is already on line 1"),
        ("{kind: NodeList, items: [{metadata: {name: a, name: b}}]}", "the key 'name' is already"),
        (f"kind: Deployment\n{TEXT}", "the key 'kind' is already on line 1"),
        ("{kind: ConfigMap, metadata: {labels: {}, labels: {a: b}}, data: {data: a}}", "the key 'labels' is already"),
        ("{{ include 'objects' . }}", "unrendered Helm template"),
    ],
)
def test_a_fault_that_may_hide_one_of_our_objects_is_an_error(repo, content, message):
    """Even with --keep-going, since its entries would be removed."""
    assert message in repo.run("render", "--keep-going", "-f", repo.write("in.yaml", content), code=1).err


def test_an_emptied_file_is_named_when_entries_go(repo):
    """An empty file that changes nothing, or one with a comment, gets no message."""
    repo.render(EDGE)
    repo.write("manifests/comment.yaml", "# Later.\n---\n")
    repo.write("manifests/objects.yaml", b"\n")
    (warning,) = repo.run("render").err.splitlines()
    assert "manifests/objects.yaml: is empty, so the entries of whatever it held are removed" in warning
    assert repo.run("render").err == ""


@pytest.mark.parametrize(
    ("manifest", "copies", "is_warned"),
    [("edge", ["network"], True), ("default/edge", ["network"], False), ("edge", ["default", "network"], False)],
)
def test_a_manifest_with_no_namespace_is_told_of_its_copy(repo, manifest, copies, is_warned):
    """Flux and Kustomize add the namespace on the way to the cluster."""
    repo.write("cluster.yaml", *(declared(name=f"{namespace}/edge", created=2020) for namespace in copies))
    messages = repo.render(declared(name=manifest), settings={"snapshot": "cluster.yaml"}).err
    assert ("add `namespace: network`" in messages) is is_warned


def test_a_link_local_node_address_makes_no_entry(repo):
    """The firewall cannot reach it without an interface. The node's next address is used, if it has one."""
    pool = declared(
        backend("web", {"type": "node-pool", "port": 80}), {"type": "firewall-alias", "name": "nodes", "role": "all"}
    )
    metallb = {"enabled": True, "options": {"frr": {"template": {"asnum": 64512}}}}
    settings = {"plugins": {"metallb": metallb, "haproxy-declarative": {"enabled": True}}}
    messages = repo.render(pool, node("a", "fe80::11"), node("b", "fe80::12", "2001:db8::12"), settings=settings).err
    assert messages.count("Node a: has no valid InternalIP (fe80::11 is link-local)") == 3
    assert not any("fe80" in text for text in repo.files().values())
    assert sum("2001:db8::12" in text for text in repo.files().values()) == 3

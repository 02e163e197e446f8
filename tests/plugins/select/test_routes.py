"""Which listeners take a route: `allowedRoutes`, ListenerSets, and a status that lags."""

import pytest

from tests.plugins.gateways import DNS, VERSIONS, definition, gateway, group_of, published, route
from tests.support import ROOT

A, B = "a.example.com", "b.example.com"
OPEN = {"allowedListeners": {"namespaces": {"from": "All"}}}


def for_team(team, hostname=None, **selector):
    selector = selector or {"matchLabels": {"team": team}}
    return {"hostname": hostname, "allowedRoutes": {"namespaces": {"from": "Selector", "selector": selector}}}


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def guest(*hostnames, **parent):
    return route(*hostnames, namespace="b", parent={"namespace": "apps", **parent})


def listener_set(*listeners, name="team", kind="ListenerSet", accepted="True", **metadata):
    return {
        "apiVersion": f"{group_of(kind)}/{VERSIONS[kind]}",
        "kind": kind,
        "metadata": {"name": name, "namespace": "b", **metadata},
        "spec": {
            "parentRef": {"name": "edge", "namespace": "apps"},
            "listeners": gateway(*listeners)["spec"]["listeners"],
        },
        "status": {"conditions": [{"type": "Accepted", "status": accepted}]},
    }


def on_set(*hostnames, kind="ListenerSet", name="web"):
    return route(*hostnames, name=name, namespace="b", parent={"group": group_of(kind), "kind": kind, "name": "team"})


TEAMS = gateway(for_team("a", A), for_team("b", B))
BY_NAME = [for_team("", host, matchLabels={"kubernetes.io/metadata.name": host[0]}) for host in (A, B)]
NOT_A = for_team("", matchExpressions=[{"key": "team", "operator": "NotIn", "values": ["a"]}])
NO_SELECTOR = {"allowedRoutes": {"namespaces": {"from": "Selector"}}}
UNKNOWN = "the input does not show whether"


@pytest.mark.parametrize(
    ("objects", "names", "warning"),
    [
        ([TEAMS, namespace("b", team="b"), guest()], [B], ""),
        ([TEAMS, namespace("b", team="b"), guest(A, B)], [B], "l0 of Gateway apps/edge does not select its namespace"),
        ([gateway(NOT_A), namespace("b"), guest(B)], [B], ""),
        ([gateway(NOT_A), namespace("b", team="a"), guest(B)], [], "does not select"),
        ([TEAMS, namespace("b", team="b"), namespace("b", other="x"), namespace("${APP}"), guest()], [B], ""),
        (
            [gateway(for_team("", matchExpressions=[{"key": "a", "operator": "Not"}])), namespace("b"), guest(B)],
            [],
            "not select",
        ),
        ([gateway(*BY_NAME), guest()], [B], ""),
        ([TEAMS, guest(A, B)], [], UNKNOWN),
        ([TEAMS, guest(A, B, sectionName="l1")], [B], ""),
        ([TEAMS, guest(B)], [B], ""),
        ([gateway(for_team("b", A), for_team("b", B)), guest()], [A, B], ""),
        ([gateway(NO_SELECTOR, NO_SELECTOR | {"port": 81}), guest(A, B)], [A, B], ""),
        ([gateway(NO_SELECTOR | {"hostname": A}, NO_SELECTOR | {"hostname": B}), guest()], [], UNKNOWN),
        (
            [gateway(for_team("a", A), {"hostname": B, "allowedRoutes": {"namespaces": {"from": "All"}}}), guest()],
            [B],
            UNKNOWN,
        ),
    ],
)
def test_a_selector_keeps_one_team_from_anothers_host(repo, objects, names, warning):
    """Without the labels, a route has what its status proves, and a warning for the rest."""
    found, messages = published(repo, *objects)

    assert found == names
    assert warning in messages
    assert bool(messages) == bool(warning)


@pytest.mark.parametrize("labels", ["{team: a, team: b}", "'${LABELS}'"])
def test_a_faulty_namespace_stops_nothing_and_admits_nothing(repo, labels):
    """Its labels count as missing."""
    repo.write("manifests/b.yaml", f"{{apiVersion: v1, kind: Namespace, metadata: {{name: b, labels: {labels}}}}}")
    names, messages = published(repo, TEAMS, guest())

    assert not names
    assert UNKNOWN in messages


def test_a_listener_takes_only_its_kinds(repo):
    """With none listed, it takes all that fit its protocol."""
    only_grpc = {"hostname": A, "allowedRoutes": {"kinds": [{"kind": "GRPCRoute"}]}}
    edge = gateway(only_grpc, {"hostname": B})

    assert published(repo, edge, route())[0] == [B]
    assert published(repo, edge, route(kind="GRPCRoute"))[0] == [A, B]


def after_edit(repo, observed, manifest):
    repo.write("cluster.yaml", *observed)
    settings = {"snapshot": "cluster.yaml", "plugins": {DNS: {"enabled": True}}}
    messages = repo.render({key: manifest[key] for key in manifest if key != "status"}, settings=settings).err
    return {name: text.split("ip>")[1][:-2] for name, text in repo.files("rendered/unbound/hosts").items()}, messages


def test_a_status_proves_nothing_for_a_host_that_a_manifest_has_since_added(repo):
    """The verdict was on the cluster's copy."""
    names, messages = after_edit(repo, [TEAMS, guest(B)], guest(A))

    assert not names
    assert f"{A} is skipped, since {UNKNOWN}" in messages


@pytest.mark.parametrize(
    ("hostnames", "parent", "address"),
    [
        ([A], {"sectionName": "l1"}, "203.0.113.10"),
        ([], {"sectionName": "l1"}, "203.0.113.10"),
        ([A], {"name": "inner"}, "192.0.2.32"),
        ([A], {"sectionName": "l2"}, None),
        ([], {"name": "inner"}, None),
    ],
    ids=["listener", "inherited-name", "gateway", "not-admitted", "new-name"],
)
def test_a_route_whose_status_lags_behind_an_edit_keeps_its_name(repo, hostnames, parent, address):
    """It follows the manifest, but only where the listener admits it, and it gains no name."""
    edge = gateway({"hostname": A}, {"hostname": A, "port": 443, "protocol": "HTTPS"}, for_team("b"))
    inner = gateway({"hostname": A if hostnames else B}, name="inner", addresses=["192.0.2.32"])
    observed = [edge, inner, namespace("apps"), route(*hostnames, parent={"sectionName": "l0"})]
    names, messages = after_edit(repo, observed, route(*hostnames, parent=parent))

    assert names == ({f"{A}.xml": address} if address else {})
    assert ("warning" in messages) == (not address)


def allowing(**namespaces):
    return gateway(spec={"allowedListeners": {"namespaces": namespaces}})


BOTH = listener_set({"hostname": A}, {"hostname": B}, creationTimestamp="2026-01-01T00:00:00Z")
RIVAL = listener_set({"hostname": A}, name="z", creationTimestamp="2025-01-01T00:00:00Z")
SELECTING = allowing(**for_team("b")["allowedRoutes"]["namespaces"])


@pytest.mark.parametrize(
    ("objects", "names", "warning"),
    [
        ([gateway(spec=OPEN), BOTH], [A, B], ""),
        ([gateway(), BOTH], [A, B], ""),
        ([SELECTING, namespace("b", team="b"), BOTH], [A, B], ""),
        ([SELECTING, namespace("b", team="a"), BOTH], [], "allowedListeners of Gateway apps/edge do not admit it"),
        ([allowing(**{"from": "Same"}), BOTH], [], "do not admit it"),
        ([allowing(**{"from": "None"}), BOTH], [], "do not admit it"),
        ([gateway(), listener_set({"hostname": A}, accepted="False")], [], "has not accepted it"),
        ([gateway({"hostname": A}, spec=OPEN), BOTH], [B], ""),
        ([gateway({"hostname": A, "port": 81}, spec=OPEN), BOTH], [A, B], ""),
        ([gateway({"protocol": "TCP"}, spec=OPEN), BOTH], [], "earlier listeners"),
        ([gateway(spec=OPEN), BOTH, RIVAL], [B], ""),
        ([gateway(spec=OPEN)], [], "its parent ListenerSet b/team is not in the input"),
    ],
)
def test_a_listener_set_adds_the_listeners_that_its_gateway_allows(repo, objects, names, warning):
    """The Gateway's own listeners come first, and then those of the older ListenerSet."""
    found, messages = published(repo, *objects, on_set())

    assert found == names
    assert warning in messages
    assert bool(messages) == bool(warning)


def test_an_older_role_gives_warnings_and_the_shipped_one_gives_the_routes(repo, cluster):
    """On the real API server. Namespaces are in the snapshot only while a selector needs them."""
    rbac = (ROOT / "templates/init/common/rbac.yaml").read_text()
    live = ("render", "--live", "--kubeconfig", cluster.reader_kubeconfig)
    repo.write("pfgitops.yaml", {"snapshot": "cluster.yaml", "plugins": {DNS: {"enabled": True}}})
    cluster.apply([definition(kind) for kind in ("Gateway", "HTTPRoute", "ListenerSet", "XListenerSet")])
    cluster.apply([namespace("b", team="b"), TEAMS | {"spec": TEAMS["spec"] | OPEN}, guest()])
    for kind in ("ListenerSet", "XListenerSet"):
        name = kind.lower()
        cluster.apply([listener_set({"hostname": f"{name}.example.com"}, kind=kind), on_set(kind=kind, name=name)])

    cluster.grant(rbac.replace("namespaces", "nodes").replace("listenersets", "gateways"))
    messages = repo.run(*live).err
    assert "Let pfgitops list Namespaces" in messages
    assert "XListenerSet b/team is not in the input" in messages

    cluster.grant(rbac.replace("name: pfgitops", "name: pfgitops-newer"))
    assert "warning" not in repo.run(*live).err
    assert [name.split(".")[0] for name in repo.files("rendered/unbound/hosts")] == ["b", "listenerset", "xlistenerset"]
    repo.run("render", "--check")

    cluster.apply(gateway(spec=OPEN))
    repo.run(*live)
    assert "kind: Namespace" not in repo.read("cluster.yaml")

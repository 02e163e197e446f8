"""Gateway API: attachment, host names, and traffic."""

import pytest

from tests.plugins.gateways import BACKEND, DNS, GROUP, PROXY, definition, gateway, published, route
from tests.support import ROOT


@pytest.mark.parametrize(
    ("listener", "hostnames", "names"),
    [
        ({}, ["a.example.com"], ["a.example.com"]),
        ({"hostname": "a.example.com"}, [], ["a.example.com"]),
        ({"hostname": "a.b.example.com"}, ["*.example.com"], ["a.b.example.com"]),
        ({"hostname": "*.example.com"}, ["example.com", "a.b.example.com", "a.example.org"], ["a.b.example.com"]),
        ({"hostname": "a.example.com"}, ["b.example.com"], []),
        ({"protocol": "TLS"}, ["a.example.com"], []),
    ],
)
def test_a_routes_names_are_intersected_with_the_listeners(repo, listener, hostnames, names):
    """A wildcard covers one label or more, and never the name itself."""
    found, messages = published(repo, gateway(listener), route(*hostnames))

    assert found == names
    assert ("none of its host names fits a listener" in messages) == (not names)


@pytest.mark.parametrize(
    ("objects", "options", "message"),
    [
        ([gateway(), route("a.example.com", accepted="False")], {}, "no Gateway that exists has accepted it"),
        ([gateway(name="other"), route("a.example.com")], {}, "no Gateway that exists has accepted it"),
        ([gateway(), route("a.example.com", accepted=None)], {}, "a snapshot is needed"),
        ([gateway(), route("a.example.com", parent={"sectionName": "other"})], {}, "fits a listener"),
        ([gateway(), route("a.example.com", parent={"port": 443})], {}, "fits a listener"),
        ([gateway(), route("a.example.com", namespace="other", parent={"namespace": "apps"})], {}, "fits a listener"),
        ([gateway(), route("a.example.com")], {"gatewayClassNames": "private"}, "class is not private"),
        ([gateway(), route("a.example.com")], {"defaultEnabled": False}, "has no dns.pfsense.org/enabled"),
        ([gateway(), route("*.example.com")], {}, "cannot be a wildcard"),
        ([gateway(), route()], {}, "it names no host"),
        ([gateway(addresses=()), route("a.example.com")], {}, "Gateway apps/edge: has no load balancer address"),
        ([route("a.example.com")], {}, "the input has no Gateways"),
    ],
)
def test_a_route_that_gives_no_name_gets_its_reason(repo, objects, options, message):
    """Only accepted, attached routes count."""
    names, messages = published(repo, *objects, **options)

    assert not names
    assert message in messages


def with_status(base, *rows):
    """Each row is a reference to add to the Gateway's name, and the verdict."""
    parents = [
        {
            "parentRef": {"name": "edge"} | reference,
            "controllerName": "example.com/gateway",
            "conditions": [
                {"type": "ResolvedRefs", "status": "False"},
                {"type": "Accepted", "status": verdict, "observedGeneration": len(rows)},
            ],
        }
        for reference, verdict in rows
    ]
    return base | {"status": {"parents": parents}}


@pytest.mark.parametrize(
    ("parent", "rows", "names"),
    [
        ({}, [({"group": GROUP, "kind": "Gateway", "namespace": "apps"}, "True")], "ab"),
        ({}, [({"sectionName": "l0"}, "True"), ({"sectionName": "l1"}, "False")], "a"),
        ({"sectionName": "l1", "port": 80}, [({"sectionName": "l1"}, "True")], "b"),
        ({"sectionName": "l1"}, [({}, "True"), ({"sectionName": "l1"}, "False")], ""),
        ({"sectionName": "l1"}, [({"sectionName": "l0"}, "True")], ""),
        ({}, [({}, "Unknown"), ({}, "True"), ({"name": "gone"}, "True")], "ab"),
        ({"kind": "Service", "group": ""}, [({"kind": "Service", "group": ""}, "True")], ""),
    ],
    ids=["defaulted", "for-each-listener", "no-port", "exact-row-decides", "stale", "several-controllers", "mesh"],
)
def test_a_status_need_not_repeat_the_reference_exactly(repo, parent, rows, names):
    """It counts unless it names something else."""
    listeners = gateway({"hostname": "a.example.com"}, {"hostname": "b.example.com"})
    found, _ = published(repo, listeners, with_status(route(parent=parent), *rows))

    assert found == [f"{name}.example.com" for name in names]


def test_a_restarting_gateway_controller_does_not_change_the_snapshot(repo):
    """It may reorder the statuses, or blank them for a moment."""
    rows, addresses = [({}, "True"), ({"name": "other"}, "False")], ["203.0.113.10", "203.0.113.11"]
    snapshots = []
    for order in (slice(None), slice(None, None, -1), slice(0)):
        repo.write("dump.yaml", gateway(addresses=addresses[order]), with_status(route("a.example.com"), *rows[order]))
        repo.run("snapshot", "-f", "dump.yaml", "-o", "cluster.yaml")
        snapshots.append(repo.read("cluster.yaml"))

    assert snapshots == [snapshots[0]] * 3


def test_a_name_gets_the_addresses_or_the_target_of_its_gateway(repo):
    """A listener can admit the routes of other namespaces."""
    shared = {"allowedRoutes": {"namespaces": {"from": "All"}}}
    guest = route("a.example.com", namespace="other", parent={"namespace": "apps"})

    published(repo, gateway(shared, addresses=("2001:db8::1", "203.0.113.10")), guest)
    assert "<ip>203.0.113.10,2001:db8::1</ip>" in repo.read("rendered/unbound/hosts/a.example.com.xml")
    published(repo, gateway(shared, annotations={"dns.pfsense.org/target": "192.0.2.7"}), guest)
    assert "<ip>192.0.2.7</ip>" in repo.read("rendered/unbound/hosts/a.example.com.xml")


def test_requests_are_routed_by_host_and_path(edge):
    """The longest host wins. Headers and patterns are left to the gateway."""
    exact = {"path": {"type": "Exact", "value": "/x"}, "headers": [{"name": "a", "value": "b"}]}
    calls = [{"method": {"service": "shop.Cart"}}, {"method": {"service": "shop.User", "method": "Get"}}]
    edge.route(
        gateway(),
        route("*.example.com", matches=[{"path": {"type": "RegularExpression", "value": "^/a$"}}]),
        route(
            "*.b.example.com", name="deeper", matches=[exact, {"path": {"value": "/api"}}], annotations={BACKEND: "two"}
        ),
        route("rpc.example.com", name="rpc", kind="GRPCRoute", matches=calls, annotations={BACKEND: "three"}),
        route("any.example.org", name="any", kind="GRPCRoute", matches=[{"method": {"method": "Get"}}]),
        plugin=PROXY,
    )

    expected = {
        **dict.fromkeys(["a.example.com/", "x.y.z.example.com/", "b.example.com/api", "a.b.example.com/x/y"], "one"),
        **dict.fromkeys(["rpc.example.com/shop.User/Put", "any.example.org/a.B/Get"], "one"),
        **dict.fromkeys(["a.b.example.com/x", "x.y.b.example.com/api/v1"], "two"),
        **dict.fromkeys(["rpc.example.com/shop.Cart/Add", "rpc.example.com/shop.User/Get"], "three"),
        "example.com/": None,
    }
    assert {url: edge.http(url.partition("/")[0], url[url.index("/") :]) for url in expected} == expected


def test_a_tls_route_passes_through_by_sni_and_only_so(edge):
    """An http parent would have to end its TLS."""
    both = {f"{PROXY}.pfsense.org/frontend": "sni, web"}
    edge.route(
        gateway({"protocol": "TLS"}),
        route("*.example.com", kind="TLSRoute", annotations=both),
        plugin=PROXY,
        parent="sni",
    )

    assert [edge.tls(name) for name in ("a.b.example.com", "example.com")] == ["one", None]
    assert "TLS passthrough needs type https" in edge.repo.run("render").err


def test_a_path_that_can_match_nothing_is_an_error(repo):
    """Only a manifest can have one."""
    settings = {"plugins": {PROXY: {"enabled": True, "defaultFrontend": "web", "defaultBackend": "one"}}}
    bad = route("a.example.com", matches=[{"path": {"value": "api"}}])

    assert "Start it with '/'" in repo.render(gateway(), bad, settings=settings, code=1).err


def test_live_routes_need_the_definitions_and_the_right_to_list_them(repo, cluster):
    """With both, the snapshot holds the routes, and renders alike offline."""
    rbac = (ROOT / "templates/init/common/rbac.yaml").read_text()
    live = ("render", "--live", "--kubeconfig", cluster.reader_kubeconfig)
    repo.write("pfgitops.yaml", {"snapshot": "cluster.yaml", "plugins": {DNS: {"enabled": True}}})
    cluster.grant(rbac.replace("gateways, ", ""))
    assert "the cluster does not serve gateways.gateway.networking.k8s.io. Install" in repo.run(*live, code=1).err

    cluster.apply([definition(kind) for kind in ("Gateway", "HTTPRoute", "TLSRoute")])
    cluster.apply([gateway({}, {"protocol": "TLS"}), route("a.example.com"), route("b.example.com", kind="TLSRoute")])
    assert "may not list gateways.gateway.networking.k8s.io. Allow" in repo.run(*live, code=1).err

    cluster.grant(rbac)
    repo.run(*live)
    assert list(repo.files("rendered/unbound/hosts")) == ["a.example.com.xml", "b.example.com.xml"]
    assert "lastTransitionTime" not in repo.read("cluster.yaml")
    repo.run("render", "--check")


def test_explain_says_what_a_gateway_supplies(repo):
    published(repo, gateway({"hostname": "a.example.com"}), route())
    text = repo.run("explain", "a.example.com").out + repo.run("explain", "Gateway", "apps/edge").out
    assert (text.count("a parent of HTTPRoute"), "gives nothing" in text) == (2, False)
    assert "that unbound/hosts/a.example.com uses" in text

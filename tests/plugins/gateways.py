"""Small Gateway API objects for tests."""

GROUP = "gateway.networking.k8s.io"
PROXY, DNS = "haproxy-gateway-proxy", "pfsense-dns-gateways"
BACKEND = f"{PROXY}.pfsense.org/backend"
VERSIONS = {
    "ListenerSet": "v1",
    "XListenerSet": "v1alpha1",
    "Gateway": "v1",
    "HTTPRoute": "v1",
    "GRPCRoute": "v1",
    "TLSRoute": "v1alpha2",
}


def group_of(kind):
    return "gateway.networking.x-k8s.io" if kind == "XListenerSet" else GROUP


def gateway(*listeners, name="edge", spec=None, addresses=("203.0.113.10",), **metadata):
    rows = [{"name": f"l{i}", "port": 80, "protocol": "HTTP"} | each for i, each in enumerate(listeners or [{}])]
    return {
        "apiVersion": f"{GROUP}/v1",
        "kind": "Gateway",
        "metadata": {"name": name, "namespace": "apps", **metadata},
        "spec": {"gatewayClassName": "public", "listeners": rows} | (spec or {}),
        "status": {"addresses": [{"value": address} for address in addresses]},
    }


def route(*hostnames, name="web", kind="HTTPRoute", matches=(), parent=None, accepted="True", **metadata):
    parent = {"name": "edge"} | (parent or {})
    condition = {"type": "Accepted", "status": accepted, "lastTransitionTime": "2026-01-01T00:00:00Z"}
    return {
        "apiVersion": f"{GROUP}/{VERSIONS[kind]}",
        "kind": kind,
        "metadata": {"name": name, "namespace": "apps", **metadata},
        "spec": {"parentRefs": [parent], "hostnames": list(hostnames), "rules": [{"matches": list(matches)}]},
        "status": {"parents": [{"parentRef": parent, "conditions": [condition]}] if accepted else []},
    }


def published(repo, *objects, code=0, **options):
    result = repo.render(*objects, settings={"plugins": {DNS: {"enabled": True, **options}}}, code=code)
    return sorted(name.removesuffix(".xml") for name in repo.files("rendered/unbound/hosts")), result.err


def definition(kind):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {
        "name": VERSIONS[kind],
        "served": True,
        "storage": True,
        "schema": schema,
        "subresources": {"status": {}},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": f"{plural}.{group_of(kind)}",
            "annotations": {"api-approved.kubernetes.io": "unapproved, for tests"},
        },
        "spec": {
            "group": group_of(kind),
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [version],
        },
    }


def route_on(*names, host="both.example.com", **options):
    """A route that several Gateways have accepted."""
    routes = [route(host, parent={"name": name}, **options) for name in names]
    for other in routes[1:]:
        routes[0]["spec"]["parentRefs"] += other["spec"]["parentRefs"]
        routes[0]["status"]["parents"] += other["status"]["parents"]
    return routes[0]

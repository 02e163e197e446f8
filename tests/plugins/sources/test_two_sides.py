"""A public and an internal side, declared on Gateways or by Ingress class, with the recipe's own text."""

import re
import subprocess

import pytest

from renderer import yaml_reader
from tests.lab import require
from tests.lab.loopback import accepts, wait_until
from tests.objects import backend, declared, frontend, ingress
from tests.plugins.gateways import BACKEND, DNS, PROXY, gateway, published, route, route_on
from tests.support import ROOT

WAN, LAN = "203.0.113.1", "192.0.2.253"
FRONTEND, ENABLED = f"{PROXY}.pfsense.org/frontend", f"{PROXY}.pfsense.org/enabled"
_SECTION = (ROOT / "docs" / "recipes.md").read_text().partition("## Gateway API")[2].partition("\n## ")[0]
EDGE, BY_GATEWAY, BY_CLASS, H2 = (
    yaml_reader.parse(text, "recipes")[0] for text in re.findall("```yaml\n(.*?)```", _SECTION, re.DOTALL)
)
_ANNOTATIONS = re.findall(r"^\| `(.*)` \| `(.*)` \| `(.*)` \|", _SECTION, re.MULTILINE)
GATEWAYS = [
    gateway(
        name=name, namespace="network", addresses=[address], annotations={row[0]: row[side] for row in _ANNOTATIONS}
    )
    for side, name, address in ((1, "public", "192.0.2.31"), (2, "internal", "192.0.2.32"))
]


def reached(firewall, host):
    """The backends that answer for a host on the WAN and on the LAN."""
    return [firewall.get(address, 443, sni=host).text for address in (WAN, LAN)]


@pytest.fixture
def sides(firewall):
    """The lab firewall, with a server at each Gateway's address."""
    firewall.origin("192.0.2.31", 443, "public", tls=True)
    firewall.origin("192.0.2.32", 443, "internal", tls=True)
    return firewall


def test_the_recipe_keeps_an_internal_route_off_the_wan(repo, sides):
    """A route on both Gateways gets both sides, and only the internal Gateway's names are in the LAN's DNS."""
    attached = {"shop": ["public"], "admin": ["internal"], "both": ["public", "internal"]}
    routes = [
        route_on(*on, host=f"{name}.example.com", name=name, namespace="network") for name, on in attached.items()
    ]
    assert "warning" not in repo.render(declared(*EDGE["resources"]), *GATEWAYS, *routes, settings=BY_GATEWAY).err
    repo.commit()
    repo.apply()

    found = [reached(sides, f"{name}.example.com") for name in attached]
    assert found == [["public", ""], ["", "internal"], ["public", "internal"]]
    assert list(repo.files("rendered/unbound/hosts")) == ["admin.example.com.xml", "both.example.com.xml"]
    assert list(sides.resolve("both.example.com")) == ["192.0.2.32"]


def test_the_recipe_splits_ingresses_by_class(repo, sides):
    """The older annotation gives a class too, and a class that is not listed is not opened."""
    settings = {"plugins": BY_CLASS["plugins"] | {"haproxy-declarative": {"enabled": True}}}
    repo.publish(
        declared(*EDGE["resources"]),
        ingress("apps/shop", "shop.example.com", spec={"ingressClassName": "public"}),
        ingress("apps/admin", "admin.example.com", annotations={"kubernetes.io/ingress.class": "internal"}),
        ingress("apps/other", "other.example.com", spec={"ingressClassName": "other"}),
        settings=settings,
    )
    repo.apply()

    found = [reached(sides, f"{name}.example.com") for name in ("shop", "admin", "other")]
    assert found == [["public", ""], ["", "internal"], ["", ""]]


def test_a_tenant_cannot_declare_the_backend_of_a_class(repo):
    """It may only use it."""
    settings = {
        "plugins": BY_CLASS["plugins"] | {"haproxy-declarative": {"enabled": True}},
        "policy": {"apps": {"resources": ["backend"], "backends": ["public"]}},
    }

    assert (
        "the settings name" in repo.render(declared(backend("public", "192.0.2.7:80")), settings=settings, code=1).err
    )


@pytest.mark.parametrize(
    ("on_inner", "on_route", "options", "sent"),
    [
        ({}, {}, {}, {"wan": "one"}),
        ({BACKEND: "two", FRONTEND: "lan"}, {}, {}, {"lan": "two", "wan": "one"}),
        ({FRONTEND: "lan, wan"}, {}, {}, {"lan": "one", "wan": "one"}),
        ({BACKEND: "two", FRONTEND: "lan"}, {BACKEND: "own"}, {}, {"lan": "own", "wan": "own"}),
        ({FRONTEND: "lan", ENABLED: "false"}, {}, {}, {"wan": "one"}),
        ({FRONTEND: "lan", ENABLED: "false"}, {ENABLED: "true"}, {}, {"lan": "one", "wan": "one"}),
        ({FRONTEND: "lan", ENABLED: "true"}, {}, {"defaultEnabled": False}, {"lan": "one"}),
        ({FRONTEND: "lan"}, {ENABLED: "true"}, {"gatewayNames": ["apps/inner"]}, {"lan": "one"}),
    ],
)
def test_a_gateways_annotations_are_the_defaults_of_its_routes(repo, on_inner, on_route, options, sent):
    """A route has one frontend under each parent, however many Gateways lead there."""
    settings = {"plugins": {PROXY: {"enabled": True, "defaultFrontend": "wan", "defaultBackend": "one", **options}}}
    objects = gateway(), gateway(name="inner", annotations=on_inner), route_on("edge", "inner", annotations=on_route)
    repo.render(*objects, settings=settings)

    found = {name: re.findall("backendbackend>(.+)<", text) for name, text in repo.files("rendered/haproxy").items()}
    assert found == {f"frontends/{parent}-apps-web-demo.xml": [name] for parent, name in sent.items()}


@pytest.mark.parametrize(
    ("on_inner", "options", "code", "message"),
    [
        ({BACKEND: "two"}, {}, 0, "to both one and two, and the first is used"),
        ({FRONTEND: "l a n"}, {}, 1, f"Gateway apps/inner: annotation {FRONTEND}"),
        ({ENABLED: "nope"}, {}, 1, f"Gateway apps/inner: annotation {ENABLED}"),
        ({}, {"gatewayNames": ["inner"]}, 1, "Use NAMESPACE/NAME"),
        ({}, {"gatewayNames": ["apps/iner"]}, 0, "list apps/iner, which does not exist. Did you mean"),
    ],
)
def test_a_mistake_in_choosing_a_side_is_reported(repo, on_inner, options, code, message):
    """At the Gateway or the setting that has it."""
    settings = {"plugins": {PROXY: {"enabled": True, "defaultFrontend": "wan", "defaultBackend": "one", **options}}}
    objects = gateway(), gateway(name="inner", annotations=on_inner), route_on("edge", "inner")

    assert message in repo.render(*objects, settings=settings, code=code).err


def test_a_gateway_can_switch_off_the_names_of_its_routes(repo):
    """A name that another Gateway serves too keeps that one's address."""
    off = gateway(annotations={"dns.pfsense.org/enabled": "false"})
    inner = gateway(name="inner", addresses=["192.0.2.32"])
    names, messages = published(repo, off, inner, route_on("edge", "inner"), route("shop.example.com", name="shop"))

    assert names == ["both.example.com"]
    assert "<ip>192.0.2.32</ip>" in repo.read("rendered/unbound/hosts/both.example.com.xml")
    assert f"not for {DNS}: dns.pfsense.org/enabled is off on Gateway apps/edge" in messages


@pytest.fixture
def grpc_server(firewall, tmp_path):
    """A real gRPC server, etcd, at the public Gateway's address: with TLS on port 443, and without on port 80."""
    plain, secure, peer = (firewall.server_endpoint("192.0.2.31", port) for port in (80, 443, 2380))
    flags = {
        "listen-client-urls": "http://{}:{},https://{}:{}".format(*plain, *secure),
        "advertise-client-urls": "http://{}:{}".format(*plain),
        **dict.fromkeys(["listen-peer-urls", "initial-advertise-peer-urls"], "http://{}:{}".format(*peer)),
        "initial-cluster": "default=http://{}:{}".format(*peer),
    }
    command = [require("etcd"), "--auto-tls", *(f"--{flag}={value}" for flag, value in flags.items())]
    with subprocess.Popen(command, cwd=tmp_path, env={}, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: accepts(plain) and accepts(secure), "etcd to listen")
            yield
        finally:
            process.kill()


def call_grpc(firewall, port):
    """The headers and trailers of the answer to one call, whose request is the empty message."""
    url = f"{'https' if port == 443 else 'http'}://rpc.example.com/etcdserverpb.Maintenance/Status"
    command = [
        require("curl"),
        "-sk",
        "-m",
        "20",
        "--http2-prior-knowledge",
        "-D-",
        "-o/dev/null",
        "--data-binary",
        "@-",
    ]
    command += ["-H", "content-type: application/grpc", "-H", "te: trailers"]
    command += ["--connect-to", "::{}:{}".format(*firewall.endpoint(WAN, port)), url]
    return subprocess.run(command, input=bytes(5), env={}, capture_output=True, check=False).stdout.decode()


@pytest.mark.usefixtures("grpc_server")
def test_a_grpc_call_goes_through_the_recipe(repo, firewall):
    """Passed through as it stands. Under an http frontend it needs the HTTP/2 backend, as a warning says."""
    edge = declared(*EDGE["resources"], *H2["resources"], frontend("wan-80"), backend("old", "192.0.2.31:80"))

    def publish(backend_name):
        calls = {"kind": "GRPCRoute", "matches": [{"method": {"service": "etcdserverpb.Maintenance"}}]}
        routes = [
            route_on("public", host="rpc.example.com", name=name, namespace="network", annotations=own, **calls)
            for name, own in (("secure", {}), ("plain", {FRONTEND: "wan-80", BACKEND: backend_name}))
        ]
        messages = repo.render(edge, *GATEWAYS, *routes, settings=BY_GATEWAY).err
        repo.commit()
        repo.apply()
        return messages

    assert "gRPC needs HTTP/2, but the backend old speaks HTTP/1.1" in publish("old")
    assert "grpc-status: 0" in call_grpc(firewall, 443)
    assert "grpc-status: 0" not in call_grpc(firewall, 80)
    assert "warning" not in publish("public-h2")
    assert "grpc-status: 0" in call_grpc(firewall, 80)


@pytest.mark.parametrize(("frontend_name", "code"), [("wan", 1), ("lan", 0)])
def test_a_tenants_gateway_sends_a_trusted_route_only_where_the_tenant_may(repo, frontend_name, code):
    """The route's trust does not extend to the annotations of a Gateway that someone else can edit."""
    listeners = [{"name": "http", "protocol": "HTTP", "port": 80, "allowedRoutes": {"namespaces": {"from": "All"}}}]
    parent = gateway(name="edge", namespace="team", annotations={FRONTEND: frontend_name})
    parent["spec"]["listeners"] = listeners
    admin = route_on("edge", host="admin.example.com", name="admin", namespace="network")
    for reference in (*admin["spec"]["parentRefs"], *(row["parentRef"] for row in admin["status"]["parents"])):
        reference["namespace"] = "team"
    plugins = {PROXY: {"enabled": True, "defaultFrontend": "lan", "defaultBackend": "envoy"}}
    policy = {"network": {"trusted": True}, "team": {"frontends": ["lan"]}}

    result = repo.render(parent, admin, settings={"plugins": plugins, "policy": policy}, code=code)

    assert ("does not allow the frontend 'wan'" in result.err) == bool(code)
    assert len(repo.files("rendered/haproxy/frontends")) == 1 - code


def test_a_tenants_use_regex_opens_no_path_of_a_trusted_ingress(repo):
    """The tenant is confined to the LAN, and the trusted Ingress shows one path of the same host on the WAN."""
    name = "haproxy-ingress-proxy"
    settings = {
        "plugins": {name: {"enabled": True, "defaultFrontend": "lan", "defaultBackend": "nginx"}},
        "policy": {"network": {"trusted": True}, "team": {"domains": "*", "frontends": "lan", "backends": "nginx"}},
    }
    public = ingress("network/a", ("a.example.com", "/", "Exact"), annotations={f"{name}.pfsense.org/frontend": "wan"})
    tenant = ingress("team/b", "a.example.com/b", annotations={"nginx.ingress.kubernetes.io/use-regex": "true"})
    repo.render(public, settings=settings)
    before = repo.files()

    repo.render(public, tenant, settings=settings)

    assert before.items() < repo.files().items()


def test_an_older_tenant_does_not_take_a_trusted_default_backend(repo):
    """Fallbacks for one host are settled by trust before age, as other rules are."""
    name = "haproxy-ingress-proxy"
    settings = {
        "plugins": {name: {"enabled": True, "defaultFrontend": "wan", "defaultBackend": "ours"}},
        "policy": {"network": {"trusted": True}, "team": {"domains": "*", "frontends": "wan", "backends": "theirs"}},
    }
    spec, theirs = {"defaultBackend": {"service": {"name": "web"}}}, {f"{name}.pfsense.org/backend": "theirs"}
    trusted = ingress("network/a", "a.example.com/a", spec=spec, created=2025)
    tenant = ingress("team/b", "a.example.com/b", spec=spec, created=2020, annotations=theirs)
    repo.render(trusted, tenant, settings=settings)

    assert "(fallback) of Ingress network/a" in repo.run("explain", "http://a.example.com/other").out

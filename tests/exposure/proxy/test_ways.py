"""HAProxy's listeners and ways, on plain data."""

import pytest

from renderer.exposure.proxy.names import Names
from renderer.exposure.proxy.reads import for_facts
from renderer.services.filter.traffic.numbers import ANY_ADDRESS, addresses, cidrs, stand_in
from tests.exposure.proxy.configs import acl, action, backend, encoded, frontend, package, proxy_of, use
from tests.lab.samples import WAN, items

ADMIN, OFFICE = acl("admin", "host_matches", "admin.test"), acl("office", "source_ip", "office")
SNI = acl("admin", "ssl_sni_matches", "admin.test")
DENY = action("http-request_deny", "admin !office")
SOURCES = {ANY_ADDRESS: "", addresses("10.0.0.0/8"): "from office", ANY_ADDRESS - addresses("10.0.0.0/8"): "from rest"}


def rows(frontends, backends=()):
    """The first listener's ways. They must be the same once the raw text is reduced."""
    section = package(frontends, backends)
    found = [proxy.ways(proxy.binds[0]) for proxy in map(proxy_of, (section, for_facts(section)))]
    assert found[0] == found[1]
    assert "s3cret" not in str(for_facts(section))
    words = (
        (
            way.host,
            way.path,
            SOURCES.get(way.sources, "from some"),
            ">",
            way.backend or way.outcome,
            "?" * bool(way.doubts),
        )
        for way in found[0]
    )
    return [" ".join(filter(None, row)) for row in words]


@pytest.mark.parametrize(
    ("bind", "expected", "ports"),
    [
        ({}, [WAN], (80, 81)),
        ({"extaddr": "203.0.113.2", "extaddr_port": "80,443"}, ["203.0.113.2"], (80, 81, 443, 444)),
        ({"extaddr": "localhost_ipv4", "extaddr_port": "web_ports"}, ["127.0.0.1"], (80, 81, 8000, 8002)),
        ({"extaddr": "custom", "extaddr_custom": "2001:db8::1", "extaddr_port": "1:9"}, ["2001:db8::1"], (1, 10)),
        ({"extaddr": "any_ipv4"}, ["127.0.0.0/8", WAN, "203.0.113.2"], (80, 81)),
        ({"extaddr": "gone_ipv4"}, ["127.0.0.0/8", WAN, "203.0.113.2"], (80, 81)),
    ],
)
def test_listeners(bind, expected, ports):
    (found,) = proxy_of(package([frontend(bind=bind)])).binds
    assert (cidrs(found.addresses), found.ports.edges, found.doubts) == (expected, ports, ())


def test_listeners_that_are_off_or_unknown():
    broken = [frontend(status="disabled"), frontend(name="a", port="x"), frontend(name="b", bind={"extaddr": "custom"})]
    assert proxy_of(package(broken)).binds == proxy_of({"ha_backends": items(frontend())}).binds == []
    assert proxy_of(package([frontend(bind={"extaddr": "opt1_ipv4"})])).binds[0].addresses & stand_in("opt1ip")
    asking = frontend(bind={"extaddr_ssl": "yes"}, clientcert_ca=items({"cert_ca": "1"}), advanced=encoded("bind :1"))
    proxy = proxy_of(package([asking], advanced=encoded("listen more"), localstatsport="2200"))
    assert [(bind.doubts, proxy.ways(bind)[0].outcome) for bind in proxy.binds] == [
        (("frontend web asks for a client certificate",), "unknown"),
        (("raw text in frontend web may listen anywhere",), "unknown"),
        ((), "stats"),
        (("raw text in HAProxy's settings may listen anywhere",), "unknown"),
    ]


def test_a_deny_closes_unless_another_spelling_gets_past_it():
    rules = [ADMIN, OFFICE], [DENY, use("a", "admin")]
    assert rows([frontend(*rules)]) == ["admin.test from office > a"]
    assert rows([frontend(*rules, "d")]) == ["admin.test from office > a", "admin.test from rest > d ?", "* > d"]
    guarded = backend("a", [OFFICE], [action("http-request_deny", "!office")])
    assert "admin.test from rest > d ?" in rows([frontend([ADMIN], [use("a", "admin")], "d")], [guarded])
    assert rows([frontend([acl("alt", "host_matches", "a.test:8080 *.b.test")], [use("a", "alt")])]) == ["a.test > a"]


def test_rules_on_connections_and_content():
    reject = action("tcp-request_connection_reject", "!office")
    assert rows([frontend([OFFICE], [reject, action("http-request_deny")], "d", type="tcp")]) == ["from office > d"]
    too_late = action("tcp-request_content_reject", "!office")
    assert rows([frontend([OFFICE, SNI], [too_late, use("a", "admin")], type="https")]) == ["admin.test > a"]
    by_traffic = [OFFICE, acl("tls", "traffic_is_ssl", "")]
    assert rows([frontend(by_traffic, [too_late], "d", type="tcp")]) == ["from office > d", "from rest > d ?"]


def test_paths_and_answers():
    api = [
        acl("api", "path_matches", "/api", "casesensitive"),
        acl("api", "path_starts_with", "/api/", "casesensitive"),
    ]
    site = frontend([*api, ADMIN], [action("http-request_redirect", "admin"), use("empty", "api")], "d")
    pools = [backend("empty", server={"status": "disabled"}, stats_enabled="yes", stats_uri="/api/s"), backend("d")]
    assert rows([site], pools) == ["admin.test > redirect", "* > d", "* /api/s** > stats"]
    proxy = proxy_of(package([site], pools))
    rest = next(way for way in proxy.ways(proxy.binds[0]) if (way.host, way.backend) == ("*", "d"))
    assert (rest.target, rest.hosts.excluded) == ("backend d (192.0.2.11:80)", ("admin.test",))
    assert rest.paths.excluded[0] == "/api"
    assert [rest.takes("x.test", path) for path in ("/", "/api", "/api/x", "/apiary")] == [True, False, False, True]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"advanced": encoded("#x\ntimeout tunnel 1h\nhttp-request set-header X-Key s3cret")}, ["* from office > d"]),
        ({"advanced": encoded("http-request deny if { path /s3cret }")}, ["* from office > d ?"]),
        ({"advanced": encoded("http-request allow if { path /s3cret }")}, ["* > d ?", "* > unknown ?"]),
        ({"advanced_bind": "accept-proxy"}, ["* > d ?"]),
        ({"ha_acls": items(acl("office", "source_ip", "roaming"))}, ["* from some > d", "* from some > d ?"]),
        ({"ha_acls": items(acl("office", "custom", "hdr(key) s3cret"))}, ["* > d ?"]),
        ({"ha_acls": items(acl("office", "ssl_c_verify", ""))}, ["* > d ?"]),
        ({"ha_acls": items(acl("office", "source_ip", "::/0"))}, ["* > d"]),
        ({"a_actionitems": items(action("http-request_deny", "{ hdr(key) s3cret }"))}, ["* > d ?"]),
    ],
)
def test_what_is_not_known_is_not_closed(fields, expected):
    assert rows([frontend([OFFICE], [action("http-request_deny", "!office")], "d", **fields)]) == expected


def test_custom_actions_and_rewrites():
    custom = action("custom", "admin", customcustomaction="use_backend s3cret")
    assert rows([frontend([ADMIN], [custom])]) == ["admin.test > unknown ?"]
    guarded = backend("d", [acl("x", "path_matches", "/x")], [action("http-request_deny", "x")])
    assert rows([frontend([], [action("http-request_set-path")], "d")], [guarded]) == ["* > d ?"]


@pytest.mark.parametrize(
    ("server", "sources"),
    [
        ({"forwardto": "inner"}, " from office"),
        ({"address": "127.0.0.1", "port": "8443", "advanced": "send-proxy-v2"}, " from office"),
        ({"address": "127.0.0.1", "port": "8443"}, ""),
    ],
)
def test_a_frontend_behind_another(server, sources):
    """Without the PROXY protocol, the inner one takes every client for the firewall itself."""
    outer = frontend([SNI], [use("loop", "admin")], type="https", port=443)
    trusted = [OFFICE, acl("office", "source_ip", "127.0.0.1")][: 1 if sources else 2]
    acls = [ADMIN, *trusted, acl("b", "host_matches", "b.test")]
    bind = {"extaddr": "localhost_ipv4", "extaddr_ssl": "yes"}
    inner = frontend(acls, [use("a", "admin office"), use("b", "b")], name="inner", port=8443, bind=bind)
    assert rows([outer, inner], [backend("loop", server=server)]) == [f"admin.test{sources} > a", "b.test > b ?"]


@pytest.mark.parametrize(
    ("names", "example"),
    [
        (Names("a.lan.test"), "a.lan.test"),
        (Names("lan.test"), None),
        (Names("*.test"), None),
        (Names("*.a.lan.test"), "any.a.lan.test"),
        (Names("**.test", ("any.lan.test",)), "any.any.lan.test"),
        (Names("*", ("*.lan.test",)), "any.any.lan.test"),
        (Names("*", ("**.lan.test",)), None),
        (Names("admin.**"), "admin.any.lan.test"),
        (Names(r"~^(a|b)\.lan\.test$"), "any.lan.test"),
        (Names(r"~^[ab]\.shop\.test$"), None),
    ],
)
def test_an_example_of_a_pattern(names, example):
    assert names.example("*.LAN.test") == example
    assert names.example("elsewhere.example") == ("elsewhere.example" if names.label == "*" else None)


def test_a_path_that_is_open_below_a_closed_one_is_named():
    paths = [acl(name, "path_starts_with", path, "casesensitive") for name, path in (("a", "/a/"), ("b", "/a/b/"))]
    assert rows([frontend(paths, [action("http-request_deny", "a !b")], "d")]) == ["* /**, /a/b/** > d"]


def test_paths_in_any_case_beside_others():
    paths = [acl("any", "path_starts_with", "/a/b"), acl("lower", "path_starts_with", "/a", "casesensitive")]
    proxy = proxy_of(package([frontend(paths, [action("http-request_deny", "lower"), use("d", "any")])]))
    (way,) = proxy.ways(proxy.binds[0])
    assert [way.takes("a.test", path) for path in ("/a/b", "/a/B", "/A/b", "/A")] == [False, False, True, False]

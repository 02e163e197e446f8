"""What tenants may do."""

import json

import pytest

from tests.objects import backend, declared, frontend, ingress, node, service, static

PROXY = "haproxy-ingress-proxy.pfsense.org/"
TENANT = {
    "domains": ["{namespace}.example.com", "*.{namespace}.example.com"],
    "frontends": ["web", "{namespace}-*"],
    "backends": ["ingress", "{namespace}-*"],
    "listen": ["lan_ipv4:8*", "192.0.2.253"],
    "secrets": ["TEAM_*"],
    "certificates": ["Team *"],
    "resources": ["backend", "frontend", "dns-host"],
}
SETTINGS = {
    "policy": {"kube-system": {"trusted": True}, "team-*": TENANT},
    "plugins": {
        "haproxy-declarative": {"enabled": True},
        "haproxy-ingress-proxy": {"enabled": True, "defaultFrontend": "web", "defaultBackend": "ingress"},
        "haproxy-service-proxy": {"enabled": True},
        "pfsense-dns-services": {"enabled": True},
    },
}


def routed(*rules, name="team-a/x", **annotations):
    annotations = {PROXY + key: value for key, value in annotations.items()}
    return ingress(name, *(rules or ["team-a.example.com"]), annotations=annotations)


def tenant(*resources):
    return declared(*resources, name="team-a/x")


def on_lan(port, **definition):
    return frontend("team-a-web", a_extaddr=[{"extaddr": "lan_ipv4", "extaddr_port": port}], **definition)


def with_rule(acl="", value="/x", expression="path_matches"):
    rules = {"ha_acls": [{"name": "xx", "expression": expression, "value": value}]}
    return on_lan(80, **rules, a_actionitems=[{"action": "http-request_deny", "acl": acl}])


def redirecting(rule):
    return on_lan(80, a_actionitems=[{"action": "http-request_redirect", "http-request_redirectrule": rule}])


def listening(name, created, *ports, **annotations):
    annotations = {"haproxy-service-proxy.pfsense.org/listen": "lan_ipv4"} | annotations
    return service(name, "203.0.113.10", ports=dict.fromkeys(ports), created=created, annotations=annotations)


BREACHES = [
    ("domains", routed("team-b.example.com")),
    ("domains", routed("*.example.com")),
    ("domains", service("team-a/x", "203.0.113.10", annotations={"dns.pfsense.org/hostname": "www.example.com"})),
    ("domains", tenant({"type": "dns-host", "hostname": "bank.example.org", "addresses": "192.0.2.7"})),
    ("noHost", routed("")),
    ("frontends", routed(frontend="admin")),
    ("frontends", tenant(on_lan(80) | {"definition": on_lan(80)["definition"] | {"name": "admin"}})),
    (
        "frontends",
        tenant(backend("team-a-x", {"type": "node-static", "definition": {"name": "ss", "forwardto": "admin"}})),
    ),
    ("backends", routed(backend="admin")),
    ("backends", tenant(backend("admin", "192.0.2.7:80"))),
    ("backends", tenant(on_lan(80, backend_serverpool="admin"))),
    ("listen", tenant(on_lan("80,22"))),
    ("listen", tenant(on_lan("80:900"))),
    ("listen", service("team-a/x", annotations={"haproxy-service-proxy.pfsense.org/listen": "wan_ipv4"})),
    ("secrets", tenant(backend("team-a-x", stats_password={"secret": "ADMIN"}))),
    ("certificates", routed(certificate="Bank")),
    ("certificates", tenant(on_lan(80, ha_certificates=[{"ssl_certificate": "abc123"}]))),
    ("resources", tenant({"type": "firewall-alias", "name": "admins", "addresses": "192.0.2.7"})),
    ("rawText", tenant(backend("team-a-x", advanced_backend="http-request deny"))),
    ("rawText", tenant(backend("team-a-x", static("ss", "192.0.2.7", 80, advanced="source 0.0.0.0")))),
    ("rawText", tenant(with_rule(acl="{ always_true }"))),
    ("rawText", tenant(with_rule(expression="custom", value="always_true"))),
    ("rawText", tenant(with_rule(value="-f /conf/config.xml"))),
    ("rawText", tenant(with_rule(value=r"\x2df /conf/config.xml"))),
    ("rawText", tenant(with_rule(value='-"${UNSET}"f /conf/config.xml'))),
    ("rawText", tenant(redirecting("location /%[str(x),map_sub(/conf/config.xml)]"))),
    ("rawText", tenant(redirecting("location / if { path -m found }"))),
    ("rawText", tenant(backend("team-a-x", check_type="Agent", monitor_agentport="80 source 0.0.0.0"))),
    ("rawText", tenant(backend("team-a-x", stats_enabled=True, stats_admin=True))),
    ("rawText", tenant(backend("team-a-x", transparent_clientip=True))),
    ("rawText", tenant(backend("team-a-x", static("ss", "192.0.2.7", 80, newer_field="x")))),
    ("backends", tenant(backend("ingress", "192.0.2.7:80"))),
    ("frontends", tenant(on_lan(80) | {"definition": on_lan(80)["definition"] | {"name": "web"}})),
    ("frontendDefinitionTemplate", routed(frontendDefinitionTemplate=json.dumps({"backend_serverpool": "ingress"}))),
    (
        "frontendDefinitionTemplate",
        tenant(frontend("team-a-x", secondary=True, primary_frontend="web", a_extaddr=None)),
    ),
]


@pytest.mark.parametrize(("key", "breach"), BREACHES, ids=[key for key, _ in BREACHES])
def test_a_breach_names_the_object_and_the_rule_and_blocks_nobody_else(repo, key, breach):
    """With no policy the same object is allowed."""
    objects = (node("node-a", "192.0.2.11"), breach, routed("team-b.example.com", name="team-b/good"))
    errors = [
        line for line in repo.render(*objects, settings=SETTINGS, code=1).err.splitlines() if line.startswith("error")
    ]
    assert errors
    assert all(
        f"{breach['kind']} team-a/x" in line and f"policy['team-*'].{key} does not allow" in line for line in errors
    )

    repo.render(*objects, settings=SETTINGS, flags=["--keep-going"])
    assert list(repo.files()) == ["haproxy/frontends/web-team-b-good-demo.xml", "pfgitops.json"]

    repo.render(*objects, settings={"plugins": SETTINGS["plugins"]})


def test_what_the_policy_lists_is_allowed_and_so_is_all_for_the_trusted(repo):
    """The PROXY protocol that a plugin writes is not the tenant's raw text."""
    listen = {
        "haproxy-service-proxy.pfsense.org/listen": "192.0.2.253",
        "haproxy-service-proxy.pfsense.org/proxyProtocol": "v2",
    }
    repo.render(
        node("node-a", "192.0.2.11"),
        routed("*.x.team-a.example.com", certificate="Team A"),
        service("team-a/x", annotations=listen),
        tenant(backend("team-a-x", stats_password={"secret": "TEAM_A"}), with_rule(acl="xx")),
        declared(backend("ingress", advanced_backend="http-request deny"), name="kube-system/edge"),
        settings=SETTINGS,
    )

    assert len(repo.files("rendered/haproxy")) == 6


def test_a_namespace_that_no_pattern_matches_may_do_nothing(repo):
    """A new namespace is not trusted by accident."""
    assert "no policy matches the namespace 'new'" in repo.render(routed(name="new/x"), settings=SETTINGS, code=1).err


def test_patterns_may_be_spelt_as_messages_and_dns_spell_them(repo):
    """Domains in any case, and an IPv6 listener in brackets."""
    policy = {"team-a": TENANT | {"domains": "*.Example.COM.", "listen": ["[2001:db8::1]:80"]}}
    web = service("team-a/x", "203.0.113.10", annotations={"haproxy-service-proxy.pfsense.org/listen": "2001:db8::1"})
    repo.render(routed(), web, settings=SETTINGS | {"policy": policy})

    assert len(repo.files("rendered/haproxy/frontends")) == 2


def test_an_older_tenant_cannot_replace_what_a_trusted_namespace_declares(repo):
    """A manifest in git has no creation time, and so would lose every conflict."""
    ours = declared(backend("team-a-sso", "192.0.2.8:80"), name="kube-system/edge")
    theirs = declared(backend("team-a-sso", "192.0.2.7:80"), name="team-a/x", created=2020)
    messages = repo.render(ours, theirs, settings=SETTINGS, flags=["--keep-going"]).err

    assert "which belongs to ConfigMap kube-system/edge" in messages
    assert "192.0.2.8" in repo.read("rendered/haproxy/backends/team-a-sso.xml")


@pytest.mark.parametrize(
    ("older", "kept"),
    [
        ([listening("team-a/x", 2020, 80, 22)], []),
        ([listening("team-a/x", 2020, 80, **{"dns.pfsense.org/hostname": "bank.example.org"})], []),
        ([listening("team-c/x", 2019, 81), listening("team-a/x", 2020, 80, 81)], ["team-c.x.81-demo.xml"]),
    ],
    ids=["listen", "domains", "clash"],
)
def test_an_object_that_is_left_out_takes_no_port_from_a_newer_one(repo, older, kept):
    """Whatever its error was."""
    repo.render(*older, listening("team-b/x", 2021, 80), settings=SETTINGS, flags=["--keep-going"])

    assert list(repo.files("rendered/haproxy/frontends")) == ["team-b.x.80-demo.xml", *kept]


def test_a_parent_that_is_left_out_does_not_make_others_rules_misfit(repo):
    """The tenant's frontend would have changed the parent's type."""
    fake = declared(frontend("web", type="https"), name="team-a/x", created=2020)
    template = json.dumps({"a_actionitems": [{"action": "http-request_allow"}]})
    admin = routed(name="kube-system/x", frontendDefinitionTemplate=template)
    repo.render(fake, admin, settings=SETTINGS, flags=["--keep-going"])

    assert list(repo.files("rendered/haproxy/frontends")) == ["web-kube-system-x-demo.xml"]


@pytest.mark.parametrize("empty", [None, {}])
def test_an_empty_policy_is_an_error(repo, empty):
    """Rules that were commented out must not quietly allow everything."""
    assert "policy: is empty" in repo.render(routed(), settings=SETTINGS | {"policy": empty}, code=1).err


@pytest.mark.parametrize("resource", [backend(" "), {"type": "firewall-alias", "name": " ", "addresses": "192.0.2.7"}])
def test_a_blank_name_stops_only_its_own_object(repo, resource):
    """It counts as missing."""
    assert "'name' is missing" in repo.render(tenant(resource), flags=["--keep-going"]).err


def test_a_pattern_grants_nothing_that_acts_on_the_whole_firewall(repo):
    """A policy that says `*` may be older than these types. Reflection by proxy ignores `allowFrom`."""
    forward = {"name": "a", "listen": "lan_ipv4", "protocol": "tcp", "port": 9000, "target": "192.0.2.9"}
    resources = [
        {"type": "haproxy-settings", "definition": {"maxconn": 1}},
        {"type": "virtual-ip", "interface": "lan", "address": "192.0.2.80/24"},
        {"type": "bgp-peering", "name": "k8s", "asn": 64500, "peerAsn": 64512, "accept": ["10.0.0.0/8"]},
        {"type": "port-forward", "allowFrom": ["192.0.2.4"], "reflection": "enable", **forward},
    ]
    allowed = {"resources": ["*", "port-forward"], "listen": ["*"], "allowFrom": ["192.0.2.0/25"]}
    errors = repo.render(declared(*resources), settings={"policy": {"apps": allowed}}, code=1).err
    assert all(f"does not allow the resource type {each['type']!r}" in errors for each in resources[:3])
    assert "reflection: policy['apps'].allowFrom does not allow opening a port to 'any'" in errors

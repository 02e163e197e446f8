"""What pfSense would silently ignore or misread, and the lookups that give servers."""

import pytest

from tests.objects import backend, declared, frontend, lookup, node, service, static


def secondary(**definition):
    usual = {"name": "child", "status": "active", "secondary": "yes", "primary_frontend": "parent"}
    return {"type": "frontend", "definition": usual | definition}


def bound(**bind):
    return frontend("a", a_extaddr=[{"extaddr_port": 80} | bind])


def acl(expression, **row):
    return [{"name": "rule", "expression": expression, **row}]


ERRORS = {
    "would turn 'wan' into all addresses": bound(extaddr="wan"),
    "has no address, so pfSense would not bind it": bound(extaddr="custom"),
    "'70000' would give no bind": bound(extaddr="any_ipv4", extaddr_port=70000),
    "HAProxy refuses 'forceclose'": frontend("a", httpclose="forceclose"),
    "drops 'ssl_sni_matches' in a frontend of type http": frontend("a", ha_acls=acl("ssl_sni_matches", value="a")),
    "does nothing in a frontend of type tcp": frontend(
        "a", type="tcp", a_actionitems=[{"action": "http-request_deny"}]
    ),
    "host_matches needs 'value'": frontend("a", ha_acls=acl("host_matches")),
    "needs 'url_parameterparameter'": backend("a", a_acl=acl("url_parameter", value="a")),
    "needs 'use_backendbackend'": frontend("a", a_actionitems=[{"action": "use_backend"}]),
    "needs 'http-request_replace-headerfind'": backend("a", a_actionitems=[{"action": "http-request_replace-header"}]),
    "a secondary with no primary_frontend": secondary(primary_frontend=None),
    "an HTTP check with no httpcheck_method": backend("a", check_type="HTTP"),
    "2 of its servers are named 's'": backend("a", static("s", "192.0.2.1", 80), static("s", "192.0.2.2", 80)),
    "without brackets": backend("a", static("s", "[2001:db8::1]", 80)),
    "for its address '192.0.2.300'": backend("a", static("s", "192.0.2.300", 80)),
    "server 's' has no port": backend("a", static("s", "192.0.2.1", None)),
    "an IPv6 address cannot serve as one": backend("a", static(None, "2001:db8::1", 80)),
    "Did you mean 'backend'?": {"type": "backends"},
}
WARNINGS = {
    "offloads TLS but has no certificate": bound(extaddr="any_ipv4", extaddr_ssl="yes"),
    "has no status": frontend("a", status=None),
    "has no type, so it is written as http": frontend("a", type=None),
    "listens nowhere": frontend("a", a_extaddr=""),
    "has no effect on a frontend of type tcp": frontend("a", type="tcp", forwardfor="yes"),
    "without `extaddr_ssl: yes`": frontend("a", ssloffloadcert="65a1"),
    "without `ssloffload: yes`": secondary(ssloffloadcert="65a1"),
    "advanced: is ignored on a secondary": secondary(advanced="option httplog"),
    "without `check_type: HTTP`": backend("a", monitor_uri="/healthz"),
    "has no IPv6 address": backend("a", lookup("apps/balanced", ipFamily="IPv6")),
    "nodeLabelSelector: has no effect": backend("a", lookup("apps/balanced", nodeLabelSelector="a=b")),
    "no Node is left for it": backend("a", lookup("apps/web", nodeLabelSelector="a=b")),
}
OTHERS = service("apps/web"), service("apps/balanced", "198.51.100.1"), node("a", "192.0.2.11")


@pytest.mark.parametrize("expected", [*ERRORS, *WARNINGS])
def test_a_trap_is_reported(repo, expected):
    """Each trap gets a message of the right severity that names the file and the object."""
    severity, code = ("error", 1) if expected in ERRORS else ("warning", 0)
    lines = repo.render(declared((ERRORS | WARNINGS)[expected]), *OTHERS, code=code).err.splitlines()
    found = next(line for line in lines if expected in line)
    assert found.startswith(f"{severity}: manifests/objects.yaml:")
    assert "ConfigMap apps/edge: resources[0]" in found


def test_unusual_but_sound_definitions_are_quiet(repo):
    """Port aliases, forwarding servers, host names and unchecked servers without a port draw no message."""
    forward = {"type": "node-static", "definition": {"name": "f", "forwardto": "a"}}
    resources = (
        bound(extaddr_custom="2001:db8::1", extaddr_port="web_ports"),
        backend("b", forward, static("s", "nas.example.com.", None), check_type="none", future=None),
        backend("c", advanced=" ", monitor_uri=" ", a_actionitems=[{"action": "http-request_replace-path"}]),
    )
    assert repo.render(declared(*resources)).err == ""


def test_a_secondary_is_checked_against_its_parents_type(repo):
    """The parent's type comes from its own definition or from the settings."""
    child = secondary(ha_acls=acl("host_matches", value="a"))
    external = {"externalFrontends": {"parent": {"type": "https"}}}
    assert "of type https" in repo.render(declared(child), settings=external, code=1).err
    assert "of type tcp" in repo.render(declared(child, frontend("parent", type="tcp")), code=1).err


def test_services_of_one_name_can_share_a_backend(repo):
    """The second namespace's server is named for that namespace, since its name cannot be set by hand."""
    services = service("blue/web", "198.51.100.1"), service("green/web", "198.51.100.2")
    repo.render(declared(backend("web", lookup("blue/web"), lookup("green/web"))), *services)
    text = repo.read("rendered/haproxy/backends/web.xml")
    assert "<name>web-80</name>" in text
    assert "<name>green.web-80</name>" in text

"""What the report says will be different, and about which objects."""

import textwrap

import pytest

from tests.migration.recordings import DECLARATIVE, PROXY, config_map, configuration, migrate, recorded_inputs, store
from tests.objects import backend, declared, ingress, lookup, node, service

PREFIX = "haproxy-ingress-proxy.pfsense.org/"


def points(repo, *objects):
    """Each sentence of the report, with the lines under it."""
    repo.write("dump.yaml", *objects)
    found = {}
    for point in repo.run("migrate", "-f", "dump.yaml").out.split("\n  * ")[1:]:
        lines = point.partition("\n\n")[0].splitlines()
        items = [line.strip() for line in lines if line.startswith(" " * 6)]
        found[" ".join(line.strip() for line in lines[: -len(items)])] = items
    return found


def under(found, words):
    return [item for sentence, items in found.items() if words in sentence for item in items]


def typed(text):
    """A declarative ConfigMap with this very text."""
    return declared() | {"data": {"data": textwrap.dedent(text)}}


@pytest.mark.parametrize(
    ("case", "words", "items"),
    [
        ("dns-aliases", "Paths are now enforced", ["Ingress apps/web-admin: www.example.com/admin"]),
        (
            "dns-aliases",
            "will be removed",
            [f"DNS alias {n} of edge.example.com" for n in ("(empty)", "*.apps.example.com")],
        ),
        ("dns-aliases", "has these host overrides", ["absent.example.com", "edge.example.com"]),
        ("dns-ingresses-edge-cases", "now honours ingressLabelSelector", ["dns=yes"]),
        ("dns-services-edge-cases", "Every address", ["dual.example.com: 203.0.113.10, 2001:db8:1::10"]),
        ("dns-services-edge-cases", "will be added", ["host override ok.example.com"]),
        ("ingress-annotations", "now mean on", [f"Ingress apps/enabled-yes: {PREFIX}enabled"]),
        ("ingress-edge-cases", "without `http`", ["Ingress apps/b-no-http"]),
        ("ingress-https", "whole SNI name", ["Ingress apps/wildcard: *.my-apps.example.com"]),
        ("ingress-https", "Paths are now enforced", []),
        ("metallb-edge-cases", "now reached by IPv4", ["Node node-d"]),
        ("metallb-edge-cases", "as typed", ["the metallb template: weight: 0"]),
        ("metallb-frr", "", []),
        ("declarative-frontends", "base64", ["ConfigMap apps/haproxy: frontend scalars: advanced"]),
    ],
)
def test_recorded_differences(case, words, items, repo):
    """A point lists just the objects that it concerns, and is absent where it concerns none."""
    assert under(points(repo, *recorded_inputs(case)), words) == items


def test_what_the_controller_skipped(repo):
    """Without a backup, each route for which the controller made no frontend is to be checked."""
    found = under(points(repo, *recorded_inputs("ingress-annotations")), "made no frontend")

    assert "Ingress apps/missing-backend: parent http-80, backend absent" in found
    assert "Ingress apps/several: parent absent, backend traefik" in found
    assert "Ingress apps/several: parent http-80, backend traefik" not in found


def test_flags_and_numbers(repo):
    """Only values whose meaning changes are listed, which depends on their quotes."""
    resource = typed("""
        resources:
          - type: backend
            definition: {name: web, agent_check: "no", retries: 010, server_timeout: "010", advanced_backend: b3B0aW9u}
            ha_servers:
              item:
                - type: node-static
                  definition:
                    name: a
                    address: 192.0.2.11
                    port: 443
                    ssl: yes
                    checkssl: "yes"
                    sslserververify: no
        """)
    template = {f"{PREFIX}frontendDefinitionTemplate": '{"dontlognull": true, "log-detailed": "yes"}'}
    web = ingress("apps/web", "www.example.com", annotations=template)

    found = points(repo, configuration(DECLARATIVE | PROXY), store(), resource, web)

    name = "ConfigMap apps/edge: backend web"
    assert under(found, "are now on") == [f"{name}: ha_servers.ssl: yes", "Ingress apps/web: dontlognull: true"]
    assert under(found, "are now off") == [f"{name}: agent_check: no"]
    assert under(found, "as typed") == [f"{name}: retries: 010"]
    assert under(found, "base64") == []


def test_servers(repo):
    """Renamed servers, further addresses and excluded nodes are listed; a static backend is not."""
    resources = declared(
        backend("np", lookup("apps/np")), backend("lb", lookup("apps/lb")), backend("fixed", "a.lan:80")
    )
    excluded = node("b", "192.0.2.12", labels={"node.kubernetes.io/exclude-from-external-load-balancers": ""})
    objects = service("apps/np"), service("apps/lb", "203.0.113.10", "203.0.113.11"), node("a", "192.0.2.11"), excluded

    found = points(repo, configuration(DECLARATIVE), store(), resources, *objects)

    assert under(found, "port in their name") == [f"ConfigMap apps/edge: backend {name}" for name in ("np", "lb")]
    assert under(found, "every IPv4 address") == ["ConfigMap apps/edge: backend lb"]
    assert [item.partition(":")[0] for item in under(found, "leave the backends")] == ["Node b"]


def test_ingresses(repo):
    """Precedence, conflicts, solvers and empty annotations each name their Ingress."""
    other = {f"{PREFIX}backend": "other"}
    objects = [
        ingress("apps/site", "www.example.com", created="2020", annotations={f"{PREFIX}enabled": ""}),
        ingress("apps/api", "www.example.com/api", annotations=other),
        ingress("apps/a-rival", "www.example.com", created="2024", annotations=other),
        ingress("apps/solver", "www.example.com/.well-known", labels={"acme.cert-manager.io/http01-solver": "true"}),
    ]

    found = points(repo, configuration(PROXY), store(), *objects)

    assert under(found, "yield to more specific") == ["Ingress apps/site"]
    assert [item.partition(":")[0] for item in under(found, "age now decide")] == ["Ingress apps/a-rival"]
    assert under(found, "solver Ingresses") == ["Ingress apps/solver"]
    assert under(found, "empty annotations") == [f"Ingress apps/site: {PREFIX}enabled"]


def test_conflicts_over_entries_and_names(repo):
    """The loser of a backend or a DNS name is listed too, and an object whose message only sounds alike is not."""
    host = {"type": "dns-host", "hostname": "nas.example.com", "dnsBackends": {"unbound": {"enabled": True}}}
    objects = [
        declared(backend("web"), host | {"addresses": ["192.0.2.7"]}, name="apps/a"),
        declared(backend("web"), name="apps/b"),
        declared(host | {"addresses": ["192.0.2.8"]}, name="apps/c"),
        declared(backend("api", balance="is also claimed by"), name="apps/d"),
    ]

    found = points(repo, configuration(DECLARATIVE), store(), *objects)

    losers = sorted(item.partition(":")[0] for item in under(found, "age now decide"))
    assert losers == ["ConfigMap apps/b", "ConfigMap apps/c"]


def test_errors_are_edits(repo):
    """A literal password and broken YAML in ConfigMaps are edits to make, and the password is not shown."""
    broken = config_map("broken", {"data": "resources: ["})
    broken["metadata"]["labels"] = {"pfsense.org/type": "declarative"}

    result = migrate(repo, configuration(DECLARATIVE), store(), declared(backend("web", stats_password="0755")), broken)

    assert "stats_password: a password must not be written here" in result.out
    assert "ConfigMap kube-system/broken: is not valid YAML" in result.out
    assert "0755" not in result.out + result.err

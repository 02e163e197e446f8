"""`explain`."""

import re
from itertools import product

import hypothesis
import pytest
from hypothesis import strategies as st

from renderer.cluster.cluster import Cluster
from renderer.cluster.objects import read_object
from renderer.errors import Problems, Where
from renderer.fragments.templates import Templates
from renderer.plugins.model.context import RenderContext
from renderer.plugins.registry import PLUGINS, run_plugins
from renderer.services.haproxy.routing.requests import parse_url
from renderer.services.haproxy.routing.simulate import follow
from tests.objects import backend, declared, frontend, ingress, lookup, node, service
from tests.plugins import routes
from tests.review.samples import SETTINGS, acl, edge, proxy_settings, routed, use

SITE = [
    declared(backend("web", lookup("apps/web")), backend("api", "192.0.2.21:8080"), frontend("www")),
    node("worker", "192.0.2.11"),
    service("apps/web"),
    routed("apps/shop", "web", "other.example.com", "shop.example.com", ips=["192.0.2.80"]),
    routed("apps/api", "api", "shop.example.com/api", ips=["192.0.2.80"]),
    routed("apps/any", "api", "*.example.com"),
    ingress("apps/off", "off.example.org", annotations={"haproxy-ingress-proxy.pfsense.org/enabled": "no"}),
]


def explain(repo, query, *objects, settings=SETTINGS, code=0):
    repo.write("pfgitops.yaml", {"controller-id": "demo", "sources": ["manifests"]} | settings)
    repo.write("manifests/objects.yaml", *objects)
    return repo.run("explain", *query.split(), code=code)


def with_plugin(name, **options):
    return {"plugins": SETTINGS["plugins"] | {name: {"enabled": True} | options}}


def test_each_sort_of_query(repo, file_regression):
    """A URL, a host, entries and objects each name their origin and their end."""
    queries = (
        *("http://shop.example.com/api/v1?x=1", "new.example.com", "off.example.org", "haproxy/backends/web"),
        *("rendered/unbound/hosts/shop.example.com.xml", "www", "Ingress apps/shop", "apps/edge", "apps/off", "worker"),
    )
    settings = with_plugin("pfsense-dns-ingresses")
    shown = (f"$ explain {query}\n{explain(repo, query, *SITE, settings=settings).out}" for query in queries)
    file_regression.check("\n".join(shown), basename="explain")


@pytest.mark.parametrize(
    ("row", "url", "matches"),
    [
        (acl("a", "host_matches", "A.lan"), "http://a.LAN./", True),
        (acl("a", "host_matches", "a.lan"), "http://a.lan:8080/", False),
        (acl("a", "host_matches", "[2001:db8::1]"), "http://[2001:db8::1]/", True),
        (acl("a", "host_matches", "xn--caf-dma.lan"), "café.lan", True),
        (acl("a", "host_matches", "a.lan", **{"not": "yes"}), "a.lan", False),
        (acl("a", "host_ends_with", ".org .lan"), "a.lan", True),
        (acl("a", "host_regex", r"^.+\.lan(:[0-9]+)?$"), "a.b.lan:8080", True),
        (acl("a", "path_contains", "X"), "a.lan/axb", True),
        (acl("a", "path_starts_with", "/X", casesensitive="yes"), "a.lan/x", False),
        (acl("a", "path_regex", "^/X", casesensitive="yes"), "a.lan/x", False),
        (acl("a", "path_dir", "/b/"), "a.lan/a/b", True),
        (acl("a", "path_dir", "b"), "a.lan/a/bc", False),
        (acl("a", "path_regex", "^/[[:alpha:]]"), "a.lan/x", None),
        (acl("a", "path_regex", r"\Kx"), "a.lan/x", None),
        (acl("a", "custom", "hdr(x) y"), "a.lan", None),
    ],
)
def test_a_row_is_judged_as_haproxy_would(repo, row, url, matches):
    """Where it cannot be, both ways are shown."""
    rules = edge(port="80,8080", default_backend="web", ha_acls=[row], a_actionitems=[use("api", "a")])
    out = explain(repo, url, rules).out
    found = "server s1 at 192.0.2.21" in out, "server s1 at 192.0.2.11" in out, "cannot be judged offline" in out
    assert found == (matches is True, matches is not True, matches is None)


def action(name, condition=None, **parameters):
    return {"action": name, "acl": condition} | {name + key: value for key, value in parameters.items()}


ROWS = [acl("a", "host_matches", "a.lan"), acl("b", "host_matches", "b.lan"), acl("lan", "source_ip", "192.0.2.0/24")]
TLS = {"a_extaddr": [{"extaddr": "wan_ipv4", "extaddr_port": 80, "extaddr_ssl": "yes"}], "ssloffloadcert": "abc"}
WAYS = {
    "http-request_deny: HAProxy answers it itself": ([use("api", "a"), action("http-request_deny", "a")], {}),
    "tcp-request_content_reject: HAProxy": ([action("http-request_deny"), action("tcp-request_content_reject")], {}),
    "it matches a.lan ": ([action("http-request_allow", "a"), action("http-request_deny"), use("api", "b || a")], {}),
    "it matches any other request": ([use("web"), action("http-response_deny"), use("api")], {}),
    "? http-request_deny, if not source_ip 192.0.2.0/24; that": ([action("http-request_deny", "a !lan")], {}),
    "no rule matches, and there is no default backend: HAProxy answers 503": ([use("web", "b lan")], {}),
    "? custom http-request return: raw HAProxy text": ([action("custom", customaction="http-request return")], {}),
    "? advanced: raw HAProxy text": ([], {"advanced": "use_backend x if TRUE"}),
    "if the certificate names the host": ([use("web", "a")], TLS | {"ssloffloadacl": "yes"}),
    "backend nas is not rendered here": ([use("nas", "a")], {}),
}


@pytest.mark.parametrize("line", WAYS)
def test_actions_run_in_haproxys_order(repo, line):
    """Rules on requests come before routes, `allow` ends them, and the last default wins."""
    actions, more = WAYS[line]
    out = explain(repo, "a.lan", edge(ha_acls=ROWS, a_actionitems=actions, **more)).out
    assert (line in out, "192.0.2.11" in out) == (True, False)


def test_the_scheme_and_port_choose_the_frontend(repo):
    """TLS goes to those that pass or offload it, and a tcp frontend takes anything on its port."""
    listening = [frontend("plain"), frontend("sni", port=443, type="https"), frontend("raw", port=5432, type="tcp")]
    expected = {
        "http://a.lan": ["plain"],
        "https://a.lan": ["sni"],
        "https://a.lan:5432": ["raw"],
        "https://a.lan:80": [],
    }
    for url, names in expected.items():
        out = explain(repo, url, declared(*listening)).out
        assert [name for name in ("plain", "sni", "raw") if f"reaches frontend {name}" in out] == names
        assert ("No rendered frontend listens" in out, "closes" in out) == (not names, names in (["sni"], ["raw"]))


def test_a_hand_made_parent_is_not_guessed_at(repo):
    """Its own rules are unknown; one that routes by SNI sees no plain HTTP."""
    settings, shop = SETTINGS | {"externalFrontends": {"www": {"type": "https"}}}, ingress("apps/a", "a.lan/x")
    out = explain(repo, "https://a.lan/y", shop, settings=settings).out
    assert ("made by hand" in out, "a.lan/ (Prefix) of Ingress apps/a" in out) == (True, True)
    assert explain(repo, "https://b.lan", shop, settings=settings).out.endswith("  no rule matches\n")
    assert "No rendered frontend" in explain(repo, "http://a.lan", shop, settings=settings).out


def test_rules_that_depend_on_the_firewalls_order_say_so(repo):
    """Two frontends that both match are not told apart offline."""
    rules = edge(ha_acls=ROWS, a_actionitems=[use("api", "a")])
    out = explain(repo, "a.lan", rules, ingress("apps/a", "a.lan")).out
    assert "! haproxy/frontends/www-apps-a-demo has `use_backend web` for it too" in out


def test_why_nothing_was_rendered(repo):
    """An object in error, one that no plugin reads, and one that loses a name each get their reason."""
    broken = explain(repo, "apps/edge", declared(backend("web", lookup("apps/gone"))))
    assert ("apps/gone" in broken.out, "keeps its other servers" in broken.out, "stops `render`" in broken.err) == (
        True,
    ) * 3
    assert "no enabled plugin makes an entry" in explain(repo, "service apps/web", service("apps/web")).out
    old, new = (
        declared(backend("web", advanced_backend="retries 2"), created=2020),
        declared(backend("web"), name="apps/new"),
    )
    out = explain(repo, "web", old, new).out
    for part in ("no server", "not judged", "no rendered rule leads to it", "apps/new at manifests/objects.yaml"):
        assert part in out
    assert "is not active" in explain(repo, "www", edge(status="disabled")).out


def test_any_other_entry_shows_its_fields(repo):
    """A neighbour is found by its address."""
    repo.copy("golden/controller-metallb-frr")
    name = next(line for line in repo.run("render", "-f", ".").out.split() if "neighbors" in line)
    assert "  peergroup: " in repo.run("explain", name, "-f", "cluster.yaml").out


def test_a_compact_frontend_names_each_hosts_object(repo):
    """Its fixed texts are understood, and an object is credited with its own hosts only."""
    objects = edge(port="80,8080"), ingress("apps/a", "a.example.com"), ingress("apps/b", "b.example.com")
    out = explain(repo, "http://B.example.com:8080/", *objects, settings=proxy_settings(compact=True)).out
    folded = re.search(r"it matches b.example.com  \((\S+), from Ingress apps/b\)", out)[1]
    assert ("(Prefix) of Ingress apps/b" in out, "?" in out) == (True, False)
    assert "a.example.com" not in repo.run("explain", "apps/b").out
    assert "a.example.com on www goes to backend web  (Ingress apps/a)" in repo.run("explain", folded).out


@hypothesis.settings(max_examples=30)
@hypothesis.given(routes.tables, st.booleans())
def test_a_request_ends_where_kubernetes_would_send_it(table, folded):
    """The reference matcher is the one that the routing tests hold real HAProxy to."""
    problems = Problems()
    plugin = PLUGINS["haproxy-ingress-proxy"]
    options = plugin.options.read({"defaultFrontend": "www", "compact": folded}, Where(problems))
    cluster = Cluster.of(read_object(raw, "", problems) for raw in routes.ingresses(table))
    entries = run_plugins(
        RenderContext(cluster, "demo", {plugin.name: options}, {}, problems, templates=Templates("demo"))
    )
    members = {entry.name: entry.kind.fields.normalize(entry.record) for entry in entries}
    for host, path in product(routes.HOSTS, routes.PATHS):
        steps, rivals = follow(parse_url(f"http://{host}{path}"), members)
        expected = routes.expected_backend(table, host, path)
        assert ([step.backend for step in steps], rivals) == ([expected] if expected else [], [])


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("haproxy/backends/wbe", "Did you mean 'haproxy/backends/web'?"),
        ("zzz", "Give a host name, a URL"),
        ("ftp://a.lan", "is not a valid URL"),
        ("http://a.lan:x", "is not a valid URL"),
    ],
)
def test_a_bad_query_is_an_error(repo, query, message):
    """It says what to write."""
    assert message in explain(repo, query, edge(), code=1).err


def test_standard_input_is_read_once(repo):
    """So an error in it is reported as `render` would."""
    text = repo.write("bad.yaml", declared(backend("web", lookup("apps/gone")))).read_text()
    assert "apps/gone" in repo.run("explain", "web", "-f", "-", stdin=text, code=1).err


def test_an_address_a_kubectl_name_and_a_login(repo):
    """An address leads to its entries, an object may be named as for kubectl, and a login is never repeated."""
    repo.copy("example")
    assert "address 192.0.2.11\n  stands in haproxy/backends/ingress  (" in repo.run("explain", "192.0.2.11").out
    assert "address ::1\n  stands in no entry" in repo.run("explain", "http://[::1]/").out
    assert "gives haproxy/backends/ingress" in repo.run("explain", "service/traefik").out
    assert "'ftp://a.lan' is not a valid URL" in repo.run("explain", "ftp://me:hunter2@a.lan", code=1).err


def test_a_rule_or_forward_is_explained_by_its_name(repo):
    """The name finds a forward with its linked rule, and the rules that a frontend's allowFrom gives."""
    repo.copy("golden/rules-and-forwards")
    game, api = (repo.run("explain", name, "-f", "cluster.yaml").out for name in ("game", "k8s-api"))

    assert "UDP on wan from any to wan address port 2456 -> fwd_game_6ca5cab7 port 32456" in game
    assert "filter/rules/game\n  from ConfigMap apps/edge at cluster.yaml:2\n" in game
    assert "asked for by resources[2].allowFrom, line 10\n  pass TCP on lan from 192.0.2.0/24" in api
    assert "comes after guests" in api

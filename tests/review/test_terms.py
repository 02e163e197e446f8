"""Changes in the user's terms, what deserves a look, and what is routine."""

import pytest

from renderer.pfsense.changes import Change, Report
from renderer.review.build import build_review
from renderer.services.haproxy.routing.conditions import SET_HOST
from renderer.services.haproxy.routing.routes import read_routes
from renderer.services.registry import KINDS
from tests.objects import ingress
from tests.pusher.samples import alias, entry, host, neighbour
from tests.review.samples import (
    acl,
    child,
    compact,
    compare,
    document,
    edge,
    pool,
    primary,
    proxy_settings,
    server,
    texts,
    use,
)

A, B = server("s1", "192.0.2.11"), server("s2", "192.0.2.12")
EXACT = {"casesensitive": "yes"}
HOSTS = [acl("a", "host_matches", "a.lan"), acl("b", "host_matches", "b.lan")]
TLS = [{"extaddr": "wan_ipv4", "extaddr_port": "80", "extaddr_ssl": "yes"}]
DENY = {"action": "http-request_deny", "http-request_denydeny_status": "403", "acl": "a"}
ALLOW = {"action": "http-request_allow", "acl": "b"}


def members(*addresses, **fields):
    return entry(KINDS["filter/aliases"], name="nodes", type="network", address=" ".join(addresses), **fields)


def peers(*numbers, **fields):
    return [neighbour(f"192.0.2.{number}", descr=f"node {number}", **fields) for number in numbers]


def site(name, pool="web"):
    return child(name, [acl(name, "host_regex", rf"^{name}\.example\.com(:[0-9]+)?$")], [use(pool, name)])


@pytest.mark.parametrize(
    ("rows", "condition", "expected"),
    [
        ([acl("a", "host_regex", r"^[^.]+\.a\.lan(:[0-9]+)?$")], "a", ["*.a.lan"]),
        ([acl("a", "host_regex", r"^.+\.a\.lan(:[0-9]+)?$")], "a", ["**.a.lan"]),
        ([acl("a", "host_regex", "^(a|b)$")], "a", ["any request when host_regex ^(a|b)$"]),
        ([acl("a", "host_matches", "A.lan 'b.lan' \"c.lan\"")], "a", ["a.lan", "b.lan", "c.lan"]),
        ([acl("a", "host_matches", "-m end .lan")], "a", ["any request when host_matches -m end .lan"]),
        (HOSTS, "a || b", ["a.lan", "b.lan"]),
        (HOSTS, "a b", ["a.lan when host_matches b.lan"]),
        (HOSTS, "a !{ src 192.0.2.1 }", ["a.lan when not { src 192.0.2.1 }"]),
        ([acl("a", "path_starts_with", "/x")], "a", ["*/x** (in any case)"]),
        ([acl("a", "path_ends_with", ".png", **EXACT)], "a", ["* with the path **.png"]),
        ([acl("a", "path_starts_with", "/", **EXACT)], "a", ["any request"]),
        ([acl("a", "path_matches", r"/x\#", **EXACT), acl("a", "path_starts_with", r"/x\#/", **EXACT)], "a", ["*/x#"]),
        ([HOSTS[0], acl("a", "source_ip", "lan")], "a", ["any request when (host_matches a.lan or source_ip lan)"]),
        ([], None, ["any other request"]),
    ],
)
def test_rows_read_as_hosts_and_paths(rows, condition, expected):
    """What is no plain host or path is quoted, never guessed at."""
    frontend = primary(rows, [use("web", condition)])
    assert [route.requests for route in read_routes(frontend.kind.fields.normalize(frontend.record))] == expected


TOLD = {
    "a.example.com on www now goes to backend api, not web": ([site("a")], [site("a", "api")]),
    "a.example.com on www loses its rule to backend web": ([compact("a b")], [compact("b")]),
    "any request on www now goes to backend web, except a.lan": (
        [],
        [child("c", [HOSTS[0] | {"not": "yes"}], [use("web", "a")])],
    ),
    "the rule for a.lan on www to backend web now leaves out b.lan": (
        [primary(HOSTS, [use("web", "a")])],
        [primary(HOSTS, [use("web", "a !b")])],
    ),
    "the rule for a.lan on www to backend web no longer leaves out b.lan": (
        [primary(HOSTS, [use("web", "a !b")])],
        [primary(HOSTS, [use("web", "a")])],
    ),
    "frontend www tries its rules in another order": (
        [primary(HOSTS, [use("web", "a"), use("api", "b")])],
        [primary(HOSTS, [use("api", "b"), use("web", "a")])],
    ),
    "frontend www now does http-request_deny 403 when host_matches a.lan": ([primary(HOSTS)], [primary(HOSTS, [DENY])]),
    "frontend www no longer does http-request_deny 403": ([primary(HOSTS, [DENY | {"acl": None}])], [primary(HOSTS)]),
    "frontend www does its actions in another order": (
        [primary(HOSTS, [DENY, ALLOW])],
        [primary(HOSTS, [ALLOW, DENY])],
    ),
    "frontend www changes the ACL office, which other frontends may use": (
        [primary([acl("office", "source_ip", "192.0.2.0/24")])],
        [primary([acl("office", "source_ip", "0.0.0.0/0")])],
    ),
    "frontend www changes in ha_acls": (
        [primary([acl("a", "path_regex", "^/x")], [DENY])],
        [primary([acl("a", "path_regex", "^/x", **EXACT)], [DENY])],
    ),
    "any request when url_parameter debug 1 on www now goes to backend web": (
        [],
        [child("c", [acl("a", "url_parameter", "1", url_parameterparameter="debug")], [use("web", "a")])],
    ),
    "frontend c is added": ([], [child("c", HOSTS, [])]),
    "frontend www stops listening on wan_ipv4:80": ([primary()], []),
    "frontend www changes the options of its listeners": (
        [primary()],
        [primary(a_extaddr=[{"extaddr": "wan_ipv4", "extaddr_port": "80", "extaddr_advanced": "v4v6"}])],
    ),
    "frontend www changes in client_timeout": ([primary()], [primary(client_timeout="5")]),
    "backend web is added, with no server": ([], [pool()]),
    "backend web loses the server s2 at [2001:db8::1]:80": ([pool(A, server("s2", "2001:db8::1"))], [pool(A)]),
    "backend web gains the server s2 at frontend www": ([pool(A)], [pool(A, {"name": "s2", "forwardto": "www"})]),
    "backend web switches its server s1 at 192.0.2.11:80 from active to backup": (
        [pool(A)],
        [pool(A | {"status": "backup"})],
    ),
    "backend web changes its servers in weight, order": ([pool(A, B)], [pool(B, A | {"weight": "2"})]),
    "in unbound, a.example.com now resolves to 192.0.2.2, not 192.0.2.1": (
        [host("a", "192.0.2.1")],
        [host("a", "192.0.2.2")],
    ),
    "in dnsmasq, a.example.com no longer resolves to 192.0.2.1": ([host("a", "192.0.2.1", "dnsmasq")], []),
    "in unbound, a.example.com is now an alias of b.example.com": ([], [alias("a", "b")]),
    "in unbound, a.example.com is no longer an alias of b.example.com": ([alias("a", "b")], []),
    "host override a.example.com changes in descr": (
        [host("a", "192.0.2.1")],
        [entry(KINDS["unbound/hosts"], host="a", domain="example.com", ip="192.0.2.1", descr="x")],
    ),
    "BGP neighbour 192.0.2.1 is added": ([], peers(1)),
    "firewall alias nodes gains 192.0.2.2": ([members("192.0.2.1")], [members("192.0.2.1", "192.0.2.2")]),
    "firewall alias nodes is deleted": ([members("192.0.2.1")], []),
}


@pytest.mark.parametrize("sentence", TOLD)
def test_a_change_is_one_sentence(repo, sentence):
    """Nothing else is said about it."""
    assert texts(compare(repo, *TOLD[sentence])["statements"]) == [sentence]


@pytest.mark.parametrize("sni", [False, True])
def test_a_compact_frontend_names_each_host_and_its_object(repo, sni):
    """Hosts that move between rows are not mentioned, and the fixed texts are not raw text."""
    shown = compare(repo, [compact("a b", "c", sni=sni)], [compact("a", "b d", sni=sni)])
    assert [(statement["text"], statement["sources"]) for statement in shown["statements"] + shown["attention"]] == [
        ("d.example.com on www now goes to backend web", ["Ingress apps/d"]),
        ("c.example.com on www loses its rule to backend web", ["Ingress apps/c"]),
        ("host c.example.com on www loses its last rule", ["Ingress apps/c"]),
        ("new host d.example.com on www", ["Ingress apps/d"]),
    ]


def test_a_host_that_an_unchanged_frontend_serves_is_neither_new_nor_lost(repo):
    """Only a rule under the same parent counts."""
    away = child("away", HOSTS, [use("web", "b")], primary_frontend="other")
    rows = [acl("x", "host_matches", "a.example.com b.lan")]
    sides = [site("a"), away, child("c", rows, [])], [site("a"), away, child("c", rows, [use("api", "x")])]
    assert texts(compare(repo, *sides)["attention"]) == ["new host b.lan on www"]
    assert texts(compare(repo, *reversed(sides))["attention"])[1:] == ["host b.lan on www loses its last rule"]


def test_a_host_that_goes_with_its_frontend_is_one_deletion(repo):
    """The frontend's deletion stands for it."""
    assert texts(compare(repo, [site("a")], [])["attention"]) == ["frontend a is deleted"]


def test_folding_hosts_changes_no_route(repo):
    """The frontends that go are still deletions."""
    shown = compare(repo, [site("a"), site("b")], [compact("a b")])
    assert (shown["statements"], texts(shown["attention"])) == ([], ["frontend a is deleted", "frontend b is deleted"])


@pytest.mark.parametrize("folded", [False, True])
def test_the_compact_option_changes_no_route(repo, folded):
    """Switching it either way says nothing of hosts, nor of a path that its host's rule covers."""
    objects = edge(), ingress("apps/a", "a.example.com", "a.example.com/api"), ingress("apps/b", "b.example.com")
    repo.publish(*objects, settings=proxy_settings(compact=not folded))
    repo.render(*objects, settings=proxy_settings(compact=folded))
    shown = document(repo)
    assert (shown["statements"], {risk["topic"] for risk in shown["attention"]}) == ([], {"deletion"})


def certified(name):
    return primary(a_extaddr=TLS, ssloffloadcert={"certificate": name})


def custom(text):
    return primary([], [{"action": "custom", "customcustomaction": text}])


FLAGGED = {
    "frontend www opens the listener wan_ipv4:80": (primary(status="disabled"), primary()),
    "frontend www is switched off": (primary(), primary(status="disabled")),
    "backend web loses its last server": (pool(A), pool(A | {"status": "disabled"})),
    "backend web changes raw HAProxy text in ha_servers.advanced": (pool(A), pool(A | {"advanced": "send-proxy"})),
    "frontend www changes raw HAProxy text in a_actionitems.customcustomaction": (
        custom(SET_HOST),
        custom(f"{SET_HOST} if TRUE"),
    ),
    "frontend www changes raw HAProxy text in ha_acls.expression, ha_acls.value": (
        primary(),
        primary([acl("a", "custom", "var(txn.pfgitops_host) -m str -f /etc/hosts")]),
    ),
    "frontend www changes its certificates to {certificate: new}, from {certificate: old}": (
        certified("old"),
        certified("new"),
    ),
}


@pytest.mark.parametrize("sentence", FLAGGED)
def test_what_deserves_a_look(repo, sentence):
    """Each is flagged once, and needs a person."""
    shown = compare(repo, *([entry] for entry in FLAGGED[sentence]))
    assert (texts(shown["attention"]), shown["class"]) == ([sentence], "review")


PROXIED, BACKUP = {"advanced": "send-proxy"}, {"status": "backup"}
CLASSES = {
    "a server joins": ("routine", [pool(A | PROXIED)], [pool(A | PROXIED, B | PROXIED)]),
    "a server leaves": ("routine", [pool(A, B)], [pool(A)]),
    "a server moves": ("routine", [pool(A)], [pool(server("s9", "192.0.2.19"))]),
    "a server has another port": ("review", [pool(A)], [pool(server("s1", "192.0.2.11", "22"))]),
    "a server is a host name": ("review", [pool(A)], [pool(A, server("s2", "cdn.example.net"))]),
    "a name moves": ("routine", [host("a", "192.0.2.1")], [host("a", "192.0.2.2")]),
    "a member is replaced": ("routine", [members("192.0.2.1")], [members("192.0.2.2")]),
    "a neighbour is replaced": ("routine", peers(1, 2), peers(1, 3)),
    "a server has other settings": ("review", [pool(A)], [pool(A, B | {"ssl": "yes"})]),
    "servers swap settings": ("review", [pool(A, B | BACKUP)], [pool(A | BACKUP, B)]),
    "a backend changes too": ("review", [pool(A)], [pool(A, B, balance="source")]),
    "the last server leaves": ("review", [pool(A)], [pool()]),
    "the first server joins": ("review", [pool()], [pool(A)]),
    "a name is new": ("review", [], [host("a", "192.0.2.1")]),
    "an alias has another parent": ("review", [alias("a", "b")], [alias("a", "c")]),
    "a firewall alias gains a network": ("review", [members("192.0.2.1")], [members("192.0.2.1", "0.0.0.0/0")]),
    "a firewall alias is emptied": ("review", [members("192.0.2.1")], [members()]),
    "a firewall alias changes too": ("review", [members("192.0.2.1")], [members("192.0.2.2", descr="x")]),
    "the first neighbour": ("review", [], peers(1)),
    "all neighbours are replaced": ("review", peers(1), peers(2)),
    "a neighbour has another AS": ("review", peers(1), peers(1) + peers(2, asnum="64999")),
    "an unusual neighbour leaves": ("review", peers(1) + peers(2, asnum="64999"), peers(1)),
    "a neighbour is edited": ("review", peers(1), peers(1, asnum="64999")),
    "most neighbours leave": ("review", peers(1, 2, 3, 4, 5), peers(1)),
    "one of two changes is not routine": ("review", [pool(A), site("a")], [pool(A, B), site("a", "api")]),
}


@pytest.mark.parametrize("case", CLASSES)
def test_only_members_are_routine(repo, case):
    """A routine change is merged unattended, so anything else needs review."""
    expected, before, after = CLASSES[case]
    assert compare(repo, before, after)["class"] == expected


def test_drift_is_never_routine():
    """Undoing someone's edit needs a person, however small it is."""
    change = Change("change", KINDS["unbound/hosts"], "a", {"ip": "192.0.2.1"}, {"ip": "192.0.2.2"}, remark="drift")
    assert build_review(Report([change], ["unbound"]), None).review_class == "review"

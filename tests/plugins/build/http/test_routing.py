"""Ingress routing, by real requests through the lab's HAProxy."""

import contextlib
import json
import re

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from renderer.cluster.cluster import Cluster
from renderer.cluster.objects import read_object
from renderer.errors import Problems, Where
from renderer.fragments.templates import Templates
from renderer.pfsense import tree
from renderer.plugins.model.context import RenderContext
from renderer.plugins.registry import PLUGINS, run_plugins
from tests.objects import backend, declared, frontend, ingress
from tests.plugins import routes
from tests.plugins.routes import BACKEND

PROXY = "haproxy-ingress-proxy"


def to(backend):
    return {"annotations": {BACKEND: backend}}


def test_each_path_type_matches_as_in_kubernetes(edge):
    """Prefix goes by element, Exact by the whole path, and neither ignores case."""
    rules = [("www.example.com", "/exact", "Exact"), ("www.example.com", "/impl", "ImplementationSpecific")]
    edge.route(ingress("apps/web", "www.example.com/api/", *rules))

    routed = ["/api", "/api/", "/api/v1", "/api?x=1", "/exact", "/impl", "/impl/x"]
    refused = ["/", "/apis", "/API", "/x/api", "/exact/", "/exact/x", "/implx"]
    assert [path for path in routed + refused if edge.http("www.example.com", path)] == routed


def test_hosts_match_whole_without_regard_to_case_or_port(edge):
    """The controller also matched any host that held `path`, `beg` or `-m`."""
    edge.route(ingress("apps/web", "www.example.com"), ingress("apps/wild", "*.apps.example.com", **to("two")))

    expected = {
        **dict.fromkeys(["www.example.com", "WWW.Example.COM", "www.example.com:8080"], "one"),
        **dict.fromkeys(["a.apps.example.com", "A.apps.example.com:80"], "two"),
        **dict.fromkeys(["apps.example.com", "a.b.apps.example.com", "a.apps.example.com.example.org"]),
        **dict.fromkeys(["wwwxexample.com", "x.www.example.com", "pathology.example.org", "my-mail.example.org"]),
    }
    assert {host: edge.http(host) for host in expected} == expected


def test_a_rule_with_no_host_or_no_http_catches_what_is_left(edge):
    """A rule with no host takes every other host; one with no `http` takes every path of its own."""
    bare = ingress("apps/bare", spec={"rules": [{"host": "bare.example.com"}]}, **to("three"))
    edge.route(ingress("apps/a-any", ""), bare, ingress("apps/www", "www.example.com/api", **to("two")))

    requests = [
        ("other.example", "/x"),
        ("www.example.com", "/api"),
        ("www.example.com", "/x"),
        ("bare.example.com", "/x"),
    ]
    assert [edge.http(*request) for request in requests] == ["one", "two", "one", "three"]


def test_characters_that_mean_something_to_regexes_or_haproxy_are_plain_text(edge):
    """A path can neither act as a pattern nor break out of its line."""
    paths = ["/v1.0", "/a+b", "/(x)", "/it's", '/q"', "/$HOME", "/back\\slash", "/a b", "/caf\u00e9", "/hash#x", "/-m"]
    edge.route(ingress("apps/web", *(f"www.example.com{path}" for path in paths)))

    sent = [path.replace(" ", "%20").replace("\u00e9", "%C3%A9") for path in paths if "#" not in path]
    assert [
        path for path in [*sent, "/v1x0", "/aab", "/x", "/a", "/hash"] if edge.http("www.example.com", path)
    ] == sent


@pytest.mark.parametrize("first", [0, 1])
def test_interleaved_ingresses_route_alike_in_either_order(edge, first):
    """No order of frontends could put /a/b between /a and /a/b/c."""
    outer = f"{'az'[first]}-outer"  # our frontends stand in the order of their names
    edge.route(
        ingress(f"apps/{outer}", "example.com/a", "example.com/a/b/c"),
        ingress("apps/inner", "example.com/a/b", **to("two")),
    )

    order = [
        row["name"] for row in tree.rows(edge.firewall.config(), "installedpackages", "haproxy", "ha_backends", "item")
    ]
    assert order[-1] == ("web-apps-inner-demo", "web-apps-z-outer-demo")[first]
    assert [edge.http("example.com", path) for path in ("/a/x", "/a/b/x", "/a/b/c/x")] == ["one", "two", "one"]


@pytest.mark.parametrize("compact", [False, True])
def test_tls_passthrough_routes_by_sni(edge, compact):
    """An exact name beats a wildcard, which covers one label and is anchored at both ends."""
    wild, exact = (
        ingress("apps/a-wild", "*.example.com/ignored"),
        ingress("apps/www", "www.example.com", "", **to("two")),
    )
    edge.route(wild, exact, parent="sni", compact=compact)

    expected = {"www.example.com": "two", "WWW.example.com": "two", "a.example.com": "one"}
    expected |= dict.fromkeys(["example.com", "a.b.example.com", "a.example.com.example.org", ""])
    assert {name: edge.tls(name) for name in expected} == expected


def test_ingresses_whose_names_collide_both_survive(edge):
    """The controller lost one of `apps/x-web` and `apps-x/web`."""
    edge.route(ingress("apps/x-web", "one.example.com"), ingress("apps-x/web", "two.example.com", **to("two")))

    assert [edge.http("one.example.com"), edge.http("two.example.com")] == ["one", "two"]


def test_templates_that_define_one_acl_name_differently_each_get_their_own(edge):
    """HAProxy would OR them, so that each Ingress's rule also held for the other's host."""

    def closing(name, path, action):
        acls = [
            {"name": "ours", "expression": "host_matches", "value": f"{name}.example.com"},
            {"name": "open", "expression": "path_starts_with", "value": path},
        ]
        template = json.dumps({"ha_acls": acls, "a_actionitems": [action]})
        annotations = {f"{PROXY}.pfsense.org/frontendDefinitionTemplate": template}
        return ingress(f"apps/{name}", f"{name}.example.com", annotations=annotations)

    edge.route(
        closing("a", "/a", {"action": "http-request_deny", "acl": "ours !open"}),
        closing("b", "/b", {"action": "http-request_deny", "acl": "ours !open"}),
        closing("c", "/c", {"action": "custom", "customcustomaction": "http-request deny if ours !open"}),
    )

    served = [(host, path) for host in "abc" for path in "abc" if edge.http(f"{host}.example.com", f"/{path}")]
    assert served == [("a", "a"), ("b", "b"), ("c", "c")]
    assert "web-apps-a-demo defines the ACL 'open' differently" in edge.repo.run("render").err


@pytest.mark.parametrize("compact", [False, True])
def test_a_template_cannot_widen_the_acls_of_other_frontends(repo, compact):
    """Neither the parent's nor those that route another Ingress."""
    names = ["staff", "web-one-compact-demo-hosts" if compact else "web-apps-new-demo-rule-0"]
    acls = [{"name": name, "expression": "path_starts_with", "value": "/"} for name in names]
    annotations = {f"{PROXY}.pfsense.org/frontendDefinitionTemplate": json.dumps({"ha_acls": acls})}
    options = {"enabled": True, "defaultFrontend": "web", "defaultBackend": "one", "compact": compact}
    repo.render(
        declared(frontend("web", ha_acls=[{"name": "staff", "expression": "source_ip", "value": "192.0.2.0/24"}])),
        ingress("apps/old", "old.example.com", created=2020, annotations=annotations),
        ingress("apps/new", "new.example.com"),
        settings={"plugins": {PROXY: options, "haproxy-declarative": {"enabled": True}}},
    )

    written = repo.read("rendered/haproxy/frontends/web-apps-old-demo.xml")
    assert all(f"<name>web-apps-old-demo-{name}</name>" in written for name in names)


def test_a_template_acts_before_the_routes(edge):
    """Its ACLs and actions reach HAProxy."""
    template = """{"ha_acls": [{"name": "admin", "expression": "path_starts_with", "value": "/admin"}],
                   "a_actionitems": {"item": [{"action": "http-request_deny", "acl": "admin"}]}}"""
    annotations = {f"{PROXY}.pfsense.org/frontendDefinitionTemplate": template}
    edge.route(ingress("apps/web", "www.example.com", annotations=annotations))

    assert [edge.http("www.example.com", path) for path in ("/", "/admin")] == ["one", None]


@contextlib.contextmanager
def written_as(large):
    """With `large`, even a few rules take the forms that are meant for thousands."""
    with pytest.MonkeyPatch.context() as patch:
        if large:
            patch.setattr("renderer.plugins.build.http.exceptions.MOST_REPEATS", -1000)
            patch.setattr("renderer.plugins.build.http.compact.MOST_PLAIN_NAMES", 0)
        yield


@pytest.mark.parametrize(("compact", "large"), [(False, False), (True, False), (True, True)])
def test_random_tables_route_through_haproxy_as_the_reference_does(edge, compact, large):
    """Each table is applied over the last, so the frontends end up in many orders."""

    @settings(max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(routes.tables)
    def check(table):
        with written_as(large):
            edge.route(*routes.ingresses(table), compact=compact)
        requests = [(host, path) for host in routes.HOSTS for path in routes.PATHS]
        assert {each: edge.http(*each) for each in requests} == {
            each: routes.expected_backend(table, *each) for each in requests
        }

    check()


@settings(max_examples=300)
@given(routes.tables, st.booleans(), st.booleans())
def test_every_action_that_matches_leads_to_the_right_backend(table, compact, large):
    """So the result cannot depend on the order of the frontends."""
    with written_as(large):
        frontends = _frontends(routes.ingresses(table), compact)

    for host in routes.HOSTS:
        for path in routes.PATHS:
            reached = set(_backends(frontends, host, path))
            assert reached == {routes.expected_backend(table, host, path)} - {None}, (host, path)


def _frontends(objects, compact=False):
    problems = Problems()
    cluster = Cluster.of(read_object(raw, "", problems) for raw in objects)
    options = {"defaultFrontend": "web", "defaultBackend": "one", "compact": compact}
    plugins = {PROXY: PLUGINS[PROXY].options.read(options, Where(problems))}
    context = RenderContext(cluster, "demo", plugins, {}, problems, templates=Templates("demo"))
    return [entry.record for entry in run_plugins(context)]


@pytest.mark.parametrize(
    ("wide", "narrow", "more"),
    [
        ("/p{}", "h{}.example.com", []),
        (("*.example.com", "/v{}[0-9]+", "ImplementationSpecific"), "h{}.example.com", []),
        ("/p{}", "h{0}.example.com/own{0}", [ingress("apps/rest", "", **to("three"))]),
    ],
)
def test_exceptions_grow_in_line_with_the_rules(wide, narrow, more):
    """Whether they are hosts, for a prefix or a fallback, or the paths that a catch-all leaves out on each host."""

    def rule(number):
        return wide.format(number) if isinstance(wide, str) else (wide[0], wide[1].format(number), wide[2])

    paths = [ingress(f"apps/p{n}", rule(n), **to("two")) for n in range(10, 30)]
    hosts = [ingress(f"apps/h{n}", narrow.format(n)) for n in range(100)]

    assert sum(len(tree.rows(each, "ha_acls", "item")) for each in _frontends([*paths, *hosts, *more])) < 800


def test_the_review_and_explain_read_the_large_forms_as_they_read_the_small(repo):
    """A new host and a new path with no host, beside others."""
    options = {"enabled": True, "defaultFrontend": "web", "defaultBackend": "one", "compact": True}
    plugins = {"plugins": {PROXY: options, "haproxy-declarative": {"enabled": True}}}
    edge = declared(frontend("web"), backend("one", "192.0.2.1:80"), backend("two", "192.0.2.2:80"))
    old = [edge, ingress("apps/p", "/p", **to("two")), *(ingress(f"apps/{n}", f"{n}.example.com") for n in "ab")]
    said = {}
    for large in (False, True):
        with written_as(large):
            repo.publish(*old, settings=plugins)
            repo.publish(
                *old, ingress("apps/c", "c.example.com"), ingress("apps/q", "/q", **to("two")), settings=plugins
            )
            outputs = [repo.run("diff", "HEAD~1", "HEAD").out]
            outputs += [repo.run("explain", query).out for query in ("apps/q", "c.example.com/p", "example.org/p")]
        lines = (line.partition("  (")[0] for output in outputs for line in output.splitlines())
        said[large] = {
            line for line in lines if re.search("goes to|leaves out|reachable|matches [^ ]*$|may go| when ", line)
        }

    assert "web-exceptions-demo.xml" in repo.files("rendered/haproxy/frontends")
    assert "  * the rule for */p on web to backend two now leaves out c.example.com" in said[True]
    assert said[True] == said[False]


def test_many_hosts_fold_into_one_frontend_that_a_new_host_barely_changes(edge):
    """A host with a path that leads elsewhere keeps a frontend of its own."""
    many = [ingress(f"apps/site-{number}", f"h{number}.example.com") for number in range(120)]
    split = ingress("apps/api", "h7.example.com/api", **to("two"))
    edge.route(*many, split, ingress("apps/wild", "*.example.com", **to("three")), compact=True)

    requests = [
        ("h0.example.com", "/"),
        ("H119.example.com:81", "/x"),
        ("h7.example.com", "/"),
        ("h7.example.com", "/api"),
    ]
    assert [edge.http(*each) for each in [*requests, ("h120.example.com", "/")]] == [
        "one",
        "one",
        "one",
        "two",
        "three",
    ]
    assert (
        len(edge.repo.files("rendered/haproxy/frontends")) == 6
    )  # the two parents, api, site-7, wild, and the folded one

    edge.route(*many, split, ingress("apps/new", "new.example.com"), compact=True)
    changed = edge.repo.git("diff", "--numstat", "HEAD~1", "--", "rendered/haproxy/frontends/web-one-compact-demo.xml")
    assert int(changed.split()[0]) <= 5  # its row, its lines in `sources` and `hosts`, and a comma in each


def test_over_a_thousand_long_names_fit_haproxy_s_limits(edge):
    """They need several expressions, each close to the largest that PCRE compiles."""
    hosts = [f"{'x' * 55}-{number}.example.com" for number in range(1200)]
    edge.route(ingress("apps/many", *hosts), compact=True)

    asked = [*hosts[::100], hosts[1].upper() + ":81", "a" + hosts[1], hosts[1] + "x", hosts[1].replace(".e", "xe")]
    assert [edge.http(host) for host in asked] == ["one"] * 13 + [None] * 3
    assert edge.repo.read("rendered/haproxy/frontends/web-one-compact-demo.xml").count("host_regex") == 1


def _backends(frontends, host, path):
    tests = {
        "host_regex": lambda value: re.search(value, host, re.IGNORECASE),
        "custom": lambda value: host.partition(":")[0].lower() in value.split()[3:],
        "path_matches": path.__eq__,
        "path_starts_with": path.startswith,
    }
    acls = (acl for each in frontends for acl in each["ha_acls"]["item"])
    true = {acl["name"] for acl in acls if tests[acl["expression"]](acl["value"])}
    for action in (action for each in frontends for action in tree.rows(each, "a_actionitems", "item")):
        if "acl" in action and all(
            (term.lstrip("!") in true) != term.startswith("!") for term in action["acl"].split()
        ):
            yield action["use_backendbackend"]


def test_a_folded_frontend_names_every_object_whose_rules_it_stands_for(repo):
    """Not only the one that routes the host's root."""
    options = {"enabled": True, "defaultFrontend": "web", "defaultBackend": "one", "compact": True}
    objects = ingress("apps/root", "www.example.com"), ingress("apps/api", "www.example.com/api")
    repo.render(*objects, settings={"plugins": {PROXY: options}})

    assert "Ingress apps/api" in repo.read("rendered/haproxy/frontends/web-one-compact-demo.xml")


def test_explain_credits_each_ingress_of_a_folded_host(repo):
    """Neither is said to give nothing."""
    options = {"enabled": True, "defaultFrontend": "web", "defaultBackend": "one", "compact": True}
    repo.render(
        ingress("apps/a", "example.com"), ingress("apps/b", "example.com/b"), settings={"plugins": {PROXY: options}}
    )
    output = repo.run("explain", "example.com").out

    assert "goes to backend one" in output
    assert "gives nothing" not in output

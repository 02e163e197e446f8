"""Pattern paths, default backends and cert-manager's paths in an Ingress."""

import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from renderer.plugins.build.http.patterns import widened
from tests.objects import ingress
from tests.plugins.routes import BACKEND

HOST = "www.example.com"
REGEX = {"nginx.ingress.kubernetes.io/use-regex": "true"}
DEFAULT = {"defaultBackend": {"service": {"name": "site", "port": {"number": 80}}}}
PROXY = {"enabled": True, "defaultFrontend": "web", "defaultBackend": "one"}
PLUGINS = {"haproxy-ingress-proxy": PROXY, "pfsense-dns-ingresses": {"enabled": True}}
PIECES = ["a", "b", "/", ".", "a?", "/?", "b*", "/*", "a+", ".*", "(.*)", "(/|$)", "(a|b)", "[a|/]", "|/", "$", r"\."]
REQUESTS = ["/" + "".join(letters) for size in range(5) for letters in itertools.product("aAb/.", repeat=size)]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("/shop(/|$)(.*)", [("/shop", "")]),
        ("/shop/*", [("/shop", "")]),
        ("/*", [("", "")]),
        ("/(.*)", [("", "")]),
        ("/api/v[0-9]+", [("/api", "")]),
        ("/users/{id}", [("/users", "")]),
        (r"/v1\.0/(a|b)", [("/v1.0", "")]),
        ("/shop.*", [("/shop", ""), ("/shop", "text")]),
        ("/v[0-9]+", [("/v", "text")]),
        ("/a?", [("", "elements")]),
        ("/a|/b", [("", "elements")]),
    ],
)
def test_a_pattern_is_widened_to_its_literal_prefix(pattern, expected):
    """Where that would be the whole host, or ends inside an element, the rest is only a fallback."""
    assert [(paths.path, paths.fallback) for paths in widened(pattern, nginx_regex=False)] == expected


def holds(paths, request):
    request = request.lower() if paths.fallback else request
    return request.startswith(paths.path) if paths.fallback == "text" else f"{request}/".startswith(f"{paths.path}/")


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=5))
def test_no_request_that_nginx_would_serve_is_lost(pieces):
    """It matches from the start of the path, in any case."""
    pattern = "/" + "".join(pieces)
    prefixes, served = widened(pattern, nginx_regex=True), re.compile("^" + pattern, re.IGNORECASE)
    assert [r for r in REQUESTS if served.search(r) and not any(holds(paths, r) for paths in prefixes)] == []


def test_a_regular_expression_is_routed_in_any_case(edge):
    """As in ingress-nginx, the annotation holds for every path of the host."""
    edge.route(
        ingress("apps/shop", (HOST, "/shop(/|$)(.*)", "Prefix"), annotations=REGEX),
        ingress("apps/api", f"{HOST}/api", annotations={BACKEND: "two"}),
    )
    expected = {"/shop": "one", "/SHOP/cart": "one", "/shopping": None, "/api/x": "two", "/APIs": "two", "/": None}
    assert {path: edge.http(HOST, path) for path in expected} == expected


def test_a_default_backend_gets_only_what_no_rule_takes(edge):
    """Newer Ingresses keep their paths, even those of a wildcard. An exact host's default beats a wildcard's."""
    edge.route(
        ingress("apps/old", f"{HOST}/api", "full.example.com/api", "/any", spec=DEFAULT, created=2000),
        ingress("apps/new", f"{HOST}/blog", "full.example.com", annotations={BACKEND: "two"}),
        ingress("apps/wild", "*.example.com/wild", spec=DEFAULT, annotations={BACKEND: "three"}),
    )
    expected = {
        (HOST, "/"): "one",
        (HOST, "/blog/a"): "two",
        (HOST, "/wild"): "three",
        ("full.example.com", "/"): "two",
        ("full.example.com", "/api"): "one",
        ("other.example.com", "/"): "three",
        ("other.example.com", "/any"): "one",
        ("example.org", "/"): None,
    }
    assert {request: edge.http(*request) for request in expected} == expected


def test_a_default_backend_adds_nothing_to_a_host_that_is_wholly_routed(repo):
    """So an upgrade leaves that fragment alone."""
    repo.render(ingress("apps/web", HOST), settings={"plugins": PLUGINS})
    repo.render(ingress("apps/web", HOST, spec=DEFAULT), settings={"plugins": PLUGINS}, flags=["--check"])


def test_the_snapshot_keeps_what_widens_a_route(repo):
    """It renders as the objects themselves do."""
    objects = [ingress("apps/a", "a.example.com/a", annotations=REGEX), ingress("apps/b", f"{HOST}/b", spec=DEFAULT)]
    repo.render(*objects, settings={"plugins": PLUGINS})
    repo.run("snapshot", "-f", "manifests", "-o", "snapshot.yaml")
    repo.run("render", "-f", "snapshot.yaml", "--check")


def test_a_challenge_that_is_edited_in_changes_no_fragment(repo):
    """cert-manager puts a path first in the host's rule, or adds a rule. The option brings both back."""
    web = ingress("apps/web", f"{HOST}/app", ips=["192.0.2.30"])
    repo.render(web, settings={"plugins": PLUGINS})
    solver = {"path": "/.well-known/acme-challenge/a", "backend": {"service": {"name": "cm-acme-http-solver-abcde"}}}
    web["spec"]["rules"][0]["http"]["paths"].insert(0, solver)
    web["spec"]["rules"].insert(0, {"host": "new.example.com", "http": {"paths": [solver]}})
    repo.render(web, settings={"plugins": PLUGINS}, flags=["--check"])

    repo.render(web, settings={"plugins": {"haproxy-ingress-proxy": PROXY | {"ignoreAcmeSolvers": False}}})
    assert "acme-challenge/a" in repo.read("rendered/haproxy/frontends/web-apps-web-demo.xml")

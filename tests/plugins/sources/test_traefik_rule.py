"""Traefik's rules: what we read from one, and that against real Traefik."""

import random
from itertools import product

import pytest

from renderer.plugins.model.matching import Hosts, Paths
from renderer.plugins.sources.traefik_rule import HTTP_MATCHERS, DeadRuleError, read_rule
from tests.lab.traefik import matching

HOSTS = ("a.example.com", "b.example.com", "x.a.example.com", "example.com", "a.example.com.example.org")
PATHS = ("/", "/a", "/ab", "/a/", "/a/b", "/A", "/b/1")
PLAIN = {
    "v3": ["Host(`a.example.com`)", 'host("B.example.com")', "Host(`*.example.com`)", "PathPrefix(`/`)"],
    "v2": ["Host(`a.example.com`, `example.com`)", "HostHeader(`b.example.com`)", "PathPrefix(`/b`, `/a/b`)"],
}
PLAIN_IN_BOTH = ["PathPrefix(`/a`)", "PATHPREFIX(`/a/`)", "Path(`/a`)", 'Path("/a\\x2fb")', "Host(`x.a.example.com`)"]
VAGUE = {
    "v3": [
        *(r"HostRegexp(`^.+\.example\.com$`)", r"HostRegexp(`a\.example\.com`)", r"HostRegexp(`example\.com$`)"),
        *(r"HostRegexp(`^example\.com$`)", r"HostRegexp(`org|\.a\.example\.com$`)", r"HostRegexp(`\.?example\.com$`)"),
        *("PathRegexp(`b$`)", "Query(`a`, `b`)"),
    ],
    "v2": ["HostRegexp(`{sub:[a-z]+}.example.com`)", "HostRegexp(`{any:.*}example.com`)", "Path(`/b/{id:[0-9]+}`)"],
}
VAGUE_IN_BOTH = ["Method(`GET`)", "Method(`POST`)", "ClientIP(`127.0.0.0/8`)", "ClientIP(`192.0.2.0/24`)"]


def random_rule(choose, calls, depth, signs):
    if depth == 0:
        return choose(signs) + choose(calls)
    one, other = (random_rule(choose, calls, choose(range(depth)), signs) for _ in range(2))
    rule = f"{one} {choose(['&&', '||'])} {other}"
    return choose([rule, f"{choose(signs)}({rule})"])


@pytest.mark.lab
def test_we_route_all_that_traefik_serves_and_no_more_for_a_plain_rule(tmp_path):
    """Seeded rules of both versions are read without being told the version, as most routes do not say it."""
    choose, cases = random.Random(1).choice, []
    for syntax, is_plain, depth, _ in product(("v2", "v3"), (True, False), range(4), range(12)):
        calls = PLAIN[syntax] + PLAIN_IN_BOTH + ([] if is_plain else VAGUE[syntax] + VAGUE_IN_BOTH)
        cases.append((random_rule(choose, calls, depth, [""] if is_plain else ["", "", "!"]), syntax, is_plain))
    cases += [(call, syntax, False) for syntax, calls in VAGUE.items() for call in calls]
    served = 0
    with matching([case[:2] for case in cases], tmp_path) as matches:
        for number, (rule, _, is_plain) in enumerate(cases):
            ours = read_rule(rule, HTTP_MATCHERS)
            for host, path in product(HOSTS, PATHS):
                routed = any(h.covers(Hosts(host, "exact")) and p.covers(Paths(path, exact=True)) for h, p in ours)
                if not routed or is_plain:
                    assert matches(number, host, path) == routed, (rule, host, path)
                    served += routed
    assert served > 500


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("Host(`a.lan`) || Host(`b.lan`) && PathPrefix(`/x`)", "a.lan/ b.lan/x**"),
        ("!Host(`a.lan`)", "*/"),
        ("!(!Host(`a.lan`) || Method(`GET`))", "a.lan/"),
        ("Host(`a.lan`) && !ClientIP(`192.0.2.0/24`)\n", "a.lan/"),
        ("Host(`a.lan`) && Host(`b.lan`)", ""),
        (r"HostRegexp(`^.+\.a\.lan$`) || HostRegexp(`{x:.+}.b.lan`)", "*.a.lan/ *.b.lan/"),
    ],
)
def test_a_rule_gives_its_hosts_and_paths(rule, expected):
    """A negated host is no host of the rule's, and a pattern gives its domain."""
    assert " ".join(f"{hosts}{paths}" for hosts, paths in read_rule(rule, HTTP_MATCHERS)) == expected


@pytest.mark.parametrize(
    "rule", ["", "Host('a')", "Host(`a`) &&", "Hots(`a`)", "Host(``)", "Path(`a`)", "Host(`a`, `b`)", 'Host("\\.")']
)
def test_a_rule_that_traefik_refuses_is_dead(rule):
    """No host is taken from it."""
    with pytest.raises(DeadRuleError):
        read_rule(rule, HTTP_MATCHERS, "v3")


def test_a_rule_cannot_blow_up():
    """Repeated alternatives collapse, and what stays too large or too deep is refused."""
    assert len(read_rule(" && ".join(["(Host(`a`) || Path(`/a`))"] * 500), HTTP_MATCHERS)) == 3
    hosts, paths = (", ".join(f"`{start}{number}`" for number in range(40)) for start in "a/")
    with pytest.raises(ValueError, match="more than 1,000 pairs"):
        read_rule(f"Host({hosts}) && Path({paths})", HTTP_MATCHERS)
    with pytest.raises(ValueError, match="more than 100 levels"):
        read_rule("!" * 5000 + "Host(`a`)", HTTP_MATCHERS)

"""Random routing tables, and a reference matcher for them that shares nothing with the product."""

from typing import NamedTuple

from hypothesis import strategies as st

from tests.objects import ingress

BACKEND = "haproxy-ingress-proxy.pfsense.org/backend"
BACKENDS = ("one", "two", "three")
_RULE_HOSTS = ("a.example.com", "b.example.com", "x.a.example.com", "*.example.com", "*.a.example.com", "")
_RULE_PATHS = ("/", "/", "/", "/a", "/a/", "/a/b", "/a/b/c", "/ab", "/A")
HOSTS = ("a.example.com", "B.Example.com:8080", "c.example.com", "x.a.example.com", "y.a.example.com", "example.com")
PATHS = ("/", "/a", "/a/", "/a/b", "/a/bc", "/a/b/c/d", "/ab", "/A")


class Site(NamedTuple):
    """An Ingress: its rules as (host, path, pathType), and its backend. Earlier sites are older."""

    rules: list
    backend: str


_rules = st.tuples(
    st.sampled_from(_RULE_HOSTS), st.sampled_from(_RULE_PATHS), st.sampled_from(["Prefix", "Prefix", "Exact"])
)
tables = st.lists(
    st.builds(Site, st.lists(_rules, min_size=1, max_size=4), st.sampled_from(BACKENDS)), min_size=2, max_size=7
)


def ingresses(table):
    """Their names sort the other way round from their ages."""
    return [
        ingress(f"apps/site-{9 - age}", *site.rules, created=2000 + age, annotations={BACKEND: site.backend})
        for age, site in enumerate(table)
    ]


def expected_backend(table, host, path):
    """Where Kubernetes would send a request."""
    host = host.partition(":")[0].lower()
    best = None
    for age, site in enumerate(table):
        for rule_host, rule_path, path_type in site.rules:
            host_rank = {"": 0, "*." + host.partition(".")[2]: 1, host: 2}.get(rule_host)
            elements = [element for element in rule_path.split("/") if element]
            exact = path_type == "Exact"
            matches = rule_path == path if exact else path.split("/")[1 : len(elements) + 1] == elements
            if host_rank is not None and matches:
                best = max(best or ((), None), ((host_rank, len(elements), exact, -age), site.backend))
    return best and best[1]

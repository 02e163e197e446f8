"""`compact: true`: hosts that send everything to one backend, folded into a few ACL rows.

HAProxy tests rules and rows one by one, but looks up the names within a row in a tree. A row holds few names, so a very
long list is written as regular expressions instead, whose answers HAProxy caches.
"""

import hashlib
from collections.abc import Callable, Collection, Iterator

from renderer.plugins.build.http.acls import AclBuilder
from renderer.plugins.build.http.precedence import RouteTable
from renderer.plugins.model.matching import ALL_PATHS, Hosts
from renderer.plugins.model.proxied import ProxiedObject
from renderer.services.haproxy.routing.conditions import HOST_IS, SET_HOST

NAMES_TO_A_ROW = 50  # a line of haproxy.cfg holds 64 words
MOST_PLAIN_NAMES = 1000
_LONGEST_EXPRESSION = 24_000  # PCRE compiles a character to 2 bytes and a `|` to 3, and has 65,535


def foldable(table: RouteTable) -> dict[Hosts, ProxiedObject]:
    """The exact hosts all of whose requests go to one backend, each with the object that routes its root."""
    return {
        hosts: by_path[ALL_PATHS]
        for hosts, by_path in sorted(table.winners.items())
        if hosts.reach == "exact"
        and ALL_PATHS in by_path
        and all(proxied.may_fold and proxied.backend == by_path[ALL_PATHS].backend for proxied in by_path.values())
    }


def folded_rules(name: str, parent_type: str, backend: str, hosts: list[Hosts]) -> AclBuilder:
    """The rows and actions that send all these hosts to a backend."""
    rules, acl = AclBuilder(name, parent_type), f"{name}-hosts"
    hashes = {host.name: hashlib.sha256(host.name.encode()).digest() for host in hosts}
    if rules.by_sni:
        expression, values = "ssl_sni_matches", [" ".join(names) for names in _rows(hashes, _fit_a_line)]
    elif len(hosts) > MOST_PLAIN_NAMES:
        words = [_any_of(names) for names in _rows(hashes, _fit_an_expression)]
        starts = range(0, len(words), NAMES_TO_A_ROW)
        expression, values = "host_regex", [" ".join(words[start : start + NAMES_TO_A_ROW]) for start in starts]
    else:
        expression, values = "custom", [" ".join([HOST_IS, *names]) for names in _rows(hashes, _fit_a_line)]
        rules.actions.append({"action": "custom", "customcustomaction": SET_HOST})
    rules.acls += [{"name": acl, "expression": expression, "value": value} for value in values]
    rules.actions.append({"action": "use_backend", "acl": acl, "use_backendbackend": backend})
    return rules


def _any_of(names: Collection[str]) -> str:
    return "^(" + "|".join(names).replace(".", r"\.") + ")(:[0-9]+)?$"


def _fit_a_line(names: Collection[str]) -> bool:
    return len(names) <= NAMES_TO_A_ROW


def _fit_an_expression(names: Collection[str]) -> bool:
    return len(_any_of(names)) <= _LONGEST_EXPRESSION


def _rows(hashes: dict[str, bytes], fit: Callable[[Collection[str]], bool], bit: int = 0) -> Iterator[list[str]]:
    """Split names into rows by their hashes, so that a new one changes only its own row."""
    if not fit(hashes):
        for side in (0, 1):
            yield from _rows({n: h for n, h in hashes.items() if h[bit // 8] >> bit % 8 & 1 == side}, fit, bit + 1)
    elif hashes:
        yield sorted(hashes)

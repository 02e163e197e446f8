"""`compact: true`: hosts that send everything to one backend, folded into a few ACL rows.

HAProxy tests rules one by one, but looks up the names within a row in a tree.
"""

import hashlib
from collections.abc import Iterator

from renderer.plugins.build.http.acls import AclBuilder
from renderer.plugins.build.http.precedence import RouteTable
from renderer.plugins.model.matching import ALL_PATHS, Hosts
from renderer.plugins.model.proxied import ProxiedObject
from renderer.services.haproxy.routing.conditions import HOST_IS, SET_HOST

NAMES_TO_A_ROW = 50  # a line of haproxy.cfg holds 64 words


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
    for names in _rows({host.name: hashlib.sha256(host.name.encode()).digest() for host in hosts}, 0):
        expression, words = ("ssl_sni_matches", names) if rules.by_sni else ("custom", [HOST_IS, *names])
        rules.acls.append({"name": acl, "expression": expression, "value": " ".join(words)})
    if not rules.by_sni:
        rules.actions.append({"action": "custom", "customcustomaction": SET_HOST})
    rules.actions.append({"action": "use_backend", "acl": acl, "use_backendbackend": backend})
    return rules


def _rows(hashes: dict[str, bytes], bit: int) -> Iterator[list[str]]:
    """Split names into rows by their hashes, so that a new one changes only its own row."""
    if len(hashes) > NAMES_TO_A_ROW:
        for side in (0, 1):
            yield from _rows({n: h for n, h in hashes.items() if h[bit // 8] >> bit % 8 & 1 == side}, bit + 1)
    elif hashes:
        yield sorted(hashes)

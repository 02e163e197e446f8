"""Long lists of exceptions, written once where many conditions would repeat them.

A rule with no host leaves out each host that has a better rule. A hundred such rules would each list all the hosts.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from renderer.plugins.build.http.precedence import Match, RouteTable
from renderer.plugins.model.matching import ALL_PATHS, Hosts, Paths
from renderer.plugins.model.proxied import ProxiedObject

MOST_REPEATS = 1000  # up to here, each condition keeps its own list, which is easier to read

Conditions = dict[ProxiedObject, list[tuple[int, Match]]]  # each with the number of its rule


class HostList(NamedTuple):
    """All the hosts within `scope` that have a rule for `paths`, whatever its backend.

    Those rules are better than any of the scope's own for these paths, so each of the latter may leave out all of them.
    """

    scope: Hosts
    paths: Paths

    def acl(self, frontend: str) -> str:
        return f"{frontend}-{hashlib.sha256(repr((*self.scope, *self.paths)).encode()).hexdigest()[:8]}"


class SharedHosts:
    """The lists of hosts under one parent that are worth an ACL of their own, and the objects that use them."""

    def __init__(self, table: RouteTable, conditions: Conditions) -> None:
        self._table = table
        self._members: dict[HostList, set[Hosts]] = {}
        users: dict[HostList, dict[tuple[ProxiedObject, tuple[Hosts, ...]], int]] = defaultdict(dict)
        for proxied, numbered in conditions.items():
            for _, match in numbered:
                for found in self._lists(match):
                    listed = len(self._hosts(found).intersection(match.other_hosts))
                    users[found][proxied, tuple(match.other_hosts)] = listed  # a frontend writes equal lists once
        self.lists = {
            found: sorted(self._hosts(found))
            for found, listed in sorted(users.items())
            if sum(listed.values()) - len(self._hosts(found)) > MOST_REPEATS
        }
        self.users = list(dict.fromkeys(proxied for found in self.lists for proxied, _ in users[found]))

    def shorten(self, match: Match, frontend: str) -> Match:
        """The condition with the ACLs of the frontend that holds the lists, in place of their hosts."""
        used = [found for found in self._lists(match) if found in self.lists] if self.lists else []
        if not used:
            return match
        rest = set(match.other_hosts).difference(*map(self._hosts, used))
        return match._replace(other_hosts=sorted(rest), shared_acls=tuple(found.acl(frontend) for found in used))

    def _lists(self, match: Match) -> Iterator[HostList]:
        """The lists that a condition may leave out whole, and already leaves out in part."""
        if match.other_hosts:
            # A fallback matches in any case, so only a rule for all paths is sure to cover it.
            for paths in [ALL_PATHS] if match.paths.fallback else self._table.covering(match.paths):
                if not self._hosts(found := HostList(match.hosts, paths)).isdisjoint(match.other_hosts):
                    yield found

    def _hosts(self, found: HostList) -> set[Hosts]:
        if found not in self._members:
            self._members[found] = self._table.narrower_with(found.scope, found.paths)
        return self._members[found]


def with_common_paths(matches: list[Match]) -> list[Match]:
    """One rule's conditions, with the paths that all of them leave out set apart, if that saves many rows."""
    lists = {frozenset(match.other_paths) for match in matches} if len(matches) > 1 else set()
    common = sorted(frozenset.intersection(*lists)) if lists else []
    if len(common) * (len(lists) - 1) <= MOST_REPEATS:
        return matches
    return [
        match._replace(common_paths=common, other_paths=sorted(set(match.other_paths).difference(common)))
        for match in matches
    ]

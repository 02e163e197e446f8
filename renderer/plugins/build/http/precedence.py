"""Kubernetes' precedence, as conditions that hold whatever the order of the frontends.

HAProxy takes the first `use_backend` that matches, and no order of frontends can put every specific rule before every
general one. So each rule's condition leaves out the more specific rules that lead to another backend.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from renderer.errors import Problems
from renderer.plugins.model.matching import Hosts, Paths
from renderer.plugins.model.proxied import HostPath, ProxiedObject


class Match(NamedTuple):
    """Requests for these hosts and paths, other than those for any of the excepted ones.

    Long lists of exceptions that other conditions repeat are in `shared_acls`, by name, and in `common_paths`.
    """

    hosts: Hosts
    paths: Paths
    other_hosts: list[Hosts]
    other_paths: list[Paths]
    shared_acls: tuple[str, ...] = ()
    common_paths: Sequence[Paths] = ()


class RouteTable:
    """All rules under one parent frontend, apart from the fallbacks."""

    def __init__(self, objects: Iterable[ProxiedObject], problems: Problems) -> None:
        self.winners = _winners(objects, problems)
        self._narrower: dict[Hosts, list[Hosts]] = defaultdict(list)
        for hosts in sorted(self.winners):
            for wider in hosts.wider():
                self._narrower[wider].append(hosts)
        self._lengths = {len(paths.path) for by_path in self.winners.values() for paths in by_path if paths.partial}
        self._covered: dict[tuple[Hosts, Paths], list[Paths]] = defaultdict(list)
        self._backends = {
            hosts: {proxied.backend for proxied in paths.values()} for hosts, paths in self.winners.items()
        }
        for hosts, by_path in self.winners.items():
            for paths in by_path:
                for cover in paths.covering(self._lengths):
                    self._covered[hosts, cover].append(paths)

    def conditions(self, rule: HostPath, backend: str) -> Iterator[Match]:
        """Conditions that together match the rule's requests, less those that a better rule sends elsewhere."""
        if self.winners[rule.hosts][rule.paths].backend != backend:
            return
        beside = self._rivals(rule.hosts, backend, self._covered[rule.hosts, rule.paths])
        contested, covering = {}, self.covering(rule.paths)
        for hosts in self._narrower.get(rule.hosts, ()):
            if taken := self._rivals(hosts, backend, covering, self._covered.get((hosts, rule.paths), ())):
                contested[hosts] = taken
        yield Match(rule.hosts, rule.paths, list(contested), beside)
        # Where a narrower host's rules take only some paths, the others still fall to this rule.
        for hosts in contested:
            taken = [*beside, *(paths for outer in (hosts, *hosts.wider()) for paths in contested.get(outer, ()))]
            if not any(paths.covers(rule.paths) for paths in taken):
                inner = [narrower for narrower in self._narrower.get(hosts, ()) if narrower in contested]
                yield Match(hosts, rule.paths, inner, sorted(set(taken)))

    def covering(self, paths: Paths) -> list[Paths]:
        """The patterns that hold these paths, and that a rule could have."""
        return list(paths.covering(self._lengths))

    def narrower_with(self, wide: Hosts, paths: Paths) -> set[Hosts]:
        """The hosts within these that have a rule for just these paths."""
        return {hosts for hosts in self._narrower.get(wide, ()) if paths in self.winners[hosts]}

    def _rivals(self, hosts: Hosts, backend: str, *candidates: Iterable[Paths]) -> list[Paths]:
        """Those of the candidates that these hosts send to another backend."""
        if self._backends[hosts] == {backend}:
            return []
        by_path = self.winners[hosts]
        return sorted({paths for paths in chain(*candidates) if paths in by_path and by_path[paths].backend != backend})


def _winners(objects: Iterable[ProxiedObject], problems: Problems) -> dict[Hosts, dict[Paths, ProxiedObject]]:
    """The object that gets each host and path. Those with one backend are in no conflict: the oldest stands for all."""
    winners: dict[Hosts, dict[Paths, ProxiedObject]] = defaultdict(dict)
    ranked = sorted(objects, key=lambda proxied: proxied.origin.conflict_order)
    claims = [(rule, proxied) for proxied in ranked for rule in proxied.rules if not rule.paths.fallback]
    for rule, proxied in claims:
        winner = winners[rule.hosts].setdefault(rule.paths, proxied)
        if winner.backend != proxied.backend and winner.origin is proxied.origin:
            proxied.origin.where(problems).warn(
                f"its Gateways send {rule.hosts}{rule.paths} on {proxied.parent} to both {winner.backend} and "
                f"{proxied.backend}, and the first is used. Give each Gateway its own frontend.",
                "conflict",
            )
        elif winner.backend != proxied.backend:
            proxied.origin.where(problems).warn(
                f"{rule.hosts}{rule.paths} on {proxied.parent} is also claimed by "
                f"{winner.origin.as_winner_over(proxied.origin)}, and sends it to {winner.backend}.",
                "conflict",
            )
    for rule, proxied in claims:
        winner = winners[rule.hosts][rule.paths]
        if winner.backend == proxied.backend and proxied.origin.age_order < winner.origin.age_order:
            winners[rule.hosts][rule.paths] = proxied
    return winners

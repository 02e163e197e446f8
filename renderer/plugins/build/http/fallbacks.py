"""Conditions for the rules that get only what no other rule takes, such as an Ingress's default backend."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from renderer.plugins.build.http.precedence import Match, RouteTable
from renderer.plugins.model.matching import ALL_PATHS, Hosts, Paths
from renderer.plugins.model.proxied import HostPath, ProxiedObject


class Fallbacks:
    """The fallback rules under one parent frontend. The narrower host comes first, then the longer path."""

    def __init__(self, objects: Iterable[ProxiedObject], table: RouteTable) -> None:
        self._ranked = table.winners
        self._backends: dict[Hosts, dict[Paths, str]] = defaultdict(dict)
        for proxied in sorted(objects, key=lambda proxied: proxied.origin.conflict_order):
            for rule in proxied.rules:
                if rule.paths.fallback:
                    self._backends[rule.hosts].setdefault(rule.paths, proxied.backend)

    def conditions(self, rule: HostPath, backend: str) -> Iterator[Match]:
        """Conditions that together match the rule's requests, less those that any better rule sends elsewhere."""
        if self._backends[rule.hosts][rule.paths] != backend:
            return
        own = self._taken(rule.hosts, rule, backend)
        known = () if rule.hosts.reach == "exact" else sorted(self._ranked.keys() | self._backends.keys())
        narrower = {hosts: self._taken(hosts, rule, backend) for hosts in known if rule.hosts in hosts.wider()}
        contested = {hosts: taken for hosts, taken in narrower.items() if taken != own}
        for hosts, taken in ({rule.hosts: own} | contested).items():
            if not any(paths.is_all for paths in taken):
                inner = [] if hosts.reach == "exact" else [other for other in contested if hosts in other.wider()]
                yield Match(hosts, ALL_PATHS if rule.paths.is_all else rule.paths, inner, taken)

    def _taken(self, hosts: Hosts, rule: HostPath, backend: str) -> list[Paths]:
        """The paths on these hosts that better rules take from this one."""
        chain = [hosts, *hosts.wider()]
        ranked = [(paths, won.backend) for outer in chain for paths, won in self._ranked.get(outer, {}).items()]
        if any(paths == ALL_PATHS for paths, _ in ranked):
            return [ALL_PATHS]
        better = [
            (paths, other)
            for outer in chain[: chain.index(rule.hosts) + 1]
            for paths, other in self._backends.get(outer, {}).items()
            if outer != rule.hosts or _rank(paths) > _rank(rule.paths)
        ]
        rivals = {paths for paths, other in (*ranked, *better) if other != backend}
        return sorted(paths for paths in rivals if _may_overlap(paths, rule.paths))


def _rank(paths: Paths) -> tuple[int, bool]:
    return len(paths.path), paths.fallback == "elements"


def _may_overlap(first: Paths, second: Paths) -> bool:
    shorter, longer = sorted((first.path.lower(), second.path.lower()), key=len)
    return longer.startswith(shorter)

"""How the routes of all changed frontends differ, taken together, so that a host that only moves is no change."""

from collections.abc import Iterator
from typing import NamedTuple

from renderer.errors import first_few
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import EntryLookup, Sign, Statement
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.haproxy.routing.routes import ProxyRoute, host_sources, mentions, read_routes


class RouteChange(NamedTuple):
    """A route that is in only one side. `old` is the one that it replaces, if any."""

    sign: Sign
    route: ProxyRoute
    entry: str
    sources: tuple[str, ...]
    old: ProxyRoute | None = None


_Side = dict[tuple[str, str, str], RouteChange]


class Rerouting:
    """The routes before and after."""

    def __init__(self, changes: list[Change]) -> None:
        frontends = [change for change in changes if change.kind is FRONTEND and change.alters_service]
        self.before, self.after = _side(frontends, "-"), _side(frontends, "+")
        self.actions = {change.name: change.action for change in frontends}

    def changes(self) -> Iterator[RouteChange]:
        """The routes that are new, lead elsewhere, have other exceptions, or are gone."""
        gone = [old for key, old in self.before.items() if key not in self.after and not self._is_covered(old.route)]
        replaceable = {old.route.match: old for old in gone}
        replaced = set()
        for identity, new in self.after.items():
            old = self.before.get(identity) or replaceable.pop(new.route.match, None)
            if old is None:
                if not self._is_covered(new.route):
                    yield new
            elif identity not in self.before or set(old.route.exceptions) != set(new.route.exceptions):
                replaced.add(old.route.identity)
                yield new._replace(sign="~", old=old.route)
        yield from (old for old in gone if old.route.identity not in replaced)

    def _is_covered(self, route: ProxyRoute) -> bool:
        """Whether all of the route's host goes to its backend, both before and after. Folding drops such paths."""
        whole = route._replace(path="").identity
        covers = [side.get(whole) for side in (self.before, self.after)]
        return bool(route.host) and all(cover and not cover.route.exceptions for cover in covers)

    def hosts(self, lookup: EntryLookup) -> Iterator[Statement]:
        """The hosts that get their first rule under a parent, or lose their last from a frontend that stays."""
        before, after = _by_host(self.before), _by_host(self.after)
        moved = {key: change for key, change in (before | after).items() if (key in before) != (key in after)}
        names = {host.strip("*.") for _, host in moved}
        others = lookup.search(FRONTEND, lambda text: mentions(text, names), but=self.actions) if moved else ()
        staying = {(route.parent, route.host) for frontend in others for route in read_routes(frontend)}
        for (parent, host), change in moved.items():
            if (parent, host) in staying:
                continue
            if change.sign == "+":
                yield Statement("host", "new host {} on {}", (host, parent), change.entry, change.sources)
            elif self.actions[change.entry] != "remove":
                yield Statement(
                    "deletion", "host {} on {} loses its last rule", (host, parent), change.entry, change.sources
                )


def _by_host(side: _Side) -> dict[tuple[str, str], RouteChange]:
    found: dict[tuple[str, str], RouteChange] = {}
    for change in side.values():
        if change.route.host:
            found.setdefault((change.route.parent, change.route.host), change)
    return found


def _side(frontends: list[Change], sign: Sign) -> _Side:
    side: _Side = {}
    for change in frontends:
        name = change.name
        hosts = {host: sources for notes in change.notes for host, sources in host_sources(notes).items()}
        for route in read_routes(change.after if sign == "+" else change.before):
            sources = hosts.get(route.host, ()) if hosts else change.sources
            side.setdefault(route.identity, RouteChange(sign, route, name, sources))
    return side


def route_statements(change: RouteChange) -> Iterator[Statement]:
    """One changed route, in words."""
    route, old = change.route, change.old
    values = (route.requests, route.parent, route.backend)

    def statement(words: str, *more: str) -> Statement:
        return Statement("route", words, (*values, *more), change.entry, change.sources)

    if change.sign == "-":
        yield statement("{} on {} loses its rule to backend {}")
    elif old is None and route.exceptions:
        yield statement("{} on {} now goes to backend {}, except {}", first_few(route.exceptions))
    elif old is None:
        yield statement("{} on {} now goes to backend {}")
    else:
        if old.backend != route.backend:
            yield statement("{} on {} now goes to backend {}, not {}", old.backend)
        if added := sorted(set(route.exceptions) - set(old.exceptions)):
            yield statement("the rule for {} on {} to backend {} now leaves out {}", first_few(added))
        if dropped := sorted(set(old.exceptions) - set(route.exceptions)):
            yield statement("the rule for {} on {} to backend {} no longer leaves out {}", first_few(dropped))

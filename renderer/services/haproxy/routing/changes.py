"""How the routes of all changed frontends differ, taken together, so that a host that only moves is no change."""

from collections import defaultdict
from collections.abc import Iterator

from renderer.errors import first_few
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import EntryLookup, Statement
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.haproxy.routing.routes import ProxyRoute, mentions
from renderer.services.haproxy.routing.table import RouteChange, RoutesOfSide, sharing_acls, standing_routes


class Rerouting:
    """The routes before and after. `routes` are those that differ."""

    def __init__(self, changes: list[Change], lookup: EntryLookup) -> None:
        frontends = [change for change in changes if change.kind is FRONTEND and change.alters_service]
        self.changed = {change.key: change for change in frontends}
        self.actions = {change.name: change.action for change in frontends}
        concerned = [*frontends, *sharing_acls(frontends, lookup)]
        self.old, self.new = RoutesOfSide(concerned, "-"), RoutesOfSide(concerned, "+")
        self.before, self.after = self.old.by_identity, self.new.by_identity
        differing = list(self._differing())
        self.staying = self._unchanged_routes({change.route.host for change in differing}, lookup)
        self.routes = list(self._with_rivals(differing))

    def risks(self) -> list[Statement]:
        """What deserves a look in the routes."""
        return [*self._hosts(), *self._hostless_rules(), *self._joined_acls()]

    def _differing(self) -> Iterator[RouteChange]:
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

    def _unchanged_routes(self, hosts: set[str], lookup: EntryLookup) -> list[tuple[str, ProxyRoute]]:
        """The routes of the unchanged frontends that name one of these hosts, each with its entry."""
        names = {host.strip("*.") for host in hosts if host}
        others = lookup.search(FRONTEND, lambda text: mentions(text, names), but=self.actions) if names else ()
        routes = standing_routes(list(others), lookup)
        return [(FRONTEND.entry_name(FRONTEND.key(other)), route) for other, route in routes]

    def _with_rivals(self, differing: list[RouteChange]) -> Iterator[RouteChange]:
        """The routes, marked as uncertain where another frontend sends the same requests elsewhere."""
        rules: dict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
        for entry, route in (*self.staying, *((change.entry, change.route) for change in self.new.all)):
            rules[route.match].add((entry, route.backend))
        for change in differing:
            rivals = (
                entry != change.entry and backend != change.route.backend
                for entry, backend in rules[change.route.match]
            )
            yield change._replace(is_uncertain=True) if any(rivals) else change

    def _hostless_rules(self) -> Iterator[Statement]:
        """The rules that start to send a path of every host to a backend."""
        for change in self.routes:
            route = change.route
            if route.identity not in self.before and not (route.host or route.when or route.is_default):
                values = route.path or "every path", route.parent, route.backend
                words = "a rule with no host takes {} on every host of {}, for backend {}"
                yield Statement("any-host", words, values, change.entry, change.sources)

    def _joined_acls(self) -> Iterator[Statement]:
        """The ACL names that get a further meaning."""
        for key, acl in self.new.joined.items():
            if key not in self.old.joined or set(acl.checks) - set(self.old.joined[key].checks):
                change = next(self.changed[name] for name in acl.definitions if name in self.changed)
                words = "the frontends {} define the ACL {} differently, and HAProxy joins them"
                yield Statement(
                    "acl", words, (first_few(sorted(acl.definitions)), acl.name), change.name, change.sources
                )

    def _hosts(self) -> Iterator[Statement]:
        """The hosts that get their first rule under a parent, or lose their last from a frontend that stays."""
        before, after = self.old.by_host(), self.new.by_host()
        moved = {key: change for key, change in (before | after).items() if (key in before) != (key in after)}
        staying = {(route.parent, route.host) for _, route in self.staying}
        for (parent, host), change in moved.items():
            if (parent, host) in staying:
                continue
            if change.sign == "+":
                yield Statement("host", "new host {} on {}", (host, parent), change.entry, change.sources)
            elif self.actions.get(change.entry) != "remove":
                yield Statement(
                    "deletion", "host {} on {} loses its last rule", (host, parent), change.entry, change.sources
                )


def route_statements(change: RouteChange) -> Iterator[Statement]:
    """One changed route, in words."""
    route, old = change.route, change.old
    values = (route.requests, route.parent, route.backend)

    def statement(words: str, *more: str) -> Statement:
        return Statement("route", words, (*values, *more), change.entry, change.sources)

    if change.sign == "-":
        yield statement("{} on {} loses its rule to backend {}")
    elif change.is_uncertain:
        yield statement("{} on {} may go to backend {}: another frontend can match it too, and their order decides")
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

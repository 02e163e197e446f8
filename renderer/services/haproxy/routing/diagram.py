"""A diagram of the changed routes: listener, rule, backend, servers."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from renderer.errors import counted, first_few
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Arrow, Box, Diagram, EntryLookup
from renderer.services.haproxy.describe import binds, servers
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.services.haproxy.routing.routes import ProxyRoute, read_routes
from renderer.services.haproxy.routing.table import RouteChange, standing_routes

_MOST_ROUTES, _MOST_BACKENDS, _MOST_LINES, _MOST_USERS = 12, 6, 5, 2
_SIGNS = {"add": "+", "change": "~", "remove": "-"}
_WORDS = {"+": "new", "~": "changed", "-": "removed"}


def draw_routes(routes: list[RouteChange], changes: list[Change], lookup: EntryLookup) -> Diagram | None:
    """Draw the first few changes; None if no route, listener or backend changes."""
    drawing = _Drawing(changes, lookup)
    for change in routes[:_MOST_ROUTES]:
        drawing.route(change.route, change.sign, change.old)
    backends = [key for kind, key in drawing.changes if kind is BACKEND]
    for name in backends[:_MOST_BACKENDS]:
        drawing.users(name)
    for name in islice(drawing.moved_listeners(), _MOST_BACKENDS):
        drawing.listener(name)
        for route in islice(read_routes(lookup.find(FRONTEND, name)), _MOST_USERS):
            drawing.route(route, "")
    undrawn = {
        "route": len(routes[_MOST_ROUTES:]),
        "backend": sum(("backend", name) not in drawing.boxes for name in backends),
    }
    omitted = " and ".join(counted(number, f"more {noun}") for noun, number in undrawn.items() if number)
    return Diagram("Routes", drawing.parts, omitted) if drawing.parts else None


class _Drawing:
    """A diagram in the making. Each method draws one thing, unless it is there already."""

    def __init__(self, changes: list[Change], lookup: EntryLookup) -> None:
        self.lookup = lookup
        self.changes = {(change.kind, change.key): change for change in changes if change.alters_service}
        self.boxes: dict[tuple[str, ...], int] = {}
        self.parts: list[Box | Arrow] = []

    def route(self, route: ProxyRoute, sign: str, old: ProxyRoute | None = None) -> None:
        if ("rule", *route.identity) in self.boxes:
            return
        listener = self.listener(route.parent)
        lines = [route.requests, *([f"except {first_few(route.exceptions, 2)}"] if route.exceptions else [])]
        rule = self._box(("rule", *route.identity), [*lines, f"({_WORDS[sign]})"] if sign else lines, sign)
        self.parts.append(Arrow(listener, rule, dotted=sign == "-"))
        self.parts.append(Arrow(rule, self.backend(route.backend), dotted=sign == "-"))
        if old and old.backend != route.backend:
            self.parts.append(Arrow(rule, self.backend(old.backend), dotted=True, label="before"))

    def users(self, backend: str) -> None:
        """Draw a changed backend, behind a few of the rules that lead to it if no changed one does."""
        if ("backend", backend) in self.boxes:
            return
        frontends = self.lookup.search(FRONTEND, re.compile(rf"(?<![\w./-]){re.escape(backend)}(?![\w./-])").search)
        routes = (route for frontend in frontends for _, route in standing_routes([frontend], self.lookup))
        found = list(islice((route for route in routes if route.backend == backend), _MOST_USERS + 1))
        for route in found[:_MOST_USERS]:
            self.route(route, "")
        box = self.backend(backend)
        if found[_MOST_USERS:]:
            self.parts.append(Arrow(self._box(("rule", backend), ["other rules"], ""), box))

    def moved_listeners(self) -> Iterator[str]:
        for (kind, key), change in self.changes.items():
            if kind is FRONTEND and binds(change.before) != binds(change.after):
                yield key

    def listener(self, name: str) -> int:
        if ("listener", name) in self.boxes:
            return self.boxes["listener", name]
        change = self.changes.get((FRONTEND, name))
        frontend = change.after if change else self.lookup.find(FRONTEND, name)
        now = binds(frontend)
        was = binds(change.before) if change else now
        lines = _compared(was, now) or ["(no listener)" if frontend else "(made by hand)"]
        sign = _SIGNS[change.action] if change and was != now else ""
        return self._box(("listener", name), [f"frontend {name}", *lines], sign)

    def backend(self, name: str) -> int:
        if ("backend", name) in self.boxes:
            return self.boxes["backend", name]
        change = self.changes.get((BACKEND, name))
        now = servers(change.after if change else self.lookup.find(BACKEND, name))
        was = servers(change.before) if change else now
        sign = _SIGNS[change.action] if change else ""
        box = self._box(("backend", name), [f"backend {name}"], sign)
        if lines := _compared(was.values(), now.values()):
            self.parts.append(Arrow(box, self._box(("servers", name), lines, sign if was != now else "")))
        return box

    def _box(self, key: tuple[str, ...], lines: list[str], sign: str) -> int:
        self.boxes[key] = len(self.boxes)
        self.parts.append(Box(tuple(lines), sign, rounded=key[0] == "rule"))
        return self.boxes[key]


def _compared(before: Iterable[str], after: Iterable[str]) -> list[str]:
    """A few lines for two lists of addresses, the differences first."""
    was, now = dict.fromkeys(before), dict.fromkeys(after)
    lines = [
        *(f"+{address}" for address in now if address not in was),
        *(f"\N{MINUS SIGN}{address}" for address in was if address not in now),
        *(address for address in now if address in was),
    ]
    more = len(lines) - _MOST_LINES
    return [*lines[:_MOST_LINES], f"and {more:,} more"] if more > 0 else lines

"""A Mermaid diagram of the changed routes: listener, rule, backend, servers."""

from collections.abc import Iterable, Iterator
from itertools import islice

from renderer.errors import counted, first_few
from renderer.pfsense.kinds import BACKEND, FRONTEND
from renderer.review.formats.escaping import fenced, mermaid
from renderer.review.model import Review
from renderer.services.haproxy.describe import binds, servers
from renderer.services.haproxy.routing.routes import ProxyRoute, read_routes

_MOST_ROUTES, _MOST_BACKENDS, _MOST_LINES, _MOST_USERS = 12, 6, 5, 2
_STYLES = {
    "+": ("added", "fill:#dafbe1,stroke:#1a7f37,color:#1f2328"),
    "~": ("changed", "fill:#fff8c5,stroke:#9a6700,color:#1f2328"),
    "-": ("removed", "fill:#ffebe9,stroke:#cf222e,color:#1f2328,stroke-dasharray:4"),
    "": ("same", "fill:#f6f8fa,stroke:#8c959f,color:#1f2328"),
}
_ACTIONS = {"add": "+", "change": "~", "remove": "-"}
_WORDS = {"+": "new", "~": "changed", "-": "removed"}


def diagram(review: Review) -> str:
    """The section with the diagram; empty if no route, listener or backend changes."""
    graph = _Graph(review)
    for change in review.routes[:_MOST_ROUTES]:
        graph.route(change.route, change.sign, change.old)
    backends = [key for kind, key in graph.changes if kind is BACKEND]
    for name in backends[:_MOST_BACKENDS]:
        graph.users(name)
    for name in list(graph.moved_listeners())[:_MOST_BACKENDS]:
        graph.listener(name)
        for route in islice(read_routes(review.lookup.find(FRONTEND, name)), _MOST_USERS):
            graph.route(route, "")
    if not graph.ids:
        return ""
    undrawn = {
        "route": len(review.routes[_MOST_ROUTES:]),
        "backend": sum(("backend", b) not in graph.ids for b in backends),
    }
    rest = " and ".join(counted(number, f"more {noun}") for noun, number in undrawn.items() if number)
    return f"### Routes\n\n{fenced('mermaid', graph.source())}" + (f"\n\nNot drawn: {rest}." if rest else "")


class _Graph:
    def __init__(self, review: Review) -> None:
        self.around = review.lookup
        self.changes = {(change.kind, change.key): change for change in review.report.changes if change.alters_service}
        self.ids: dict[tuple[str, ...], str] = {}
        self.lines: dict[str, None] = {}
        self.signs: dict[str, str] = {}

    def source(self) -> list[str]:
        lines = ["flowchart LR", *self.lines]
        for sign, (name, style) in _STYLES.items():
            if nodes := [node for node, its in self.signs.items() if its == sign]:
                lines += [f"  classDef {name} {style}", f"  class {','.join(nodes)} {name}"]
        return lines

    def route(self, route: ProxyRoute, sign: str, old: ProxyRoute | None = None) -> None:
        if ("rule", *route.identity) in self.ids:
            return
        listener = self.listener(route.parent)
        label = [route.requests, *([f"except {first_few(route.exceptions, 2)}"] if route.exceptions else [])]
        rule = self._node(("rule", *route.identity), "()", [*label, f"({_WORDS[sign]})"] if sign else label, sign)
        arrow = "-.->" if sign == "-" else "-->"
        self._edge(listener, arrow, rule)
        self._edge(rule, arrow, self.backend(route.backend))
        if old and old.backend != route.backend:
            self._edge(rule, "-.->|before|", self.backend(old.backend))

    def users(self, backend: str) -> None:
        """Draw a changed backend, behind a few of the rules that lead to it if no changed one does."""
        if ("backend", backend) in self.ids:
            return
        routes = (route for each in self.around.each(FRONTEND, backend) for route in read_routes(each))
        found = list(islice((route for route in routes if route.backend == backend), _MOST_USERS + 1))
        for route in found[:_MOST_USERS]:
            self.route(route, "")
        node = self.backend(backend)
        if found[_MOST_USERS:]:
            self._edge(self._node(("others", backend), "()", ["other rules"], ""), "-->", node)

    def moved_listeners(self) -> Iterator[str]:
        for (kind, key), change in self.changes.items():
            if kind is FRONTEND and binds(change.before) != binds(change.after):
                yield key

    def listener(self, name: str) -> str:
        if ("listener", name) in self.ids:
            return self.ids["listener", name]
        change = self.changes.get((FRONTEND, name))
        frontend = change.after if change else self.around.find(FRONTEND, name)
        now = binds(frontend)
        was = binds(change.before) if change else now
        lines = _compared(was, now) or ["(no listener)" if frontend else "(made by hand)"]
        sign = _ACTIONS[change.action] if change and was != now else ""
        return self._node(("listener", name), "[]", [f"frontend {name}", *lines], sign)

    def backend(self, name: str) -> str:
        if ("backend", name) in self.ids:
            return self.ids["backend", name]
        change = self.changes.get((BACKEND, name))
        now = servers(change.after if change else self.around.find(BACKEND, name))
        was = servers(change.before) if change else now
        sign = _ACTIONS[change.action] if change else ""
        node = self._node(("backend", name), "[]", [f"backend {name}"], sign)
        if lines := _compared(was.values(), now.values()):
            self._edge(node, "-->", self._node(("servers", name), "[]", lines, sign if was != now else ""))
        return node

    def _node(self, key: tuple[str, ...], shape: str, label: list[str], sign: str) -> str:
        node = self.ids[key] = f"n{len(self.ids)}"
        self.signs[node] = sign
        self.lines[f'  {node}{shape[0]}"{"<br>".join(map(mermaid, label))}"{shape[1]}'] = None
        return node

    def _edge(self, start: str, arrow: str, end: str) -> None:
        self.lines[f"  {start} {arrow} {end}"] = None


def _compared(before: Iterable[str], after: Iterable[str]) -> list[str]:
    """A few lines for two lists of addresses, the differences first."""
    was, now = dict.fromkeys(before), dict.fromkeys(after)
    lines = [
        *(f"+{each}" for each in now if each not in was),
        *(f"\N{MINUS SIGN}{each}" for each in was if each not in now),
        *(each for each in now if each in was),
    ]
    more = len(lines) - _MOST_LINES
    return [*lines[:_MOST_LINES], f"and {more:,} more"] if more > 0 else lines

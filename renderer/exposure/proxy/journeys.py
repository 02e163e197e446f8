"""Requests followed from a frontend through its backends, and through the frontends that those lead to."""

from collections.abc import Iterator
from typing import NamedTuple

from renderer.exposure.proxy.conditions import Request
from renderer.exposure.proxy.layout import Frontend, Layout
from renderer.exposure.proxy.model import Outcome
from renderer.exposure.proxy.names import Region
from renderer.exposure.proxy.rules import Rule
from renderer.exposure.proxy.walk import Flow, walk
from renderer.services.haproxy.kinds import BACKEND, FRONTEND

_OWN_ANSWERS: dict[str, Outcome] = {"redirect": "redirect", "answer": "answer", "stats": "stats"}


class End(NamedTuple):
    """Where requests end up, and the entries on their way."""

    outcome: Outcome
    backend: str
    entries: tuple[str, ...]


class Trail(NamedTuple):
    """The frontends and the entries passed so far. After a rewrite, the path is no longer the client's."""

    frontends: tuple[Frontend, ...] = ()
    entries: tuple[str, ...] = ()
    rewritten: bool = False

    def via(self, *entries: str) -> "Trail":
        return Trail(self.frontends, tuple(dict.fromkeys(self.entries + entries)), self.rewritten)


class Journeys:
    """Follows requests. `tunnels` gathers who gets to a frontend behind one that cannot see the Host header."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.tunnels: dict[Frontend, tuple[Trail, Flow]] = {}

    def rules(self, start: Frontend, region: Region) -> Iterator[Rule]:
        """All the rules that these names can meet."""
        pending = [start]
        for key in pending:
            for rule in self._layout.frontend(key).near(region):
                yield rule
                if rule.effect == "route":
                    backend = self._layout.backend(rule.backend, key)
                    yield from backend.section.near(region) if backend.section.rules else ()
                    pending += [relay for relay in backend.relays if relay not in pending]

    def follow(self, key: Frontend, request: Request, flow: Flow, trail: Trail) -> Iterator[tuple[End, Flow]]:
        """Where the requests end that are not refused."""
        section = self._layout.frontend(key)
        seen = _as_seen(request, trail)
        entries = (*trail.entries, FRONTEND.entry_name(key.name))
        trail = Trail((*trail.frontends, key), entries, trail.rewritten or section.rewrites)
        for rule, part in walk(section.near(request.region), seen, flow):
            if rule and rule.effect == "route":
                onward = trail.via(rule.entry, BACKEND.entry_name(rule.backend))
                yield from self._backend(rule.backend, request, part, onward)
            elif rule and rule.effect in _OWN_ANSWERS:
                yield End(_OWN_ANSWERS[rule.effect], "", trail.via(rule.entry).entries), part
            elif rule and rule.effect == "raw" and (rule.needs_host or trail.frontends[1:]):  # else told once, for all
                yield End("unknown", "", trail.via(rule.entry).entries), part

    def _backend(self, name: str, request: Request, flow: Flow, trail: Trail) -> Iterator[tuple[End, Flow]]:
        backend = self._layout.backend(name, trail.frontends[-1])
        for rule, part in walk(backend.section.near(request.region), _as_seen(request, trail), flow):
            if rule:
                if rule.effect in _OWN_ANSWERS:
                    yield End(_OWN_ANSWERS[rule.effect], "", trail.entries), part
                continue
            if backend.passes_on:
                yield End("backend", name, trail.entries), part
            for relay in backend.relays:
                if relay not in trail.frontends:
                    if backend.section.mode != "http" and self._layout.frontend(relay).mode == "http":
                        first, earlier = self.tunnels.get(relay, (trail, part))
                        self.tunnels[relay] = first, earlier.joined(part)
                    yield from self.follow(relay, request, part, trail)


def _as_seen(request: Request, trail: Trail) -> Request:
    return request._replace(is_rewritten=True) if trail.rewritten else request

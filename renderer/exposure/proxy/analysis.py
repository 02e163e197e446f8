"""The ways through HAProxy. All names are split into regions and all paths into cases, and each is followed once."""

from collections import defaultdict
from collections.abc import Iterator

from renderer.errors import first_few
from renderer.exposure.proxy.binds import GLOBAL_TEXT, LOCAL_STATS
from renderer.exposure.proxy.conditions import NOBODY, Client, Request, Spelling
from renderer.exposure.proxy.journeys import End, Journeys, Trail
from renderer.exposure.proxy.layout import Frontend, Layout
from renderer.exposure.proxy.model import Bind, Way
from renderer.exposure.proxy.names import ANY_NAME, Labels, Names, Region, regions
from renderer.exposure.proxy.paths import Case, Part, Paths, cases
from renderer.exposure.proxy.rules import Rule
from renderer.exposure.proxy.walk import NO_FLOW, Flow
from renderer.services.filter.traffic.numbers import ANY_ADDRESS
from renderer.services.filter.traffic.sets import Spans
from renderer.services.filter.traffic.site import Site
from renderer.services.haproxy.kinds import FRONTEND
from renderer.shapes import Record

_TARGETS = {
    "stats": "HAProxy's statistics page",
    "redirect": "a redirect by HAProxy",
    "answer": "an answer by HAProxy itself",
    "unknown": "wherever HAProxy's raw text leads",
}
_DODGES = {
    Spelling(port="1"): "a port",
    Spelling(upper_case=True): "capitals",
    Spelling(final_dot=True): "a final dot",
}
_FRONTING = "only for a client that gives one name in TLS and another in the Host header"

Ends = dict[End, Flow]


class Proxy:
    """HAProxy on one firewall."""

    def __init__(self, config: Record, site: Site) -> None:
        self._layout = Layout(config, site)
        self.binds = self._layout.binds
        self._ways: dict[Frontend, list[Way]] = {
            Frontend(LOCAL_STATS, Client()): [_whole(End("stats", "", ()), None)],
            Frontend(GLOBAL_TEXT, Client()): [_whole(End("unknown", "", ()), None)],
        }

    def ways(self, bind: Bind) -> list[Way]:
        """What becomes of the requests to a listener, apart from those that are refused."""
        key = Frontend(bind.parent, Client("claimed" if bind.accepts_proxy else "real"))
        if key not in self._ways:
            self._ways[key] = list(_Survey(self._layout, key).ways())
        return self._ways[key]


class _Survey:
    """The ways through one parent frontend."""

    def __init__(self, layout: Layout, start: Frontend) -> None:
        self._layout, self._start, self._journeys = layout, start, Journeys(layout)
        self._sections = list(layout.behind(start))
        self._sees_names = any(section.mode != "tcp" for section in self._sections)
        self._decrypting: set[str] = set()

    def ways(self) -> Iterator[Way]:
        rules = [rule for section in self._sections for rule in section.rules]
        labels = Labels(label for rule in rules for test in rule.tests for label in test.hosts)
        found = [(region, list(self._cases(self._start, region, Flow(), Trail()))) for region in regions(labels)]
        tunnels = list(self._journeys.tunnels.items())
        frontends = (self._start, *self._journeys.tunnels)
        self._decrypting = {
            FRONTEND.entry_name(it.name) for it in frontends if self._layout.frontend(it).mode == "http"
        }
        for region, results in found:
            for key, (trail, flow) in tunnels:
                results.extend(list(self._fronted(key, region, flow, trail, results)))
            yield from self._folded(region.names, results)
        for rule in self._sections[0].rules:
            if rule.effect == "raw" and not rule.needs_host:
                end = End("unknown", "", (rule.entry,))
                yield _whole(end, ANY_NAME if self._sees_names else None)._replace(doubts=(rule.doubt,))

    def _cases(self, key: Frontend, region: Region, flow: Flow, trail: Trail) -> Iterator[tuple[Case, Ends]]:
        rules = list(self._journeys.rules(key, region))
        tests = [test for rule in rules for test in rule.tests]
        labels = (*region.fitting, *region.unsure)
        ports = {form.named_port for test in tests for label in labels for form in test.hosts.get(label, ())}
        guards = (rule for rule in rules if self._may_refuse(rule, key))
        is_guarded = any(label in test.hosts for rule in guards for test in rule.tests for label in labels)
        if not is_guarded:  # the paths of rules that leave these names out would only multiply the cases
            tests = [
                test for rule in rules if not any(it.rules_out(region) for it in rule.tests) for test in rule.tests
            ]
        for case in cases(frozenset(pattern for test in tests for pattern in test.paths)):
            ends: Ends = {}
            for port in sorted({"", *ports}):
                for end, part in self._journeys.follow(key, Request(region, Spelling(port), case), flow, trail):
                    ends[end] = ends[end].joined(part) if end in ends else part
            if is_guarded:
                self._add_dodges(ends, key, Request(region, Spelling(), case), flow, trail)
            yield case, ends

    def _may_refuse(self, rule: Rule, key: Frontend) -> bool:
        if rule.effect != "route":
            return True
        backend = self._layout.backend(rule.backend, key)
        return bool(backend.section.rules) or not backend.passes_on

    def _add_dodges(self, ends: Ends, key: Frontend, request: Request, flow: Flow, trail: Trail) -> None:
        """Add the sources that are refused, but get to a backend by another spelling of the same name."""
        for spelling, words in _DODGES.items():
            served = Spans.union(part.possible for end, part in ends.items() if end.outcome != "answer")
            doubt = f"only with {words} in the host name, which the rule that refuses it does not match"
            for end, part in self._journeys.follow(key, request._replace(spelling=spelling), flow, trail):
                if end.outcome in ("backend", "stats") and (sources := part.possible - served):
                    ends[end] = ends.get(end, NO_FLOW).joined(Flow(sources, NOBODY, (*part.doubts, doubt)))

    def _fronted(
        self, key: Frontend, region: Region, flow: Flow, trail: Trail, direct: list[tuple[Case, Ends]]
    ) -> Iterator[tuple[Case, Ends]]:
        """What more a client reaches that comes to an inner frontend under another name."""
        for case, ends in self._cases(key, region, Flow(flow.possible, NOBODY, (_FRONTING,)), trail):
            reached = [pair for _, found in direct for pair in found.items()]
            more: Ends = {}
            for end, part in ends.items():
                known = Spans.union(other.possible for its, other in reached if its[:2] == end[:2])
                more[end] = part._replace(possible=part.possible - known)
            yield case, more

    def _folded(self, names: Names, results: list[tuple[Case, Ends]]) -> Iterator[Way]:
        """One way for all the paths that end alike."""
        groups: dict[tuple[End, Spans, tuple[str, ...]], dict[Part, None]] = defaultdict(dict)
        for case, ends in results:
            for end, flow in ends.items():
                if flow.sure:
                    groups[end, flow.sure, ()][case.part] = None
                if flow.possible != flow.sure:
                    groups[end, flow.possible - flow.sure, flow.doubts][case.part] = None
        host = names.label if self._sees_names else None
        for (end, sources, doubts), parts in groups.items():
            paths, target = Paths(tuple(parts)), self._target(end)
            path = ", ".join(paths.labels)
            way = Way(host, names, path, paths, sources, end.outcome, end.backend, target, doubts, end.entries)
            yield way._replace(is_passthrough=True) if end.backend and self._decrypting.isdisjoint(end.entries) else way

    def _target(self, end: End) -> str:
        if end.outcome != "backend":
            return _TARGETS[end.outcome]
        servers = self._layout.backend(end.backend, self._start).servers
        return f"backend {end.backend}" + (f" ({first_few(servers, 2)})" if servers else "")


def _whole(end: End, host: str | None) -> Way:
    return Way(host, Names(), "", Paths(), ANY_ADDRESS, end.outcome, "", _TARGETS[end.outcome], (), end.entries)

"""The rules and forwards that are not ours, and that decide otherwise before ours are reached."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

from renderer.services.filter.traffic.firewall import Firewall, Namer
from renderer.services.filter.traffic.forwards import Forward
from renderer.services.filter.traffic.numbers import ANY_PORT, FAMILIES, REAL_ADDRESSES
from renderer.services.filter.traffic.rules import Rule
from renderer.services.filter.traffic.sets import Chain, Link, Packets, Spans
from renderer.shapes import Record

_MOST_RIVALS = 3
_Item = TypeVar("_Item", Rule, Forward)
_Rivals = list[tuple[Rule | Forward, bool]]


class Shadow(NamedTuple):
    """A rival that takes packets from an entry of ours. Unless it is `named`, that depends on unknown addresses."""

    entry: Rule | Forward
    rival: Rule | Forward
    wholly: bool
    named: bool

    def problem(self) -> str:
        rival = self.rival
        if isinstance(rival, Forward):
            does = "takes its traffic first" if rival.target else "exempts its traffic from forwarding"
        else:
            does = f"{'passes' if rival.passes else 'blocks'} its traffic first"
        if doubt := rival.condition or ("" if self.named else "addresses or ports that config.xml does not hold"):
            return f"it may be shadowed by {rival.title}, which {does}, depending on {doubt}."
        return f"it is {'wholly' if self.wholly else 'partly'} shadowed by {rival.title}, which {does}."

    def fix(self) -> str:
        if not self.rival.row:
            return "No rule can override that one, so change the setting or ours."
        is_same_list = type(self.rival) is type(self.entry) and self.rival.row.get("interface") == self.entry.row.get(
            "interface"
        )
        if is_same_list and "floating" not in self.rival.row:
            return "Change that one, or put ours above it by naming a separator in the settings."
        return "If that is not meant, change that one on the firewall."


class _Search:
    """The search on one interface."""

    def __init__(self, firewall: Firewall, interface: str, ours: Namer) -> None:
        self.firewall, self.interface, self.ours = firewall, interface, ours
        self.rules, self.forwards = firewall.rules(interface), firewall.forwards(interface)
        self.foreign_forwards = self.forwards.select(lambda link: not ours(link.item))
        self.unfiltered = Chain(
            link._replace(packets=link.item.translate(link.packets))
            for link in self.forwards.links
            if link.item.skips_filter and link.final and not ours(link.item)
        )

    def run(self) -> Iterator[tuple[Rule | Forward, _Rivals, bool]]:
        """For each link of ours: its entry, its rivals with whether each is named, and whether they take it all."""
        foreign = self.rules.select(lambda link: not self.ours(link.item))
        passing = self.rules.select(lambda link: link.item.passes)
        for position, link in enumerate(self.rules.links):
            if link.named and self.ours(link.item):
                yield (
                    link.item,
                    *self._of_rule(link, (1 << position) - 1, foreign & (~passing if link.item.passes else passing)),
                )
        for position, redirect in enumerate(self.forwards.links):
            if redirect.named and self.ours(redirect.item) and self._is_home(redirect.item):
                yield redirect.item, *self._of_forward(redirect, (1 << position) - 1)

    def _is_home(self, forward: Forward) -> bool:
        """Whether this is the forward's own interface, not one to which NAT reflection repeats it."""
        return self.interface in self.firewall.site.members(forward.row.get("interface") or "wan")

    def _of_rule(self, link: Link[Rule], above: int, opposed: int) -> tuple[_Rivals, bool]:
        packets = link.packets
        takers: _Rivals = [(taker.item, taker.named) for taker in islice(self._redirects(link), _MOST_RIVALS)]
        rivals = _rivals(self.rules, packets, above & opposed)
        is_taken = bool(takers) and link.item.passes and self.forwards.covers(packets)
        return takers + rivals, is_taken or (bool(rivals) and self.rules.covers(packets, above))

    def _redirects(self, link: Link[Rule]) -> Iterator[Link[Forward]]:
        """The forwards that take a listener's traffic, or that let through what a rule blocks."""
        packets, rule = link.packets, link.item
        if rule.passes and (rule.row.get("associated-rule-id") or packets.destinations - self.firewall.site.itself):
            return
        # No redirect leads out of a block of every address and port. Only one that skips the filter escapes it.
        is_total = packets.ports == ANY_PORT and packets.destinations in FAMILIES.values()
        for position, common in self.forwards.overlapping(packets, 0 if is_total else self.foreign_forwards):
            taker = self.forwards.links[position]
            flows = (flow for flow in self.firewall.flows(self.interface, common) if flow.forward is taker.item)
            if rule.passes:
                differs = any(flow.delivered != flow.packets for flow in flows)
            else:
                differs = any(flow.rule.passes and not self.ours(flow.rule) for flow in flows)
            if taker.item.target and differs:
                yield taker
        if not rule.passes:
            yield from (self.unfiltered.links[position] for position, _ in self.unfiltered.overlapping(packets))

    def _of_forward(self, link: Link[Forward], above: int) -> tuple[_Rivals, bool]:
        opposed = 0
        for position, common in self.forwards.overlapping(link.packets, above & self.foreign_forwards):
            if self.forwards.links[position].item.translate(common) != link.item.translate(common):
                opposed |= 1 << position
        rivals = _rivals(self.forwards, link.packets, opposed)
        return rivals, bool(rivals) and self.forwards.covers(link.packets, above)


def _rivals(chain: Chain[_Item], packets: Packets, opposed: int) -> _Rivals:
    """The first few opposed links at which some of these packets arrive, the named ones first."""
    found: dict[Rule | Forward, bool] = {}
    for named in (True, False):
        for position, common in chain.overlapping(packets, opposed & chain.named if named else opposed):
            link = chain.links[position]
            # Of all our sources, a block list from a URL is known to match only its own stand-in.
            is_named = link.named and (common.sources == packets.sources or bool(common.sources & REAL_ADDRESSES))
            if is_named != named or link.item in found or not (link.item.row or _is_unexpected(packets, common)):
                continue
            if not chain.covers(common, (1 << position) - 1):
                found[link.item] = named
            if len(found) == _MOST_RIVALS:
                return list(found.items())
    return list(found.items())


def _is_unexpected(packets: Packets, taken: Packets) -> bool:
    """Whether a built-in rule takes more than its usual share of a wide rule: all of it, or a source that it lists."""
    if taken._replace(sources=packets.sources) != packets:
        return False
    return any(not Spans(pair) - taken.sources for pair in packets.sources.pairs())


def shadows(config: Record, ours: Namer) -> Iterator[Shadow]:
    """The first few rivals of each entry of ours."""
    rivals: dict[str, dict[str, Shadow]] = defaultdict(dict)
    effective, firewall = set(), Firewall(config)
    for interface in firewall.interfaces:
        for entry, found, wholly in _Search(firewall, interface, ours).run():
            for rival, named in found:
                if named or rival.title not in rivals[ours(entry)]:
                    rivals[ours(entry)][rival.title] = Shadow(entry, rival, wholly, named)
            if not wholly:
                effective.add(ours(entry))
    for name, found_for_entry in rivals.items():
        for shadow in islice(found_for_entry.values(), _MOST_RIVALS):
            yield shadow._replace(wholly=name not in effective)

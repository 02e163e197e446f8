"""All that gets through on an interface, rule by rule.

What passes is what a pass rule matches, less the blocks above it. So passes need not be cut out of each other.
"""

from collections.abc import Callable, Iterator
from itertools import accumulate, chain, islice
from typing import Generic, NamedTuple, TypeVar

from renderer.errors import first_few, quoted
from renderer.services.filter.traffic.builtin import BOGON_LIST
from renderer.services.filter.traffic.firewall import UNFILTERED, Firewall
from renderer.services.filter.traffic.forwards import Forward
from renderer.services.filter.traffic.holes import Holes, subtract
from renderer.services.filter.traffic.numbers import ANY_ADDRESS, ANY_PORT, ANY_PROTOCOL, FAMILIES, REAL_ADDRESSES
from renderer.services.filter.traffic.rules import Rule
from renderer.services.filter.traffic.sets import Chain, Link, Packets, Spans
from renderer.services.filter.traffic.site import LOOPBACK, Site

_MOST_HOLES = 24
_MOST_DOUBTS = 3
_Item = TypeVar("_Item", Rule, Forward)


class Passage(NamedTuple):
    """Packets that a rule lets through, as they arrive."""

    packets: Packets
    rule: Rule
    forward: Forward | None = None
    doubts: tuple[str, ...] = ()
    named: bool = True
    holes: Holes | None = None

    @property
    def delivered(self) -> Packets:
        return self.forward.translate(self.packets) if self.forward else self.packets

    def doubting(self, *doubts: str) -> "Passage":
        return self._replace(doubts=tuple(dict.fromkeys((*self.doubts, *doubts))))


class _Obstacles(Generic[_Item]):
    """The links of a chain that take packets away from those below them."""

    def __init__(self, links: Chain[_Item], counts: Callable[[Link[_Item]], bool], verb: str, site: Site) -> None:
        self.site = site
        self.chain: Chain[_Item] = links
        self.among, self.verb = links.select(counts), verb
        marks = (link.packets if link.final and counts(link) else None for link in links.links)
        self.keys = list(accumulate(marks, lambda key, mark: hash((key, mark)) if mark else key, initial=0))

    def clear(self, passage: Passage, position: int, via: Forward | None = None) -> Iterator[Passage]:
        """What the links above a position leave of a passage. They see it as `via` has translated it."""
        above = self.among & ((1 << position) - 1)

        def found(packets: Packets, among: int) -> Iterator[tuple[Link[_Item], Packets]]:
            for place, part in self.chain.overlapping(via.translate(packets) if via else packets, among):
                if not via or not via.target or part.destinations == via.target:
                    yield self.chain.links[place], via.origin(packets, part) if via else part

        def holes(packets: Packets) -> Iterator[Packets]:
            earlier = passage.holes.within(packets) if passage.holes else ()
            return chain(earlier, (part for _, part in found(packets, above & self.chain.final)))

        firm = list(islice(found(passage.packets, above & self.chain.final), _MOST_HOLES + 1))
        pieces = subtract(passage.packets, (part for _, part in firm)) if len(firm) <= _MOST_HOLES else None
        if pieces is None or len(pieces) > _MOST_HOLES:
            if not self.chain.covers(via.translate(passage.packets) if via else passage.packets, above):
                doubt = f"{firm[0][0].item.title} and many more {self.verb} parts of it"
                yield passage.doubting(doubt)._replace(holes=Holes((self.keys[position], passage.holes), holes))
            return
        for piece in pieces:
            soft = list(islice(found(piece, above & ~self.chain.final), _MOST_HOLES + 1))
            sure = [] if len(soft) > _MOST_HOLES else subtract(piece, (part for _, part in soft))
            if passage.doubts or len(sure) > _MOST_HOLES:
                sure = []
            yield from (passage._replace(packets=part) for part in sure)
            for part in subtract(piece, sure):
                near = (link for link, it in soft if it.common(part))
                doubts = (f"{link.item.title} may {self.verb} it, {_why(link, self.site)}" for link in near)
                yield passage._replace(packets=part).doubting(*islice(doubts, _MOST_DOUBTS))


class Passages:
    """The passages of one interface."""

    def __init__(self, firewall: Firewall, interface: str) -> None:
        self.site, self.itself = firewall.site, firewall.site.itself
        self.rules, self.forwards = firewall.rules(interface), firewall.forwards(interface)
        self.passing = self.rules.select(lambda link: link.item.passes)
        self.outbound = self.rules.select(lambda link: link.item.outbound)
        self.redirects = _Obstacles(self.forwards, lambda _: True, "take", self.site)
        self.blocks = _Obstacles(self.rules, _is_obstacle, "block", self.site)
        self.allowed = list(accumulate(self.rules.links, _allowed, initial=ANY_ADDRESS))
        """For each position, the sources that no rule above blocks outright."""
        self.bogons = Spans.union(it.packets.sources for it in self.rules.links if it.item.condition == BOGON_LIST)
        """The sources that the list of bogons is expected to block. They are left in the passages."""
        self.vague = {link.item for links in (self.rules, self.forwards) for link in links.links if not link.named}
        self.all = list(self._find())
        """Those through a forward come first."""

    def _find(self) -> Iterator[Passage]:
        for position, way in enumerate(self.forwards.links):
            if not self._is_stand_in(way):
                entrance = Passage(way.packets, UNFILTERED, way.item, _doubts(way, self.site), way.named)
                for passage in self.redirects.clear(entrance, position):
                    yield from self._leaving(passage) if way.item.skips_filter else self._filtered(passage, way.item)
        for position, link in enumerate(self.rules.links):
            if not link.item.passes:
                continue
            for side in (self.itself, ANY_ADDRESS - self.itself - LOOPBACK):
                destinations = link.packets.destinations & side
                if destinations & (REAL_ADDRESSES | self.itself if link.item in self.vague else ANY_ADDRESS):
                    start = Passage(link.packets._replace(destinations=destinations), link.item)
                    for passage in self._passed(start, position):
                        yield from self.redirects.clear(passage, len(self.forwards.links))

    def _leaving(self, passage: Passage) -> Iterator[Passage]:
        """A forward's own Pass skips the rules on the way in, but not those on the way out."""
        leaves = passage.delivered.destinations - self.itself - LOOPBACK
        found = self.rules.overlapping(passage.delivered, self.outbound) if leaves else ()
        blocks = [self.rules.links[position] for position, _ in islice(found, _MOST_DOUBTS)]
        if not any(link.final for link in blocks):
            yield passage.doubting(*(f"{link.item.title} may block it, {_why(link, self.site)}" for link in blocks))

    def _filtered(self, passage: Passage, forward: Forward) -> Iterator[Passage]:
        for position, part in self.rules.overlapping(passage.delivered, self.passing):
            start = passage._replace(packets=forward.origin(passage.packets, part))
            if forward.target and forward.target != Spans.of(forward.target.edges[0]):
                blocks = self.rules.overlapping(part, self.blocks.among & ((1 << position) - 1))
                if any(it.destinations != forward.target for it in chain([part], (it for _, it in blocks))):
                    start = start.doubting(f"the rules pass only some targets of {forward.title}")
            yield from self._passed(start, position)
        if forward.target - REAL_ADDRESSES - self.itself:  # a DNS name, which may be the address that a rule names
            anywhere = passage.delivered._replace(destinations=REAL_ADDRESSES)
            for position, part in self.rules.overlapping(anywhere, self.passing):
                link, sources = self.rules.links[position], part.sources & self.allowed[position]
                if sources and forward.target - link.packets.destinations:
                    packets = forward.origin(passage.packets, part._replace(sources=sources))
                    doubt = f"{link.item.title} may match, depending on the address of the forward's target"
                    yield passage._replace(packets=packets, rule=link.item, named=False).doubting(doubt)

    def _passed(self, passage: Passage, position: int) -> Iterator[Passage]:
        """What the rule at a position is first to pass, if anything, along with what it passes again."""
        link, sources = self.rules.links[position], passage.packets.sources & self.allowed[position]
        passage = passage._replace(packets=passage.packets._replace(sources=sources), rule=link.item)
        if not sources or self._is_stand_in(link) or self.rules.covers(passage.delivered, (1 << position) - 1):
            return
        passage = passage.doubting(*_doubts(link, self.site))._replace(named=passage.named and link.named)
        yield from self.blocks.clear(passage, position, passage.forward)

    def _is_stand_in(self, link: Link[Rule] | Link[Forward]) -> bool:
        """Whether a link is only for the stand-in of unknown sources, for which its rule has an uncertain link too."""
        return link.item in self.vague and not link.packets.sources & REAL_ADDRESSES


def _is_outright(link: Link[Rule]) -> bool:
    """Whether a link blocks its sources, whatever they send."""
    ports, destinations, sources, protocols = link.packets
    is_total = ports == ANY_PORT and protocols == ANY_PROTOCOL and link.final and not link.item.passes
    return is_total and not any(family & sources and family - destinations for family in FAMILIES.values())


def _is_obstacle(link: Link[Rule]) -> bool:
    return not (link.item.passes or link.item.condition == BOGON_LIST or _is_outright(link))


def _allowed(sources: Spans, link: Link[Rule]) -> Spans:
    return sources - link.packets.sources if _is_outright(link) else sources


def _why(link: Link[Rule] | Link[Forward], site: Site) -> str:
    reason = link.item.condition
    if not reason and (names := site.vague_names(link.item.row)):
        reason = f"the members of {first_few(names, quote=quoted)}, which config.xml does not hold"
    return f"depending on {reason or 'an address from DHCP or PPP, or a protocol that is not known'}"


def _doubts(link: Link[Rule] | Link[Forward], site: Site) -> tuple[str, ...]:
    return () if link.final else (f"{link.item.title} may match, {_why(link, site)}",)

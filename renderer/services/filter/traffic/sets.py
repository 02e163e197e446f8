"""Sets of numbers and of packets, and ordered lists of them in which the first match wins."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from operator import or_
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
_TOP = 1 << 131
_MOST_LOOKUPS = 8


@dataclass(frozen=True, slots=True)
class Spans:
    """A set of whole numbers. `edges` ascend: the first of a span, the first after it, the first of the next, ..."""

    edges: tuple[int, ...] = ()

    @staticmethod
    def of(first: int, last: int | None = None) -> "Spans":
        """One number, or those from `first` to `last`."""
        last = first if last is None else last
        return Spans((first, last + 1) if first <= last else ())

    @staticmethod
    def union(sets: Iterable["Spans"]) -> "Spans":
        edges: list[int] = []
        for start, stop in sorted(pair for spans in sets for pair in spans.pairs()):
            if edges and start <= edges[-1]:
                edges[-1] = max(edges[-1], stop)
            else:
                edges += start, stop
        return Spans(tuple(edges))

    def pairs(self) -> Iterator[tuple[int, int]]:
        """The start and stop of each span, as `range` takes them."""
        return zip(self.edges[::2], self.edges[1::2], strict=True)

    def size(self) -> int:
        """How many numbers it holds."""
        return sum(self.edges[1::2]) - sum(self.edges[::2])

    def shifted(self, offset: int) -> "Spans":
        return Spans(tuple(edge + offset for edge in self.edges))

    def __bool__(self) -> bool:
        return bool(self.edges)

    def __or__(self, other: "Spans") -> "Spans":
        return Spans.union((self, other))

    def __and__(self, other: "Spans") -> "Spans":
        if self.edges == other.edges:
            return self
        small, large = (self, other) if len(self.edges) < len(other.edges) else (other, self)
        few, many = small.edges, large.edges
        if len(few) == 2:  # noqa: PLR2004  (one span, which mostly holds the other set or lies within it)
            if few[0] <= many[0] and many[-1] <= few[1]:
                return large
            low = bisect_right(many, few[0])
            if low == bisect_left(many, few[1]):
                return small if low % 2 else _NONE
        edges: list[int] = []
        for start, stop in small.pairs():
            low, high = bisect_right(many, start), bisect_left(many, stop)
            edges += (start,) * (low % 2) + many[low:high] + (stop,) * (high % 2)
        return Spans(tuple(edges))

    def __sub__(self, other: "Spans") -> "Spans":
        return _NONE if self.edges == other.edges else self & Spans((-1, *other.edges, _TOP))


_NONE = Spans()


class Packets(NamedTuple):
    """The packets with any combination of these values. The addresses also tell the family."""

    ports: Spans
    destinations: Spans
    sources: Spans
    protocols: Spans

    def common(self, other: "Packets") -> "Packets | None":
        """The packets in both, if there are any."""
        sides = []
        for mine, theirs in zip(self, other, strict=True):
            if not (side := mine if mine is theirs else mine & theirs).edges:
                return None
            sides.append(side)
        return Packets(*sides)

    def without(self, part: "Packets") -> Iterator["Packets"]:
        """What is left when a subset is taken out, in disjoint pieces."""
        for number, (mine, theirs) in enumerate(zip(self, part, strict=True)):
            if mine != theirs:
                yield Packets._make((*part[:number], mine - theirs, *self[number + 1 :]))


class Link(NamedTuple, Generic[T]):
    """Packets that an item matches. Unless the link is `final`, they may also go on to the next."""

    packets: Packets
    item: T
    final: bool = True
    named: bool = True
    """False if they match only where an unknown address or port happens to be theirs."""


class Hit(NamedTuple, Generic[T]):
    """Packets that arrive at a link, or at None if they reach the end. `earlier` items may have taken them first."""

    packets: Packets
    link: Link[T] | None
    earlier: tuple[T, ...]


class _Index:
    """Which of many sets can overlap a given one, as a bit for each. It goes by their lowest and highest members."""

    def __init__(self, sets: Sequence[Spans]) -> None:
        starts: dict[int, int] = {}
        stops: dict[int, int] = {}
        for number, spans in enumerate(sets):
            starts[spans.edges[0]] = starts.get(spans.edges[0], 0) | 1 << number
            stops[spans.edges[-1]] = stops.get(spans.edges[-1], 0) | 1 << number
        self.starts, self.stops = sorted(starts), sorted(stops)
        self.begun = list(accumulate(map(starts.__getitem__, self.starts), or_, initial=0))
        self.ended = list(accumulate(map(stops.__getitem__, self.stops), or_, initial=0))

    def near(self, spans: Spans) -> int:
        found, edges = 0, spans.edges
        for start, stop in spans.pairs() if len(edges) <= 2 * _MOST_LOOKUPS else [(edges[0], edges[-1])]:
            found |= self.begun[bisect_left(self.starts, stop)] ^ self.ended[bisect_right(self.stops, start)]
        return found


class Chain(Generic[T]):
    """Links in the order in which they are tried. A search looks only at those near its packets."""

    def __init__(self, links: Iterable[Link[T]]) -> None:
        self.links = list(links)
        self._indexes = [_Index([link.packets[side] for link in self.links]) for side in range(len(Packets._fields))]
        self.final = self.select(lambda link: link.final)
        self.named = self.select(lambda link: link.named)

    def select(self, test: Callable[[Link[T]], object]) -> int:
        """The links that pass a test, for `among`."""
        return int("0" + "".join("1" if test(link) else "0" for link in reversed(self.links)), 2)

    def overlapping(self, packets: Packets, among: int = -1) -> Iterator[tuple[int, Packets]]:
        """The position of each link that matches some of these packets, with those that it matches."""
        for index, side in zip(self._indexes, packets, strict=True):
            if not (among := among and among & index.near(side)):
                return
        while among:
            position = (among & -among).bit_length() - 1
            among &= among - 1
            if common := packets.common(self.links[position].packets):
                yield position, common

    def follow(self, packets: Packets, among: int = -1) -> Iterator[Hit[T]]:
        """Split packets by the link at which they arrive. The work is done only as far as the result is read."""
        pending: list[tuple[Packets, int, tuple[T, ...]]] = [(packets, 0, ())]
        while pending:
            packets, start, earlier = pending.pop()
            found = next(self.overlapping(packets, among >> start << start), None)
            if found is None:
                yield Hit(packets, None, earlier)
                continue
            position, common = found
            link = self.links[position]
            yield Hit(common, link, earlier)
            pending += ((rest, position + 1, earlier) for rest in packets.without(common))
            if not link.final:
                pending.append((common, position + 1, (*earlier, link.item)))

    def unmatched(self, packets: Packets, among: int = -1) -> Iterator[Packets]:
        """The packets that can reach the end."""
        return (hit.packets for hit in self.follow(packets, among) if hit.link is None)

    def covers(self, packets: Packets, among: int = -1) -> bool:
        """Whether every packet surely ends at a link. The links at two corners mostly settle it, with no splitting."""
        among &= self.final
        for edge in (-1, 0):
            corner = Packets(*(Spans.of(side.edges[edge] + edge) for side in packets))
            found = islice(self.overlapping(corner, among), _MOST_LOOKUPS)
            links = [self.links[position].packets for position, _ in found]
            if not links or any(packets.common(link) == packets for link in links):
                return bool(links)
        return not any(self.unmatched(packets, among))

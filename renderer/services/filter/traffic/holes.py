"""Taking many sets of packets out of one, in few pieces that do not depend on their order."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import sub

from renderer.services.filter.traffic.sets import Packets, Spans

# The sides of `Packets`, in the order in which they are split: protocols, destinations, ports, sources.
_ORDER = (3, 1, 0, 2)
_Sides = tuple[Spans, ...]


@dataclass(frozen=True)
class Holes:
    """Packets to take out, found only on demand. Those with equal keys are equal."""

    key: object
    within: Callable[[Packets], Iterator[Packets]] = field(compare=False)


def subtract(packets: Packets, holes: Iterable[Packets]) -> list[Packets]:
    """What is left of some packets, in disjoint pieces."""
    inside = [tuple(common[side] for side in _ORDER) for hole in holes if (common := packets.common(hole))]
    if not inside:
        return [packets]
    pieces = _left(tuple(packets[side] for side in _ORDER), inside)
    return [Packets(ports, destinations, sources, protocols) for protocols, destinations, ports, sources in pieces]


def _left(whole: _Sides, holes: list[_Sides]) -> tuple[_Sides, ...]:
    """Split the first side by the holes that touch it, and join the parts of which the same is left."""
    if not holes:
        return (whole,)
    if len(whole) == 1:
        last = reduce(sub, (hole[0] for hole in holes), whole[0])
        return ((last,),) if last else ()
    if whole in holes:
        return ()
    parts: dict[_Sides, list[Spans]] = defaultdict(list)
    for touching, part in _classes(whole[0], [hole[0] for hole in holes]).items():
        for rest in _left(whole[1:], [hole[1:] for number, hole in enumerate(holes) if touching >> number & 1]):
            parts[rest] += part
    return tuple((Spans.union(part), *rest) for rest, part in parts.items())


def _classes(whole: Spans, subsets: list[Spans]) -> dict[int, list[Spans]]:
    """The spans of a set, by the subsets in which they lie, as a bit for each."""
    flips: dict[int, int] = defaultdict(int)
    for number, spans in enumerate((*subsets, whole)):
        for edge in spans.edges:
            flips[edge] ^= 1 << number
    classes, inside, start = defaultdict(list), 0, 0
    for edge in sorted(flips):
        if inside:
            classes[inside].append(Spans((start, edge)))
        inside, start = inside ^ flips[edge], edge
    return classes

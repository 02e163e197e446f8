"""What one list of rows has that another lacks, on sets and by host name. A changed target alone is no difference."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice

from renderer.exposure.model import ANY_HOST, Reach
from renderer.exposure.proxy.paths import ROOT, Part, Paths
from renderer.services.filter.traffic.holes import subtract
from renderer.services.filter.traffic.numbers import REAL_ADDRESSES, cidrs
from renderer.services.filter.traffic.sets import Chain, Link, Packets
from renderer.services.haproxy.routing.conditions import Check

_MOST_HOLES = 100
# Rows that say only that pf lets packets in. They neither come nor go when something starts to take those packets.
_BARE = ("firewall", "routed")


def difference(before: list[Reach], after: list[Reach]) -> tuple[list[Reach], list[Reach]]:
    """What becomes reachable, and what stops being so.

    Whatever becomes more certain is gained, as is a name that leaves a default backend for another, and a new
    default backend, which serves other names. Nothing is lost while it may still get through.
    """
    old, new = _Side(before), _Side(after)
    return list(new.beyond(old, is_gain=True)), list(old.beyond(new, is_gain=False))


class _Side:
    def __init__(self, rows: list[Reach]) -> None:
        self.rows, self.keys = rows, [_key(row) for row in rows]
        self.by_host: dict[tuple[str, str | None], list[Reach]] = defaultdict(list)
        self.patterns: dict[str, list[Reach]] = defaultdict(list)
        for row in rows:
            self.by_host[row.interface, row.host].append(row)
            if row.host and row.host[0] in "*~":
                self.patterns[row.interface].append(row)
        self.near = cache(lambda on, host: Chain(Link(row.packets, row) for row in self.by_host.get((on, host), ())))
        self.all = cache(lambda on: Chain(Link(row.packets, row) for row in _distinct(rows, on)))

    def beyond(self, other: "_Side", *, is_gain: bool) -> Iterator[Reach]:
        same = set(other.keys)
        for row in (row for row, key in zip(self.rows, self.keys, strict=True) if key not in same):
            chain = other.all(row.interface) if row.service in _BARE else other.near(row.interface, row.host)
            peers = [chain.links[position].item for position, _ in chain.overlapping(row.packets)]
            rivals = peers + [it for it in other.taking(row) if not is_gain or it.target == row.target]
            left = list(_by_path(row, rivals, is_gain=is_gain))
            yield from left
            if row.way and [it.packets for it in left] != [row.packets]:
                # The names that a pattern now takes in, as when their deny is dropped.
                for name in sorted({name for peer in peers for name in peer.excluded} - row.excluded):
                    one = row._replace(host=name, excluded=frozenset())
                    rivals = other.by_host.get((row.interface, name), []) + other.taking(one)
                    if row.way.hosts.takes(name):
                        yield from _by_path(one, rivals, is_gain=is_gain)

    def taking(self, row: Reach) -> list[Reach]:
        """The rows with a pattern that takes a row's host."""
        patterns = self.patterns.get(row.interface, ()) if row.host and row.host[0] not in "*~" else ()
        return [it for it in patterns if it.way and row.host and it.way.hosts.takes(row.host)]


def _distinct(rows: list[Reach], interface: str) -> list[Reach]:
    return list({(row.packets, _rank(row), row.holes): row for row in rows if row.interface == interface}.values())


def _rank(row: Reach) -> int:
    """How well it is known that a row gets through."""
    return row.named + (len(row.doubts) == bool(row.holes))


def _serves(row: Reach) -> bool:
    return not row.way or row.way.outcome not in ("redirect", "answer")


def _key(row: Reach) -> tuple[object, ...]:
    requests = row.host, row.excluded, row.way and row.way.paths
    return row.interface, row.packets, row.holes, row.service, requests, _rank(row), _serves(row), _default_backend(row)


def _default_backend(row: Reach) -> str:
    return row.way.backend if row.way and row.host == ANY_HOST else ""


def _by_path(row: Reach, rivals: list[Reach], *, is_gain: bool) -> Iterator[Reach]:
    """What the rivals leave of a row, at its own path and at each path below it that they treat apart."""
    if row.service not in _BARE:
        rivals = [it for it in rivals if it.service == row.service and _serves(it) >= _serves(row)]
    rivals = [it for it in rivals if not is_gain or _rank(it) >= _rank(row)]
    if is_gain and _default_backend(row):
        rivals = [it for it in rivals if _default_backend(it) == _default_backend(row)]
    if not row.way:
        yield from (_narrowed(row, packets) for packets in _left(row, rivals))
        return
    parts = (part for it in (row, *rivals) if it.way for part in it.way.paths.parts)
    by_rest = defaultdict(list)
    for pattern in sorted({pattern for part in parts for pattern in (part.pattern, *part.narrower)}):
        for spelled in _spellings(pattern):
            if _takes(row.way.paths, spelled):
                by_rest[*_left(row, [it for it in rivals if it.way and _takes(it.way.paths, spelled)])].append(pattern)
    for rest, patterns in by_rest.items():
        path = row.path if len(by_rest) == 1 else ", ".join(Paths(tuple(map(Part, patterns))).labels)
        yield from (_narrowed(row, packets)._replace(path="" if ROOT in patterns else path) for packets in rest)


def _narrowed(row: Reach, packets: Packets) -> Reach:
    """A row for some of its packets."""
    if packets.destinations == row.packets.destinations:
        return row._replace(packets=packets)
    words = cidrs(packets.destinations)
    if packets.destinations - REAL_ADDRESSES:
        words += (name for name in row.address.split(", ") if name.endswith(" address"))
    address = ", ".join(words) or row.address
    return row._replace(packets=packets, address=address, target=address if row.service == "routed" else row.target)


def _spellings(pattern: Check) -> Iterator[Check]:
    """A pattern and, if its case is free, a spelling that a case-sensitive test of the same path misses."""
    yield pattern
    if pattern.any_case and pattern.method in ("matches", "starts_with"):
        yield pattern._replace(patterns=(pattern.patterns[0].swapcase(),))


def _takes(paths: Paths, pattern: Check) -> bool:
    """Whether a set has the paths that fit a pattern and no narrower one."""
    if pattern.method in ("matches", "starts_with"):
        return paths.takes(pattern.patterns[0] + ("" if pattern.method == "matches" else "\0"))
    return any(
        part.pattern == pattern or (part.pattern == ROOT and pattern not in part.narrower) for part in paths.parts
    )


def _left(row: Reach, rivals: list[Reach]) -> list[Packets]:
    """The packets of a row that no rival has."""
    solid = [it.packets for it in rivals if it.holes in (None, row.holes)]
    if any(row.packets.common(packets) == row.packets for packets in solid):
        return []
    left = subtract(row.packets, (it.packets for it in rivals))
    if holed := [it.holes for it in rivals if it.holes and it.holes != row.holes]:
        shared = set(row.holes.within(row.packets)) if row.holes else set()
        for hole in dict.fromkeys(hole for holes in holed for hole in holes.within(row.packets)):
            left += [] if hole in shared else subtract(hole, solid)
    if row.holes:
        return [part for part in left if subtract(part, islice(row.holes.within(part), _MOST_HOLES))]
    return left

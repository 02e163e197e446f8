"""Ways in, as the review's sentences: one for each host, however many listeners and interfaces lead to it."""

from collections.abc import Iterable, Iterator

from renderer.errors import first_few
from renderer.exposure.model import ANY_HOST, Reach
from renderer.pfsense.findings import Statement


def reach_statements(rows: Iterable[Reach], *, gained: bool) -> list[Statement]:
    """The sentences for what is gained or lost, the internet first."""
    groups: dict[tuple[object, ...], list[Reach]] = {}
    for row in sorted(_without_repeats(list(rows)), key=lambda row: (not row.internet, row.host or "", row.path)):
        groups.setdefault((row.internet, row.host, row.path, row.target, _sources(row), row.doubts), []).append(row)
    return [statement for group in groups.values() for statement in _statements(group, gained=gained)]


def _without_repeats(rows: list[Reach]) -> list[Reach]:
    """Leave out a row for some sources if another says the same of all. On the internet, all are the public ones."""
    if all(row.from_anyone for row in rows):
        return rows
    ways = [(row.interface, row.host, row.path, row.target, _place(row), row.doubts) for row in rows]
    open_to_all = {way for row, way in zip(rows, ways, strict=True) if row.from_anyone and not row.internet}
    return [row for row, way in zip(rows, ways, strict=True) if row.from_anyone or way not in open_to_all]


def _statements(rows: list[Reach], *, gained: bool) -> Iterator[Statement]:
    """One sentence for the interfaces that have the same addresses and ports."""
    places: dict[str, dict[str, None]] = {}
    for row in rows:
        places.setdefault(row.interface, {})[_place(row)] = None
    interfaces: dict[tuple[str, ...], list[str]] = {}
    for interface, found in places.items():
        interfaces.setdefault(tuple(found), []).append(interface)
    row = rows[0]
    objects = tuple(dict.fromkeys(name for one in rows for name in one.objects))
    for at, names in interfaces.items():
        place = [] if not row.host and at == (_address(row.target),) else [(" at {}", first_few(at, 6))]
        parts = [*_opening(row, first_few(names, 6), gained=gained), *place, *_details(row)]
        if gained and row.host == ANY_HOST and row.way and row.way.outcome == "backend":
            parts.append((". That exposes all that is served there, such as every host of an ingress controller",))
        if row.doubts:
            parts.append((". Uncertain: {}", first_few(row.doubts)))
        values = tuple(value for part in parts for value in part[1:])
        yield Statement("exposure", "".join(part[0] for part in parts), values, _entry(row), objects)


def _opening(row: Reach, interfaces: str, *, gained: bool) -> Iterator[tuple[str, ...]]:
    if row.host == ANY_HOST:
        yield "{}", f"{row.path} on any host name" if row.path else "any host name"
    else:
        yield "{}", row.host + row.path if row.host else _address(row.target)
    if row.certain:
        yield (" becomes reachable" if gained else " is no longer reachable",)
    else:
        yield (" may become reachable" if gained else " may no longer be reachable",)
    yield " from the internet ({})" if row.internet else " from {}", interfaces


def _details(row: Reach) -> Iterator[tuple[str, ...]]:
    if sources := _sources(row):
        yield sources
    if row.host:
        yield ", to {}", row.target


def _sources(row: Reach) -> tuple[str, ...]:
    """Who can connect, in the shorter of two ways; empty if anyone can."""
    if row.from_anyone:
        return ()
    sources, barred = row.sources, row.barred
    if 0 < len(barred) < len(sources):
        return ", for all sources but {}", first_few(barred)
    return ", for the sources {}", first_few(sources)


def _place(row: Reach) -> str:
    address = _address(row.address)
    if row.ports != "any":
        return f"{address} {row.protocol}/{row.ports}"
    return address if row.protocol == "any" else f"{address} {row.protocol}"


def _address(text: str) -> str:
    """A table can say `any` under a heading, but a sentence needs the noun."""
    return "any address" if text == "any" else text


def _entry(row: Reach) -> str:
    """The entry that decides: the last frontend on the way, or else the last entry."""
    return next((name for name in reversed(row.entries) if "/backends/" not in name), "")

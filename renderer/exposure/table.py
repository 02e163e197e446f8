"""Rows folded into the few lines that a person reads."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from renderer.errors import counted
from renderer.exposure.model import ANY_HOST, Reach, port_words
from renderer.services.filter.traffic.builtin import PUBLIC
from renderer.services.filter.traffic.numbers import ANY_PORT, FAMILIES

ANY_NAME = "any other name"
DEFAULT_BACKEND = (
    "A default backend passes on any host name, so it exposes all that the ingress controller behind it serves."
)
_PASSTHROUGH = "Only the name in TLS is tested. The server behind it may also answer for others in the Host header."
_MOST_TARGETS, _MOST_OWN_ADDRESSES = 20, 2
_ENTRY_NAME = re.compile(r"(filter|haproxy)/")


class Line(NamedTuple):
    """Rows that differ only in their hosts, their ports or their addresses. No list has repeats."""

    ports: tuple[str, ...]
    addresses: tuple[str, ...]
    sources: tuple[str, ...]
    hosts: tuple[str, ...]
    target: str
    origins: tuple[str, ...]
    """The Kubernetes objects, and the entries on the way that are made by hand."""
    notes: tuple[str, ...]
    certain: bool
    is_local: bool
    """Whether the addresses are the firewall's own, and the connection ends at one of pfSense's services."""


def lines(rows: Iterable[Reach], *, in_full: bool) -> list[Line]:
    """The lines for the rows of one interface, those that end at a known service first."""
    ranked = sorted(rows, key=lambda row: row.service in ("routed", "firewall", "unknown"))
    by_port = _merged(_by_target(ranked, in_full=in_full), "addresses")
    return _merged(by_port if in_full else map(_with_addresses_counted, by_port), "ports")


def ports_in_words(row: Reach) -> str:
    """Such as `tcp/443`, `udp but 53`, `icmp` or `any`."""
    if row.ports == "any":
        return row.protocol
    others = port_words(ANY_PORT - row.packets.ports)
    return f"{row.protocol} but {others}" if len(others) < len(row.ports) else f"{row.protocol}/{row.ports}"


def sources_in_words(row: Reach) -> list[str]:
    """`anyone`, the networks that may connect or, if nearly anyone may, the few that may not."""
    if row.from_anyone:
        return ["anyone"]
    allowed, sources = row.sources, row.packets.sources
    family = next(family for family in FAMILIES.values() if family & sources)
    if (PUBLIC & sources).size() > (PUBLIC & family - sources).size() and len(barred := row.barred) < len(allowed):
        return [f"{'nor' if index else 'anyone but'} {network}" for index, network in enumerate(barred)]
    return allowed


def _by_target(rows: Iterable[Reach], *, in_full: bool) -> Iterator[Line]:
    """A line for the hosts of each listener and target. Unless `in_full`, a listener's many targets share one."""
    listeners: dict[object, dict[str, list[Reach]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        unnamed = (row.host, row.target) if row.host in (None, ANY_HOST) else None
        listeners[row.packets, row.doubts, unnamed][row.target].append(row)
    for targets in listeners.values():
        if in_full or len(targets) <= _MOST_TARGETS:
            yield from (_line(alike, target) for target, alike in targets.items())
        else:
            yield _line([row for alike in targets.values() for row in alike], counted(len(targets), "target"))


def _line(rows: list[Reach], target: str) -> Line:
    first = rows[0]
    hosts = {(ANY_NAME if row.host == ANY_HOST else row.host) + _path(row) for row in rows if row.host}
    by_hand = dict.fromkeys(entry for row in rows for entry in row.entries if not _ENTRY_NAME.match(entry))
    objects = sorted({name for row in rows for name in row.objects})
    notes = [f"Uncertain: {doubt}." for doubt in first.doubts]
    if first.host == ANY_HOST and first.way and first.way.backend:
        notes.append(DEFAULT_BACKEND)
    elif any(row.host and row.way and row.way.is_passthrough for row in rows):
        notes.append(_PASSTHROUGH)
    return Line(
        (ports_in_words(first),),
        tuple(first.address.split(", ")),
        tuple(sources_in_words(first)),
        tuple(sorted(hosts)),
        "routed onward" if first.service == "routed" else target,
        (*by_hand, *objects) or first.entries,
        tuple(notes),
        first.certain,
        first.service in ("gui", "ssh", "resolver", "firewall") and not first.delivered,
    )


def _with_addresses_counted(line: Line) -> Line:
    """A wide rule reaches each of pfSense's services on the same many addresses."""
    if line.is_local and len(line.addresses) > _MOST_OWN_ADDRESSES:
        return line._replace(addresses=(f"{len(line.addresses)} of its own",))
    return line


def _merged(found: Iterable[Line], field: str) -> list[Line]:
    """One line for those that differ only in this field."""
    groups: dict[Line, dict[str, None]] = defaultdict(dict)
    for line in found:
        groups[_with(line, field, ())] |= dict.fromkeys(getattr(line, field))
    return [_with(line, field, tuple(values)) for line, values in groups.items()]


def _with(line: Line, field: str, values: Any) -> Line:
    return line._replace(**{field: values})


def _path(row: Reach) -> str:
    return f" at {row.path}" if row.path and (row.host == ANY_HOST or row.path[0] != "/") else row.path

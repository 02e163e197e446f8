"""Where the packets that pf lets through end: at a listener of the firewall, or at another host."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache

from renderer.errors import quoted
from renderer.exposure import listeners
from renderer.exposure.model import Objects, Reach, port_words
from renderer.exposure.proxy.analysis import Proxy
from renderer.exposure.proxy.model import Bind
from renderer.pfsense import tree
from renderer.services.filter.kinds import FIREWALL_RULE, PORT_FORWARD
from renderer.services.filter.traffic.builtin import EVERYTHING, PUBLIC
from renderer.services.filter.traffic.firewall import Firewall
from renderer.services.filter.traffic.forwards import Forward
from renderer.services.filter.traffic.holes import subtract
from renderer.services.filter.traffic.numbers import ANY_ADDRESS, ANYONE, FAMILIES, PROTOCOLS, REAL_ADDRESSES
from renderer.services.filter.traffic.passages import Passage, Passages
from renderer.services.filter.traffic.rules import Rule
from renderer.services.filter.traffic.sets import Chain, Link, Packets, Spans
from renderer.services.filter.traffic.site import LOOPBACK
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.shapes import Record

_UNFILTERED = Rule("filtering is off (System > Advanced > Firewall & NAT)", passes=True)
_passages = lru_cache(maxsize=64)(Passages)  # two configs that differ only in their daemons share a `Firewall`


def entry_name(item: Rule | Forward) -> str:
    """The name that a rule or forward has if it is ours; empty for a built-in one."""
    kind = PORT_FORWARD if isinstance(item, Forward) else FIREWALL_RULE
    return kind.entry_name(kind.key(item.row)) if item.row else ""


class Join:
    """The rows of one config."""

    def __init__(self, config: Record, objects: Objects, firewall: Firewall | None = None) -> None:
        self.config, self.objects = config, cache(objects)
        self.firewall = firewall or Firewall(config)
        self.site = self.firewall.site
        self.proxy = Proxy(config, self.site)
        self.local = self.site.itself | LOOPBACK
        self.name, self.words = cache(entry_name), cache(self.site.words)
        sockets: list[Link[Bind | listeners.Listener]] = [
            Link(Packets(bind.ports, bind.addresses, ANY_ADDRESS, PROTOCOLS["tcp"]), bind) for bind in self.proxy.binds
        ]
        sockets += (Link(listener.packets, listener) for listener in listeners.listeners(config, self.site))
        self.sockets = Chain(link for link in sockets if all(link.packets))
        self._reached: set[Bind] = set()
        self._followed: set[str] = set()

    def is_reached(self, bind: Bind) -> bool:
        """Whether packets from some interface may come to a listener. One on loopback is for HAProxy's own backends."""
        for interface in self.firewall.interfaces:
            if bind not in self._reached and interface not in self._followed:
                list(self.rows(interface))
        return bind in self._reached or not bind.addresses - LOOPBACK

    def where(self, bind: Bind) -> str:
        return f"{self.words(bind.addresses)} port {port_words(bind.ports)}"

    def rows(self, interface: str) -> Iterator[Reach]:
        """All that can be reached from an interface."""
        self._followed.add(interface)
        ends: dict[tuple[Reach, Bind | None], list[Reach]] = defaultdict(list)
        for passage, row in self._passed(interface):
            for end, bind in self._ends(passage, row):
                if end.service in ("forward", "routed"):
                    yield from _bogons_apart(end)
                else:  # many rules can lead to one listener
                    family = _family(end.packets.sources)
                    ends[_with_sources(end, family)._replace(entries=(), objects=(), bogons=Spans()), bind].append(end)
        for (_, bind), group in ends.items():
            row = _with_sources(group[0], Spans.union(row.packets.sources for row in group))._replace(
                entries=_once(row.entries for row in group), objects=_once(row.objects for row in group)
            )
            yield from self._through(row, bind) if bind else _bogons_apart(row)
        yield from listeners.unknown_openings(self.config, self.site, interface)

    def _passed(self, interface: str) -> Iterator[tuple[Passage, Reach]]:
        is_internet, bogons = interface in self.site.internet, Spans()
        if "disablefilter" in tree.section(self.config, "system"):
            sides = [
                side & family for family in FAMILIES.values() for side in (self.site.itself, ANY_ADDRESS - self.local)
            ]
            parts = (EVERYTHING._replace(destinations=side, sources=_family(side)) for side in sides if side)
            passages = [Passage(part, _UNFILTERED) for part in parts]
        else:
            found = _passages(self.firewall, interface)
            passages, bogons = found.all, found.bogons
        targets = Chain(Link(it.delivered, it) for it in passages if is_internet and it.forward and it.forward.target)
        portal = listeners.portal_doubts(self.config, interface)
        unrouted = REAL_ADDRESSES - PUBLIC - self.site.itself
        for passage in passages:
            packets, forward = passage.packets, passage.forward
            is_private = not packets.destinations - unrouted
            if is_internet and not forward and is_private and targets.covers(packets):
                continue  # only a neighbour can send these, and the forward's row stands for them
            items: list[Rule | Forward] = [forward, passage.rule] if forward and forward.target else [passage.rule]
            entries, objects = [], []
            for item in items:
                ours = self.objects(self.name(item), None) if item.row else None
                entries.append(item.title if ours is None else self.name(item))
                objects.append(ours or ())
            row = Reach(
                interface,
                is_internet,
                packets,
                doubts=passage.doubts + portal,
                entries=tuple(entries),
                objects=_once(objects),
                named=passage.named,
                bogons=bogons,
                holes=passage.holes,
            )
            yield passage, row

    def _ends(self, passage: Passage, row: Reach) -> Iterator[tuple[Reach, Bind | None]]:
        seen, forward = passage.delivered, passage.forward if passage.forward and passage.forward.target else None

        def part(packets: Packets) -> Reach:
            outside = forward.origin(passage.packets, packets) if forward else packets
            address = self.words(outside.destinations, with_own=bool(forward))
            return row._replace(packets=outside, address=address, delivered=packets if forward else None)

        if others := seen.destinations - self.local:
            end, target = part(seen._replace(destinations=others)), self.words(others)
            if forward:
                ports = port_words(seen.ports)
                target = target if ports == "any" else f"{target} port {ports}"
            yield end._replace(service="forward" if forward else "routed", target=target), None
        if not (own := seen.destinations & self.local):
            return
        seen = seen._replace(destinations=own)
        found = [(self.sockets.links[place].item, packets) for place, packets in self.sockets.overlapping(seen)]
        narrow = [it for other, it in found if isinstance(other, Bind) and not (other.is_wildcard or other.doubts)]
        found = [
            (socket, piece)
            for socket, packets in found
            for piece in subtract(packets, narrow if isinstance(socket, Bind) and socket.is_wildcard else ())
        ]
        for socket, packets in found:
            rivals = [it for other, it in found if isinstance(other, Bind) != isinstance(socket, Bind)]
            for piece in (alone := subtract(packets, rivals)) + subtract(packets, alone):
                end = part(piece)
                if piece not in alone:
                    names = (it.name for it, its in found if not isinstance(it, Bind) and its.common(piece))
                    doubt = f"HAProxy and {next(names)} both listen on this port, and either may answer"
                    end = end._replace(doubts=(*end.doubts, doubt))
                if isinstance(socket, Bind):
                    self._reached.add(socket)
                    yield end._replace(service="haproxy", tls=socket.tls, doubts=end.doubts + socket.doubts), socket
                else:
                    yield end._replace(service=socket.service, target=socket.name), None
        for piece in subtract(seen, (packets for _, packets in found)):
            yield part(piece)._replace(service="firewall", target="the firewall (no known listener)"), None

    def _through(self, row: Reach, bind: Bind) -> Iterator[Reach]:
        """The ways through a frontend."""
        narrowed = cache(lambda sources: _bogons_apart(_with_sources(row, row.packets.sources & sources)))
        for way in self.proxy.ways(bind):
            for start in narrowed(way.sources):
                found = {entry: self.objects(entry, way.host) for entry in way.entries}
                entries = (self.titles.get(entry, entry) if ours is None else entry for entry, ours in found.items())
                yield start._replace(
                    target=way.target,
                    host=way.host,
                    excluded=frozenset(way.hosts.excluded),
                    path=way.path,
                    way=way,
                    doubts=start.doubts + way.doubts,
                    entries=(*start.entries, *entries),
                    objects=_once((start.objects, *(ours or () for ours in found.values()))),
                )

    @cached_property
    def titles(self) -> dict[str, str]:
        """HAProxy's entries as the GUI shows them."""
        return {
            kind.entry_name(kind.key(row)): f"HAProxy {noun} {quoted(kind.key(row))}"
            for noun, kind in (("frontend", FRONTEND), ("backend", BACKEND))
            for row in tree.rows(self.config, *kind.path)
        }


def _bogons_apart(row: Reach) -> list[Reach]:
    """A row, with an uncertain one for the reserved sources that it names. Those within `any` get none."""
    sources = row.packets.sources
    if not (reserved := sources & row.bogons) or sources & ANYONE:
        return [row] if sources else []
    doubts = (*row.doubts, "'Block bogon networks' may block it, depending on the downloaded list")
    rows = _with_sources(row, sources - reserved), _with_sources(row, reserved)._replace(doubts=doubts)
    return [row for row in rows if row.packets.sources]


def _family(addresses: Spans) -> Spans:
    return next(family for family in FAMILIES.values() if family & addresses)


def _with_sources(row: Reach, sources: Spans) -> Reach:
    delivered = row.delivered and row.delivered._replace(sources=sources)
    return row._replace(packets=row.packets._replace(sources=sources), delivered=delivered)


def _once(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))

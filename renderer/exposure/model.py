"""One way in: who can connect to what, and where the connection ends."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from renderer.exposure.proxy.model import Way
from renderer.services.filter.traffic import numbers
from renderer.services.filter.traffic.builtin import PUBLIC, ROUTABLE
from renderer.services.filter.traffic.holes import Holes
from renderer.services.filter.traffic.numbers import ANY_PORT, ANY_PROTOCOL, FAMILIES, PROTOCOLS
from renderer.services.filter.traffic.sets import Packets, Spans

# The Kubernetes objects behind an entry's name, for one host or for all. None if the entry is not ours.
Objects = Callable[[str, str | None], Sequence[str] | None]
Service = Literal["haproxy", "gui", "ssh", "resolver", "firewall", "forward", "routed", "unknown"]
ANY_HOST = "*"


class Reach(NamedTuple):
    """Connections that get through, or may. Two of these can overlap."""

    interface: str
    internet: bool
    packets: Packets
    """As they arrive. An upper bound: `sure` has those that are known to get through."""
    address: str = ""
    """The destinations in words: addresses and networks, or a name such as `WAN address`."""
    service: Service = "unknown"
    target: str = ""
    host: str | None = None
    """None unless routed by name. It may be a pattern, and is `ANY_HOST` for a default backend."""
    excluded: frozenset[str] = frozenset()
    """The names and patterns that `host` does not stand for."""
    path: str = ""
    tls: bool = False
    doubts: tuple[str, ...] = ()
    entries: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()
    named: bool = True
    """False if they get through only where an unknown address or port happens to be theirs."""
    delivered: Packets | None = None
    """The packets after the forward, if there is one."""
    bogons: Spans = Spans()
    """Reserved sources that the interface's list of bogons is expected to block."""
    holes: Holes | None = None
    """The parts that other rules take, if they are too many to cut out of `packets`. That is one of the doubts."""
    way: Way | None = None
    """The way through HAProxy, which knows the names and paths that it takes."""

    @property
    def certain(self) -> bool:
        return not self.doubts

    @property
    def sure(self) -> Packets | None:
        """The packets that are known to get through."""
        return None if self.doubts else self.packets._replace(sources=self.packets.sources - self.bogons)

    @property
    def from_anyone(self) -> bool:
        """Whether every address of its families is a source. On the internet, only the public ones count."""
        return not _barred(self.packets.sources, PUBLIC if self.internet else ROUTABLE)

    @property
    def sources(self) -> list[str]:
        """`any`, or the networks."""
        if self.from_anyone:
            return ["any"]
        return numbers.cidrs((self.sure or self.packets).sources) or ["an address of the firewall"]

    @property
    def barred(self) -> list[str]:
        """The networks that are not sources, for "anyone but"."""
        return numbers.cidrs(_barred(self.packets.sources, PUBLIC if self.internet else ROUTABLE))

    @property
    def protocol(self) -> str:
        """Such as `tcp`, `tcp/udp`, `any`, or `any but tcp/udp`."""
        protocols = self.packets.protocols
        if protocols == ANY_PROTOCOL:
            return "any"
        return f"any but {_names(ANY_PROTOCOL - protocols)}" if protocols & Spans.of(255) else _names(protocols)

    @property
    def ports(self) -> str:
        """Such as `443`, `80,8000-8010` or `any`."""
        return port_words(self.packets.ports)


class Finding(NamedTuple):
    """An entry of ours that does nothing, and why."""

    entry: str
    problem: str


def port_words(ports: Spans) -> str:
    """Ports as text."""
    if ports == ANY_PORT:
        return "any"
    return ",".join(str(start) if stop == start + 1 else f"{start}-{stop - 1}" for start, stop in ports.pairs())


@lru_cache(maxsize=256)
def _barred(sources: Spans, everyone: Spans) -> Spans:
    return (everyone & Spans.union(family for family in FAMILIES.values() if family & sources)) - sources


def _names(protocols: Spans) -> str:
    return "/".join(name for name, one in PROTOCOLS.items() if name not in ("any", "tcp/udp") and one & protocols)

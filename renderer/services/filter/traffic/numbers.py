"""Addresses, ports and protocols as numbers.

Each family has a stretch of its own on one line. After its real addresses come stand-ins for those that config.xml only
names, such as the WAN's DHCP address. So two rules for `wanip` are known to match the same packets.
"""

import hashlib
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_network, summarize_address_range
from itertools import chain, starmap
from typing import NamedTuple

from renderer.pfsense.addresses import LAST_PORT, parse_ip, port_span
from renderer.services.filter.traffic.sets import Spans

_IPV6, _STAND_INS = 1 << 130, 1 << 129
FAMILIES = {"inet": Spans.of(0, _IPV6 - 1), "inet6": Spans.of(_IPV6, 2 * _IPV6 - 2)}
ANY_ADDRESS = Spans.union(FAMILIES.values())
REAL_ADDRESSES = Spans.of(0, (1 << 32) - 1) | Spans.of(_IPV6, _IPV6 + (1 << 128) - 1)
ANY_PORT = Spans.of(1, LAST_PORT)  # a built-in rule blocks port 0
ANY_PROTOCOL = Spans.of(0, 255)
_NUMBERS = {"icmp": 1, "igmp": 2, "tcp": 6, "udp": 17, "ipv6": 41, "gre": 47, "esp": 50, "ah": 51, "ipv6-icmp": 58}
_NUMBERS |= {"ospf": 89, "pim": 103, "carp": 112, "sctp": 132, "pfsync": 240}
PROTOCOLS = {name: Spans.of(number) for name, number in _NUMBERS.items()}
PROTOCOLS |= {"tcp/udp": PROTOCOLS["tcp"] | PROTOCOLS["udp"], "any": ANY_PROTOCOL}
WITH_PORTS = ("tcp", "udp", "tcp/udp", "sctp")


class Values(NamedTuple):
    """The numbers that a field is known to match, and the others that it may match."""

    known: Spans = Spans()
    maybe: Spans = Spans()

    @staticmethod
    def union(parts: "list[Values]") -> "Values":
        known = Spans.union(part.known for part in parts)
        return Values(known, Spans.union(part.maybe for part in parts) - known)

    def within(self, spans: Spans) -> "Values":
        return Values(self.known & spans, self.maybe & spans)

    def negated(self) -> "Values":
        return Values(ANY_ADDRESS - self.known - self.maybe, self.maybe)


def _number(address: IPv4Address | IPv6Address) -> int:
    return int(address) + (_IPV6 if isinstance(address, IPv6Address) else 0)


@lru_cache(maxsize=4096)
def addresses(text: str) -> Spans:
    """An address, a network or a range `first-last`; empty for anything else."""
    first, dash, last = text.partition("-")
    low, high = parse_ip(first), parse_ip(last)
    if low and (not dash or (high and high.version == low.version)):
        return Spans.of(_number(low), _number(high or low))
    try:
        network = ip_network(text, strict=False)
    except ValueError:
        return Spans()
    if not network.prefixlen:
        return FAMILIES["inet6" if ":" in text else "inet"]
    return Spans.of(_number(network.network_address), _number(network.broadcast_address))


def networks(texts: str) -> Spans:
    """Several addresses or networks, with spaces between them."""
    return Spans.union(map(addresses, texts.split()))


def stand_in(name: str) -> Spans:
    """A number in each family for the addresses that go by this name. It is the same in every config."""
    number = _STAND_INS + int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])
    return Spans.of(number) | Spans.of(_IPV6 + number)


ANYONE = stand_in("anyone")
"""No rule names it, so a set has it only if that is `any` less some addresses."""


def ports(text: str) -> Spans:
    """A port, or a range with `-` or `:`; empty for anything else."""
    found = port_span(text)
    return Spans.of(found[0], found[-1]) if found else Spans()


def cidrs(spans: Spans) -> list[str]:
    """The real addresses of a set, as the fewest networks."""
    return list(chain.from_iterable(starmap(_networks, (spans & REAL_ADDRESSES).pairs())))


@lru_cache(maxsize=1 << 16)
def _networks(start: int, stop: int) -> list[str]:
    kind, base = (IPv4Address, 0) if start < _IPV6 else (IPv6Address, _IPV6)
    found = summarize_address_range(kind(start - base), kind(stop - 1 - base))
    return [str(network.network_address if network.num_addresses == 1 else network) for network in found]

"""Valid names, addresses and ports."""

import re
import socket
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from renderer.pfsense import tree
from renderer.shapes import Record

_LABEL = r"[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9_])?"
_HOST_NAME = re.compile(rf"(?:{_LABEL}\.)*(?![0-9]+$){_LABEL}")
_MAX_NAME = 253
LAST_PORT = 65535


@lru_cache(maxsize=4096)
def parse_ip(text: str) -> IPv4Address | IPv6Address | None:
    """The address, if this is one. A zone such as `%em0` is not accepted."""
    try:
        return None if "%" in text else ip_address(text)
    except ValueError:
        return None


def is_ip(text: str) -> bool:
    """Whether this is an IPv4 or IPv6 address."""
    return parse_ip(text) is not None


def c_spelling(address: IPv4Address | IPv6Address) -> str:
    """An address as the firewall's programs print it. Python's own spelling of `::ffff:192.0.2.1` varies."""
    return str(address) if address.version == 4 else socket.inet_ntop(socket.AF_INET6, address.packed)  # noqa: PLR2004


def pf_spelling(network: IPv4Network | IPv6Network) -> str:
    """A network as pfctl prints it: a single address has no prefix length."""
    return c_spelling(network.network_address) + (f"/{network.prefixlen}" if network.num_addresses > 1 else "")


def family(address: str) -> str:
    """`IPv4` or `IPv6`."""
    return "IPv6" if ":" in address else "IPv4"


def sorted_ips(addresses: Iterable[str]) -> list[str]:
    """The valid addresses in their usual spelling, once each: IPv4 first, in numeric order."""
    parsed = {address for address in map(parse_ip, addresses) if address is not None}
    return [str(address) for address in sorted(parsed, key=lambda address: (address.version, int(address)))]


def is_host_name(name: str) -> bool:
    """Whether this lower-case name is one that both pfSense and its resolvers accept."""
    return len(name) <= _MAX_NAME and _HOST_NAME.fullmatch(name) is not None


def full_name(record: Record) -> str:
    """The lower-case name of a host override or an alias, which pfSense keeps as `host` and `domain`."""
    host, domain = tree.text(record, "host"), tree.text(record, "domain")
    return (f"{host}.{domain}" if host and domain else host or domain).lower().removesuffix(".")


def port_numbers(text: str) -> list[range] | None:
    """The ports of `80`, `80,443` or `8000:8010`; None for anything else, such as an alias."""
    if not re.fullmatch(r"[0-9]{1,5}(:[0-9]{1,5})?(,[0-9]{1,5}(:[0-9]{1,5})?)*", text):
        return None
    bounds = [(int(part.partition(":")[0]), int(part.rpartition(":")[2])) for part in text.split(",")]
    valid = all(1 <= low <= high <= LAST_PORT for low, high in bounds)
    return [range(low, high + 1) for low, high in bounds] if valid else None


def port_span(text: str) -> range | None:
    """The ports of `443`, `8000-8010` or `8000:8010`; None for anything else, such as a list."""
    found = None if "," in text else port_numbers(text.replace("-", ":"))
    return found[0] if found else None

"""The fields of a virtual IP, and the checks of pfSense's form that need no other part of the config."""

from ipaddress import IPv4Interface, IPv6Interface, ip_interface
from typing import Any

from renderer.errors import Where, quoted
from renderer.pfsense import tree
from renderer.pfsense.addresses import parse_ip
from renderer.pfsense.fields import Description, Field, Ignored, Number, Secret, Select, Word
from renderer.pfsense.records import Definition
from renderer.shapes import Record

MODES = ("ipalias", "carp")
PARENT_PREFIX = "_vip"
INTERFACE = r"wan|lan|opt[0-9]+|lo0|_vip[0-9a-z]+"
INTERFACE_HINT = "pfSense's own name for it: wan, lan, opt1 and so on, lo0, or _vip and a CARP address's uniqid"


class Uniqid(Ignored):
    """The id by which other settings name a virtual IP. A new entry gets this one; an existing entry keeps its own."""

    def read(self, value: Any, where: Where, /) -> Any:
        return Field(pattern="[0-9a-f]{13}", expected="13 hexadecimal digits").read(value, where)


def is_carp(record: Record) -> bool:
    """Whether a virtual IP is a CARP address."""
    return record.get("mode") == "carp"


VIRTUAL_IP_FIELDS = Definition(
    {
        "mode": Select(MODES, required=True),
        "interface": Word(pattern=INTERFACE, expected=INTERFACE_HINT, required=True),
        "vhid": Number(low=1, high=255, strict=True, when=is_carp),
        "advskew": Number(high=254, strict=True, when=is_carp),
        "advbase": Number(low=1, high=254, strict=True, when=is_carp),
        "password": Secret(needed=is_carp),
        "uniqid": Uniqid(required=True),
        "descr": Description(),
        "type": Select(["single"], usual="single"),
        "subnet_bits": Number(low=1, high=128, strict=True, required=True),
        "subnet": Word(required=True),
    }
)


def address_of(record: Record) -> str:
    """A virtual IP's address in its usual spelling, which is its key."""
    text = tree.text(record, "subnet")
    return str(parse_ip(text) or text)


def with_prefix(address: str, bits: str) -> IPv4Interface | IPv6Interface | None:
    """An address in its network; None if these are not an address and a prefix length."""
    try:
        return ip_interface(f"{address}/{bits}") if parse_ip(address) and bits.isdecimal() else None
    except ValueError:
        return None


def host_address(text: str) -> IPv4Interface | IPv6Interface:
    """The address that `ADDRESS/BITS` stands for. Raises ValueError unless an interface can have it."""
    address, _, bits = text.partition("/")
    host = with_prefix(address, bits)
    if host is None or not host.network.prefixlen:
        raise ValueError(f"{quoted(text)} is not an address with a prefix length. Write it as in 192.0.2.253/24.")
    ends = {host.network.network_address: "network", host.network.broadcast_address: "broadcast"}
    if isinstance(host, IPv4Interface) and host.network.num_addresses > len(ends) and host.ip in ends:
        raise ValueError(f"{quoted(text)} is the {ends[host.ip]} address. Choose a host's address.")
    is_mapped = isinstance(host, IPv6Interface) and host.ip.ipv4_mapped
    if is_mapped or host.ip.is_multicast or host.ip.is_unspecified or host.ip.is_loopback:
        raise ValueError(f"{quoted(text)} cannot be a virtual IP. Choose a host's address.")
    return host


def check_virtual_ip(record: Record, where: Where) -> None:
    """Report an address that no interface can have, and what a CARP address lacks."""
    try:
        host_address(f"{record['subnet']}/{record['subnet_bits']}")
    except ValueError as error:
        where.at("subnet").error(str(error))
    if not is_carp(record):
        return
    for name in ("vhid", "advskew", "advbase", "password"):
        if name not in record:
            where.error(f"a CARP address needs `{name}`. Add it.")
    if record["interface"].startswith(("lo0", PARENT_PREFIX)):
        where.at("interface").error("can hold only IP aliases. Give a CARP address an interface such as lan.")

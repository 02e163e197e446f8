"""What the rule generator knows of a firewall: its interfaces, aliases and version."""

import ipaddress
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tests.lab.tree import Tree, find, ip_version, present, rows, text

Address = ipaddress.IPv4Interface | ipaddress.IPv6Interface
FAMILIES = {"inet": 4, "inet6": 6}
HIGHEST_PORT = 65535
_PROTOCOLS_WITH_PORTS = {"tcp", "udp", "tcp/udp", "sctp"}


@dataclass(frozen=True)
class Interface:
    """An enabled interface. Its addresses and gateways are listed by IP version."""

    key: str
    device: str
    macro: str
    addresses: dict[int, Address]
    virtual: list[Address]
    gateways: dict[int, str]


class Site:
    """One configuration. `indexed` names the aliases that were there when the request indexed them."""

    def __init__(self, config: Tree, flavour: str, indexed: Collection[str] | None = None) -> None:
        self.config, self.is_master = config, flavour == "master"
        self.aliases = {text(alias, "name"): alias for alias in rows(config, "aliases/alias")}
        self.indexed = self.aliases if indexed is None else indexed
        self.interfaces = {
            key: _interface(config, key, row)
            for key, row in (find(config, "interfaces") or {}).items()
            if present(row, "enable")
        }
        self.groups = {
            text(group, "ifname"): [self.interfaces[k] for k in text(group, "members").split() if k in self.interfaces]
            for group in rows(config, "ifgroups/ifgroupentry")
        }
        self.notices: list[str] = []

    @property
    def gui_port(self) -> int:
        """The port of the GUI, and so of XML-RPC."""
        usual = 80 if text(self.config, "system/webgui/protocol") == "http" else 443
        return int(text(self.config, "system/webgui/port") or usual)

    def members(self, name: str, within: tuple[str, ...] = ()) -> Iterator[str]:
        """Yield an alias's members, with those of the aliases that it names."""
        for member in text(self.aliases.get(name), "address").split():
            if member not in self.aliases:
                yield member
            elif member not in {name, *within}:
                yield from self.members(member, (name, *within))

    def expand(self, value: str) -> str:
        """Return an alias's macro or a literal, and nothing for any other text."""
        if value in self.indexed:
            return f"${value}"
        return value if is_network(value) or is_ports(value) else ""

    def address(self, end: Tree, family: str) -> str:
        """Return the address of a rule's source or destination, or nothing if it has none."""
        if present(end, "any"):
            return "any"
        network = text(end, "network")
        found = self._network(network, FAMILIES[family]) if network else self.expand(text(end, "address"))
        return f"! {found}" if found and present(end, "not") else found

    def _network(self, name: str, version: int) -> str:
        if name == "(self)":
            return name
        interface = self.interfaces.get(name.removesuffix("ip"))
        if name not in self.groups and not (interface and version in interface.addresses):
            return ""
        if name in self.groups or name in self.interfaces:
            return f"${name.upper()}__NETWORK"
        return str(interface.addresses[version].ip)

    def port(self, rule: Tree, side: str, *, is_nat: bool = False) -> str:
        """Return the port clause of one side of a rule. Whatever is not understood gives none, and so every port."""
        first, _, last = text(rule, f"{side}/port").partition("-")
        if not has_ports(rule) or first == "0" or not self.expand(first) or (first, last) == ("1", "65535"):
            return ""
        if last in {"", first}:
            return f"port {self.expand(first)}"
        if is_nat:
            return f"port {first}:{last}"
        if last == "65535":
            return f"port >= {first}"
        return f"port <= {last}" if first == "1" else f"port {int(first) - 1} >< {int(last) + 1}"

    def label(self, description: str) -> str:
        """Return the label of a built-in rule."""
        return f'label "{"descr=" * self.is_master}{description}"'


def has_ports(rule: Tree) -> bool:
    """Tell whether the rule names a protocol that has ports."""
    return text(rule, "protocol").lower() in _PROTOCOLS_WITH_PORTS


def is_ports(value: str) -> bool:
    """Tell whether this is a port, or a range with a colon."""
    return bool(re.fullmatch(r"\d+(:\d+)?", value)) and all(0 < int(n) <= HIGHEST_PORT for n in value.split(":"))


def is_network(value: str) -> bool:
    """Tell whether this is an address, with or without a prefix length."""
    try:
        ipaddress.ip_interface(value)
    except ValueError:
        return False
    return True


def braces(words: Collection[object]) -> str:
    """Return a list as pf writes it."""
    return " ".join(["{", *map(str, words), "}"])


def _address(address: str, bits: str) -> list[Address]:
    written = f"{address}/{bits}" if bits else address
    return [ipaddress.ip_interface(written)] if is_network(written) else []


def _interface(config: Tree, key: str, row: Tree) -> Interface:
    own = [a for v in ("", "v6") for a in _address(text(row, f"ipaddr{v}"), text(row, f"subnet{v}"))]
    vips = [vip for vip in rows(config, "virtualip/vip") if text(vip, "mode") in {"ipalias", "carp"}]
    parents = {key, *(f"_vip{text(vip, 'uniqid')}" for vip in vips if text(vip, "interface") == key)}
    virtual = [
        address
        for vip in vips
        if text(vip, "interface") in parents
        for address in _address(text(vip, "subnet"), text(vip, "subnet_bits"))
    ]
    gateways = [
        text(gateway, "gateway")
        for gateway in rows(config, "gateways/gateway_item")
        if text(gateway, "name") in {text(row, "gateway"), text(row, "gatewayv6")}
    ]
    return Interface(
        key=key,
        device=text(row, "if") or key,
        macro=re.sub(r"\W", "", text(row, "descr") or key).upper(),
        addresses={address.version: address for address in own},
        virtual=virtual,
        gateways={version: gateway for gateway in gateways if (version := ip_version(gateway))},
    )

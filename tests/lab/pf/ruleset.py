"""A loaded ruleset, with its lists expanded as pf expands them, and what it does to a new connection."""

import ipaddress
from dataclasses import dataclass, field, replace

from tests.lab.pf.site import HIGHEST_PORT, Address

IP = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network


@dataclass(frozen=True)
class End:
    """A source or a destination: `any`, an address, `<table>`, `(device)` or `(self)`, and its ports."""

    host: str = "any"
    is_negated: bool = False
    ports: str = ""  # As in `= 443`, `>= 1024`, `7999 >< 8011` or `8000:8010`.

    @property
    def span(self) -> tuple[int, int]:
        """The first and the last port."""
        match self.ports.replace(":", " : ").split():
            case ["=", port]:
                return int(port), int(port)
            case ["<=", port]:
                return 0, int(port)
            case [">=", port]:
                return int(port), HIGHEST_PORT
            case [below, "><", above]:
                return int(below) + 1, int(above) - 1
            case [first, ":", last]:
                return int(first), int(last)
        return 0, HIGHEST_PORT


@dataclass(frozen=True)
class Rule:
    """One rule, with no list in it."""

    action: str  # pass, block drop, block return, match, rdr, rdr pass, no rdr, nat or no nat
    direction: str = ""
    is_logged: bool = False
    is_quick: bool = False
    device: str = ""  # `! em0` is every other device.
    route: str = ""
    version: int | None = None
    protocol: str = ""
    source: End = End()
    destination: End = End()
    options: tuple[tuple[str, str], ...] = ()
    target: str = ""
    target_ports: str = ""

    def option(self, name: str) -> str | None:
        """Return the value of an option such as `flags` or `tagged`."""
        return dict(self.options).get(name)


@dataclass(frozen=True)
class Packet:
    """The first packet of a connection, as it arrives on a device."""

    device: str
    protocol: str
    source: str
    destination: str
    port: int
    source_port: int = 49152


@dataclass
class Ruleset:
    """Rules and tables, with the devices' addresses and groups that they refer to."""

    addresses: dict[str, list[Address]]
    groups: dict[str, list[str]]
    tables: dict[str, list[str]] = field(default_factory=dict)
    persistent: set[str] = field(default_factory=set)
    translations: list[Rule] = field(default_factory=list)
    filters: list[Rule] = field(default_factory=list)

    def networks(self, host: str, version: int) -> list[Network]:
        """Return the networks of one IP version that a host stands for."""
        name = host[1:-1]
        if host == "any":
            members = ["0.0.0.0/0", "::/0"]
        elif host.startswith("<"):
            members = self.tables.get(name, [])
        elif host.startswith("("):
            members = [str(a.ip) for device, held in self.addresses.items() if name in {device, "self"} for a in held]
        else:
            members = [host]
        return [n for member in members if (n := ipaddress.ip_network(member, strict=False)).version == version]

    def devices(self, rule: Rule) -> list[str]:
        """Return the devices that a rule names, whether it negates them or not."""
        name = rule.device.removeprefix("! ")
        return self.groups.get(name, [name])

    def deciding_order(self, direction: str) -> list[Rule]:
        """Return the filter rules so that the first match decides: the quick ones, then the others from the last."""
        rules = [rule for rule in self.filters if rule.direction in {"", direction} and rule.action != "match"]
        return [rule for rule in rules if rule.is_quick] + [rule for rule in reversed(rules) if not rule.is_quick]

    def admits(self, packet: Packet) -> bool:
        """Tell whether a packet comes in, and is not redirected."""
        redirect = next((r for r in self.translations if "rdr" in r.action and self._matches(r, packet)), None)
        if redirect and redirect.action != "no rdr":
            return False
        return next((r.action == "pass" for r in self.deciding_order("in") if self._matches(r, packet)), True)

    def _matches(self, rule: Rule, packet: Packet) -> bool:
        source, destination = ipaddress.ip_address(packet.source), ipaddress.ip_address(packet.destination)
        return (
            (not rule.device or (packet.device in self.devices(rule)) != rule.device.startswith("!"))
            and rule.version in {None, source.version}
            and rule.protocol in {"", packet.protocol}
            and rule.option("tagged") is None
            and self._covers(rule.source, source, packet.source_port)
            and self._covers(rule.destination, destination, packet.port)
        )

    def _covers(self, end: End, address: IP, port: int) -> bool:
        is_listed = any(address in network for network in self.networks(end.host, address.version))
        return is_listed != end.is_negated and end.span[0] <= port <= end.span[1]

    def antispoof(self, rule: Rule) -> list[Rule]:
        """Return the rules that `antispoof` stands for."""
        held = self.addresses.get(rule.device, [])
        sources = [(f"! {rule.device}", a.version, a.network) for a in held] + [("", a.version, a.ip) for a in held]
        return [
            replace(rule, action="block drop", direction="in", device=device, version=version, source=End(str(host)))
            for device, version, host in dict.fromkeys(sources)
        ]

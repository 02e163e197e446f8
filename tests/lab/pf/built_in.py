"""The filter rules that pfSense puts before the administrator's."""

import itertools
from collections.abc import Iterator

from tests.lab.pf.site import Site, braces
from tests.lab.tree import find, present, text

_FIRST_TRACKER = 1_000_000_000
_TRACKERS_OF_AN_INTERFACE = 1050
_ENTRIES_FOR_BOGONS = 400_000
_FAMILIES = {"inet": "IPv4", "inet6": "IPv6"}
_DIRECTIONS = ("in", "out")
_PRIVATE = {
    "10.0.0.0/8": "private networks from {} block 10/8",
    "127.0.0.0/8": "private networks from {} block 127/8",
    "172.16.0.0/12": "private networks from {} block 172.16/12",
    "192.168.0.0/16": "private networks from {} block 192.168/16",
    "fc00::/7": "ULA networks from {} block fc00::/7",
}
_NEIGHBOUR_DISCOVERY = (
    ("", "any", "any", "1,2,135,136"),
    (" out", "fe80::/10", "fe80::/10", "129,133,134,135,136"),
    (" out", "fe80::/10", "ff02::/16", "129,133,134,135,136"),
    (" in", "fe80::/10", "fe80::/10", "128,133,134,135,136"),
    (" in", "ff02::/16", "fe80::/10", "128,133,134,135,136"),
    (" in", "fe80::/10", "ff02::/16", "128,133,134,135,136"),
    (" in", "::", "ff02::/16", "128,133,134,135,136"),
)


class BuiltIn:
    """Numbers the rules as it writes them."""

    def __init__(self, site: Site) -> None:
        self._site, self._tracker = site, _FIRST_TRACKER

    def lines(self, *, has_proxy: bool) -> Iterator[str]:
        """Yield them all. `has_proxy` says that a forward is reflected through the proxy."""
        yield from self._ipv6()
        yield from self._defaults()
        yield from self._intruders()
        yield from self._interfaces()
        after = 461 + _TRACKERS_OF_AN_INTERFACE * len(self._site.interfaces)
        yield from self._own_traffic(after)
        yield from self._anti_lockout()
        if has_proxy:
            label = "NAT REFLECT: Allow traffic to localhost"
            yield self._rule("pass in inet tagged PFREFLECT", label, "keep state", at=after + 420)

    def _rule(self, rule: str, label: str = "", state: str = "", at: int | None = None) -> str:
        self._tracker = self._tracker + 1 if at is None else _FIRST_TRACKER + at
        return " ".join(filter(None, [rule, f"ridentifier {self._tracker}", state, label and self._site.label(label)]))

    def _ipv6(self) -> Iterator[str]:
        if not present(self._site.config, "system/ipv6allow"):
            yield from (self._rule(f"pass {d} quick on $loopback inet6 all", "pass IPv6 loopback") for d in _DIRECTIONS)
            yield from (self._rule(f"block {d} log quick inet6 all", "Block all IPv6") for d in _DIRECTIONS)
        elif self._site.is_master:
            for direction in _DIRECTIONS:
                rule = f"block {direction} log quick inet6 from any to <_nat64reserved_>"
                yield self._rule(rule, "Block NAT64 for non-global IPv4")

    def _defaults(self) -> Iterator[str]:
        yield self._rule("block in log quick from 169.254.0.0/16 to any", "Block IPv4 link-local", at=101)
        yield self._rule("block in log quick from any to 169.254.0.0/16", "Block IPv4 link-local")
        for (family, name), direction in itertools.product(_FAMILIES.items(), _DIRECTIONS):
            yield self._rule(f"block {direction} log {family} all", f"Default deny rule {name}")
        for direction, source, destination, types in _NEIGHBOUR_DISCOVERY:
            rule = f"pass{direction} quick inet6 proto ipv6-icmp from {source} to {destination} icmp6-type {{{types}}}"
            if self._site.is_master:
                yield self._rule(f"{rule} keep state", "ICMPv6 operation")
            else:
                yield self._rule(rule, state="keep state")
        for family in _FAMILIES:
            start = f"block log quick {family} proto {{ tcp, udp }}"
            yield self._rule(f"{start} from any port = 0 to any", "Block traffic from port 0")
            yield self._rule(f"{start} from any to any port = 0", "Block traffic to port 0")

    def _intruders(self) -> Iterator[str]:
        yield self._rule("block log quick from <snort2c> to any", "Block snort2c hosts")
        yield self._rule("block log quick from any to <snort2c>", "Block snort2c hosts")
        guarded = "block in log quick proto tcp from <sshguard> to (self) port"
        yield self._rule(f"{guarded} {self._ssh_port()}", "sshguard", at=301)
        yield self._rule(f"{guarded} {self._site.gui_port}", "GUI Lockout", at=351)
        yield self._rule("block in log quick from <virusprot> to any", "virusprot overload table", at=400)
        if self._site.is_master:
            rule = 'block out quick proto udp from any port = 67 to any port = 68 tagged "dhcpin"'
            yield self._rule(rule, "Prevent routing dhcp responses", at=451)

    def _interfaces(self) -> Iterator[str]:
        site, bogons, private = self._site, itertools.count(11001), itertools.count(12001)
        for number, interface in enumerate(site.interfaces.values(), 1):
            row, name = find(site.config, f"interfaces/{interface.key}"), interface.macro
            block = f"block in log quick on ${name} from {{}} to any ridentifier {{}} {{}}"
            if present(row, "blockbogons"):
                yield block.format("<bogons>", next(bogons), site.label(f"block bogon IPv4 networks from {name}"))
            if present(row, "blockbogons") and present(site.config, "system/ipv6allow"):
                yield block.format("<bogonsv6>", next(bogons), site.label(f"block bogon IPv6 networks from {name}"))
                if int(text(site.config, "system/maximumtableentries") or 0) < _ENTRIES_FOR_BOGONS:
                    site.notices.append(
                        "To block bogon IPv6 networks the Firewall Maximum Table Entries value in "
                        f"System / Advanced / Firewall must be increased at least to {_ENTRIES_FOR_BOGONS}"
                    )
            at = 420 + _TRACKERS_OF_AN_INTERFACE * number + site.is_master
            yield self._rule(f"antispoof log for ${name}", "antispoof protection" * site.is_master, at=at)
            for network, label in _PRIVATE.items() if present(row, "blockpriv") else ():
                yield block.format(network, next(private), site.label(f"Block {label.format(name)}"))

    def _own_traffic(self, first: int) -> Iterator[str]:
        for at, ((family, name), direction) in enumerate(itertools.product(_FAMILIES.items(), _DIRECTIONS), first):
            yield self._rule(f"pass {direction} on $loopback {family} all", f"pass {name} loopback", at=at)
        state, label = "keep state allow-opts", "let out anything{} from firewall host itself"
        for family, name in _FAMILIES.items():
            yield self._rule(f"pass out {family} all {state}", label.format(f" {name}"))
        numbers = itertools.count(first + 100)
        for interface in self._site.interfaces.values():
            for address in (*interface.addresses.values(), *interface.virtual):
                gateway, own = interface.gateways.get(address.version), interface.addresses.get(address.version)
                if gateway and own:
                    network = own.network if address.ip in own.network else address.network
                    rule = f"pass out route-to ( {interface.device} {gateway} ) from {address.ip} to !{network}"
                    yield self._rule(rule, label.format(""), state, at=next(numbers))

    def _anti_lockout(self) -> Iterator[str]:
        site, config = self._site, self._site.config
        interface = site.interfaces.get("lan" if len(site.interfaces) > 1 else "wan")
        if interface is None or present(config, "system/webgui/noantilockout"):
            return
        ports = [site.gui_port]
        if text(config, "system/webgui/protocol") != "http" and not present(
            config, "system/webgui/disablehttpredirect"
        ):
            ports.append(80)
        if present(config, "system/ssh/enable"):
            ports.append(self._ssh_port())
        rule = f"pass in quick on {interface.device} proto tcp from any to ({interface.device}) port {braces(ports)}"
        yield f"{rule} ridentifier 10001 keep state {site.label('anti-lockout rule')}"

    def _ssh_port(self) -> int:
        return int(text(self._site.config, "system/ssh/port") or 22)

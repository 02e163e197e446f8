"""The rules that pfSense puts above everyone's, and the ports on which it is administered."""

from collections.abc import Iterator

from renderer.pfsense import tree
from renderer.services.filter.traffic import numbers
from renderer.services.filter.traffic.numbers import ANY_ADDRESS, ANY_PORT, ANY_PROTOCOL, FAMILIES, PROTOCOLS
from renderer.services.filter.traffic.rules import Rule
from renderer.services.filter.traffic.sets import Link, Packets, Spans
from renderer.services.filter.traffic.site import LOOPBACK, Site
from renderer.shapes import Record

EVERYTHING = Packets(ANY_PORT, ANY_ADDRESS, ANY_ADDRESS, ANY_PROTOCOL)
DEFAULT_DENY = Rule("the default deny rule", passes=False)
_LINK_LOCAL = numbers.networks("169.254.0.0/16")
PRIVATE = numbers.networks("10.0.0.0/8 127.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7")
# The firewall downloads its list of bogons. These are the reserved networks, which are expected on it.
_BOGONS = numbers.networks(
    "0.0.0.0/8 100.64.0.0/10 127.0.0.0/8 192.0.0.0/24 192.0.2.0/24 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 "
    "224.0.0.0/3 ::/3 2001:db8::/32 4000::/2 8000::/1"
) - numbers.networks("fc00::/7")
BOGON_LIST = "the downloaded list"
ROUTABLE = numbers.REAL_ADDRESSES - _LINK_LOCAL - LOOPBACK
PUBLIC = ROUTABLE - PRIVATE - _BOGONS


def gui_ports(config: Record) -> dict[str, Spans]:
    """The ports of the web GUI, by what listens there. It listens on every address."""
    gui = tree.get(config, "system", "webgui")
    is_https = tree.text(gui, "protocol") == "https"
    ports = {"the web GUI": numbers.ports(tree.text(gui, "port")) or Spans.of(443 if is_https else 80)}
    if is_https and tree.get(gui, "disablehttpredirect") is None:
        ports["the web GUI's redirect"] = Spans.of(80) - ports["the web GUI"]
    return {holder: port for holder, port in ports.items() if port}


def ssh_port(config: Record) -> Spans:
    """SSH's port, whether or not it is switched on."""
    return numbers.ports(tree.text(config, "system", "ssh", "port")) or Spans.of(22)


def has_ssh(config: Record) -> bool:
    """Whether SSH is switched on."""
    return tree.get(config, "system", "ssh", "enable") is not None


def builtin_rules(config: Record, site: Site, interface: str) -> Iterator[Link[Rule]]:
    """The built-in rules for what arrives on an interface, but not those for DHCP, IPsec and neighbour discovery."""
    row, label = site.interfaces.get(interface, {}), site.label(interface)
    if tree.get(config, "system", "ipv6allow") is None:
        rule = Rule(
            "the block of all IPv6 (Allow IPv6, under System > Advanced > Networking)", passes=False, outbound=True
        )
        yield Link(EVERYTHING._replace(sources=FAMILIES["inet6"]), rule)
    if tree.get(config, "system", "no_apipa_block") is None:
        rule = Rule("the block of IPv4 link-local addresses", passes=False)
        yield Link(EVERYTHING._replace(sources=_LINK_LOCAL), rule)
        yield Link(EVERYTHING._replace(destinations=_LINK_LOCAL), rule)
    if "blockbogons" in row:
        rule = Rule(f"'Block bogon networks' (Interfaces > {label})", passes=False, condition=BOGON_LIST)
        yield Link(EVERYTHING._replace(sources=_BOGONS), rule, final=False)
    if "blockpriv" in row:
        rule = Rule(f"'Block private networks' (Interfaces > {label})", passes=False)
        yield Link(EVERYTHING._replace(sources=PRIVATE), rule)
    protected = "lan" if len(site.interfaces) > 1 else "wan"
    if (
        interface == protected
        and site.own.get(interface)
        and tree.get(config, "system", "webgui", "noantilockout") is None
    ):
        ports = Spans.union([*gui_ports(config).values(), ssh_port(config) if has_ssh(config) else Spans()])
        rule = Rule("the anti-lockout rule", passes=True)
        for family in FAMILIES.values():
            if own := site.own[interface] & family:
                yield Link(Packets(ports, own, family, PROTOCOLS["tcp"]), rule)

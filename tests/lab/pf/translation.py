"""The lines for automatic outbound NAT and for `nat/rule`."""

import ipaddress
import itertools
from collections.abc import Iterator

from tests.lab.pf.site import FAMILIES, Site, braces, has_ports
from tests.lab.tree import Tree, find, ip_version, present, rows, text

_FIRST_PROXY_PORT = 19000


def outbound(site: Site) -> Iterator[str]:
    """Yield the rules that hide the inside networks behind each interface that has a gateway."""
    outside = [interface for interface in site.interfaces.values() if interface.gateways]
    inside = [i.addresses[4].network for i in site.interfaces.values() if not i.gateways and 4 in i.addresses]
    if outside:
        yield f'tonatsubnets = "{braces(["127.0.0.0/8", "::1/128", *inside])}"'
    choices = (("any port 500", "static-port"), ("any", "port 1024:65535"))
    for interface, (destination, ports), (family, version) in itertools.product(outside, choices, FAMILIES.items()):
        if version in interface.addresses:
            own = ipaddress.ip_network(interface.addresses[version].ip)
            yield f"nat on ${interface.macro} {family} from $tonatsubnets to {destination} -> {own} {ports}"


def forwards(site: Site) -> Iterator[str]:
    """Yield each port forward in the list's order, with its reflection."""
    proxy_ports = itertools.count(_FIRST_PROXY_PORT)
    for rule in rows(site.config, "nat/rule"):
        if not present(rule, "disabled"):
            yield from (" ".join(line.split()) for line in _forward(site, rule, proxy_ports))


def _forward(site: Site, rule: Tree, proxy_ports: Iterator[int]) -> Iterator[str]:
    family = "inet6" if text(rule, "ipprotocol") == "inet6" else "inet"
    tab, target, is_exception = text(rule, "interface") or "wan", text(rule, "target"), present(rule, "nordr")
    if not is_exception and not site.expand(target):
        yield f"# Unresolvable alias {target}"
        return
    source, destination = (site.address(find(rule, side), family) for side in ("source", "destination"))
    if not (source and destination and (tab in site.interfaces or tab in site.groups)):
        return
    protocol = text(rule, "protocol").replace("tcp/udp", "{ tcp udp }")
    protocol = "" if protocol in {"", "any"} else f"proto {protocol}"
    match = f"{protocol} from {source} {site.port(rule, 'source', is_nat=True)}"
    match += f" to {destination} {site.port(rule, 'destination', is_nat=True)}"
    action = "no rdr" if is_exception else "rdr pass" if text(rule, "associated-rule-id") == "pass" else "rdr"
    ports = _local_ports(site, rule)
    arrow = "" if is_exception else f"-> {site.expand(target)} {ports}"
    yield f"{action} on {tab if tab in site.groups else site.interfaces[tab].device} {family} {match} {arrow}"

    inside = [interface for key, interface in site.interfaces.items() if not interface.gateways and key != tab]
    devices = inside[0].device if len(inside) == 1 else braces([interface.device for interface in inside])
    mode = _reflection(site, rule) if inside else "disable"
    if destination == "any" and tab in site.interfaces and 4 in site.interfaces[tab].addresses:
        match = match.replace(" to any ", f" to {site.interfaces[tab].addresses[4].network} ")
    if mode == "enable" and not is_exception and family == "inet":
        yield f"rdr on {devices} {match} tag PFREFLECT -> 127.0.0.1 port {next(proxy_ports)}"
    elif mode == "purenat":
        yield f"{action} on {devices} {family} {match} {arrow}"
        if present(site.config, "system/enablenatreflectionhelper") and (version := ip_version(target)):
            ports = ports or site.port(rule, "destination", is_nat=True)
            for interface in inside:
                if (own := interface.addresses.get(version)) and ipaddress.ip_address(target) in own.network:
                    back = f"from {own.network} to {target} {ports} -> {own.ip} port 1024:65535"
                    yield f"nat on {interface.device} {protocol} {back}"


def _local_ports(site: Site, rule: Tree) -> str:
    local, (first, _, last) = text(rule, "local-port"), text(rule, "destination/port").partition("-")
    if not has_ports(rule) or local in {"", text(rule, "destination/port")}:
        return ""
    if local in site.indexed:
        return f"port {next(site.members(local), '')}"
    if all(port.isdigit() for port in (local, first, last)) and first != last:
        return f"port {local}:{int(local) + int(last) - int(first)}"
    return f"port {local}"


def _reflection(site: Site, rule: Tree) -> str:
    if mode := text(rule, "natreflection").replace("default", ""):
        return mode
    if present(site.config, "system/disablenatreflection"):
        return "disable"
    return "purenat" if present(site.config, "system/enablenatreflectionpurenat") else "enable"

"""Names that a resolver gets from elsewhere: the firewall's own, DHCP's, and the zones in Unbound's custom options."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from renderer.pfsense import tree
from renderer.pfsense.addresses import full_name, sorted_ips
from renderer.pfsense.findings import Fault
from renderer.pfsense.service import projection
from renderer.services.dns.kinds import overrides
from renderer.shapes import Record

# A clause that can hold zones, a zone with its type, or both on one line. PHP uses this pattern too.
_ZONE = r'(?m)^[ \t]*(?:(server|view):[ \t]*|(?=local-zone:))(?:local-zone:[ \t]*"?([^\s"]+)"?[ \t]+"?(\w+))?'
_DHCP_ADDRESS = {"dhcpd": "ipaddr", "dhcpdv6": "ipaddrv6"}


class _Registered(NamedTuple):
    """A name that pfSense registers by itself."""

    origin: str
    address: str


def reads(service: str) -> Iterator[Record]:
    """The parts of config.xml that `faults` reads. Custom options can hold keys, so only their zones are read."""
    yield projection(service, "regdhcpstatic disable_auto_added_host_entries")
    yield projection("interfaces/lan", "ipaddr")
    for section, field in _DHCP_ADDRESS.items():
        yield projection(f"{section}/*", "enable domain")
        yield projection(f"{section}/*/staticmap", f"hostname domain {field}")
    if service == "unbound":
        yield projection(service, "custom_options", values=_ZONE)
        yield projection(service, "system_domain_local_zone_type")


def faults(service: str, config: Record, wanted: Container[str]) -> Iterator[Fault]:
    """Our names that would get a second answer, or keep Unbound from starting."""
    registered = dict(registered_names(service, config))
    zones = local_zones(config, tree.decoded(config, service, "custom_options")) if service == "unbound" else {}
    own = tree.text(config, "system", "domain").lower()  # if that is a redirect zone, pfSense exempts each name
    has_redirect = "redirect" in zones.values()
    for kind, key, name, addresses in overrides(service, config):
        if (name not in registered and not has_redirect) or kind.entry_name(key) not in wanted:
            continue
        if (other := registered.get(name)) and other.address not in sorted_ips(addresses):
            problem = f"{name} is also {other.origin}, so it is answered with both addresses."
            yield Fault(kind, key, "", problem, "Use another name, or change that one on the firewall.", "warning")
        if (zone := nearest_zone(name, zones)) != name and zones.get(zone) == "redirect" and zone != own:
            problem = f"{name} lies below the redirect zone {zone} of the custom options, so Unbound would not start."
            fix = f'Add `local-zone: "{name}." transparent` to those options, or use another name.'
            yield Fault(
                kind, key, "", problem, fix, "warning" if tree.get(config, service, "enable") is None else "error"
            )


def registered_names(service: str, config: Record) -> Iterator[tuple[str, _Registered]]:
    """The names that pfSense registers by itself."""
    domain = tree.text(config, "system", "domain")
    if tree.get(config, service, "regdhcpstatic") is not None:
        for section, field in _DHCP_ADDRESS.items():
            for server in tree.section(config, section).values():
                yield from _mappings(server, field, domain)
    if tree.get(config, service, "disable_auto_added_host_entries") is None:
        name = full_name({"host": tree.text(config, "system", "hostname"), "domain": domain})
        yield name, _Registered("the firewall's own name", tree.text(config, "interfaces", "lan", "ipaddr"))


def _mappings(server: object, field: str, domain: str) -> Iterator[tuple[str, _Registered]]:
    if tree.get(server, "enable") is None:
        return
    for mapping in tree.rows(server, "staticmap"):
        if (host := tree.text(mapping, "hostname")) and (address := "".join(sorted_ips([tree.text(mapping, field)]))):
            suffix = tree.text(mapping, "domain") or tree.text(server, "domain") or domain
            yield full_name({"host": host, "domain": suffix}), _Registered(f"a DHCP mapping to {address}", address)


def local_zones(config: Record, options: str) -> dict[str, str]:
    """Unbound's local zones with their types, other than those of views."""
    is_chosen = tree.get(config, "unbound", "disable_auto_added_host_entries") is None
    own_type = (is_chosen and tree.text(config, "unbound", "system_domain_local_zone_type")) or "transparent"
    zones, clause = {tree.text(config, "system", "domain").lower(): own_type}, "server"
    for opened, zone, zone_type in re.findall(_ZONE, options):
        clause = opened or clause
        if zone and clause == "server":
            zones[zone.lower().removesuffix(".")] = zone_type
    return zones


def nearest_zone(name: str, zones: Container[str]) -> str:
    """The longest zone that holds a name; empty if none does."""
    while name and name not in zones:
        name = name.partition(".")[2]
    return name

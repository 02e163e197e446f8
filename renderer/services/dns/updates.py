"""Which changes a resolver can take while it runs. update.php and update_unbound.php carry them out."""

from collections import defaultdict

from renderer.errors import Problems, Where
from renderer.pfsense import tree
from renderer.pfsense.addresses import sorted_ips
from renderer.pfsense.changes import Change
from renderer.services.dns import clashes
from renderer.services.dns.kinds import HOST_ALIASES, HOSTS, overrides
from renderer.shapes import Record

# The zones in which a query for a name with no records goes on to the cache.
_OPEN_TYPES = {"transparent", "typetransparent", "inform", "nodefault"}


def can_update(service: str, changes: list[Change], before: Record, after: Record) -> bool:
    """Whether only host overrides and their aliases change, and no zone of Unbound's stands in the way."""
    if any(change.kind not in (HOSTS[service], HOST_ALIASES[service]) for change in changes):
        return False
    return service != "unbound" or not _meets_closed_zone(before, after)


def warn_of_reload(before: Record, after: Record, problems: Problems) -> None:
    """Say so if `dhcpleases` will make Unbound reload. It has to start again when /etc/hosts changes."""
    has_dhcpleases = (
        tree.get(after, "unbound", "enable") is not None
        and tree.get(after, "unbound", "regdhcp") is not None
        and tree.text(after, "dhcpbackend") != "kea"
        and any(tree.get(server, "enable") is not None for server in tree.section(after, "dhcpd").values())
    )
    if has_dhcpleases and _addresses(before) != _addresses(after):
        Where(problems, subject=HOSTS["unbound"].folder).warn(
            "Unbound will reload and empty its cache, even if it is updated in place. "
            "It does so for each lease too, since it registers the ISC DHCP server's leases."
        )


def _meets_closed_zone(before: Record, after: Record) -> bool:
    """Whether a name loses an address where the cache cannot cover for it, or changes in a redirect zone.

    In a system domain of that type, pfSense gives each name a zone of its own.
    """
    zones = clashes.local_zones(after, tree.decoded(after, "unbound", "custom_options"))
    closed = {zone: zone_type for zone, zone_type in zones.items() if zone_type not in _OPEN_TYPES}
    if not closed:
        return False
    old, new = _addresses(before), _addresses(after)
    for name in old.keys() | new.keys():
        zone_type = closed.get(clashes.nearest_zone(name, zones)) if old[name] != new[name] else None
        if zone_type == "redirect" or (zone_type and new[name] and old[name] - new[name]):
            return True
    return False


def _addresses(config: Record) -> defaultdict[str, set[str]]:
    addresses = defaultdict(set)
    for override in overrides("unbound", config):
        addresses[override.name].update(sorted_ips(override.addresses))
    return addresses

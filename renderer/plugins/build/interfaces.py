"""Where traffic for a listener arrives: the address that a rule names, and the interfaces that it stands on."""

import re
from collections.abc import Mapping, Sequence

from renderer.errors import Where
from renderer.pfsense.addresses import parse_ip
from renderer.pfsense.kinds import Entry
from renderer.plugins.model.access import SELF, Endpoint, endpoint
from renderer.services.filter.rules.fields import INTERFACE
from renderer.services.vip.fields import PARENT_PREFIX, with_prefix
from renderer.services.vip.kinds import VIRTUAL_IP


def listener_endpoint(address: str) -> Endpoint:
    """The destination of a listener's traffic. Raises ValueError, with a clause, if no rule can name just that."""
    ip = parse_ip(address)
    if address in ("any_ipv4", "any_ipv6") or (ip and ip.is_unspecified):
        return SELF._replace(family=f"IPv{ip.version if ip else address[-1]}")
    if is_loopback(address):
        raise ValueError(f"{address} is the firewall's loopback address")
    if ip or re.fullmatch(f"({INTERFACE})_ipv[46]", address):
        return endpoint(address)
    raise ValueError(f"only the firewall knows what {address!r} stands for")


def is_loopback(address: str) -> bool:
    """Whether only the firewall itself can reach this address or key."""
    ip = parse_ip(address)
    return ip.is_loopback if ip else address.startswith("localhost_ipv")


def interfaces_for(
    destination: Endpoint, allow_on: Sequence[str] | None, entries: Mapping[str, Entry], where: Where
) -> Sequence[str]:
    """The interfaces in `allowOn`, or else the destination's own. It is an error if that is not known."""
    if allow_on is not None:
        if not allow_on:
            where.warn("opens nothing, since allowOn is empty. Name an interface, or remove allowOn.")
        return list(dict.fromkeys(allow_on))
    if key := re.fullmatch(f"({INTERFACE})ip", destination.value):
        return [key[1]]
    if not destination.network:
        where.error("listens on every address, so it has no interface of its own. Add allowOn, such as [wan].")
        return []
    found = _holders(destination, [entry for entry in entries.values() if entry.kind is VIRTUAL_IP])
    if len(found) == 1 and re.fullmatch(INTERFACE, found[0]):
        return found
    where.error(
        f"no declared virtual-ip says which interface has {destination.text}. "
        "Add allowOn, such as [lan], or listen on a key such as lan_ipv4."
    )
    return []


def _holders(destination: Endpoint, virtual_ips: list[Entry]) -> list[str]:
    """The interface of the virtual IP with this address, or else those of the virtual IPs in its subnet."""
    parents = {PARENT_PREFIX + vip.record["uniqid"]: vip.record["interface"] for vip in virtual_ips}
    address = parse_ip(destination.value)
    exact = [vip for vip in virtual_ips if vip.key == destination.value]
    hosts = ((vip, with_prefix(vip.key, vip.record["subnet_bits"])) for vip in virtual_ips)
    found = exact or [vip for vip, host in hosts if host and address in host.network]
    interfaces: list[str] = [vip.record["interface"] for vip in found]
    return sorted({parents.get(interface, interface) for interface in interfaces})

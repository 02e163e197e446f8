"""A Service's `loadBalancerSourceRanges`, as rules of the frontend that listens for it."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network

from renderer.cluster.kinds.base import SOURCE_RANGES_ANNOTATION
from renderer.cluster.kinds.service import Service
from renderer.errors import Problems, Where, quoted
from renderer.pfsense.addresses import c_spelling, family, parse_ip
from renderer.shapes import Parsed, Record

Network = IPv4Network | IPv6Network
_FIELD = "loadBalancerSourceRanges"
# HAProxy tests an IPv4 client against an IPv6 range as an address in this block, so ::/0 would admit them all.
_MAPPED_IPV4 = IPv6Network("::ffff:0:0/96")


def _network(text: str) -> Network:
    host, _, length = text.strip().partition("/")
    address = parse_ip(host)
    if address is None or not re.fullmatch("[0-9]{1,3}", length) or int(length) > address.max_prefixlen:
        raise ValueError(f"{quoted(text)} is not a range of addresses. Write one such as 192.0.2.0/24.")
    return ip_network(f"{address}/{int(length)}", strict=False)


def source_ranges(service: Service, problems: Problems) -> list[Network] | None:
    """The networks that a Service admits, sorted: empty if it sets no limit, and None if one is at fault."""
    where = service.where(problems).at(f"spec.{_FIELD}")
    if _FIELD not in service.spec:
        where = service.annotation_where(SOURCE_RANGES_ANNOTATION, problems)
    networks = {Parsed(_network).read(text, where) for text in service.source_ranges}
    return None if None in networks else sorted(networks, key=lambda network: (network.version, network))


def source_rules(networks: list[Network], bind: Record, where: Where) -> Record:
    """The rows, by their frontend's field, that refuse every other client of a listener."""
    is_ipv6 = bind["extaddr"].endswith("_ipv6") or ":" in bind.get("extaddr_custom", "")
    listener_family = "IPv6" if is_ipv6 else "IPv4"
    reachable = [network for network in networks if family(str(network)) == listener_family]
    if not networks or any(network.prefixlen == 0 for network in reachable):
        return {}
    if not reachable:
        where.warn(f"none of its source ranges is {listener_family}, so its listener refuses every client. Add one.")
    acls = [
        {
            "name": _FIELD,
            "expression": "source_ip",
            "value": f"{c_spelling(network.network_address)}/{network.prefixlen}",
        }
        for network in networks
        if is_ipv6 or not (isinstance(network, IPv6Network) and network.overlaps(_MAPPED_IPV4))
    ]
    reject = {"action": "tcp-request_connection_reject"}
    return {"ha_acls": acls, "a_actionitems": [reject | {"acl": f"!{_FIELD}"}]} if acls else {"a_actionitems": [reject]}

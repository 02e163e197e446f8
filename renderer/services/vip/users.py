"""What uses a virtual IP, and so keeps a plan from taking it away."""

import re
from collections.abc import Iterator
from ipaddress import ip_address

from renderer.errors import Problems, Where
from renderer.pfsense import tree
from renderer.pfsense.addresses import parse_ip
from renderer.pfsense.changes import Change
from renderer.pfsense.service import projection
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.haproxy.reach import listeners
from renderer.services.vip.facts import id_of, interface_of
from renderer.services.vip.fields import MODES, is_carp, with_prefix
from renderer.services.vip.kinds import VIRTUAL_IP
from renderer.shapes import Record

# The lists and sections that can name a virtual IP, by address or by id, and the fields in which they can.
_USERS = {
    "port forward": ("nat/rule", "destination"),
    "outbound NAT rule": ("nat/outbound/rule", "target"),
    "1:1 NAT rule": ("nat/onetoone", "external"),
    "OpenVPN server": ("openvpn/openvpn-server", "interface ipaddr"),
    "OpenVPN client": ("openvpn/openvpn-client", "interface ipaddr"),
    "IPsec tunnel": ("ipsec/phase1", "interface"),
    "GRE tunnel": ("gres/gre", "if"),
    "GIF tunnel": ("gifs/gif", "if"),
    "gateway group": ("gateways/gateway_group", "item"),
    "virtual IP": ("virtualip/vip", "interface"),
    "DNS Resolver": ("unbound", "active_interface outgoing_interface"),
    "DNS Forwarder": ("dnsmasq", "interface"),
    "HAProxy CARP monitor": ("installedpackages/haproxy", "carpdev"),
    "FRR CARP status": ("installedpackages/frr/config", "carpstatusvid"),
}
_LABELS = ("name", "subnet", "descr", "description")
READS = (
    projection("interfaces/*", "ipaddr subnet ipaddrv6 subnetv6"),
    projection("gateways/gateway_item", "name interface gateway nonlocalgateway"),
    *(projection(path, " ".join((fields, *_LABELS))) for path, fields in _USERS.values()),
)


def check_users(before: Record, after: Record, changes: list[Change], problems: Problems, /) -> None:
    """Refuse to take an address, or its network, from what still uses it."""
    for change in changes:
        if change.kind is not VIRTUAL_IP or change.action not in ("change", "remove"):
            continue
        where = Where(problems, subject=change.name)
        old = next(row for row in tree.rows(before, *VIRTUAL_IP.path) if VIRTUAL_IP.key(row) == change.key)
        if old.get("mode") not in MODES:
            where.error("is neither an IP alias nor a CARP address on the firewall. Change its type there first.")
            continue
        fix = "Change that first, or use --skip."
        if change.action == "remove":
            for user in _users(old, after):
                where.error(f"this would delete an address that {user} uses. {fix}")
        elif is_carp(old) and not is_carp(change.after):
            for user in _naming({id_of(old)}, after):
                where.error(f"this would make an IP alias of a CARP address that {user} uses. {fix}")
        for user in _stranded(old, interface_of(old, before), after):
            where.error(f"this would take away the last address in the network of {user}. {fix}")


def check_gateways(config: Record, changes: list[Change], problems: Problems) -> None:
    """Refuse to add a gateway's address. Commit-confirm from the LAN would not notice the site going offline."""
    added = {change.key: change.name for change in changes if change.kind is VIRTUAL_IP and change.action == "add"}
    for gateway in tree.rows(config, "gateways", "gateway_item"):
        if name := added.get(str(parse_ip(tree.text(gateway, "gateway")))):
            Where(problems, subject=name).error(
                f"is the address of the gateway {tree.text(gateway, 'name')!r}, which the firewall could then "
                "no longer reach. Choose another."
            )


def _users(vip: Record, config: Record) -> Iterator[str]:
    address = VIRTUAL_IP.key(vip)
    for frontend in tree.rows(config, *FRONTEND.path):
        if any(listener.address == address for listener in listeners(frontend)):
            yield f"the HAProxy frontend {FRONTEND.key(frontend)!r}"
    yield from _naming({address, id_of(vip)}, config)


def _naming(names: set[str], config: Record) -> Iterator[str]:
    """The settings that hold one of these addresses or ids."""
    for noun, (path, fields) in _USERS.items():
        found = tree.get(config, *path.split("/"))
        for row in found if isinstance(found, list) else [found]:
            values = tree.leaves([tree.get(row, field) or "" for field in fields.split()])
            if any(str(parse_ip(word) or word) in names for _, text in values for word in re.split("[,|]", text)):
                label = next(filter(None, (tree.text(row, field) for field in _LABELS)), "")
                yield f"the {noun} {label!r}" if label else f"the {noun}"


def _stranded(old: Record, interface: str, config: Record) -> Iterator[str]:
    """The gateways and CARP addresses that lay in a virtual IP's network, and that no address now reaches."""
    lost = with_prefix(tree.text(old, "subnet"), tree.text(old, "subnet_bits"))
    vips = [row for row in tree.rows(config, *VIRTUAL_IP.path) if interface_of(row, config) == interface]
    for gateway in tree.rows(config, "gateways", "gateway_item"):
        address = parse_ip(tree.text(gateway, "gateway"))
        is_local = gateway.get("interface") == interface and "nonlocalgateway" not in gateway
        if (
            lost
            and address
            and is_local
            and address in lost.network
            and not _reaches(gateway["gateway"], interface, vips, config)
        ):
            yield f"the gateway {tree.text(gateway, 'name')!r}"
    aliases = [row for row in vips if row.get("mode") == "ipalias"]
    for carp in filter(is_carp, vips):
        address = parse_ip(VIRTUAL_IP.key(carp))
        is_sibling = not is_carp(old) and VIRTUAL_IP.key(carp) != VIRTUAL_IP.key(old)
        if (
            lost
            and address
            and is_sibling
            and address in lost.network
            and not _reaches(str(address), interface, aliases, config)
        ):
            yield f"the CARP address {address}"


def _reaches(address: str, interface: str, vips: list[Record], config: Record) -> bool:
    """Whether an address lies in a network of the interface's own, or in that of one of these virtual IPs."""
    own = tree.get(config, "interfaces", interface)
    places = [
        (own, "ipaddr", "subnet"),
        (own, "ipaddrv6", "subnetv6"),
        *((vip, "subnet", "subnet_bits") for vip in vips),
    ]
    hosts = (with_prefix(tree.text(row, field), tree.text(row, bits)) for row, field, bits in places)
    return any(host and ip_address(address) in host.network for host in hosts)

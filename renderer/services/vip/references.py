"""What a virtual IP needs of the firewall, and the listeners that need a virtual IP."""

from collections.abc import Iterator, Mapping

from renderer.pfsense import tree
from renderer.pfsense.addresses import family, parse_ip
from renderer.pfsense.findings import Fault
from renderer.pfsense.kinds import Entry
from renderer.pfsense.service import projection
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.haproxy.reach import listeners
from renderer.services.vip.facts import is_enabled, parent_of
from renderer.services.vip.fields import MODES, PARENT_PREFIX, is_carp
from renderer.services.vip.kinds import VIRTUAL_IP
from renderer.shapes import Record

READS = (projection("interfaces/*", "enable descr ipaddr ipaddrv6"),)
# A field, the problem and the fix.
_Trouble = tuple[str, str, str]


def faults(config: Record, wanted: Mapping[str, Entry]) -> Iterator[Fault]:
    """The faults of our virtual IPs, and our frontends that listen on an address which the firewall lacks."""
    vips = tree.rows(config, *VIRTUAL_IP.path)
    for vip in vips:
        address = VIRTUAL_IP.key(vip)
        if VIRTUAL_IP.entry_name(address) in wanted:
            for trouble in (*_interface_troubles(vip, config), *_clashes(vip, config)):
                yield Fault(VIRTUAL_IP, address, *trouble)
    held = {*_interface_addresses(config), *(VIRTUAL_IP.key(vip) for vip in vips if vip.get("mode") in MODES)}
    for frontend in tree.rows(config, *FRONTEND.path):
        if frontend.get("status") == "active":
            yield from _missing_addresses(frontend, held)


def _interface_addresses(config: Record) -> dict[str, str]:
    """The interfaces' fixed addresses, each with its interface."""
    return {
        str(address): name
        for name, interface in tree.section(config, "interfaces").items()
        for field in ("ipaddr", "ipaddrv6")
        if (address := parse_ip(tree.text(interface, field)))
    }


def _interface_troubles(vip: Record, config: Record) -> Iterator[_Trouble]:
    name, interfaces = tree.text(vip, "interface"), tree.section(config, "interfaces")
    if name.startswith(PARENT_PREFIX):
        parent = parent_of(vip, config)
        if parent is None or not is_carp(parent):
            yield "interface", f"{name!r} is no CARP address of this firewall.", "Use _vip and the uniqid of one."
        elif family(VIRTUAL_IP.key(parent)) != family(VIRTUAL_IP.key(vip)):
            yield "interface", f"its parent {VIRTUAL_IP.key(parent)} is of the other family.", "Choose another."
    elif name == "lo0":
        return
    elif name not in interfaces:
        known = (f"{key} ({tree.text(row, 'descr') or key.upper()})" for key, row in interfaces.items())
        yield "interface", f"the firewall has no interface {name!r}.", f"Use one of: {', '.join(known)}."
    elif not is_enabled(name, config):
        yield "interface", f"{name} is disabled, so the address would not come up.", "Enable it under Interfaces."
    elif not (tree.text(interfaces[name], "ipaddr") or tree.text(interfaces[name], "ipaddrv6")):
        yield "interface", f"{name} has no address of its own.", "Give it one under Interfaces."


def _clashes(vip: Record, config: Record) -> Iterator[_Trouble]:
    if holder := _interface_addresses(config).get(VIRTUAL_IP.key(vip)):
        yield "subnet", f"it is the address of the interface {holder}.", "Choose another."
    for other in (row for row in tree.rows(config, *VIRTUAL_IP.path) if row is not vip):
        address = VIRTUAL_IP.key(other)
        if tree.text(vip, "uniqid") == other.get("uniqid"):
            yield "uniqid", f"the virtual IP {address} has the same uniqid.", "Delete that one on the firewall."
        is_same_group = all(vip.get(field) == other.get(field) for field in ("interface", "vhid"))
        if is_carp(vip) and is_carp(other) and is_same_group:
            yield "vhid", f"the CARP address {address} has the same vhid on that interface.", "Choose another."


def _missing_addresses(frontend: Record, held: set[str]) -> Iterator[Fault]:
    for text in dict.fromkeys(listener.address for listener in listeners(frontend)):
        address = parse_ip(text)
        if address and text not in held and not (address.is_loopback or address.is_unspecified):
            problem = f"it listens on {text}, which is neither an interface's fixed address nor a virtual IP."
            fix = "Declare it as a virtual-ip, or listen on a key such as lan_ipv4."
            yield Fault(FRONTEND, FRONTEND.key(frontend), "a_extaddr", problem, fix, "notice")

"""The addresses that the interfaces have when the virtual IPs are up."""

from collections.abc import Iterator

from renderer.pfsense import tree
from renderer.pfsense.facts import Fact
from renderer.services.vip.fields import MODES, PARENT_PREFIX
from renderer.services.vip.kinds import VIRTUAL_IP
from renderer.shapes import Record


def addresses(config: Record) -> Iterator[Fact]:
    """Each address with its interface and prefix length. pfSense puts none on a disabled interface."""
    for vip in tree.rows(config, *VIRTUAL_IP.path):
        address, interface = VIRTUAL_IP.key(vip), interface_of(vip, config)
        if vip.get("mode") in MODES and is_enabled(interface, config):
            yield Fact(VIRTUAL_IP, address, f"address {address}", f"on {interface} as /{tree.text(vip, 'subnet_bits')}")


def id_of(vip: Record) -> str:
    """The name by which other settings refer to a virtual IP."""
    return PARENT_PREFIX + tree.text(vip, "uniqid")


def parent_of(vip: Record, config: Record) -> Record | None:
    """The virtual IP that an alias has in place of an interface, if any."""
    return next((row for row in tree.rows(config, *VIRTUAL_IP.path) if id_of(row) == vip.get("interface")), None)


def interface_of(vip: Record, config: Record) -> str:
    """The interface that gets the address."""
    return tree.text(parent_of(vip, config) or vip, "interface")


def is_enabled(interface: str, config: Record) -> bool:
    """Whether an interface exists and is switched on."""
    return interface == "lo0" or tree.get(config, "interfaces", interface, "enable") is not None

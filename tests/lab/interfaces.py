"""The virtual IPs: a table, which a wired firewall's devices follow. No interface of this machine is touched."""

import ipaddress

from tests.lab.machine import Machine
from tests.lab.service import Service
from tests.lab.tree import Tree, rows, text


class Interfaces(Service):
    """A device has the name of its interface. As on pfSense, saving a config changes nothing here."""

    process_name = "ifconfig"

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self.addresses: dict[tuple[str, str], str] = {}  # The prefix length, by device and address.

    def restart(self, config: Tree, fail: bool) -> None:
        """Bring up the saved addresses, as a boot does."""
        vips = [vip for vip in rows(config, "virtualip/vip") if text(vip, "mode") in {"ipalias", "carp"}]
        parents = {f"_vip{text(vip, 'uniqid')}": text(vip, "interface") for vip in vips}
        for vip in vips:
            device = parents.get(text(vip, "interface"), text(vip, "interface"))
            self.addresses[device, text(vip, "subnet")] = text(vip, "subnet_bits")
        self._wire()

    def stop(self) -> None:
        """Lose every address."""
        self.addresses.clear()
        self._wire()

    def configure(self, device: str, address: str, bits: str | None) -> None:
        """Add an address, or with no prefix length remove it. Like pfSense's functions, it reports no failure."""
        if self.ignores_restart():
            return
        if bits is None:
            self.addresses.pop((device, address), None)
        else:
            self.addresses[device, address] = bits
        self._wire()

    def _wire(self) -> None:
        if network := self.machine.network:
            network.hold((key, ipaddress.ip_interface(f"{ip}/{bits}")) for (key, ip), bits in self.addresses.items())

    def listed(self, device: str) -> Tree:
        """Return what `pfSense_get_ifaddrs` does."""
        found: Tree = {"addrs": [], "addrs6": []}
        for (holder, address), bits in self.addresses.items():
            if holder == device:
                found["addrs6" if ":" in address else "addrs"].append({"addr": address, "subnetbits": int(bits or 32)})
        return found

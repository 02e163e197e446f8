"""The firewall's namespace, a switch for each of its interfaces, and hosts on those switches."""

import contextlib
import ipaddress
import itertools
import socket
from collections.abc import Iterable

from tests.lab.network import nftables, probes
from tests.lab.network.crowd import Crowd
from tests.lab.network.host import Host
from tests.lab.network.namespace import Namespace
from tests.lab.pf.generator import generate
from tests.lab.pf.parser import parse
from tests.lab.pf.ruleset import Packet, Ruleset
from tests.lab.pf.site import Address, Interface, Site
from tests.lab.programs import require
from tests.lab.tree import Tree

_HARDWARE_ADDRESS = "02:00:00:00:00:fe"
_BATCH = 200  # Without privilege, nft can send the kernel only so many rules at once.
_NO_WAIT_FOR_ADDRESSES = {"ipv6/conf/default/accept_dad": 0}
_ROUTER = {
    "ipv4/ip_forward": 1,
    "ipv6/conf/all/forwarding": 1,
    "ipv6/bindv6only": 1,  # As on FreeBSD.
    "ipv4/conf/default/promote_secondaries": 1,
    # Only the rules may judge a packet's source.
    "ipv4/conf/all/accept_local": 1,
    "ipv4/conf/all/route_localnet": 1,
    **{f"ipv4/conf/{name}/{key}": 0 for name in ("all", "default") for key in ("rp_filter", "send_redirects")},
}


class Network:
    """Every link begins and ends in a namespace of this network, so no packet can leave it."""

    def __init__(self) -> None:
        for program in ("ip", "nft"):
            require(program)
        self._interfaces: dict[str, Interface] = {}
        self._devices: dict[int, str] = {}
        self._crowds: dict[str, Crowd] = {}
        self._held: set[tuple[str, Address]] = set()
        self._numbers = itertools.count(10)
        with contextlib.ExitStack() as stack:
            self._switches = stack.enter_context(contextlib.closing(Namespace()))
            self._switches.sysctl({"ipv6/conf/default/disable_ipv6": 1})
            self.firewall = stack.enter_context(contextlib.closing(Host(self._switches)))
            self.firewall.sysctl(_NO_WAIT_FOR_ADDRESSES | _ROUTER)
            self.firewall.ip("link set lo up")
            self._wire = stack.enter_context(self._switches.socket(socket.AF_PACKET, socket.SOCK_RAW))
            self._log = stack.enter_context(contextlib.closing(probes.Log(self.firewall)))
            self._cleanup = stack.pop_all()

    def close(self) -> None:
        """End every namespace."""
        self._cleanup.close()

    def install(self, config: Tree, flavour: str = "2.7.2") -> None:
        """Give the firewall a configuration's addresses and rules, with no PHP and no daemon."""
        site = Site(config, flavour)
        self.plug_in(site)
        self.hold((key, address) for key, interface in site.interfaces.items() for address in interface.virtual)
        self.load(parse(generate(site), site))

    def plug_in(self, site: Site) -> None:
        """Make the devices that are missing. Addresses that are on no link are looked for on the WAN's."""
        self._interfaces = site.interfaces
        for key, interface in site.interfaces.items():
            if (device := interface.device) not in self._devices.values():
                self._switches.ip(f"link add sw-{device} up type bridge mcast_snooping 0")
                self._devices[self._link(device, f"to-{device}", self.firewall, device, _HARDWARE_ADDRESS)] = device
                routes = [f"route replace {everything} dev {device}" for everything in ("0.0.0.0/0", "::/0")]
                self.firewall.ip(f"link set dev {device} up", *(routes if key == "wan" else ()))

    def hold(self, virtual: Iterable[tuple[str, Address]]) -> None:
        """Give the firewall its interfaces' own addresses and these, by interface, and take away all others."""
        devices = {"lo0": "lo"} | {key: interface.device for key, interface in self._interfaces.items()}
        wanted = {(i.device, address) for i in self._interfaces.values() for address in i.addresses.values()}
        added = sorted(wanted - self._held, key=str)
        wanted |= {(devices[key], address) for key, address in virtual}
        added += wanted - self._held - set(added)
        self.firewall.ip(  # Added first, since a device that loses its last address loses its routes.
            *(f"address replace {address} dev {device}" for device, address in added),
            *(f"address del {address} dev {device}" for device, address in self._held - wanted),
        )
        self._held = wanted

    def load(self, ruleset: Ruleset) -> None:
        """Replace the firewall's rules."""
        commands = list(nftables.translate(ruleset))
        for start in range(0, len(commands), _BATCH):
            self.firewall.run("nft", "-f", "-", lines=commands[start : start + _BATCH])

    def host(self, interface: str, *addresses: str) -> Host:
        """Put a host with these addresses on an interface's link. Its gateway is the firewall."""
        link, host = self._interfaces[interface], self._cleanup.enter_context(contextlib.closing(Host(self._switches)))
        host.sysctl(_NO_WAIT_FOR_ADDRESSES)
        self._link(link.device, f"host{host.pid}", host, "eth0", f"02:00:00:00:01:{next(self._numbers):02x}")
        commands = ["link set lo up", "link set eth0 up"]
        for address in map(ipaddress.ip_address, addresses):
            gateway = link.addresses[address.version]
            if address in gateway.network:
                commands.append(f"address add {address}/{gateway.network.prefixlen} dev eth0")
            else:
                commands.append(f"address add {address} dev eth0")
                self.firewall.ip(f"route replace {address} dev {link.device}")
            commands.append(f"route replace default via {gateway.ip} dev eth0 onlink")
        host.ip(*commands)
        return host

    def connect(self, packet: Packet) -> socket.socket:
        """Make a TCP connection to the firewall from the packet's source address, but not from its source port."""
        if packet.device not in self._crowds:
            crowd = Crowd(self._switches, len(self._crowds) + 1)
            self._crowds[packet.device] = self._cleanup.enter_context(contextlib.closing(crowd))
            self._link(packet.device, f"host{crowd.pid}", crowd, "eth0", crowd.hardware_address)
            crowd.join(self.firewall, packet.device, _HARDWARE_ADDRESS)
        return self._crowds[packet.device].connect(packet)

    def probe(self, packet: Packet) -> probes.Arrival | None:
        """Send a connection's first packet, and return where it arrived, or None if a rule blocked it."""
        self._wire.sendto(probes.frame(packet, _HARDWARE_ADDRESS), (f"to-{packet.device}", 0))
        return self._log.read(self._devices)

    def _link(self, switch: str, port: str, far: Namespace, device: str, hardware_address: str) -> int:
        """Return the far end's index. It differs from the near end's, or the kernel waits a second for the carrier."""
        near_index, far_index = 1000 + next(self._numbers), next(self._numbers)
        peer = f"name {device} index {far_index} address {hardware_address} netns {far.pid}"
        self._switches.ip(f"link add name {port} index {near_index} master sw-{switch} up type veth peer {peer}")
        return far_index

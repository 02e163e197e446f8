"""Every client on one of the firewall's links: a namespace that sends from any address, and takes the answers."""

import itertools
import socket

from tests.lab.network.host import PATIENCE
from tests.lab.network.namespace import Namespace
from tests.lab.pf.ruleset import Packet

_PORTS = 5000
_NEXT_HOPS = {"0.0.0.0/0": "192.0.0.8", "::/0": "fe80::8"}  # Nobody has these. They only stand for a hardware address.
_IPV6_TRANSPARENT = 75


class Crowd(Namespace):
    """Each has source ports of its own, by which the firewall answers on the right link, as pf's `reply-to` would."""

    def __init__(self, beside: Namespace, number: int) -> None:
        super().__init__(beside)
        self.hardware_address = f"02:00:00:00:02:{number:02x}"
        self._table = number
        self._ports = range(number * _PORTS, (number + 1) * _PORTS)
        self._turns = itertools.cycle(self._ports)

    def join(self, firewall: Namespace, device: str, hardware_address: str) -> None:
        """Route both ways over the link between `eth0` and the firewall's device."""
        self.sysctl({"ipv4/conf/all/arp_ignore": 8, "ipv4/conf/all/rp_filter": 0, "ipv4/conf/eth0/rp_filter": 0})
        table, ports = self._table, f"{self._ports[0]}-{self._ports[-1]}"
        self.ip("link set lo up", "link set eth0 up")
        for everything, hop in _NEXT_HOPS.items():
            self.ip(
                f"neighbour add {hop} lladdr {hardware_address} dev eth0",
                f"route add {everything} via {hop} dev eth0 onlink",
                f"route add local {everything} dev lo table {table}",
            )
            firewall.ip(
                f"neighbour add {hop} lladdr {self.hardware_address} dev {device}",
                f"route add {everything} via {hop} dev {device} onlink table {table}",
            )
        for family in ("-4", "-6"):
            self.run("ip", family, *f"rule add iif eth0 lookup {table}".split())
            firewall.run("ip", family, *f"rule add iif lo dport {ports} lookup {table}".split())

    def connect(self, packet: Packet) -> socket.socket:
        """Return a socket that is connected from the packet's source to its destination."""
        is_ipv6 = ":" in packet.source
        stream = self.socket(socket.AF_INET6 if is_ipv6 else socket.AF_INET)
        try:
            level = (socket.IPPROTO_IPV6, _IPV6_TRANSPARENT) if is_ipv6 else (socket.SOL_IP, socket.IP_TRANSPARENT)
            stream.setsockopt(*level, 1)
            stream.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            stream.settimeout(PATIENCE)
            stream.bind((packet.source, next(self._turns)))
            stream.connect((packet.destination, packet.port))
        except OSError:
            stream.close()
            raise
        return stream

"""The first packet of a connection, from any address, and the kernel's report of where it ended.

A probe passes the same rules as any packet, and is then logged and dropped. So it needs no server and no wait, and
leaves no state.
"""

import ipaddress
import socket
import struct
from typing import NamedTuple

from tests.lab.network.namespace import Namespace
from tests.lab.pf.ruleset import Packet

PASSED, BLOCKED = "passed", "blocked"
_DSCP = 63  # Marks a probe.
_GROUP = 1
_NETLINK_NETFILTER = 12
_OUT_DEVICE, _PAYLOAD, _PREFIX = 5, 9, 10  # Attributes in linux/netfilter/nfnetlink_log.h


class Arrival(NamedTuple):
    """Where a packet went, after any redirect. The device is empty if the firewall itself took it."""

    device: str
    address: str
    port: int


def reports(verdict: str) -> list[str]:
    """Return the nftables rules that end a probe."""
    return [f'{header} dscp {_DSCP} log prefix "{verdict}" group {_GROUP} drop' for header in ("ip", "ip6")]


def frame(packet: Packet, hardware_address: str) -> bytes:
    """Return the Ethernet frame of a TCP SYN or a UDP datagram."""
    source, destination = ipaddress.ip_address(packet.source), ipaddress.ip_address(packet.destination)
    addresses, ports = source.packed + destination.packed, struct.pack("!HH", packet.source_port, packet.port)
    protocol, before, after = {
        "tcp": (socket.IPPROTO_TCP, ports + struct.pack("!IIBBH", 1, 0, 5 << 4, 0x02, 65535), bytes(2)),
        "udp": (socket.IPPROTO_UDP, ports + struct.pack("!H", 8), b""),
    }[packet.protocol]
    length = len(before) + 2 + len(after)
    body = before + _checksum(addresses + struct.pack("!HH", protocol, length) + before + after) + after
    if source.version == 6:
        kind, header = 0x86DD, struct.pack("!IHBB", 6 << 28 | _DSCP << 22, length, protocol, 64) + addresses
    else:
        start = struct.pack("!BBHIBB", 0x45, _DSCP << 2, 20 + length, 0, 64, protocol)
        kind, header = 0x0800, start + _checksum(start + addresses) + addresses
    return bytes.fromhex(hardware_address.replace(":", "")) + b"\2\0\0\0\0\1" + kind.to_bytes(2) + header + body


def _checksum(content: bytes) -> bytes:
    return (0xFFFF - int.from_bytes(content) % 0xFFFF).to_bytes(2)


class Log:
    """Reads the reports of one namespace."""

    def __init__(self, namespace: Namespace) -> None:
        self._socket = namespace.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_NETFILTER)
        self._socket.settimeout(10)
        bind, copy_packets, at_once = b"\1", struct.pack("!IBx", 128, 2), struct.pack("!I", 1)
        request = struct.pack("!BBH", 0, 0, _GROUP)
        for kind, value in ((1, bind), (2, copy_packets), (5, at_once)):
            request += struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)
        self._socket.send(struct.pack("IHHII", 16 + len(request), 0x0401, 1, 0, 0) + request)

    def close(self) -> None:
        """Stop reading."""
        self._socket.close()

    def read(self, devices: dict[int, str]) -> Arrival | None:
        """Return where the next probe arrived, or None if it was blocked."""
        message = self._socket.recv(65535)
        rest, attributes = message[20 : struct.unpack_from("I", message)[0]], {}
        while rest:
            length, kind = struct.unpack_from("HH", rest)
            attributes[kind], rest = rest[4:length], rest[length + -length % 4 :]
        if attributes[_PREFIX].rstrip(b"\0").decode() == BLOCKED:
            return None
        packet = attributes[_PAYLOAD]
        start, end = (16, 20) if packet[0] >> 4 == 4 else (24, 40)
        device = devices.get(int.from_bytes(attributes.get(_OUT_DEVICE, b"")), "")
        return Arrival(device, str(ipaddress.ip_address(packet[start:end])), int.from_bytes(packet[end + 2 : end + 4]))

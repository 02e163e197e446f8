"""Loopback addresses and listeners. Outside its own network namespaces, the lab binds and dials nothing else."""

import contextlib
import errno
import ipaddress
import secrets
import socket
import threading
import time
from collections.abc import Callable

from tests.lab.programs import unavailable
from tests.lab.tree import ip_version

Endpoint = tuple[str, int]

_CLAIM_PORT = 19999
_FIRST_BIND_PORT = 20000
_PRIVILEGED_PORTS = 1024
_PORT_SHIFT = 61000  # Above the ephemeral range.


def wait_until(condition: Callable[[], object], what: str, timeout: float = 20, interval: float = 0.003) -> None:
    """Poll until the condition holds."""
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(interval)


def accepts(endpoint: Endpoint, make_socket: Callable[[], socket.socket] = socket.socket) -> bool:
    """Tell whether something listens there."""
    with make_socket() as probe:
        return probe.connect_ex(endpoint) == 0


def canonical(address: str) -> str:
    """Give each address one spelling."""
    return str(ipaddress.ip_address(address)) if ip_version(address) else address.lower()


class AddressMap:
    """Gives each example address a loopback address that no other firewall, in any process, has."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._claims: list[socket.socket] = []
        self._free = self._claim_block()
        self._hosts: dict[str, str] = {}
        self._binds: dict[Endpoint, int] = {}
        self._shifted: set[Endpoint] = set()

    def host(self, address: str) -> str:
        """Return the stand-in for an address or a name. A name is only a key, and is never resolved."""
        address = canonical(address)
        if ip_version(address) and address.startswith("127."):
            return address
        with self._lock:
            if address not in self._hosts:
                self._free = self._free or self._claim_block()
                self._hosts[address] = self._free.pop()
            return self._hosts[address]

    def server(self, address: str, port: int) -> Endpoint:
        """Return where a server stands. Its port is kept, unless only root could listen on it."""
        host = self.host(address)
        if not 0 < port < _PRIVILEGED_PORTS:
            return host, port
        self._shifted.add((host, port + _PORT_SHIFT))
        return host, port + _PORT_SHIFT

    def configured_addresses(self) -> dict[str, str]:
        """Return the address that each stand-in stands for. That of a name stands for itself."""
        with self._lock:
            return {host: address for address, host in self._hosts.items() if ip_version(address)}

    def configured_port(self, host: str, port: int) -> int:
        """Undo what `server` did to a port."""
        return port - _PORT_SHIFT if (host, port) in self._shifted else port

    def bind(self, address: str, port: int) -> Endpoint:
        """Return where one of the firewall's own listeners stands."""
        host = self.host("the firewall")
        with self._lock:
            return host, self._binds.setdefault((canonical(address), port), _FIRST_BIND_PORT + len(self._binds))

    def close(self) -> None:
        """Give the addresses back."""
        for claim in self._claims:
            claim.close()

    def _claim_block(self) -> list[str]:
        """Reserve a /24 by holding a port on its first address."""
        claim = socket.socket(type=socket.SOCK_DGRAM)
        self._claims.append(claim)
        while True:
            block = f"127.{16 + secrets.randbelow(224)}.{secrets.randbelow(256)}"
            try:
                claim.bind((f"{block}.1", _CLAIM_PORT))
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    unavailable(f"the lab needs all of 127.0.0.0/8 on loopback, as on Linux: {error}")
            else:
                return [f"{block}.{last}" for last in range(254, 1, -1)]


class Unmapped(AddressMap):
    """Leaves addresses and ports as they are, for a daemon in a namespace with no route out. Names stay on loopback."""

    def __init__(self, names: AddressMap) -> None:
        self._names = names

    def host(self, address: str) -> str:
        return address if ip_version(address) else self._names.host(address)

    def server(self, address: str, port: int) -> Endpoint:
        return self.host(address), port

    bind = server

    def configured_addresses(self) -> dict[str, str]:
        return {}

    def configured_port(self, host: str, port: int) -> int:
        return port


class Listener:
    """Serves each connection in a thread, and stops at once, which socketserver cannot."""

    def __init__(self, address: Endpoint | str | socket.socket, serve: Callable[[socket.socket], None]) -> None:
        if isinstance(address, socket.socket):  # It is bound already, in a namespace.
            self._socket = address
            address.listen()
        else:
            family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
            self._socket = socket.create_server(address, family=family)
        self._serve = serve
        self.address = self._socket.getsockname()
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop listening."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._thread.join(1)
        self._socket.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._handle, args=(self._socket.accept()[0],), daemon=True).start()

    def _handle(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError):  # Clients may leave, or refuse the certificate.
            if connection.family == socket.AF_INET:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.settimeout(60)
            self._serve(connection)

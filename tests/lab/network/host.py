"""A machine on one of the firewall's links, as a client and as a server."""

import contextlib
import select
import socket
import threading

import dns.message

from tests.lab import traffic
from tests.lab.loopback import Endpoint, Listener
from tests.lab.network.namespace import Namespace

PATIENCE = 20
SILENCE = 0.3  # A kernel answers a SYN in microseconds, so no answer by then means that it was dropped.


class Host(Namespace):
    """Its sockets reach only what the test has put in the same network."""

    def __init__(self, beside: Namespace) -> None:
        super().__init__(beside)
        self._servers = contextlib.ExitStack()

    def close(self) -> str:
        self._servers.close()
        return super().close()

    def connect(self, address: str, port: int, *, udp: bool = False, timeout: float = PATIENCE) -> socket.socket:
        """Return a connected socket. A dropped SYN raises TimeoutError, and a rejected one ConnectionRefusedError."""
        stream = self.socket(_family(address), socket.SOCK_DGRAM if udp else socket.SOCK_STREAM)
        try:
            stream.settimeout(timeout)
            stream.connect((address, port))
        except OSError:
            stream.close()
            raise
        return stream

    def get(self, address: str, port: int, host: str | None = None, sni: str | None = None) -> traffic.Response:
        """Send an HTTP request; over TLS if `sni` is given."""
        return traffic.get(self.connect(address, port), host or sni or address, "/", sni, {})

    def exchange(self, address: str, port: int, message: bytes = b"?", timeout: float = PATIENCE) -> bytes:
        """Send a UDP datagram, and return the answer."""
        with self.connect(address, port, udp=True, timeout=timeout) as stream:
            stream.send(message)
            return stream.recv(65535)

    def resolve(self, name: str, server: str, timeout: float = PATIENCE) -> list[str]:
        """Return the IPv4 addresses that a DNS server gives."""
        answer = self.exchange(server, 53, dns.message.make_query(name, "A").to_wire(), timeout)
        return sorted(record.to_text() for records in dns.message.from_wire(answer).answer for record in records)

    def origin(self, address: str, port: int, name: str, *, tls: bool = False) -> traffic.Origin:
        """Answer each HTTP request with a name."""
        origin = traffic.Origin(
            self._bound((address, port), socket.SOCK_STREAM), name, secure=tls, proxy_protocol=False
        )
        self._servers.callback(origin.close)
        return origin

    def udp_origin(self, address: str, port: int, name: str) -> None:
        """Answer each datagram with a name and the address that it came from."""
        server = self._servers.enter_context(self._bound((address, port), socket.SOCK_DGRAM))

        def serve() -> None:
            with contextlib.suppress(OSError):
                while client := server.recvfrom(65535)[1]:
                    server.sendto(f"{name} saw {client[0]}".encode(), client)

        def stop() -> None:
            with contextlib.suppress(OSError):  # It wakes the thread, although the socket is not connected.
                server.shutdown(socket.SHUT_RDWR)
            thread.join()

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        self._servers.callback(stop)

    def relay(self, address: str, port: int, loopback_port: int) -> None:
        """Stand in for a server that the test runs outside the network, on a port of 127.0.0.1."""

        def serve(client: socket.socket) -> None:
            with socket.create_connection(("127.0.0.1", loopback_port)) as server:
                other = {client: server, server: client}
                while ready := select.select(list(other), [], [], PATIENCE)[0]:
                    if not (content := ready[0].recv(65535)):
                        break
                    other[ready[0]].sendall(content)

        self._servers.callback(Listener(self._bound((address, port), socket.SOCK_STREAM), serve).close)

    def _bound(self, endpoint: Endpoint, kind: int) -> socket.socket:
        server = self.socket(_family(endpoint[0]), kind)
        server.bind(endpoint)
        return server


def _family(address: str) -> int:
    return socket.AF_INET6 if ":" in address else socket.AF_INET

"""Traffic through the firewall: a client of HAProxy, the servers behind it, and a client of a resolver."""

import contextlib
import http.client
import socket
import ssl
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any

import dns.message
import dns.query
from cryptography import x509

from tests.lab import tls
from tests.lab.loopback import Endpoint, Listener

_PROXY_V2_HEADER = 16


@dataclass(frozen=True)
class Response:
    """What a client saw. The status is 0 if the connection was closed with no answer."""

    status: int
    text: str
    headers: dict[str, str]
    common_name: str | None = None
    certificate: bytes | None = None


def get(connection: socket.socket, host: str, path: str, sni: str | None, headers: dict[str, str]) -> Response:
    """Send one request; over TLS if `sni` is given, and with no name in the handshake if that is empty."""
    lines = [
        f"GET {path} HTTP/1.1",
        *(f"{k}: {v}" for k, v in {"Host": host, "Connection": "close", **headers}.items()),
    ]
    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(connection)
        common_name = certificate = None
        try:
            if sni is not None:
                stream = stack.enter_context(_client_context().wrap_socket(stream, server_hostname=sni or None))
                certificate = stream.getpeercert(binary_form=True)
                common_name = _common_name(certificate)
            stream.sendall("\r\n".join([*lines, "", ""]).encode())
            response = stack.enter_context(http.client.HTTPResponse(stream))
            response.begin()
        except (ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError):
            return Response(0, "", {}, common_name)
        received = {name.lower(): value for name, value in response.getheaders()}
        return Response(response.status, response.read().decode(), received, common_name, certificate)


@contextlib.contextmanager
def steady_queries(
    endpoint: Endpoint, questions: Iterable[tuple[str, str]]
) -> Iterator[dict[tuple[str, str], set[str]]]:
    """Ask for these names and types, over and over, and collect each one's answers. A lost query raises at the end."""
    seen: dict[tuple[str, str], set[str]] = {question: set() for question in questions}
    done = threading.Event()

    def ask() -> None:
        is_last = False
        while not is_last:
            is_last = done.wait(0.004)
            for question, answers in seen.items():
                reply = dns.query.udp(dns.message.make_query(*question), endpoint[0], timeout=5, port=endpoint[1])
                records = " ".join(sorted(record.to_text() for records in reply.answer for record in records))
                answers.add(reply.rcode().name if reply.rcode() else records)

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask)
        try:
            yield seen
        finally:
            done.set()
        asking.result()


def presented(endpoint: Endpoint, sni: str) -> str | None:
    """Shake hands, and return the common name of the certificate."""
    with (
        socket.create_connection(endpoint, timeout=20) as connection,
        _client_context().wrap_socket(connection, server_hostname=sni or None) as stream,
    ):
        return _common_name(stream.getpeercert(binary_form=True))


def _client_context() -> ssl.SSLContext:
    """Accept any certificate, since the test asks which one was served."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def _common_name(der: bytes) -> str | None:
    names = x509.load_der_x509_certificate(der).subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    return str(names[0].value) if names else None


class Origin:
    """A server that answers every request with its name, which is also its certificate's common name."""

    def __init__(self, endpoint: Endpoint | socket.socket, name: str, *, secure: bool, proxy_protocol: bool) -> None:
        self.name = name
        self.requests: list[tuple[str, dict[str, str]]] = []
        self._context = tls.server_context(name, "origin.test") if secure else None
        self._proxy_protocol = proxy_protocol
        self._listener = Listener(endpoint, self._serve)
        self.address = self._listener.address

    def close(self) -> None:
        """Stop listening."""
        self._listener.close()

    def _serve(self, connection: socket.socket) -> None:
        if self._proxy_protocol and not _read_proxy_header(connection):
            return
        with self._context.wrap_socket(connection, server_side=True) if self._context else connection as stream:
            _Handler(stream, ("127.0.0.1", 0), self)  # type: ignore[arg-type]


def _read_proxy_header(connection: socket.socket) -> bool:
    with connection.makefile("rb", buffering=0) as stream:
        start = stream.read(_PROXY_V2_HEADER - 4)
        if start.startswith(b"PROXY "):
            return stream.readline().endswith(b"\r\n")
        if start != b"\r\n\r\n\0\r\nQUIT\n":
            return False
        stream.read(int.from_bytes(stream.read(4)[2:]))
        return True


class _Handler(BaseHTTPRequestHandler):
    server: Any

    def do_GET(self) -> None:
        self.server.requests.append((self.path, {name.lower(): value for name, value in self.headers.items()}))
        body = self.server.name.encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_OPTIONS = do_POST = do_GET  # noqa: N815 (named by http.server)

    def log_message(self, *_: object) -> None:
        pass

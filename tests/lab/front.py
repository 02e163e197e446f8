"""The firewall's web server: TLS, the login, and what the client sees when PHP fails."""

import base64
import collections
import queue
import secrets
import socket
import xmlrpc.client
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple
from xml.parsers.expat import ExpatError

from tests.lab import tls
from tests.lab.loopback import Listener
from tests.lab.system import Script, System
from tests.lab.tree import Tree

NAMES = ("firewall", "127.0.0.1", "localhost")
_SIGNATURES: dict[str | None, tuple[type, ...]] = {
    "pfsense.exec_php": (str,),
    "pfsense.host_firmware_version": (object, int),
    "pfsense.backup_config_section": (list,),
}


class Reply(NamedTuple):
    """An HTTP response."""

    status: int
    body: bytes
    headers: dict[str, str]


def _page(status: int) -> Reply:
    return Reply(status, f"<html><body><h1>{status}</h1></body></html>".encode(), {"Content-Type": "text/html"})


class Front:
    """Serves /xmlrpc.php on loopback."""

    def __init__(self, system: System, *, secure: bool) -> None:
        self._system = system
        self._context = tls.server_context(*NAMES) if secure else None
        self.password = f"lab-{secrets.token_hex(8)}"
        self.request_sizes: list[int] = []
        self.refused_logins = 0
        self.is_locked_out: Callable[[], bool] = lambda: False
        self.canned: collections.deque[Reply] = collections.deque()
        self.listener = Listener(("127.0.0.1", 0), self._serve)
        self.url = f"{'https' if secure else 'http'}://127.0.0.1:{self.listener.address[1]}"

    def answer(self, path: str, authorization: str, body: bytes) -> Reply | None:
        """Return the reply to a request, or None to drop the connection."""
        self.request_sizes.append(len(body))
        if self.canned:
            return self.canned.popleft()
        if path != "/xmlrpc.php":
            return _page(404)
        replies: queue.SimpleQueue[Reply | None] = queue.SimpleQueue()

        def hang_up(action: str) -> None:
            replies.put(_page(504) if action == "504" else None)

        def run() -> None:
            try:
                replies.put(self._reply(*script.run()))
            finally:
                replies.put(_page(502))

        script = Script(self._system, self._decode(authorization, body), hang_up)
        self._system.machine.background(run)
        return replies.get()

    def _reply(self, status: int, output: bytes) -> Reply:
        if status < 0:
            return _page(502)
        if status and self._system.flavour == "master":
            return _page(500)
        return Reply(200, output, {})

    def _decode(self, authorization: str, body: bytes) -> Tree:
        try:
            params, method = xmlrpc.client.loads(body.decode())
        except (ExpatError, xmlrpc.client.Error, ValueError):
            return {"fault": [0, "Unable to parse request XML"]}
        if method not in _SIGNATURES:
            return {"fault": [-32601, "server error. requested method not found"]}
        signature = _SIGNATURES[method]
        if len(params) < len(signature) or not all(map(isinstance, params, signature)):
            return {"fault": [-32602, "server error. invalid method parameters"]}
        return {"fault": self._log_in(authorization), "method": method, "params": params[: len(signature)]}

    def _log_in(self, authorization: str) -> tuple[int, str] | None:
        def header(user: str) -> str:
            return "Basic " + base64.b64encode(f"{user}:{self.password}".encode()).decode()

        if authorization == header("admin"):
            return None
        self.refused_logins += 1
        if authorization == header("viewer"):
            return -2, "Authentication failed: not enough privileges"
        return -1, "Authentication failed: Invalid username or password"

    def _serve(self, connection: socket.socket) -> None:
        if self.is_locked_out() or not self._system.services["filter"].admits_pusher():
            return
        with self._context.wrap_socket(connection, server_side=True) if self._context else connection as stream:
            _Handler(stream, ("127.0.0.1", 0), self)  # type: ignore[arg-type]


class _Handler(BaseHTTPRequestHandler):
    server: Any

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.answer(self.path, self.headers.get("Authorization", ""), body)
        if reply is None:
            return
        self.send_response(reply.status)
        for name, value in {"Content-Type": "text/xml", "Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST  # noqa: N815 (named by http.server)

    def log_message(self, *_: object) -> None:
        pass

"""The admin socket that scripts see: HAProxy's own, but with addresses and privileged ports as they are configured."""

import re
import socket
from collections.abc import Callable
from pathlib import Path

from tests.lab.loopback import AddressMap, Endpoint, Listener

_ADDRESS_COLUMN, _PORT_COLUMN = 4, 18
_SET_ADDRESS = re.compile(r"\b(addr|fqdn) +([^\s;]+)(?: +port +(\d+))?")


def ask(path: Path, command: str) -> str:
    """Send one command line to a socket, and return the whole answer."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(10)
        connection.connect(str(path))
        connection.sendall(command.encode() + b"\n")
        with connection.makefile("rb") as answer:
            return answer.read().decode()


def as_configured(state: str, addresses: AddressMap) -> str:
    """Translate the answer to `show servers state` into the configuration's addresses and ports."""
    known = addresses.configured_addresses()
    return _translated(state, lambda host, port: (known.get(host, host), addresses.configured_port(host, port)))


def as_confined(state: str, addresses: AddressMap) -> str:
    """Translate a state file into loopback addresses and ports."""
    return _translated(state, addresses.server)


def _translated(state: str, translate: Callable[[str, int], Endpoint]) -> str:
    lines = [line.split(" ") for line in state.split("\n")]
    for columns in lines:
        if len(columns) > _PORT_COLUMN and columns[0].isdigit() and columns[_ADDRESS_COLUMN] != "-":
            address, port = translate(columns[_ADDRESS_COLUMN], int(columns[_PORT_COLUMN]))
            columns[_ADDRESS_COLUMN], columns[_PORT_COLUMN] = address, str(port)
    return "\n".join(map(" ".join, lines))


class AdminRelay:
    """Relays one command line for each connection. An address that a command sets is mapped to loopback too."""

    def __init__(self, path: Path, real: Path, addresses: AddressMap) -> None:
        self._path, self._real, self._addresses = path, real, addresses
        self._listener = Listener(str(path), self._serve)

    def close(self) -> None:
        """Stop listening."""
        self._listener.close()
        self._path.unlink(missing_ok=True)

    def _serve(self, connection: socket.socket) -> None:
        with connection.makefile("rb") as stream:
            command = stream.readline().decode().strip()
        if "add server" in command:
            connection.sendall(b"The lab cannot map the address of a server that is added at run time.\n")
            return
        answer = ask(self._real, _SET_ADDRESS.sub(self._mapped, command))
        if "show servers state" in command:
            answer = as_configured(answer, self._addresses)
        connection.sendall(answer.encode())

    def _mapped(self, match: re.Match[str]) -> str:
        if match[3] is None:
            return f"addr {self._addresses.host(match[2])}"
        return "addr {} port {}".format(*self._addresses.server(match[2], int(match[3])))

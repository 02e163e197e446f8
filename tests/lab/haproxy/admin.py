"""The admin socket that scripts see: HAProxy's own, but with privileged ports as they are configured."""

import re
import socket
from pathlib import Path

from tests.lab.loopback import AddressMap, Listener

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


class AdminRelay:
    """Relays one command line for each connection. An address that a command sets is mapped to loopback too."""

    def __init__(self, path: Path, real: Path, addresses: AddressMap, commands: list[str]) -> None:
        self._path, self._real, self._addresses, self._commands = path, real, addresses, commands
        self._listener = Listener(str(path), self._serve)

    def close(self) -> None:
        """Stop listening."""
        self._listener.close()
        self._path.unlink(missing_ok=True)

    def _serve(self, connection: socket.socket) -> None:
        with connection.makefile("rb") as stream:
            command = stream.readline().decode().strip()
        self._commands.append(command)
        if "add server" in command:
            connection.sendall(b"The lab cannot map the address of a server that is added at run time.\n")
            return
        answer = ask(self._real, _SET_ADDRESS.sub(self._mapped, command))
        if "show servers state" in command:
            answer = "\n".join(map(self._configured, answer.split("\n")))
        connection.sendall(answer.encode())

    def _mapped(self, match: re.Match[str]) -> str:
        if match[3] is None:
            return f"addr {self._addresses.host(match[2])}"
        return "addr {} port {}".format(*self._addresses.server(match[2], int(match[3])))

    def _configured(self, line: str) -> str:
        columns = line.split(" ")
        if len(columns) > _PORT_COLUMN and columns[0].isdigit():
            port = self._addresses.configured_port(columns[_ADDRESS_COLUMN], int(columns[_PORT_COLUMN]))
            columns[_PORT_COLUMN] = str(port)
        return " ".join(columns)

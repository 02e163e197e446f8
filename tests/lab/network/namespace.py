"""One network namespace. It has no name, needs no privilege, and ends with the process that holds it."""

import socket
import subprocess
import sys
import threading
from collections.abc import Iterable
from pathlib import Path

from tests.lab.programs import require, unavailable

_HOLDER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("holder.py")))


class Namespace:
    """The first makes a user namespace too. Those made `beside` it share that, so that links can join them."""

    def __init__(self, beside: "Namespace | None" = None) -> None:
        start = [*beside.enter, require("unshare"), "-n"] if beside else [require("unshare"), "-Urn"]
        self._lock = threading.Lock()
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._holder = subprocess.Popen(
                [*start, *_HOLDER], stdin=theirs, stderr=subprocess.PIPE, text=True, start_new_session=True
            )
        if not self._channel.recv(100):
            unavailable(f"the lab may not make network namespaces here: {self.close()}")
        self.pid = self._holder.pid
        # Put before a command, this runs it inside, as the same process.
        self.enter = [require("nsenter"), "-t", str(self.pid), "-U", "-n", "--preserve-credentials"]

    def close(self) -> str:
        """End the holder, and return what it printed."""
        self._channel.close()
        self.enter = ["false"]  # Its process id may be used again.
        return self._holder.communicate()[1].strip()

    def socket(self, family: int = socket.AF_INET, kind: int = socket.SOCK_STREAM, protocol: int = 0) -> socket.socket:
        """Return a socket that belongs to this namespace, wherever it is used."""
        with self._lock:
            self._channel.send(b"%d %d %d" % (family, kind, protocol))
            [descriptor] = socket.recv_fds(self._channel, 100, 1)[1]
        made = socket.socket(family, kind, protocol, descriptor)
        made.set_inheritable(False)
        return made

    def run(self, program: str, *arguments: str, lines: Iterable[str] = ()) -> str:
        """Run a program inside, with these lines as its input, and return its output."""
        command = [*self.enter, require(program), *arguments]
        given = "".join(f"{line}\n" for line in lines)
        done = subprocess.run(command, input=given, capture_output=True, text=True, timeout=60, check=False)
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stderr}")
        return done.stdout

    def ip(self, *commands: str) -> None:
        """Run commands of `ip`."""
        if commands:
            self.run("ip", "-batch", "-", lines=commands)

    def sysctl(self, settings: dict[str, int]) -> None:
        """Set values under /proc/sys/net, of which each namespace has its own."""
        self.run("sh", "-e", lines=(f"echo {value} > /proc/sys/net/{path}" for path, value in settings.items()))

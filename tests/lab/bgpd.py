"""FRR's real bgpd, as the firewall's or as a node's. It dials its peers, so it runs only in a test's own namespaces.

There is no zebra, so routes stay in bgpd's table and never reach the kernel.
"""

import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tests.lab.loopback import wait_until
from tests.lab.machine import run_check
from tests.lab.programs import require


class Bgpd:
    """A running bgpd with no configuration yet. `enter` is the start of a command that runs in its namespace."""

    def __init__(self, enter: Sequence[str], port: int = 179) -> None:
        assert enter, "bgpd needs a network namespace"
        program = require("bgpd")
        self._folder = Path(tempfile.mkdtemp(prefix="bgpd-", dir="/tmp"))  # short enough for a socket's path
        (self._folder / "vtysh.conf").touch()
        files = ("--vty_socket", self._folder, "-i", self._folder / "pid", "-f", "/dev/null")
        command = [*enter, program, "--skip_runas", "--no_zebra", "-P", "0", "-p", str(port), *files]
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        wait_until(lambda: (self._folder / "bgpd.vty").exists() or self._process.poll() is not None, "bgpd to start")
        assert self._process.poll() is None, (self._folder / "log").read_text()

    def vtysh(self, *arguments: str | Path) -> tuple[int, list[str]]:
        """Run vtysh against it."""
        return run_check(require("vtysh"), "--config_dir", self._folder, "--vty_socket", self._folder, *arguments)

    def load(self, text: str) -> tuple[int, list[str]]:
        """Read a configuration, as at a start."""
        return self.vtysh("-f", self._file(text))

    def reload(self, text: str) -> tuple[int, list[str]]:
        """Move to a configuration with FRR's own script, which sends only the lines that differ."""
        folders = (f"--{name}={self._folder}" for name in ("confdir", "rundir", "vty_socket"))
        options = ("--reload", "--stdout", f"--bindir={Path(require('vtysh')).parent}", *folders)
        return run_check(require("frr-reload.py"), *options, self._file(text))

    def stop(self) -> None:
        """End it."""
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self, text: str) -> Path:
        (self._folder / "frr.conf").write_text(text)
        return self._folder / "frr.conf"


@contextlib.contextmanager
def speaker(
    enter: Sequence[str], *, address: str, asn: int, peer: str, peer_asn: int, routes: Sequence[str]
) -> Iterator[Bgpd]:
    """Run a node that announces some routes. It does not listen, as Cilium does not, and dials every second."""
    lines = [f"router bgp {asn}", f"bgp router-id {address}", "no bgp ebgp-requires-policy", "coalesce-time 0"]
    lines += ["no bgp network import-check", f"neighbor {peer} remote-as {peer_asn}"]
    lines += [f"neighbor {peer} update-source {address}", f"neighbor {peer} timers connect 1"]
    for route in routes:
        family = "ipv6" if ":" in route else "ipv4"
        lines += [f"address-family {family} unicast", f"neighbor {peer} activate", f"network {route}", "exit"]
    node = Bgpd(enter, port=0)
    try:
        status, said = node.load("\n".join([*lines, ""]))
        assert not status, said
        yield node
    finally:
        node.stop()

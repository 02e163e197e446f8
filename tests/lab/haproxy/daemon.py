"""Checks, starts and gracefully replaces real HAProxy."""

import contextlib
import subprocess
from collections.abc import Callable
from pathlib import Path

from tests.lab.haproxy.admin import AdminRelay, as_configured, as_confined, ask
from tests.lab.haproxy.confine import Confinement
from tests.lab.haproxy.generator import generate
from tests.lab.loopback import Endpoint, Unmapped, canonical, wait_until
from tests.lab.machine import Machine, run_check
from tests.lab.programs import require
from tests.lab.service import Service
from tests.lab.tree import Tree, find, present, text


class HAProxy(Service):
    """The package's check and reload."""

    process_name = "haproxy"

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._addresses = Unmapped(machine.addresses) if machine.network else machine.addresses
        self.text = ""
        self._bound: set[tuple[str, int]] = set()
        self._written: set[tuple[str, int]] = set()
        self._relay: AdminRelay | None = None
        self._socket = machine.tmp / "haproxy.real"
        self._state = machine.tmp / "haproxy_server_state"
        self._confined_state = machine.tmp / "haproxy_server_state.loopback"
        self._confined_state.write_text("1\n")
        self.lookup: Callable[[str], list[str]] = lambda name: [name]

    def check(self, config: Tree, fail: bool) -> tuple[int, list[str]]:
        """Run `haproxy -c` on a file in the test folder."""
        folder = self.machine.etc / "haproxy_test"
        broken = "defaults\n\tinjected-failure\n" * fail
        self._write(generate(config, folder, self.lookup) + broken, folder, config)
        return run_check(require("haproxy"), "-c", "-V", "-f", folder / "loopback.cfg")

    def restart(self, config: Tree, fail: bool) -> tuple[int, list[str]]:
        """Replace the live files, then the daemon. If the new one does not start, the old one runs on."""
        if self.running:
            self._state.write_text(as_configured(self._server_state(), self._addresses))
        folder = self.machine.etc / "haproxy"
        self.text = generate(config, folder, self.lookup)
        self._written = self._write(self.text, folder, config)
        if not self._wanted(config):
            self.stop()
            return 0, []
        if fail:
            return 1, ["[ALERT] : Starting frontend: cannot bind socket (Address already in use)"]
        return (0, []) if self.ignores_restart() else self._start()

    def follow_carp(self, config: Tree) -> None:
        """Stop on a backup, and on a master start from the files that are there, as `haproxy_check_run(0)` does."""
        if not present(config, "installedpackages/haproxy/carpdev"):
            return
        if not self._wanted(config):
            self.stop()
        elif not self.running:
            self._start()

    def _start(self) -> tuple[int, list[str]]:
        folder = self.machine.etc / "haproxy"
        old = self.process if self.running else None
        state = self._state.read_text() if self._state.exists() else "1\n"
        self._confined_state.write_text(as_confined(state, self._addresses))
        replace = ["-sf", str(old.pid)] if old else []
        new = self.spawn(require("haproxy"), "-db", "-f", folder / "loopback.cfg", *replace)
        wait_until(lambda: new.poll() is not None or self._answers(new.pid), "HAProxy to start")
        if new.returncode is not None:
            return new.returncode, self.output()
        self._take_over(new, old)
        self._bound = self._written
        return 0, [line for line in self.output() if " : config :" in line]

    def stop(self) -> None:
        """End the daemon, and those that are still draining."""
        super().stop()
        if self._relay:
            self._relay.close()
            self._relay = None

    def endpoint(self, address: str, port: int) -> Endpoint:
        """Return where a client reaches that address, which a bind to all addresses also serves."""
        wildcard = "::" if ":" in address else "0.0.0.0"
        if (canonical(address), port) not in self._bound and (wildcard, port) in self._bound:
            address = wildcard
        return self.machine.addresses.bind(address, port)

    def _wanted(self, config: Tree) -> bool:
        settings = find(config, "installedpackages/haproxy")
        master = not present(settings, "carpdev") or self.machine.is_master(config, "subnet", text(settings, "carpdev"))
        return present(settings, "enable") and master

    def _write(self, content: str, folder: Path, config: Tree) -> set[tuple[str, int]]:
        confined = Confinement(content, self._addresses, self.machine.tmp)
        limit = text(config, "installedpackages/haproxy/maxconn") or 200
        own = ["resolvers default", "nameserver none 127.0.0.1:9"]  # or it opens a socket to this machine's
        own += ["global", "nbthread 1", f"maxconn {limit}", f"stats socket {self._socket} level admin"]
        own.append("httpclient.ssl.verify none")  # That client is never used, and loading its CAs is most of a start.
        (folder / "haproxy.cfg").write_text(content)
        (folder / "loopback.cfg").write_text(
            confined.text + "\n\t".join([*own, f"server-state-file {self._confined_state}\n"])
        )
        return confined.bound

    def _server_state(self) -> str:
        """Return none if nothing answers: a daemon that failed to start has taken the running one's admin socket."""
        try:
            return ask(self._socket, "show servers state")
        except OSError:
            return "1\n"

    def _answers(self, pid: int) -> bool:
        try:
            return f"\nPid: {pid}\n" in ask(self._socket, "show info")
        except OSError:
            return False

    def _take_over(self, new: subprocess.Popen[bytes], old: subprocess.Popen[bytes] | None) -> None:
        self.adopt(new)
        if old:  # Until it has closed its listeners, it could still take the test's next request.
            with contextlib.suppress(subprocess.TimeoutExpired):
                old.wait(1)
        path = self.machine.tmp / "haproxy.socket"
        self._relay = self._relay or AdminRelay(path, self._socket, self._addresses)

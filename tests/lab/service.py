"""What every service of the firewall has in common."""

import subprocess
from pathlib import Path

from tests.lab.machine import Machine
from tests.lab.tree import Tree


class Service:
    """A service that PHP can restart. Real daemons run in the foreground, as children of the test process."""

    process_name = ""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.process: subprocess.Popen[bytes] | None = None
        self.pid_file = machine.run / f"{self.process_name}.pid"
        self.ignored_restarts = 0
        self._children: list[subprocess.Popen[bytes]] = []
        self._log = machine.run / f"{self.process_name}.log"

    @property
    def running(self) -> bool:
        """Whether the daemon is up."""
        return self.process is not None and self.process.poll() is None

    def restart(self, config: Tree, fail: bool) -> object:
        """Bring the service into line with a configuration; with `fail`, act out its natural failure."""
        raise NotImplementedError

    def ignores_restart(self) -> bool:
        """Tell whether this restart is one that a test has asked to have no effect on the running daemon."""
        ignored = self.ignored_restarts > 0
        self.ignored_restarts -= ignored
        return ignored

    def stop(self) -> None:
        """End every process that this service started."""
        self.process = None
        while self._children:
            child = self._children.pop()
            child.kill()
            child.wait()
        self.pid_file.unlink(missing_ok=True)

    def spawn(self, *command: str | Path) -> subprocess.Popen[bytes]:
        """Start a daemon that is not yet known to work."""
        command = (*self.machine.enter, *command)
        self._log.unlink(missing_ok=True)  # the old daemon still writes to its own, and would overwrite the cause
        with self._log.open("wb") as log:
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        self._children.append(child)
        return child

    def adopt(self, process: subprocess.Popen[bytes]) -> None:
        """Make a daemon that came up the current one."""
        self.process = process
        self.pid_file.write_text(f"{process.pid}\n")

    def output(self) -> list[str]:
        """Return what the newest daemon has printed."""
        return self._log.read_text(errors="replace").splitlines()

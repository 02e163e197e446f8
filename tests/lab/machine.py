"""What the firewall's services share: folders, addresses, CARP state and background work."""

import shutil
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from tests.lab.loopback import AddressMap, wait_until
from tests.lab.network.topology import Network
from tests.lab.tree import Tree, rows, text

_LONGEST_SOCKET_FOLDER = 60
_EACH_MINUTE = "* * * * * root "


class Machine:
    """The firewall's operating system."""

    def __init__(self, root: Path, network: Network | None = None) -> None:
        self.network = network
        self.addresses = AddressMap()
        self.conf, self.run, self.etc = root / "conf", root / "run", root / "etc"
        for folder in (self.conf / "backup", self.run, self.etc / "cron.d"):
            folder.mkdir(parents=True)
        # Sockets live here, and pytest's folders are too deep for a socket's path.
        parent = None if len(tempfile.gettempdir()) < _LONGEST_SOCKET_FOLDER else "/tmp"
        self.tmp = Path(tempfile.mkdtemp(prefix="lab-", dir=parent))
        self.carp = "MASTER"
        self.errors: list[Exception] = []
        self._threads: list[threading.Thread] = []

    @property
    def enter(self) -> list[str]:
        """The start of a command that runs in the firewall's namespace, if it has one."""
        return self.network.firewall.enter if self.network else []

    def socket(self, kind: int = socket.SOCK_STREAM) -> socket.socket:
        """Return a socket whose loopback is the one that the daemons listen on."""
        return self.network.firewall.socket(kind=kind) if self.network else socket.socket(type=kind)

    def is_master(self, config: Tree, field: str, value: str) -> bool:
        """Tell whether the CARP address with that value in that field is MASTER."""
        vips = rows(config, "virtualip/vip")
        return self.carp == "MASTER" and any(text(v, "mode") == "carp" and text(v, field) == value for v in vips)

    def background(self, work: Callable[[], object], delay: float = 0) -> None:
        """Do something in a thread; `wait_idle` waits for it and raises what it raised."""

        def guarded() -> None:
            try:
                work()
            except Exception as error:  # noqa: BLE001 (raised again in the test's thread)
                self.errors.append(error)

        thread = threading.Timer(delay, guarded)
        thread.daemon = True
        thread.start()
        self._threads.append(thread)

    def wait_idle(self, timeout: float = 30) -> None:
        """Wait until no script or background job is running."""
        wait_until(lambda: not any(t.is_alive() for t in self._threads), "the firewall to fall idle", timeout)
        if self.errors:
            raise self.errors.pop()

    def empty_volatile_folders(self) -> None:
        """Delete the files in /tmp and /var/run, as a reboot does. The lab's own sockets stay."""
        for path in (*self.tmp.iterdir(), *self.run.iterdir()):
            if path.is_file():
                path.unlink()

    def cron_jobs(self) -> list[str]:
        """Return the commands that /etc/cron.d runs each minute."""
        lines = (line for path in self.etc.glob("cron.d/[!.]*") for line in path.read_text().splitlines())
        return [line.removeprefix(_EACH_MINUTE) for line in lines if line.startswith(_EACH_MINUTE)]

    def close(self) -> None:
        """Release what lies outside the root folder."""
        self.addresses.close()
        shutil.rmtree(self.tmp, ignore_errors=True)


def run_check(*command: str | Path, stdin: bytes = b"") -> tuple[int, list[str]]:
    """Run a checker, and return its exit status and output lines."""
    done = subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=60, check=False
    )
    return done.returncode, done.stdout.decode(errors="replace").splitlines()

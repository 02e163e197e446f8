"""Runs real PHP for one request, and answers what it asks over php/channel.php."""

import functools
import json
import socket
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.lab.programs import require, unavailable

SOURCES = Path(__file__).parent / "php"
_PROBE = "echo json_encode([get_loaded_extensions(), ini_get('extension_dir')]);"


@functools.cache
def _command() -> tuple[str, ...]:
    """Return a php that ignores the machine's settings and loads few extensions, which halves its start-up."""
    php = require("php")
    built_in, folder = json.loads(subprocess.check_output([php, "-n", "-r", _PROBE]))
    shared = [
        n for n in ("xml", "ctype", "mbstring", "posix") if n not in built_in and Path(folder, f"{n}.so").exists()
    ]
    if "xml" not in (*built_in, *shared):
        unavailable("PHP has no xml extension: run tests/lab/install, or install Debian's php-xml")
    settings = ["display_errors=0", "log_errors=1", "memory_limit=512M", "default_socket_timeout=-1"]
    settings.append("disable_functions=popen,pclose,fsockopen")  # php/outside.php takes their place.
    return (php, "-n", *(f"-d{setting}" for setting in (*settings, *(f"extension={name}" for name in shared))))


def command(packages: tuple[str, ...], log: Path) -> list[str]:
    """Return the command for a firewall that has those packages."""
    folders = [SOURCES / "inc", *(SOURCES / "packages" / package for package in packages)]
    include_path = ":".join(map(str, folders))
    return [*_command(), f'-dinclude_path="{include_path}"', f'-derror_log="{log}"', str(SOURCES / "main.php")]


class Interpreter:
    """One PHP process. It shares `lock`, an open xmlrpc.lock, with this one."""

    def __init__(self, arguments: list[str], folder: Path) -> None:
        self.lock = (folder / "xmlrpc.lock").open("a")
        self._output = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (closed by `converse`)
        self._channel, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                cwd=folder,
                env={"LAB_CHANNEL": str(theirs.fileno()), "LAB_LOCK": str(self.lock.fileno())},
                pass_fds=[theirs.fileno(), self.lock.fileno()],
                start_new_session=True,  # A Ctrl-C that is meant for the pusher must not reach the firewall.
            )

    def converse(self, answer: Callable[[str, list[Any]], object]) -> tuple[int, bytes]:
        """Answer the script until it ends, and return its exit status and what it printed."""
        with self._output, self._channel, self._channel.makefile("rb") as questions:
            try:
                for line in questions:
                    self._channel.sendall(json.dumps(answer(*json.loads(line))).encode() + b"\n")
            except (BrokenPipeError, ConnectionResetError):
                pass  # It was killed.
            except BaseException:
                self.process.kill()
                raise
            finally:
                self.process.wait()
            self._output.seek(0)
            return self.process.returncode, self._output.read()

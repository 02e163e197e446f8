"""A status line on the terminal that shows a slow command is alive. It gives way to all other output."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from renderer.errors import escape_for_log

DELAY = 1.0


class _Status:
    """Rich's spinner, started once the command has been silent for `DELAY` seconds. Any thread may print."""

    def __init__(self) -> None:
        self.command = self.label = ""
        self._lock = threading.RLock()
        self._pauses = 0
        self._timer: threading.Timer | None = None
        self._display = ExitStack()

    def reset(self, pauses: int = 0) -> None:
        """Add to the count of pauses, clear the line, and wait anew unless a pause is on."""
        with self._lock:
            self._pauses += pauses
            if self._timer:
                self._timer.cancel()
            self._timer, self.label = None, ""
            with suppress(OSError):  # a terminal that is gone must not stop an apply
                self._display.close()
            if self.command and not self._pauses:
                self._timer = threading.Timer(DELAY, self._show, [time.monotonic()])
                self._timer.daemon = True
                self._timer.start()

    def _show(self, since: float) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.status import Status
        from rich.text import Text

        console = Console(stderr=True)
        status = Status("", console=console, spinner="line")

        def frame() -> Status:
            status.update(Text(f"{self.command} {time.monotonic() - since:.0f}s  {self.label}"))
            return status

        # Started by itself, a Status would send standard output to the terminal, even where that is a file.
        live = Live(console=console, get_renderable=frame, transient=True, redirect_stdout=False, redirect_stderr=False)
        with self._lock, suppress(OSError):
            if self._timer is threading.current_thread():  # nothing was printed meanwhile
                self._display.enter_context(live)


_status = _Status()


def step(label: str) -> None:
    """Say what is being waited for."""
    _status.label = escape_for_log(label)


@contextmanager
def paused() -> Iterator[None]:
    """Show nothing while something is printed, the command is idle, or another program has the terminal."""
    try:
        _status.reset(pauses=1)
        yield
    finally:
        _status.reset(pauses=-1)


@contextmanager
def showing(command: str) -> Iterator[None]:
    """Show the line whenever the command has been silent for a second, if standard error is a terminal."""
    if sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        _status.command = command
    try:
        _status.reset()
        yield
    finally:
        _status.command = ""
        _status.reset()

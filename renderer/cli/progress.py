"""A line on the terminal that shows a slow command is alive. It gives way to all other output."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from renderer.errors import escape_for_log

PATIENCE = 1.0
_INTERVAL = 0.1
_FRAMES = "|/-\\"


class _Line:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.terminal: TextIO | None = None
        self.label = self.shown = ""
        self.since = 0.0
        self.paused = self.prompting = False

    def draw(self, command: str) -> None:
        with self.lock:
            seconds = time.monotonic() - self.since
            if seconds >= PATIENCE and not (self.paused or self.prompting):
                text = f"{_FRAMES[int(seconds / _INTERVAL) % len(_FRAMES)]} {command} {seconds:.0f}s  {self.label}"
                self._show(text[: shutil.get_terminal_size().columns - 1])

    def restart(self) -> None:
        with self.lock:
            self._show("")
            self.since = time.monotonic()

    def _show(self, text: str) -> None:
        if self.terminal and text != self.shown:
            with suppress(OSError):  # a terminal that is gone must not stop an apply
                self.terminal.write(f"\r{text.ljust(len(self.shown))}\r")
                self.terminal.flush()
        self.shown = text


_line = _Line()


class _Polite:
    """A stream that clears the line before each write. Output that ends within a line, as a prompt does, keeps it."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.stream, name)
        return _Polite(found) if name == "buffer" else found

    def write(self, data: str | bytes) -> Any:
        with _line.lock:
            if data:
                _line.restart()
                _line.prompting = data[-1:] not in ("\n", b"\n")
            written = self.stream.write(data)
            self.stream.flush()
            return written


def step(label: str) -> None:
    """Say what is being waited for."""
    _line.label, _line.prompting = escape_for_log(label), False


@contextmanager
def paused() -> Iterator[None]:
    """Show nothing while the command is idle, or while another program has the terminal."""
    _line.paused = True
    _line.restart()
    try:
        yield
    finally:
        step("")
        _line.restart()
        _line.paused = False


@contextmanager
def showing(command: str) -> Iterator[None]:
    """Show the line whenever the command has been silent for a second, if standard error is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        yield
        return
    done = threading.Event()

    def animate() -> None:
        while not done.wait(_INTERVAL):
            _line.draw(command)

    _line.terminal = sys.stderr
    step("")
    _line.restart()
    thread = threading.Thread(target=animate, daemon=True)
    with ExitStack() as stack:
        stack.enter_context(redirect_stderr(_Polite(sys.stderr)))
        stack.enter_context(redirect_stdout(sys.stdout and _Polite(sys.stdout)))
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            _line.restart()
            _line.terminal = None

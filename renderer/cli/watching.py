"""`render --watch`: render whenever the cluster has settled, and run a command when a fragment changed."""

import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from renderer.cli import console, progress
from renderer.cluster.watch import Changes
from renderer.errors import PfgitopsError, Problem, Problems
from renderer.fragments.folder import Update
from renderer.project.output import describe

# What must change in the folder, the snapshot if that must too, and the number of fragments.
Prepared = tuple[Update, dict[Path, bytes], int]
_DOUBLINGS = 4


@dataclass
class Loop:
    """The `--watch` loop: wait, render, run `--exec`.

    `command_pending` says that fragments have changed since the command last succeeded.
    """

    prepare: Callable[[Problems], Prepared]
    command: str | None
    settle: float
    max_wait: float
    command_pending: bool = False
    rendered: bool = False
    reported: frozenset[Problem] = frozenset()

    def run(self, changes: Changes) -> None:
        """Go on until a signal. What failed is tried again at the next change, or after a pause that grows."""
        failures = 0
        while True:
            retry = self.max_wait * 2 ** min(failures - 1, _DOUBLINGS) if failures else None
            with progress.paused():
                changes.wait(retry, self.settle, self.max_wait)
            failures = 0 if self._render_and_execute() else failures + 1

    def _render_and_execute(self) -> bool:
        problems = Problems()
        try:
            update, extra, count = self.prepare(problems)
            with _deferring_signals():
                update.write(extra)
                self._report(problems)
                if update or extra or not self.rendered:
                    console.print_line(describe(update, extra, count, written=True))
                self.rendered, self.command_pending = True, self.command_pending or bool(update)
                return self._execute()
        except (PfgitopsError, OSError) as error:
            self.rendered = False
            self._report(Problems(problems + console.problems_of(error)))
            return False

    def _report(self, problems: Problems) -> None:
        """Print the problems that are new. One that lasts is not printed again."""
        console.report(Problems(problem for problem in problems if problem not in self.reported))
        self.reported = frozenset(problems)

    def _execute(self) -> bool:
        """Run `--exec` if it is pending, and say whether all is well."""
        if not (self.command and self.command_pending):
            return True
        with progress.paused():
            status = subprocess.call(self.command, shell=True, stdin=subprocess.DEVNULL)  # noqa: S602 - the user's own
        self.command_pending = bool(status)
        if status:
            console.report(Problems([Problem("error", f"--exec ended with status {status}. It will be run again.")]))
        return not status


@contextmanager
def _deferring_signals() -> Iterator[None]:
    """Put off a signal, so that new fragments are written whole and their command is run to its end."""
    caught: list[int] = []
    try:
        with console.handling(dict.fromkeys((signal.SIGINT, signal.SIGTERM), lambda number, _: caught.append(number))):
            yield
    finally:
        if caught:
            raise KeyboardInterrupt

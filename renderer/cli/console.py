"""Everything that a command prints (results, problems and logs), and its handling of signals."""

import logging
import os
import signal
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import click

from renderer.cli import progress
from renderer.cli.github_annotations import annotation
from renderer.errors import PfgitopsError, Problem, Problems, escape_for_log, first_few

_COLOURS = {"error": "red", "warning": "yellow", "skipped": "cyan", "debug": "blue"}
_MAX_SKIPPED_LINES = 20
_MAX_SKIPPED_NAMES = 5
_logger = logging.getLogger("renderer")


def print_result(text: str | bytes, *, nl: bool = True) -> None:
    """Print to standard output. Failing to is an error."""
    with progress.paused():
        click.echo(text, nl=nl)


def print_line(line: str, *, err: bool = False) -> None:
    """Print a line if it can be printed. Output that nobody reads must not stop an apply or change its exit code."""
    try:
        with progress.paused():
            click.echo(line, err=err, color=False if os.environ.get("NO_COLOR") else None)  # threads have no context
    except OSError:
        with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123 - not a path on Windows
            os.dup2(nowhere.fileno(), (sys.stderr if err else sys.stdout).fileno())  # or the flush at exit fails


def print_labelled(label: str, text: str) -> None:
    """Print a labelled message. Later lines are marked, so that outside text cannot pass for a message of ours."""
    first, *rest = map(escape_for_log, text.split("\n"))
    print_line(f"{click.style(label + ':', fg=_COLOURS.get(label), bold=True)} {first}", err=True)
    for line in rest:
        print_line(f"  | {line}", err=True)


def report(problems: Problems) -> None:
    """Print the problems so far, each once, and forget them: what was skipped, then warnings, then errors."""
    unique = list(dict.fromkeys(problems))
    problems.clear()
    for line in _skipped_lines(unique, verbose=_handler.verbose):
        print_labelled("skipped", line)
    for severity in ("warning", "error"):
        for problem in unique:
            if problem.severity == severity:
                print_labelled(severity, str(problem))
                if os.environ.get("GITHUB_ACTIONS") == "true":
                    print_line(annotation(problem), err=True)


def _skipped_lines(problems: list[Problem], *, verbose: bool) -> Iterator[str]:
    """A line for each reason. Many reasons name a host, so a large cluster could have thousands."""
    subjects: dict[str, list[str]] = defaultdict(list)
    for problem in problems:
        if problem.severity == "skipped" and (verbose or problem.code != "unread"):
            subjects[problem.message].append(problem.subject)
    for reason in list(subjects)[: None if verbose else _MAX_SKIPPED_LINES]:
        group = subjects.pop(reason)
        shown = len(group) if verbose else _MAX_SKIPPED_NAMES
        hint = " (--verbose lists them)" if len(group) > shown else ""
        yield f"{first_few(group, shown)}{hint}: {reason}"
    if subjects:
        yield f"{sum(map(len, subjects.values())):,} more (--verbose lists them)"


def problems_of(error: PfgitopsError | OSError) -> list[Problem]:
    """What to report of an error that ends the work."""
    if isinstance(error, PfgitopsError):
        return error.problems
    return [Problem("error", f"{error.filename or 'the system'}: {error.strerror or error}.")]


class _Handler(logging.Handler):
    verbose = False

    def emit(self, record: logging.LogRecord) -> None:
        if self.verbose or record.levelno > logging.DEBUG:
            print_labelled(record.levelname.lower(), record.getMessage())
        if record.levelno == logging.DEBUG:
            progress.step(record.getMessage())


_handler = _Handler()


@contextmanager
def logging_to_stderr(*, verbose: bool) -> Iterator[None]:
    """Show our own log. That of libraries stays off, since it can hold credentials."""
    _handler.verbose = verbose
    _logger.setLevel(logging.DEBUG)
    _logger.addHandler(_handler)
    try:
        yield
    finally:
        _logger.removeHandler(_handler)


@contextmanager
def handling(handlers: Mapping[int, Any]) -> Iterator[None]:
    """Use these signal handlers for a while. Only the main thread can."""
    usable = dict(handlers) if threading.current_thread() is threading.main_thread() else {}
    # SIGHUP is handled like SIGTERM, unless nohup has switched it off. Windows has none.
    if signal.SIGTERM in usable and hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        usable[signal.SIGHUP] = usable[signal.SIGTERM]
    previous = {number: signal.signal(number, handler) for number, handler in usable.items()}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)

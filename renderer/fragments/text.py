"""A report for the terminal."""

from collections import Counter
from collections.abc import Iterator
from difflib import ndiff

import click

from renderer.errors import harmless
from renderer.fragments.changes import Action, Change, FieldChange, Report

_SIGNS = {"add": "+", "change": "~", "remove": "-", "own": "=", "forget": "="}
_COLOURS = {"+": "green", "~": "yellow", "-": "red", "=": "cyan"}
_TOTALS: dict[Action, str] = {
    "add": "to add",
    "change": "to change",
    "remove": "to remove",
    "own": "to record as ours",
    "forget": "to forget",
}
_LONGEST_COMPARED = 200  # ndiff takes cubic time at worst


def as_text(report: Report) -> str:
    """The report, with colour codes that click drops off a terminal."""
    lines = [line for change in report.changes for line in (*_change(change), "")]
    return "\n".join([*lines, *summary(report)])


def summary(report: Report) -> Iterator[str]:
    """The totals and the restarts."""
    if not report.changes and not report.restarts:
        yield "No changes."
        return
    counts = Counter(change.action for change in report.changes)
    totals = ", ".join(f"{counts[action]:,} {words}" for action, words in _TOTALS.items() if action in counts)
    yield click.style(f"Plan: {totals or 'no entry changes'}.", bold=True)
    yield f"Restarts: {', '.join(report.restarts) or 'none'}."
    if report.digest:
        yield f"Digest: {report.digest}"


def _change(change: Change) -> Iterator[str]:
    remarks = [remark for remark in (_sources(change.sources), change.note) if remark]
    yield _line("", _SIGNS[change.action], change.name + (f"  ({'; '.join(remarks)})" if remarks else ""))
    for field in change.fields():
        yield from _field(field)


def _sources(sources: tuple[str, ...], shown: int = 3) -> str:
    more = f" and {len(sources) - shown:,} more" if len(sources) > shown else ""
    return f"from {', '.join(sources[:shown])}{more}" if sources else ""


def _field(change: FieldChange) -> Iterator[str]:
    old, new = change.before, change.after
    sign = "+" if old is None else "-" if new is None else "~"
    if "\n" not in f"{old}{new}":
        yield _line("    ", sign, f"{change.field}: {' -> '.join(text for text in (old, new) if text is not None)}")
        return
    yield _line("    ", sign, f"{change.field}:")
    old_lines, new_lines = (old or "").splitlines(), (new or "").splitlines()
    if len(old_lines) + len(new_lines) > _LONGEST_COMPARED:
        marked = [f"- {line}" for line in old_lines] + [f"+ {line}" for line in new_lines]
    else:
        marked = [line for line in ndiff(old_lines, new_lines) if not line.startswith("?")]
    for line in marked:
        yield _line("        ", line[0], line[2:].expandtabs(4))


def _line(indent: str, sign: str, text: str) -> str:
    return click.style(harmless(f"{indent}{sign} {text}"), fg=_COLOURS.get(sign))

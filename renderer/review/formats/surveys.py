"""What `exposure` prints, as text, Markdown or JSON."""

import json
import textwrap
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import click

from renderer.errors import escape_for_log
from renderer.exposure.model import Reach
from renderer.exposure.survey import Survey
from renderer.exposure.table import Line, lines
from renderer.review.formats.escaping import code
from renderer.shapes import Record

_COLUMNS = ("Port", "Address", "Sources", "Host", "Target", "Through")
_MOST_HOSTS, _MOST_OTHERS = 10, 3
_WIDEST_COLUMN = 56
_LONGEST_CODE = 1000

# A table's cell is a few lines.
_Row = list[list[str]]


class _Style(NamedTuple):
    quote: Callable[[str], str]
    """Makes outside text inert."""
    heading: Callable[[str], str]
    table: Callable[[list[_Row]], str]
    bullet: str


def format_surveys(surveys: Sequence[Survey], form: str, *, in_full: bool) -> str:
    """What can be reached on one firewall, or on each of several."""
    if form == "json":
        return _as_json(surveys)
    style = _TEXT if form == "text" else _MARKDOWN
    return "\n\n".join(
        block for survey in surveys for block in _blocks(survey, style, named=len(surveys) > 1, in_full=in_full)
    )


def _as_json(surveys: Sequence[Survey]) -> str:
    rows: list[Record] = []
    findings: list[Record] = []
    breaches: list[Record] = []
    for survey in surveys:
        firewall = {"firewall": survey.firewall} if len(surveys) > 1 else {}
        rows += (firewall | record for record in _records(survey.rows))
        findings += (firewall | finding._asdict() for finding in survey.findings)
        breaches += (firewall | {"assertion": one.assertion.record(), "text": str(one)} for one in survey.breaches)
    # A row on each line suits grep and diff, and is written several times faster than indented JSON.
    lists = (
        "[" + ",".join(f"\n  {json.dumps(item)}" for item in items) + "\n]" for items in (rows, findings, breaches)
    )
    return '{{"version": 1, "reachable": {}, "findings": {}, "breaches": {}}}'.format(*lists)


def _records(rows: list[Reach]) -> Iterator[Record]:
    """The hosts of a listener share their packets, which are put into words once."""
    alike = {row.packets: row for row in rows}
    words = {packets: _fields(row, "protocol ports sources") for packets, row in alike.items()}
    for row in rows:
        rest = _fields(row, "host path service target certain doubts entries objects")
        rest |= {"excluded_hosts": sorted(row.excluded), "excluded_paths": row.way.paths.excluded if row.way else ()}
        yield {"from": row.interface} | _fields(row, "internet address") | words[row.packets] | rest


def _fields(row: Reach, names: str) -> Record:
    return {name: getattr(row, name) for name in names.split()}


def _blocks(survey: Survey, style: _Style, *, named: bool, in_full: bool) -> Iterator[str]:
    place = f", at {style.quote(survey.firewall)}" if named else ""
    notes: dict[str, int] = {}
    if survey.breaches and style is _MARKDOWN:  # a terminal shows them as errors
        sentences = (breach.sentence for breach in survey.breaches)
        items = (f"- {one.words.format(*map(style.quote, one.values))}" for one in sentences)
        yield "\n".join([f"### Breached assertions{place}", "", *items])
    if not survey.interfaces:
        yield f"No enabled interface to list{place}."
    for key, words in survey.interfaces.items():
        found = lines((row for row in survey.rows if row.interface == key), in_full=in_full)
        table = [_cells(line, notes, style, in_full=in_full) for line in found]
        body = style.table(_without_empty_columns(table)) if table else f"{style.bullet}Nothing is reachable."
        yield style.heading(f"From {style.quote(words)}{place}") + body
    if notes:
        yield "\n".join(f"{style.bullet}[{number}] {style.quote(note)}" for note, number in notes.items())
    if survey.findings:
        yield style.heading(f"Entries that do nothing{place}") + "\n".join(
            style.bullet + style.quote(f"{finding.entry}: {finding.problem}") for finding in survey.findings
        )


def _cells(line: Line, notes: dict[str, int], style: _Style, *, in_full: bool) -> _Row:
    def listed(items: Sequence[str], most: int = _MOST_OTHERS) -> list[str]:
        shown = items if in_full or len(items) <= most + 1 else items[:most]
        more = len(items) - len(shown)
        return [*map(style.quote, shown), *([f"and {more:,} more"] if more else [])]

    marks = "".join(f" [{notes.setdefault(note, len(notes) + 1)}]" for note in line.notes)
    return [
        [*map(style.quote, line.ports)],
        listed(line.addresses),
        listed(line.sources),
        listed(line.hosts, _MOST_HOSTS),
        [("" if line.certain else "perhaps ") + style.quote(line.target) + marks],
        listed(line.origins),
    ]


def _without_empty_columns(table: list[_Row]) -> list[_Row]:
    """The table under its headings."""
    columns = [[[name], *cells] for name, cells in zip(_COLUMNS, zip(*table, strict=True), strict=True) if any(cells)]
    return [list(row) for row in zip(*columns, strict=True)]


def _text_table(table: list[_Row]) -> str:
    wrapped = ([*map(_wrapped, row[:-1]), row[-1]] for row in table)
    rows = [texts for row in wrapped for texts in zip_longest(*row, fillvalue="")]
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    return "\n".join(escape_for_log("  " + "  ".join(map(str.ljust, row, widths)).rstrip()) for row in rows)


def _wrapped(cell: list[str]) -> list[str]:
    """A cell with its long lines broken at spaces, so that names stay whole."""
    wrapper = textwrap.TextWrapper(
        _WIDEST_COLUMN, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return [part for line in cell for part in (wrapper.wrap(line) if len(line) > _WIDEST_COLUMN else [line])]


def _markdown_table(table: list[_Row]) -> str:
    head, *rows = (" | ".join("<br>".join(cell).replace("|", "\\|") for cell in row) for row in table)
    return "\n".join([f"| {head} |", "|---" * len(table[0]) + "|", *(f"| {row} |" for row in rows)])


_TEXT = _Style(escape_for_log, lambda title: click.style(title, bold=True) + "\n", _text_table, "  ")
_MARKDOWN = _Style(lambda text: code(text, _LONGEST_CODE), lambda title: f"### {title}\n\n", _markdown_table, "- ")

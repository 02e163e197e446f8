"""What a migration tells its user."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from renderer.errors import counted, escape_for_log

_WIDTH = 100
_NEXT = """\
Next:
  1. Stop the controller first: scale its Deployment to 0, or it will undo every apply. If it has
     changed anything since this run, delete the claims file and run `pfgitops migrate` again.
  2. pfgitops render --live
  3. pfgitops plan
  4. Review and commit the files, then: pfgitops apply"""


@dataclass
class Findings:
    """The sentences of the report, each with the objects or entries that it concerns. One with none is left out."""

    differences: dict[str, list[str]] = field(default_factory=dict)
    edits: dict[str, list[str]] = field(default_factory=dict)

    def differs(self, sentence: str, items: Iterable[object]) -> None:
        """Note a way in which the firewall will behave differently."""
        _add(self.differences, sentence, items)

    def edit(self, sentence: str, items: Iterable[object]) -> None:
        """Note something that the user must do."""
        _add(self.edits, sentence, items)


def _add(section: dict[str, list[str]], sentence: str, items: Iterable[object]) -> None:
    if merged := list(dict.fromkeys([*section.get(sentence, []), *map(str, items)])):
        section[sentence] = merged


@dataclass(frozen=True)
class Migration:
    """The files to write, and what to say about them."""

    sources: list[str]
    files: dict[Path, bytes]
    findings: Findings

    def describe(self, written: Iterable[Path]) -> str:
        """The whole report."""
        new = set(written)
        files = [f"+ {path.as_posix()}" if path in new else f"= {path.as_posix()} (unchanged)" for path in self.files]
        lines = [
            f"Read {' and '.join(self.sources)}.",
            *files,
            *_section("What will be different", self.findings.differences),
            *_section("What you must do", self.findings.edits),
            "",
            *_NEXT.splitlines(),
        ]
        return "\n".join(map(escape_for_log, lines))


def _section(title: str, section: dict[str, list[str]]) -> Iterator[str]:
    yield from ("", f"{title}: {counted(len(section), 'point') if section else 'nothing was found'}.")
    for sentence, items in section.items():
        yield from textwrap.wrap(
            sentence, _WIDTH, initial_indent="  * ", subsequent_indent="    ", break_on_hyphens=False
        )
        yield from (f"      {item}" for item in items)

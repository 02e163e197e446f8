"""Problems that know their place, and the errors that end a command."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal

Severity = Literal["error", "warning", "skipped"]
# What a problem is about, for the code that looks for one. No code reads a message, so that any can be reworded.
Code = Literal["conflict", "acme-solver", "unread", "secret"]
_LONGEST_QUOTE = 80
_LIKENESS = 0.75
_FEW_WORDS = 30  # not worth the import of RapidFuzz


@dataclass(frozen=True, slots=True)
class Problem:
    """One thing that the user must be told. The message gives the bad value and the fix.

    `part` names a document that is embedded in the file, such as `data.config`; `line` then counts within that.
    """

    severity: Severity
    message: str
    file: str = ""
    line: int = 0
    subject: str = ""
    field: str = ""
    part: str = ""
    code: Code | None = None

    def __str__(self) -> str:
        document = f"{self.file} ({self.part})".strip() if self.part else self.file
        position = f"{document}:{self.line}" if document and self.line else document
        return ": ".join(part for part in (position, self.subject, self.field, self.message) if part)


class PfgitopsError(Exception):
    """Bad input, a broken reference or a failure; nothing was changed, or it was rolled back."""

    exit_code = 1

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = [Problem("error", problem) if isinstance(problem, str) else problem for problem in problems]
        super().__init__("\n".join(map(str, self.problems)))


class StaleError(PfgitopsError):
    """Someone else saved the config between the read and the write; nothing was changed."""


class GuardError(PfgitopsError):
    """A guard's refusal; nothing was changed."""

    exit_code = 4


class UnknownStateError(PfgitopsError):
    """A failure that leaves the firewall's state unknown, such as a failed rollback; a person must look."""

    exit_code = 5


class Problems(list[Problem]):
    """The problems of one run, gathered so that they can be reported together."""

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self if problem.severity == "error"]

    def stop_on_errors(self) -> None:
        """Raise the errors, if there are any; the warnings stay here."""
        if errors := self.errors:
            self[:] = [problem for problem in self if problem.severity != "error"]
            raise PfgitopsError(*errors)


@dataclass(slots=True)
class Where:
    """A place in the input. Reporting a problem gives None, so that a reader can end with `return where.error(…)`."""

    problems: Problems
    file: str = ""
    line: int = 0
    subject: str = ""
    field: str = ""
    part: str = ""

    def at(self, key: str | int, container: object = None) -> "Where":
        """The place of one child, with its own line if `container` came from a YAML file."""
        lines = getattr(container, "lines", None)
        line = lines.get(key, self.line) if lines else self.line
        field = f"{self.field}[{key}]" if isinstance(key, int) else f"{self.field}.{key}" if self.field else key
        return Where(self.problems, self.file, line, self.subject, field, self.part)

    def error(self, message: str, code: Code | None = None) -> Any:
        """Report something that can never work."""
        self._report("error", message, code)

    def warn(self, message: str, code: Code | None = None) -> Any:
        """Report something that probably does not do what was meant."""
        self._report("warning", message, code)

    def skip(self, reason: str, code: Code | None = None) -> Any:
        """Report that an object was left out on purpose."""
        self._report("skipped", reason, code)

    def _report(self, severity: Severity, message: str, code: Code | None = None) -> None:
        self.problems.append(
            Problem(severity, message, self.file, self.line, self.subject, self.field, self.part, code)
        )


def fatal(message: str, file: object = "", line: int = 0) -> PfgitopsError:
    """An error in a file, after which reading cannot go on."""
    return PfgitopsError(Problem("error", message, str(file), line))


def quoted(value: Any) -> str:
    """A bad value, fit for a message. Containers are only named, since they may hold secrets."""
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list):
        return "a list"
    text = str(value)
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a misspelling of."""
    spellings = {spelling.lower(): spelling for spelling in known}
    matches = get_close_matches(word.lower(), _shortlist(word.lower(), sorted(spellings)), n=1, cutoff=_LIKENESS)
    return spellings[matches[0]] if matches else None


def _shortlist(word: str, known: list[str]) -> list[str]:
    """The few words that are worth difflib's time. RapidFuzz is far faster, and never scores a word lower."""
    if len(known) <= _FEW_WORDS:
        return known
    from rapidfuzz import fuzz, process  # noqa: PLC0415

    # Of equal scores RapidFuzz takes the first, and difflib the last.
    best = process.extract(word, known[::-1], scorer=fuzz.ratio, limit=5, score_cutoff=100 * _LIKENESS)
    return [match for match, *_ in best]


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown word, or nothing."""
    match = closest(word, known)
    return f" Did you mean {match!r}?" if match else ""


def counted(number: int, noun: str) -> str:
    """A number with its noun: `1 entry`, `2 entries`."""
    plural = noun[:-1] + "ies" if noun.endswith("ry") else noun + "es" if noun.endswith("s") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def escape_for_log(line: str) -> str:
    """One line of outside text that can neither steer a terminal nor pass for a CI runner's command."""
    if not line.isprintable():
        line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
    return re.sub(r"^(\s*):(?=:)", r"\1: ", line).replace("##[", "## [")


def first_few(items: Sequence[str], shown: int = 3, quote: Callable[[str], str] = str) -> str:
    """The first few items, and how many more there are."""
    more = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(map(quote, items[:shown])) + more

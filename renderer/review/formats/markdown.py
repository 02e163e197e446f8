"""A review for a pull request. It fits in a comment by dropping detail, never totals."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, islice
from typing import TypeVar

from renderer.errors import counted, first_few
from renderer.pfsense.changes import Change, Unserved
from renderer.pfsense.findings import RISK_TOPICS, Statement
from renderer.review.formats.escaping import clipped, code, fenced, html_code
from renderer.review.formats.fields import field_lines
from renderer.review.formats.mermaid import as_mermaid
from renderer.review.model import SIGNS, Exposure, Review

T = TypeVar("T")
LIMIT = 64_000  # in bytes; a comment takes 65,536 characters, and a workflow adds a little
_MOST_LINES = 60
_LONGEST_STOP = 1000  # the flag that overrides a refusal stands at its end
_RESERVE = 80  # for the line that counts what was left out
_HEADINGS = {"none": "No changes", "routine": "Routine change", "review": "Needs review"}


def as_markdown(reviews: Sequence[Review]) -> str:
    """The reviews. Each gets its verdict, and an equal share of the room that the verdicts leave."""
    verdicts = [_verdict(review) for review in reviews]
    room = (LIMIT - sum(map(_size, verdicts))) // len(reviews)
    return "\n\n".join(
        block for verdict, review in zip(verdicts, reviews, strict=True) for block in (verdict, *_body(review, room))
    )


def _verdict(review: Review) -> str:
    report = review.report
    heading = f"## {_HEADINGS[review.review_class]}" + (f" on {code(report.firewall)}" if report.firewall else "")
    if review.review_class == "none":
        return heading
    topics = Counter(risk.topic for risk in review.for_people.risks)
    stops = [
        counted(len(found), noun) for noun, found in (("refusal", review.refusals), ("error", review.errors)) if found
    ]
    facts = {
        "Entries": review.totals,
        "Restarts": ", ".join(report.full_restarts) or "none",
        "Updates in place": ", ".join(report.updates),
        "Saved but not served": report.unserved and counted(len(report.unserved), "difference"),
        "Deserves a look": ", ".join(counted(number, RISK_TOPICS[topic]) for topic, number in topics.items()),
        "Cannot be applied": ", ".join(stops),
        "Digest": report.digest and code(report.digest),
    }
    return "\n".join([heading, "", *(f"- **{name}:** {fact}" for name, fact in facts.items() if fact)])


def _body(review: Review, room: int) -> Iterator[str]:
    """The sections. Each may take a part of the room that is left, and the last all of it."""
    stops = [*review.errors, *review.refusals]
    shown = review.for_people
    exposure, (risks, statements) = review.exposure or Exposure(), shown.beside_exposure()
    sections: list[tuple[int, Callable[[int], str]]] = [
        (5, lambda most: _section("What stops this plan", stops, lambda text: f"- {code(text, _LONGEST_STOP)}", most)),
        (4, lambda most: _section("Breached assertions", exposure.breaches, _statement, most)),
        (1, lambda most: _gains(exposure.gained, most * 3 // 4)),
        (8, lambda most: _section("No longer reachable", exposure.lost, _statement, most)),
        (8, lambda most: _section("Notes on exposure", exposure.notes, _statement, most)),
        (5, lambda most: _section("Saved but not served", review.report.unserved, _unserved, most)),
        (4, lambda most: _section("Deserves a look", risks, _statement, most)),
        (2, lambda most: _section("What changes", statements, _statement, most)),
        (1, lambda _most: "\n\n".join(map(as_mermaid, shown.diagrams()))),
        (1, lambda most: _section("Field by field", shown.report.changes, _details, most)),
    ]
    for parts, write in sections:
        block = write(room // parts)
        if block and _size(block) <= room:
            room -= _size(block)
            yield block


def _section(title: str, items: Sequence[T], write: Callable[[T], str], room: int) -> str:
    lines = [f"### {title}", ""]
    room -= _RESERVE + len(title)
    for index, item in enumerate(items):
        line = write(item)
        room -= _size(line)
        if room < 0:
            lines += ["", f"And {len(items) - index:,} more, which `--format text` lists."]
            break
        lines.append(line)
    return "\n".join(lines).rstrip() if items else ""


def _gains(gained: Sequence[Statement], room: int) -> str:
    """What becomes reachable. Where the sentences take too much room, the later ones give only their hosts."""
    section = _section("Becomes reachable", gained, _statement, room // 6)
    names = list(dict.fromkeys(code(gain.values[0]) for gain in gained[section.count("\n- ") :]))
    fitting = sum(size < room - _size(section) - _RESERVE for size in accumulate(map(_size, names)))
    return f"{section} They concern {first_few(names, fitting)}." if fitting else section


def _statement(statement: Statement) -> str:
    sources = f" (from {first_few(statement.sources, quote=code)})" if statement.sources else ""
    return f"- {statement.text(code)}{sources}"


def _unserved(difference: Unserved) -> str:
    return f"- {difference.service}: {code(str(difference), _LONGEST_STOP)}"


def _details(change: Change) -> str:
    marked = (f"{'!' if sign == '~' else sign} {'    ' * depth}{text}" for depth, sign, text in field_lines(change))
    lines = [clipped(line, 240) for line in islice(marked, _MOST_LINES)]
    if more := sum(1 for _ in marked):
        lines.append(f"# and {counted(more, 'more line')}")
    sources = f" from {first_few(change.sources, quote=html_code)}" if change.sources else ""
    summary = f"<summary>{SIGNS[change.action]} {html_code(change.name)}{sources}</summary>"
    return f"<details>{summary}\n\n{fenced('diff', lines or ['# no field differs'])}\n\n</details>\n"


def _size(block: str) -> int:
    return len(block.encode()) + 2

"""A review for the terminal."""

from collections.abc import Iterator, Sequence

import click

from renderer.errors import escape_for_log, first_few
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Statement
from renderer.review.formats.fields import field_lines
from renderer.review.model import SIGNS, Review

_COLOURS = {"+": "green", "~": "yellow", "-": "red", "=": "cyan", "!": "magenta"}


def as_text(reviews: Sequence[Review]) -> str:
    """The reviews, with colour codes that click drops off a terminal."""
    if len(reviews) == 1:
        return "\n".join(_review(reviews[0]))
    return "\n\n".join("\n".join([_bold(f"Firewall {review.report.firewall}"), *_review(review)]) for review in reviews)


def _review(review: Review) -> Iterator[str]:
    report = review.report
    if not (report.changes or report.restarts or review.risks):
        yield "No plan, because of the errors." if review.errors or review.refusals else "No changes."
        return
    yield _bold(f"{'Plan' if report.digest else 'Changes'}: {review.totals}.")
    yield f"Restarts: {', '.join(report.full_restarts) or 'none'}."
    if report.updates:
        yield f"Updates in place: {', '.join(report.updates)}."
    yield f"Class: {review.review_class}."
    if report.digest:
        yield f"Digest: {report.digest}"
    if exposure := review.exposure:
        yield from _section("Breached assertions:", ("!", exposure.breaches))
        yield from _section("Exposure:", ("+", exposure.gained), ("-", exposure.lost), ("*", exposure.notes))
    if report.unserved:
        yield from ("", _bold("Saved but not served:"))
        yield from (_line("  ", "!", f"{difference.service}: {difference}") for difference in report.unserved)
    risks, statements = review.for_people.beside_exposure()
    yield from _section("Deserves a look:", ("!", risks))
    yield from _section("What changes:", ("*", statements))
    for change in review.for_people.report.changes:
        yield from ("", *_change(change))


def _section(title: str, *lists: tuple[str, Sequence[Statement]]) -> Iterator[str]:
    signed = [(sign, statement) for sign, statements in lists for statement in statements]
    if signed:
        yield from ("", _bold(title))
    for sign, statement in signed:
        yield _line("  ", sign, statement.text() + (f"  ({first_few(statement.sources)})" if statement.sources else ""))


def _change(change: Change) -> Iterator[str]:
    remarks = [remark for remark in (change.sources and f"from {first_few(change.sources)}", change.remark) if remark]
    yield _line("", SIGNS[change.action], change.name + (f"  ({'; '.join(remarks)})" if remarks else ""))
    for depth, sign, text in field_lines(change):
        yield _line("    " * (depth + 1), sign, text)


def _bold(text: str) -> str:
    return click.style(escape_for_log(text), bold=True)


def _line(indent: str, sign: str, text: str) -> str:
    return click.style(escape_for_log(f"{indent}{sign} {text}"), fg=_COLOURS.get(sign))

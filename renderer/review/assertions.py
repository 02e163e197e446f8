"""Assertions in a review: those that come and go, and those that a change breaches."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from renderer.errors import PfgitopsError, Problems
from renderer.exposure.assertions import Assertion
from renderer.fragments import layout
from renderer.fragments.assertions_file import read_assertions
from renderer.pfsense.findings import Statement
from renderer.review.side import Side

if TYPE_CHECKING:
    from renderer.exposure.breaches import Breach, Inspection


def assertions_of(side: Side) -> tuple[Assertion, ...] | None:
    """A side's assertions; None if they cannot be read, and then its `faults` say why."""
    problems = Problems()
    try:
        found = read_assertions(side.files, side.name, problems)
    except PfgitopsError as error:
        problems += error.problems
    side.faults += problems
    return None if problems else found


def assertion_changes(before: Sequence[Assertion] | None, after: Sequence[Assertion]) -> Iterator[Statement]:
    """What deserves a look. One that is edited is removed and added, so a reviewer sees both texts."""
    if before is None:
        yield Statement("remark", "{} could not be read before this change", (layout.ASSERTIONS,), layout.ASSERTIONS)
    for verb, these, others in (("removed", before or (), after), ("added", after, before or ())):
        for assertion in these:
            if assertion not in others:
                yield Statement("assertion", f"the assertion {{}} is {verb}", (str(assertion),), layout.ASSERTIONS)


def breach_statements(
    known: Sequence[Assertion], assertions: Sequence[Assertion], pairs: "Sequence[tuple[Inspection, Inspection]]"
) -> tuple[list[Statement], list[Statement]]:
    """The breaches that fail a review, and remarks on the others. `known` are the assertions before the change."""
    from renderer.exposure.breaches import judge  # noqa: PLC0415 - the analysis is slow to import

    failing: dict[Assertion, Breach] = {}
    for before, after in pairs:
        verdicts = list(judge(assertions, before, after))
        for breach, is_new in verdicts:
            is_misstated = not (breach.is_checked or after.assumed)
            if is_new or is_misstated or (breach.assertion not in known and _is_ours(breach, after)):
                failing.setdefault(breach.assertion, breach)
    standing = [breach for breach, _ in verdicts if breach.assertion not in failing]
    return [_statement("breach", breach) for breach in failing.values()], [
        _statement("assertion", breach, " This change does not add to that." if breach.is_checked else "")
        for breach in standing
    ]


def _is_ours(breach: "Breach", firewall: "Inspection") -> bool:
    """Whether the repository itself could mend a breach."""
    entries = (name for row in breach.rows for name in row.entries)
    return breach.is_checked and (not breach.rows or any(firewall.objects(name, None) is not None for name in entries))


def _statement(topic: str, breach: "Breach", more: str = "") -> Statement:
    return Statement(topic, breach.sentence.words + more, breach.sentence.values, layout.ASSERTIONS)

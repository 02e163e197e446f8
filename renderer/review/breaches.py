"""The assertions that a change between two commits breaches."""

from collections.abc import Sequence
from dataclasses import replace

from renderer.errors import Problems, Where
from renderer.exposure.assertions import Assertion
from renderer.exposure.breaches import Breach, Inspection, judge
from renderer.facts.overlay import laid_over
from renderer.facts.repository import load_facts
from renderer.fragments import layout
from renderer.fragments.reader import Fragments
from renderer.pfsense.findings import Statement

# A config before and after a change.
Pair = tuple[Inspection, Inspection]


def breach_statements(
    old: Fragments, new: Fragments, comparisons: Sequence[Pair], head: str | None, problems: Problems
) -> tuple[list[Statement], list[Statement]]:
    """The breaches that fail a review, and remarks on the others, which are also warnings.

    Each pair of configs has the same facts on both sides, since what new facts reveal is already on the firewall.
    """
    first, *later = comparisons
    pairs = [] if later and first[1].assumed else [first]
    pairs += ((replace(before, config=laid_over(load_facts(head), old)), after) for before, after in later)
    failing: dict[Assertion, Breach] = {}
    for before, after in pairs:
        verdicts = list(judge(new.assertions, before, after))
        failing |= {breach.assertion: breach for breach, is_new in verdicts if is_new}
    notes = []
    for breach in (breach for breach, _ in verdicts if breach.assertion not in failing):
        if _is_misstated(breach, old, new) if breach.is_checked else not after.assumed:
            failing[breach.assertion] = breach
        else:
            notes.append(_statement("assertion", breach, " That was so before." if breach.is_checked else ""))
            Where(problems).warn(notes[-1].text())
    caveat = " The settings name no facts, so this assumes that listeners on wan are public." if after.assumed else ""
    return [_statement("breach", breach, caveat) for breach in failing.values()], notes


def _is_misstated(breach: Breach, old: Fragments, new: Fragments) -> bool:
    """Whether an assertion is new, and untrue for a reason that the repository can mend."""
    is_ours = not breach.rows or any(name in new.entries for row in breach.rows for name in row.entries)
    return is_ours and breach.assertion not in old.assertions


def _statement(topic: str, breach: Breach, more: str) -> Statement:
    return Statement(topic, breach.sentence.words + more, breach.sentence.values, layout.ASSERTIONS)

"""A review, as plain data for the writers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from renderer.errors import first_few
from renderer.pfsense.changes import Action, Report
from renderer.pfsense.findings import Diagram, Overview, Statement

ReviewClass = Literal["none", "routine", "review"]
SIGNS: dict[Action, str] = {"add": "+", "change": "~", "remove": "-", "own": "=", "forget": "="}
_TOTALS: dict[Action, str] = {
    "add": "to add",
    "change": "to change",
    "remove": "to remove",
    "own": "to record as ours",
    "forget": "to forget",
}


@dataclass(frozen=True)
class Exposure:
    """What becomes reachable and what stops being so, the internet first. The first value of each is its subject.

    If the analysis failed, `fault` says why, and nothing else is known.
    """

    gained: Sequence[Statement] = ()
    lost: Sequence[Statement] = ()
    notes: Sequence[Statement] = ()
    assumed: bool = False
    fault: str = ""
    breaches: Sequence[Statement] = ()
    """The assertions that a change between two commits breaches. A plan has those among its refusals."""

    @property
    def risks(self) -> Sequence[Statement]:
        words = "what becomes reachable is not known, since the analysis failed: {}"
        return [*self.breaches, *([Statement("exposure", words, (self.fault,))] if self.fault else self.gained)]

    @property
    def statements(self) -> list[Statement]:
        return [*self.lost, *self.notes]


@dataclass(frozen=True)
class Review:
    """What a report means. `risks` is what deserves a look; `refusals` and `errors` stop a plan."""

    report: Report
    review_class: ReviewClass
    risks: list[Statement]
    statements: list[Statement]
    overviews: Sequence[Overview]
    refusals: Sequence[str] = ()
    errors: Sequence[str] = ()
    exposure: Exposure | None = None
    """None where the changes cannot alter it. Its sentences are also among the `risks` and `statements`."""
    abridged: "Review | None" = None
    """The same with one sentence in place of all the entries that it sums up, as for a rename."""

    @property
    def for_people(self) -> "Review":
        """The review whose sentences and entries are shown. The class and the totals are always this one's."""
        return self.abridged or self

    def beside_exposure(self) -> tuple[list[Statement], list[Statement]]:
        """The risks and statements for a format that gives exposure a section. One risk then sums up the gains."""
        exposure = self.exposure or Exposure()
        shown = {*exposure.breaches, *exposure.gained, *exposure.statements}
        risks, statements = ([one for one in found if one not in shown] for found in (self.risks, self.statements))
        if subjects := list(dict.fromkeys(gain.values[0] for gain in exposure.gained)):
            risks.insert(0, Statement("exposure", "exposure widens for {}", (first_few(subjects),)))
        return list(_fold_undone(risks)), statements

    def diagrams(self) -> list[Diagram]:
        """Draw the diagrams of the services that have one."""
        return [diagram for overview in self.overviews if (diagram := overview.draw())]

    @property
    def counts(self) -> dict[Action, int]:
        found = Counter(change.action for change in self.report.changes)
        return {action: found[action] for action in _TOTALS}

    @property
    def totals(self) -> str:
        return ", ".join(f"{n:,} {_TOTALS[action]}" for action, n in self.counts.items() if n) or "no entry changes"


def _fold_undone(risks: list[Statement]) -> Iterator[Statement]:
    """The risks, with one line for all the entries that undo the same commit, which is their last value."""
    for topic, run in groupby(risks, lambda risk: risk.topic):
        if topic != "undo":
            yield from run
            continue
        by_commit = defaultdict(list)
        for risk in run:
            by_commit[risk.values[-1]].append(risk)
        for commit, (first, *others) in by_commit.items():
            words = f"{len(others) + 1:,} entries undo commit {{}}, so this is a revert or they are flapping: {{}}"
            names = first_few([risk.entry for risk in (first, *others)])
            yield Statement(topic, words, (commit, names)) if others else first

"""A review, as plain data for the writers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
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

    def beside_exposure(self) -> tuple[list[Statement], list[Statement]]:
        """The risks and statements for a format that gives exposure a section. One risk then sums up the gains."""
        exposure = self.exposure or Exposure()
        shown = {*exposure.breaches, *exposure.gained, *exposure.statements}
        risks, statements = ([one for one in found if one not in shown] for found in (self.risks, self.statements))
        if subjects := list(dict.fromkeys(gain.values[0] for gain in exposure.gained)):
            risks.insert(0, Statement("exposure", "exposure widens for {}", (first_few(subjects),)))
        return risks, statements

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

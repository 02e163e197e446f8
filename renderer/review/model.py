"""A review, as plain data for the writers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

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
class Review:
    """What a report means. `risks` is what deserves a look; `refusals` and `errors` stop a plan."""

    report: Report
    review_class: ReviewClass
    risks: list[Statement]
    statements: list[Statement]
    overviews: Sequence[Overview]
    refusals: Sequence[str] = ()
    errors: Sequence[str] = ()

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

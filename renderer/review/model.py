"""A review, as plain data for the writers."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from renderer.pfsense.changes import Action, Report
from renderer.pfsense.kinds import Kind
from renderer.services.haproxy.routing.routes import Route
from renderer.shapes import Record

Class = Literal["none", "routine", "review"]
Sign = Literal["+", "~", "-"]
SIGNS: dict[Action, str] = {"add": "+", "change": "~", "remove": "-", "own": "=", "forget": "="}
_TOTALS: dict[Action, str] = {
    "add": "to add",
    "change": "to change",
    "remove": "to remove",
    "own": "to record as ours",
    "forget": "to forget",
}


class Statement(NamedTuple):
    """One sentence about an entry. `words` are ours, with `{}` for each of the `values`, which are outside text."""

    topic: str
    words: str
    values: tuple[str, ...]
    entry: str = ""
    sources: tuple[str, ...] = ()

    def text(self, quote: Callable[[str], str] = str) -> str:
        return self.words.format(*map(quote, self.values))


class RouteChange(NamedTuple):
    """A route that is in only one side. `old` is the one that it replaces, if any."""

    sign: Sign
    route: Route
    entry: str
    sources: tuple[str, ...]
    old: Route | None = None


class Surroundings(Protocol):
    """The entries as they stand after the change, as essences. They are read only when asked for."""

    def find(self, kind: Kind, key: str) -> Record:
        """One entry; empty if it is not known."""

    def each(self, kind: Kind, naming: str = "") -> Iterator[Record]:
        """The entries of a kind. Those with no field whose value is `naming` may be left out."""

    def frontends(self, hosts: set[str], but: set[str]) -> Iterator[Record]:
        """The frontends that mention one of these hosts, except the entries named in `but`."""


@dataclass(frozen=True)
class Review:
    """What a report means. `attention` is what deserves a look; `refusals` and `errors` stop a plan."""

    report: Report
    grade: Class
    attention: list[Statement]
    statements: list[Statement]
    routes: list[RouteChange]
    surroundings: Surroundings
    refusals: Sequence[str] = ()
    errors: Sequence[str] = ()

    @property
    def counts(self) -> dict[Action, int]:
        found = Counter(change.action for change in self.report.changes)
        return {action: found[action] for action in _TOTALS}

    @property
    def totals(self) -> str:
        return ", ".join(f"{n:,} {_TOTALS[action]}" for action, n in self.counts.items() if n) or "no entry changes"


def some(items: Sequence[str], shown: int = 3, quote: Callable[[str], str] = str) -> str:
    """The first few items, and how many more there are."""
    more = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(map(quote, items[:shown])) + more

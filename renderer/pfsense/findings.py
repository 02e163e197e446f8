"""What a service tells the plan and the review about its entries."""

import dataclasses
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from typing import Literal, NamedTuple, Protocol

from renderer.errors import counted
from renderer.pfsense.changes import Change
from renderer.pfsense.kinds import Kind
from renderer.pfsense.records import Normalized

Sign = Literal["+", "~", "-"]
# A topic, our words, and the outside text for each `{}` in them.
Sentence = tuple[str, ...]
# The topics that a risk can have, the gravest first, each with its noun for the totals.
RISK_TOPICS = {
    "breach": "breached assertion",
    "exposure": "new exposure",
    "assertion": "assertion change",
    "probe": "probe change",
    "owner": "ownership change",
    "facts": "change of facts",
    "fault": "input error",
    "source": "source change",
    "undo": "undone change",
    "access": "access change",
    "listener": "new listener",
    "route": "routing change",
    "order": "change of order",
    "raw": "raw text change",
    "certificate": "certificate change",
    "remark": "ownership or drift warning",
    "deletion": "deletion",
    "shrink": "shrunken pool",
    "acl": "joined ACL",
    "any-host": "hostless rule",
    "host": "new host",
}
_VERBS = {"add": "is added", "remove": "is deleted", "own": "is recorded as ours", "forget": "is no longer recorded"}


@dataclasses.dataclass(frozen=True)
class Fault:
    """What is wrong with one field of an entry, and what its owner can do about it."""

    kind: Kind
    key: str
    field: str
    problem: str
    fix: str = dataclasses.field(compare=False)
    severity: Literal["error", "warning", "notice"] = "error"
    """A `warning` never stops a plan. A `notice` is a warning that only the plan which causes it gives."""


class Statement(NamedTuple):
    """One sentence about an entry. `words` are ours, with `{}` for each of the `values`, which are outside text."""

    topic: str
    words: str
    values: tuple[str, ...]
    entry: str = ""
    sources: tuple[str, ...] = ()

    def text(self, quote: Callable[[str], str] = str) -> str:
        return self.words.format(*map(quote, self.values))


class Box(NamedTuple):
    """A box of a diagram. `sign` says whether what it stands for comes, changes or goes; it is empty otherwise."""

    lines: tuple[str, ...]
    sign: str
    rounded: bool = False


class Arrow(NamedTuple):
    """An arrow between two boxes, which are numbered from 0 in the order in which they are drawn."""

    start: int
    end: int
    dotted: bool = False
    label: str = ""


class Diagram(NamedTuple):
    """Boxes and arrows in the order of drawing. `omitted` says what there was no room for."""

    title: str
    parts: Sequence[Box | Arrow]
    omitted: str = ""


class Summary(NamedTuple):
    """One sentence that tells all there is to tell of the changes to some entries."""

    statement: Statement
    entries: Collection[str]


class Overview(NamedTuple):
    """What a service says of its changes taken together. The diagram is drawn only for a format that shows it."""

    risks: Sequence[Statement] = ()
    statements: Sequence[Statement] = ()
    draw: Callable[[], Diagram | None] = lambda: None
    summaries: Sequence[Summary] = ()


class EntryLookup(Protocol):
    """The entries as they stand after the change, normalized. They are read only when asked for."""

    def find(self, kind: Kind, key: str) -> Normalized:
        """One entry; empty if it is not known."""

    def owned(self, kind: Kind) -> Iterator[Normalized]:
        """Our entries of a kind."""

    def search(self, kind: Kind, test: Callable[[str], object], but: Container[str] = ()) -> Iterator[Normalized]:
        """The entries of a kind, ours or not, whose unparsed text passes a test, except those named in `but`."""


def describe_entry(change: Change, topic: str = "entry") -> Iterator[Sentence]:
    """Say that an entry comes or goes, with no detail."""
    if change.action != "change":
        yield topic, f"{change.kind.noun} {{}} {_VERBS[change.action]}", change.key


def only_deletion(_change: Change, /) -> Sequence[Sentence]:
    """The risks of a kind in which only a deletion deserves a look. The review reports that for every kind."""
    return ()


def loss_of_most(lost: int, total: int, noun: str) -> Iterator[Sentence]:
    """Say that a pool loses more than half of its members, if it does. A single member is no pool."""
    if total > 1 and lost * 2 > total:
        yield "shrink", f"loses {lost:,} of its {counted(total, noun)}"


def settings_of(record: Normalized, but: Container[str]) -> str:
    """A normalized record without some fields, as text that can be compared."""
    return repr([(name, record[name]) for name in sorted(record) if name not in but])

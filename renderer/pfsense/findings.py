"""What a service tells the plan and the review of its entries."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, Protocol

from renderer.pfsense.kinds import Kind
from renderer.shapes import Record


@dataclasses.dataclass(frozen=True)
class Fault:
    """What is wrong with one field of an entry, and what its owner can do about it."""

    kind: Kind
    key: str
    field: str
    problem: str
    fix: str = dataclasses.field(compare=False)


Sign = Literal["+", "~", "-"]


class Statement(NamedTuple):
    """One sentence about an entry. `words` are ours, with `{}` for each of the `values`, which are outside text."""

    topic: str
    words: str
    values: tuple[str, ...]
    entry: str = ""
    sources: tuple[str, ...] = ()

    def text(self, quote: Callable[[str], str] = str) -> str:
        return self.words.format(*map(quote, self.values))


class EntryLookup(Protocol):
    """The entries as they stand after the change, as essences. They are read only when asked for."""

    def find(self, kind: Kind, key: str) -> Record:
        """One entry; empty if it is not known."""

    def each(self, kind: Kind, naming: str = "") -> Iterator[Record]:
        """The entries of a kind. Those with no field whose value is `naming` may be left out."""

    def frontends(self, hosts: set[str], but: set[str]) -> Iterator[Record]:
        """The frontends that mention one of these hosts, except the entries named in `but`."""

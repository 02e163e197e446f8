"""What plugins need of the templates, which are read from files and so are handed to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from renderer.errors import Problem, Where
from renderer.pfsense.kinds import Entry
from renderer.pfsense.records import Definition
from renderer.shapes import Record


@dataclass(frozen=True, slots=True)
class Draft:
    """A record yet to be composed: the name of its template in `entries/`, and the variables for that.

    `explicit` are the fields that the user gave. They win over whatever the template writes.
    """

    template: str
    variables: Record
    explicit: Record = field(default_factory=dict)


class EntryTemplates(Protocol):
    """The templates of one rendering. `fragments.templates.Templates` describes each method."""

    @property
    def are_custom(self) -> bool: ...

    @property
    def faults(self) -> list[Problem]: ...

    def builtin(self) -> "EntryTemplates": ...

    def compose(
        self,
        template: str,
        variables: Record,
        explicit: Record,
        fields: Definition,
        check: Callable[[Record, Where], None] | None = None,
    ) -> Record: ...

    def write(self, entry: Entry, objects: Sequence[Record]) -> Entry: ...

    def blame(self, problem: Problem) -> None: ...

"""Changes to entries, as plain data for the report writers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from renderer.pfsense.facts import OTHER_VERSION
from renderer.pfsense.fields import SecretText
from renderer.pfsense.kinds import Kind
from renderer.pfsense.records import Normalized
from renderer.pfsense.tree import differing_runs

MOST_DELETES = 3
MOST_DELETED_PERCENT = 30

# `own` and `forget` change only the ledger.
Action = Literal["add", "change", "remove", "own", "forget"]


@dataclass(frozen=True, slots=True)
class FieldChange:
    """One field or row as text, before and after; None where it is absent. Never holds a secret."""

    field: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class Move:
    """Where an entry of a block stood and will stand, in words. One that is new to its tab has no `before`."""

    before: str | None
    after: str

    @property
    def follows(self) -> bool:
        """Whether it keeps its neighbour above, and moves with that."""
        return self.before == self.after

    @property
    def destination(self) -> str:
        return f"{self.after}, which moves" if self.follows else self.after


@dataclass(frozen=True)
class Change:
    """What happens to one entry. `labels` give refids their descriptions.

    `remark` is the pusher's, such as that of drift. `notes` are those of the entry's fragments, the older first.
    """

    action: Action
    kind: Kind
    key: str
    before: Normalized
    after: Normalized
    sources: tuple[str, ...] = ()
    remark: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Mapping[str, str], ...] = ()
    move: Move | None = None

    @property
    def only_moves(self) -> bool:
        return bool(self.move and self.move.before) and self.before == self.after

    @property
    def name(self) -> str:
        return self.kind.entry_name(self.key)

    @property
    def alters_service(self) -> bool:
        return self.action in ("add", "change", "remove")

    def differing(self) -> list[str]:
        """The names of the top-level fields that differ."""
        return [name for name in self.after | self.before if self.before.get(name) != self.after.get(name)]

    def fields(self) -> list[FieldChange]:
        """The differences, field by field."""
        place = [FieldChange("(place)", self.move.before, self.move.destination)] if self.move else []
        return [*place, *self._compare("", self.before, self.after)]

    def _compare(self, prefix: str, before: Normalized, after: Normalized) -> Iterator[FieldChange]:
        for name in after | before:
            old, new = before.get(name), after.get(name)
            if old == new:
                continue
            if isinstance(old or [], list) and isinstance(new or [], list):
                yield from self._compare_rows(prefix + name, old or [], new or [])
            elif isinstance(old, SecretText) and isinstance(new, SecretText):
                yield FieldChange(prefix + name, "(secret)", "(another secret)")
            else:
                yield FieldChange(prefix + name, self._show(old), self._show(new))

    def _compare_rows(self, name: str, before: list[Any], after: list[Any]) -> Iterator[FieldChange]:
        for old_run, new_run in differing_runs(before, after):
            old, new = [before[i] for i in old_run], [after[i] for i in new_run]
            labels = [row.get("name") if isinstance(row, dict) else None for row in old + new]
            if all(labels) and labels[: len(old)] == labels[len(old) :]:
                for old_row, new_row in zip(old, new, strict=True):
                    yield from self._compare(f"{name}[{old_row['name']}].", old_row, new_row)
            else:
                yield from (FieldChange(name, self._show(row), None) for row in old)
                yield from (FieldChange(name, None, self._show(row)) for row in new)

    def _show(self, value: Any) -> str | None:
        if value is None:
            return None
        if isinstance(value, SecretText):
            return "(secret)"
        if isinstance(value, dict):
            return "  ".join(f"{name}={self._show(item)}" for name, item in value.items())
        if isinstance(value, list):
            return f"[{', '.join(str(self._show(item)) for item in value)}]"
        return self.labels.get(str(value), str(value))


@dataclass(frozen=True, slots=True)
class Unserved:
    """One way in which a daemon differs from what is saved. `saved` and `served` are None for what is absent.

    With no `entry`, it concerns the whole service, and `subject` says what is wrong.
    """

    service: str
    entry: str
    subject: str
    saved: str | None
    served: str | None

    def __str__(self) -> str:
        if not self.entry:
            return self.subject
        if self.served == OTHER_VERSION:
            return f"{self.subject} is {OTHER_VERSION} than the saved one"
        return f"{self.subject} is {self.served or 'absent'}, but should be {self.saved or 'absent'}"


@dataclass(frozen=True)
class Report:
    """The changes of a plan, or those between two commits, with the services that they restart.

    `updates` are those of `restarts` that a plan updates in place instead.
    """

    changes: list[Change]
    restarts: list[str]
    firewall: str = ""
    digest: str = ""
    unserved: Sequence[Unserved] = ()
    updates: Sequence[str] = ()

    @property
    def full_restarts(self) -> list[str]:
        return [name for name in self.restarts if name not in self.updates]


def is_mass_deletion(removed: int, total: int) -> bool:
    """Whether removing this many of a kind's entries needs --allow-deletes."""
    return removed > MOST_DELETES and removed * 100 > total * MOST_DELETED_PERCENT

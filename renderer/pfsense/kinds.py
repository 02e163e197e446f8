"""A kind of entry, and one entry. Each service declares its kinds in its own folder."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from renderer.errors import Where
from renderer.pfsense import tree
from renderer.pfsense.fields import Description
from renderer.pfsense.records import Definition
from renderer.pfsense.sources import TenantTest, changed_sources
from renderer.pfsense.storage import Storage
from renderer.pfsense.tabs import OrderedBlock
from renderer.shapes import Record

if TYPE_CHECKING:
    from renderer.pfsense.changes import Change
    from renderer.pfsense.findings import EntryLookup, Sentence

_PLAIN_KEY = re.compile(r"(?!(?:con|prn|aux|nul|com[0-9]|lpt[0-9])(?:\.|$))[a-z0-9_][a-z0-9._-]{0,119}")


@dataclass(frozen=True, eq=False, kw_only=True)
class Kind:
    """One sort of entry in config.xml: where they are stored, and how they are told apart, checked and reviewed."""

    folder: str
    """Where its fragments lie. The first part is the name of its service."""
    noun: str
    path: tuple[str, ...]
    storage: Storage = field(default_factory=Storage)
    """What lies at that path: by default, a list with a row for each entry."""
    fields: Definition
    key: Callable[[Record], str]
    parent: "Kind | None" = None
    """For a nested kind, that of the entry in which `path` starts. A record carries that entry's name as `parent`."""
    check: Callable[[Record, Where], None] = lambda _record, _where: None
    """Reports what is wrong with a record whose fields are each valid."""
    supply: Callable[[Record, Record, Record, Path | None, Where], Record] | None = None
    """Makes the row of a record that names a Secret, given the stored row, the config and any `--secrets-dir`."""
    is_needed: Callable[[str, Record], bool] | None = None
    """For a setting that others rely on too: whether a config still needs the one with this key.

    One that somebody else has set is used as it is, and never adopted or changed. One of ours stays while it is needed.
    """
    imports_drift: bool = False
    """Whether `import ENTRY` can bring an edit on the firewall into a manifest."""
    sorted_by_key: bool = False
    """Whether a new entry takes its place by key, rather than going last. Once placed, it never moves."""
    block: OrderedBlock | None = None
    """Set where users declare the order. It is then kept, and a change of it is a change."""
    always_confirmed: bool = False
    """Whether a change runs under commit-confirm even with `--confirm-within 0`."""
    sync_flag: str = ""
    """The flag in `hasync` that has HA sync copy this kind, if it is not copied with the rest of its service."""
    withheld: tuple[str, ...] = ()
    """The secret fields that a read leaves on the firewall, unless the entry has an owner's mark.

    No undo could restore such a value, so the service's PHP `check` must refuse to change it.
    """

    describe: "Callable[[Change], Iterable[Sentence]]"
    """The review's sentences for an entry that is added, changed or removed."""
    described_fields: tuple[str, ...] = ()
    """The fields that those sentences cover. The review names any other field that differs."""
    risks: "Callable[[Change], Iterable[Sentence]]"
    """What deserves a look in an added or changed entry. Each sentence continues from the entry's noun and key."""
    source_risks: "Callable[[Entry, Entry, TenantTest], Iterable[Sentence]]" = changed_sources
    """What deserves a look in the objects behind an entry, given its fragment before and after."""
    is_routine: "Callable[[list[Change], EntryLookup], bool]" = lambda _changes, _lookup: False
    """Whether a review's changes of this kind may all be merged without a person."""

    claim: Callable[[Record], str] | None = None
    """How the claims file names a record, if not by its key."""
    controller_mark: Callable[[Record], str] = lambda _record: "created by kpc - do not edit"
    """The description that kubernetes-pfsense-controller gave such an entry."""
    always_marked: bool = True
    """Whether the controller gave that description to every entry of this kind that it made."""

    @cached_property
    def service(self) -> str:
        return self.folder.partition("/")[0]

    @cached_property
    def description(self) -> tuple[str, Description] | None:
        """The field that says who manages an entry, where the kind has one."""
        return next(((n, shape) for n, shape in self.fields.fields.items() if isinstance(shape, Description)), None)

    def records(self, container: Record) -> list[Record]:
        """The stored entries, ours or not, of a config or of a parent entry."""
        return self.storage.records(container, self.path)

    def marked(self, record: Record, owner: str) -> Record:
        """The record with its owner named in its description."""
        if self.description is None:
            return record
        name, shape = self.description
        return record | {name: shape.marked(tree.text(record, name), owner)}

    def unmarked(self, record: Record) -> Record:
        """The record with no owner named in its description."""
        if self.description is None or not tree.text(record, self.description[0]):
            return record
        name, shape = self.description
        return record | {name: shape.unmarked(record[name])}

    def entry_name(self, key: str) -> str:
        """An entry's name: its file's path without `.xml`, spelt so that Linux, macOS and Windows all keep it apart."""
        if not _PLAIN_KEY.fullmatch(key):
            slug = re.sub(r"[^a-z0-9_-]+", "-", key.lower()).strip("-")[:80]
            key = f"{slug}~{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        return f"{self.folder}/{key}"


@dataclass(frozen=True, slots=True)
class Entry:
    """One wanted entry. `sources` are the objects that it came from; `notes` are what else its fragment's root says."""

    kind: Kind
    record: Record
    sources: tuple[str, ...] = ()
    notes: Mapping[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return self.kind.key(self.record)

    @property
    def name(self) -> str:
        return self.kind.entry_name(self.key)


def by_name(record: Record) -> str:
    """The key of a kind whose entries have a `name`."""
    return tree.text(record, "name")

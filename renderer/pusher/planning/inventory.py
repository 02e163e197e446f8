"""The entries in a config, found by key and edited in place."""

from collections import defaultdict
from dataclasses import dataclass

from renderer.pfsense import tree
from renderer.pfsense.addresses import full_name
from renderer.pfsense.fields import Ignored
from renderer.pfsense.kinds import Kind
from renderer.pfsense.records import Normalized, Rows
from renderer.pfsense.storage import SharedStorage
from renderer.shapes import Record


@dataclass(frozen=True, slots=True)
class StoredRow:
    """One row of a list in config.xml. `container` is the section, or the parent entry, that the list is in."""

    kind: Kind
    row: Record
    container: Record

    @property
    def record(self) -> Record:
        return self.row | {"parent": full_name(self.container)} if self.kind.parent else self.row

    @property
    def normalized(self) -> Normalized:
        return self.kind.fields.normalize(self.record)


class Inventory:
    """All entries of one kind, by key. A key can have several rows.

    Removed rows stay in the config until `finish`, so that the entries nested in them are still found. `outer` is the
    inventory of the parent kind, whose removed rows can hold nothing new.
    """

    def __init__(self, kind: Kind, config: Record, outer: "Inventory | None" = None) -> None:
        self.kind, self.config = kind, config
        self.found: dict[str, list[StoredRow]] = {}
        self.parents: dict[str, list[Record]] = defaultdict(list)
        self._removed: list[StoredRow] = []
        removed_ids = outer.removed_ids() if outer else set()
        for container in tree.rows(config, *kind.parent.path) if kind.parent else [config]:
            if id(container) not in removed_ids:
                self.parents[full_name(container) if kind.parent else ""].append(container)
            for row in kind.records(container):
                self.found.setdefault(kind.key(row), []).append(StoredRow(kind, row, container))

    def containers(self, record: Record) -> list[Record]:
        """Where a record belongs. A nested one goes into every row of its parent: dnsmasq has one for each family."""
        return self.parents[record["parent"] if self.kind.parent else ""]

    def is_in_place(self, record: Record, rows: list[StoredRow]) -> bool:
        """Whether these rows lie in just the places where the record belongs, one in each."""
        if isinstance(storage := self.kind.storage, SharedStorage):
            return storage.is_current(self.config, self.kind.path, self.kind.key(record), record)
        if not self.kind.parent:
            return len(rows) == 1
        return sorted(id(stored.container) for stored in rows) == sorted(map(id, self.containers(record)))

    def put(self, record: Record, old: list[StoredRow]) -> None:
        """Store a record in place of the given rows, or last in its list if there are none."""
        if isinstance(storage := self.kind.storage, SharedStorage):
            storage.write(self.config, self.kind.path, self.kind.key(record), record)
            return
        row = {name: value for name, value in record.items() if not (self.kind.parent and name == "parent")}
        spare = list(old)
        for container in self.containers(record):
            existing = next((stored for stored in spare if stored.container is container), None)
            if existing is None:
                tree.make_list(container, *self.kind.path).append(dict(row))
            else:
                spare = [stored for stored in spare if stored is not existing]
                kept = _with_foreign_fields(self.kind, row, existing.row)
                existing.row.clear()
                existing.row.update(kept)
        self.remove(spare)

    def remove(self, rows: list[StoredRow]) -> None:
        if isinstance(storage := self.kind.storage, SharedStorage):
            for stored in rows:
                storage.write(self.config, self.kind.path, self.kind.key(stored.row), None)
        else:
            self._removed += rows

    def removed_ids(self) -> set[int]:
        """The identities of the removed rows."""
        return {id(stored.row) for stored in self._removed}

    def finish(self) -> None:
        """Take the removed rows out of their lists."""
        gone = self.removed_ids()
        for container in {id(stored.container): stored.container for stored in self._removed}.values():
            rows = tree.make_list(container, *self.kind.path)
            rows[:] = [row for row in rows if id(row) not in gone]


def typed_name(text: str) -> str:
    """The name of an entry that a user typed, perhaps as the path of its fragment."""
    return text.replace("\\", "/").removesuffix(".xml")


def _with_foreign_fields(kind: Kind, new: Record, old: Record) -> Record:
    """The new row, with what is not ours in the old one: the GUI's ids, and nested entries."""
    result = dict(new)
    for name, shape in kind.fields.fields.items():
        if isinstance(shape, Ignored) and name in old:
            result[name] = old[name]
        elif isinstance(shape, Rows) and "id" in shape.row.fields and name in new:
            ids = {tree.text(row, "name"): {"id": row["id"]} for row in shape.rows(old.get(name)) if row.get("id")}
            result[name] = {"item": [row | ids.pop(row.get("name", ""), {}) for row in shape.rows(new[name])]}
    return result

"""The undo of a transaction: how to put its entries back in a config that others may have saved since.

It finds rows by identity and content, never by position. `live/php/undo.php` carries it out, and describes its form.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator
from typing import Any

from renderer.pfsense import tree
from renderer.pfsense.fields import WITHHELD
from renderer.pfsense.tabs import SEPARATORS
from renderer.pusher.ledger import read_ledger
from renderer.pusher.targets.list_types import OWN_LIST, list_types
from renderer.pusher.targets.shared import changed_blocks, one_row_lists, only_row, shared_places
from renderer.pusher.targets.tab_places import TabPlaces
from renderer.shapes import Record

# How many of the rows above it a row remembers, to find its place again when some are gone.
_NEIGHBOURS = 3
_Path = tuple[str, ...]
_Held = set[tuple[str, str]]


def undo(before: Record, after: Record) -> Record | None:
    """What turns `after`, or a later save of it, back into `before`; None if they are the same."""
    old, new = read_ledger(before), read_ledger(after)
    owners = [owner for owner in old | new if old.get(owner) != new.get(owner)] or list(
        old
    )  # a move leaves it as it is
    held = {entry for ledger in (old, new) for owner in owners if owner in ledger for entry in ledger[owner].entries}
    return _between(before, after, (), held)


def _between(before: Any, after: Any, path: _Path, held: _Held) -> Record | None:
    if before == after:
        return None
    if (blocks := changed_blocks(path, before, after)) is not None:
        return {"blocks": blocks, "was_absent": before is None}
    if path in shared_places():
        return {"was": before, "now": after, "label": f"{shared_places()[path][0]}: {path[-1]}"}
    sides = [side for side in (before, after) if side not in (None, "")]
    if sides and all(isinstance(side, dict) for side in sides):
        return _section(before, after, path, held)
    are_lists = all(isinstance(side, list) and all(isinstance(row, dict) for row in side) for side in sides)
    if path in one_row_lists() or (sides and are_lists):
        return _rows(before or [], after or [], path, held)
    return {"was": before, "now": after}


def _rows(before: list[Record], after: list[Record], path: _Path, held: _Held) -> Record:
    if path not in one_row_lists():
        return _List(before, after, path, held).undo()
    row = _section(only_row(before), only_row(after), path, held)
    return {"fields": {"0": row}} | ({} if before else {"was": None, "emptied": {}})


def _section(before: Any, after: Any, path: _Path, held: _Held) -> Record:
    old, new = before or {}, after or {}
    # The plain values of a new section, such as the ledger's version, stay for as long as anyone has rows in it.
    plain = {} if old else {name: value for name, value in new.items() if isinstance(value, str)}
    plain = {name: value for name, value in plain.items() if (*path, name) not in shared_places()}
    names = dict.fromkeys(old | new)
    tabbed = [name for name in names if list_types().get((*path, name), OWN_LIST).block]
    rest = [name for name in names if not tabbed or name not in (*tabbed, SEPARATORS)]
    parts = {name: _between(old.get(name), new.get(name), (*path, name), held) for name in rest}
    for name in tabbed:
        if any(old.get(part) != new.get(part) for part in (name, SEPARATORS)):
            parts[name] = _TabbedList(old, new, (*path, name), held).undo()
    fields = {name: part for name, part in parts.items() if part and name not in plain}
    return {"fields": fields} | ({} if old else {"was": before, "emptied": plain})


class _List:
    """One list before and after. `pairs` gives the new position of each old row that is still there."""

    def __init__(self, before: list[Record], after: list[Record], path: _Path, held: _Held) -> None:
        self.before, self.after, self.path, self.held = before, after, path, held
        self.type = list_types().get(path, OWN_LIST)
        self.pairs = self._pairs()
        self.identity = self._identity_fields()

    def undo(self) -> Record:
        counts = Counter(map(self._identify, self.before))
        paired = set(self.pairs.values())
        added = ((None, row, None) for position, row in enumerate(self.after) if position not in paired)
        return {
            "rows": [self._step(old, new, place, counts) for old, new, place in (*added, *self._altered())],
            "identity": self.identity,
            "nested": sorted(self.type.nested),
            "flags": sorted(self.type.flags),
            "ignored": sorted(self.type.ignored),
            "label": self.type.kind.folder if self.type.kind else None,
        }

    def _identity_fields(self) -> list[str]:
        """The fields that the key depends on."""
        found: set[str] = set()
        same = {new for old, new in self.pairs.items() if self.before[old] == self.after[new]}
        for row in (*self.before, *(row for position, row in enumerate(self.after) if position not in same)):
            key = self.type.key(row)
            found.update([name for name in row.keys() - found if self.type.key(row | {name: ""}) != key])
        return sorted(found)

    def _identify(self, row: Record) -> str:
        return "/".join(tree.text(row, name) for name in self.identity)

    def _pairs(self) -> dict[int, int]:
        """Equal rows pair first, since a key can have several rows."""
        pairs: dict[int, int] = {}
        for describe in (repr, self.type.key):
            taken, free = set(pairs.values()), defaultdict[Hashable, deque[int]](deque)
            for position, row in enumerate(self.after):
                if position not in taken:
                    free[describe(row)].append(position)
            for position, row in enumerate(self.before):
                if position not in pairs and (candidates := free[describe(row)]):
                    pairs[position] = candidates.popleft()
        return pairs

    def _moved(self) -> set[int]:
        """The old positions of the rows that changed places. Others' rows never do, so ours move around them."""
        old, new = sorted(self.pairs), sorted(self.pairs, key=self.pairs.__getitem__)
        runs = tree.differing_runs(list(self._among_others(old)), list(self._among_others(new))) if old != new else []
        return {old[index] for run, _ in runs for index in run}

    def _among_others(self, positions: list[int]) -> Iterator[tuple[int, int]]:
        others, kind = 0, self.type.kind
        for position in positions:
            yield position, others
            others += kind is not None and (kind.folder, kind.key(self.before[position])) not in self.held

    def _altered(self) -> Iterator[tuple[Record, Record | None, Record | None]]:
        """Each old row that was changed, moved or removed; what it became; and its place, if it must return to it."""
        moved, seen, above = self._moved(), Counter[str](), list[str]()
        for position, old in enumerate(self.before):
            new = self.after[self.pairs[position]] if position in self.pairs else None
            if new is None or position in moved:
                yield old, new, {"below": above[: -_NEIGHBOURS - 1 : -1], "at": len(above)}
                continue
            if new != old:
                yield old, new, None
            identity = self._identify(old)
            seen[identity] += 1
            above.append(f"{identity}#{seen[identity]}")

    def _step(self, old: Record | None, new: Record | None, place: Record | None, counts: Counter[str]) -> Record:
        identity = self._identify(new or old or {})
        step: Record = {"id": identity, "count": counts[identity]} | ({"place": place} if place else {})
        if old and new:
            # The firewall refuses to change a withheld value, so the new one is also the old.
            old = old | {name: new[name] for name in new if old.get(name) == WITHHELD}
            inner = [{name: row[name] for name in row if name in self.type.nested} for row in (old, new)]
            if inner[0] != inner[1]:
                parts = {n: _between(old.get(n), new.get(n), (*self.path, n), self.held) for n in inner[0] | inner[1]}
                step["inside"] = {"fields": {name: part for name, part in parts.items() if part}}
            old, new = (row | dict.fromkeys(row.keys() & self.type.nested, "") for row in (old, new))
        if new:
            step["now"] = self.type.hash(new)
        return step | ({"was": old} if old and old != new else {})


class _TabbedList(_List):
    """A list whose order is declared, given the section that holds it and its separators. See `live/php/tabs.php`."""

    def __init__(self, before: Record, after: Record, path: _Path, held: _Held) -> None:
        super().__init__(tree.rows(before, path[-1]), tree.rows(after, path[-1]), path, held)
        self.old, self.new = (TabPlaces(self.type, section, path[-1]) for section in (before, after))

    def undo(self) -> Record:
        block = self.old.block
        tabs = {"field": block.tab_field, "flags": dict(block.tab_flags), "now": self.type.hash(self.after)}
        return super().undo() | {"tabs": tabs | {"were": self.old.separators, "are": self.new.separators}}

    def _identity_fields(self) -> list[str]:
        """The description alone: a hand-made row's key may depend on any field, and ours must be found if edited."""
        return ["descr"]

    def _moved(self) -> set[int]:
        old, new = self.old.sections(), self.new.sections()
        crossed = {i for i, j in self.pairs.items() if old[id(self.before[i])] != new[id(self.after[j])]}
        return super()._moved() | crossed

    def _altered(self) -> Iterator[tuple[Record, Record | None, Record | None]]:
        altered = list(super()._altered())
        beside = self.old.neighbours({id(old) for old, _, place in altered if place})
        indexes = {id(row): index for index, row in enumerate(self.before)}
        for old, new, place in altered:
            yield old, new, place and {"beside": beside[id(old)], "at": place["at"], "index": indexes[id(old)]}

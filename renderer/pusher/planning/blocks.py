"""Putting an owner's blocks in their declared order, and telling a change in git from one on the firewall."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace

from renderer.errors import Problems, Where, first_few, quoted, suggestion
from renderer.pfsense import tree
from renderer.pfsense.changes import Change, Move
from renderer.pfsense.kinds import Entry, Kind
from renderer.pfsense.order import Block, declared_blocks, on_tab, setting_name
from renderer.pfsense.tabs import Line, OrderedBlock, Separator, count_separators
from renderer.pusher.history import OwnerHistory
from renderer.pusher.ledger import Ledger, LedgerKey
from renderer.pusher.planning.request import PlanRequest
from renderer.pusher.planning.tab import Tab
from renderer.shapes import Record


@dataclass
class BlockPlanner:
    """Orders the rows of one kind. Make it before they are edited, and `run` it afterwards."""

    kind: Kind
    block: OrderedBlock
    request: PlanRequest
    config: Record
    ledger: Ledger
    history: OwnerHistory
    changes: list[Change]
    problems: Problems
    refusals: Problems

    def __post_init__(self) -> None:
        self.lines = self.block.lines(self.config, self.kind.path)

    def run(self, entries: Mapping[str, Entry], considered: Container[LedgerKey]) -> None:
        """Move the rows of the `considered` entries to their places, and keep each separator where it was."""
        kind, rows = self.kind, tree.rows(self.config, *self.kind.path)
        tabs = {id(row): self.block.tab(row) for row in rows}
        for name, line in self.lines.items():
            line[:] = [item for item in line if isinstance(item, Separator) or tabs.get(id(item)) == name]
        active = {key for key in entries if (kind.folder, key) in considered}
        blocks = declared_blocks(kind, entries.values(), Where(self.problems)) if active else {}
        held = self._held_rows(rows) if blocks else {}
        hand_made = tabs.keys() - set(map(id, held.values()))
        adopted = {key for folder, key in self.history.adopted if folder == kind.folder}
        owned = self.ledger[self.request.fragments.owner].entries
        for name, block in blocks.items():
            keys = [key for key in block.keys if (kind.folder, key) in owned and tabs.get(id(held.get(key))) == name]
            if not active.isdisjoint(keys):
                ours, recorded = {key: held[key] for key in keys}, self.history.standings.get((kind.folder, name), {})
                tab = Tab(kind, self.lines[name], ours, hand_made, ours.keys() - active, adopted, block.under, recorded)
                self._arrange(name, tab, block, entries)
        for (folder, name), standings in self.history.standings.items():
            for key in [key for key in standings if folder == kind.folder and key in held]:
                if tabs[id(held[key])] != name:
                    del standings[key]
        for line in self.lines.values():
            count_separators(line)

    def _held_rows(self, rows: list[Record]) -> dict[str, Record]:
        """The rows of all owners. Of a row and its copy, it is the first that matches the ledger."""
        digests = {
            key: digest
            for owned in self.ledger.values()
            for (folder, key), digest in owned.entries.items()
            if folder == self.kind.folder
        }
        held: dict[str, Record] = {}
        for row in rows:
            if (key := self.kind.key(row)) in digests and held.setdefault(key, row) is not row:
                held[key] = max(held[key], row, key=lambda one: digests[key].matches(self.kind.fields.normalize(one)))
        return held

    def _arrange(self, name: str, tab: Tab, block: Block, entries: Mapping[str, Entry]) -> None:
        if block.under and not self._has_separator(name, block.under):
            return
        line, moves = tab.arranged()
        dragged = tab.dragged(moves)
        for key, move in moves.items():
            self._record(entries[key], tab.ours[key], move, is_drift=key in dragged)
        self._store(line, {id(tab.ours[key]) for key in moves})
        self.lines[name] = line
        result = replace(tab, line=line)
        if tab.skipped and not result.is_as_declared():
            Where(self.problems, subject=self.kind.folder).warn(
                f"the order{on_tab(name)} is not as declared for as long as you skip {first_few(sorted(tab.skipped))}."
            )
            return
        self.history.standings[self.kind.folder, name] = result.standings()
        if tab.is_redeclared() and not any(c.kind is self.kind and c.key in tab.ours for c in self.changes):
            first = entries[next(key for key in tab.ours if key not in tab.skipped)]
            remark = "its block's order is already so on the firewall"
            self.changes.append(Change("own", self.kind, first.key, {}, {}, first.sources, remark))

    def _has_separator(self, name: str, text: str) -> bool:
        texts = [item.text for item in self.lines[name] if isinstance(item, Separator)]
        where = Where(self.problems, subject=self.kind.folder)
        setting = f"{quoted(text)}{on_tab(name)}, which `{setting_name(self.kind)}.under` in the settings names"
        if text not in texts:
            where.error(
                f"the firewall has no separator {setting}.{suggestion(text, texts)} "
                "Add it in the GUI, or change the setting and render again."
            )
        elif texts.count(text) > 1:
            where.error(f"the firewall has {texts.count(text)} separators {setting}. Rename all but one.")
        return texts.count(text) == 1

    def _record(self, entry: Entry, row: Record, move: Move, *, is_drift: bool) -> None:
        """Make a move part of the entry's change, and refuse to take back one that was made on the firewall."""
        index = next((i for i, c in enumerate(self.changes) if c.kind is self.kind and c.key == entry.key), None)
        if index is None:
            index, same = len(self.changes), self.kind.fields.normalize(row)
            self.changes.append(Change("change", self.kind, entry.key, same, same, entry.sources, notes=(entry.notes,)))
        change = self.changes[index]
        remark = change.remark or ("drift: the order was changed on the firewall" if is_drift else "")
        self.changes[index] = replace(
            change, action="add" if change.action == "add" else "change", move=move, remark=remark
        )
        if is_drift and not self.request.options.overwrite_drift:
            state = "is out of place, like the row above it" if move.follows else f"stands {move.before}"
            fix = "move both" if move.follows else f"put it {move.after}"
            Where(self.refusals, subject=entry.name).error(
                f"{state}, since the order was changed on the firewall, perhaps as an emergency fix. "
                f"Declare that order in git, or use --overwrite-drift to {fix}."
            )

    def _store(self, line: Line, placed: set[int]) -> None:
        """Put some rows where a tab's line has them, each beside a neighbour. All others keep their order."""
        rows = tree.make_list(self.config, *self.kind.path)
        following: dict[int, list[Record]] = {}
        leading = run = list[Record]()
        for row in (item for item in line if not isinstance(item, Separator)):
            if id(row) in placed:
                run.append(row)
            else:
                run = following[id(row)] = []
        first, result = next(iter(following), None), []
        for row in rows:
            if id(row) not in placed:
                result += [*(leading if id(row) == first else []), row, *following.get(id(row), [])]
        rows[:] = result if following else result + leading

"""The history inside config.xml: which entries each owner adopted, and where its blocks and deleted entries stood.

It lies beside the ledger, because an older pusher rewrites the ledger from the fields that it knows. Such a pusher
leaves the history stale, so the ledger alone says who holds an entry.
"""

from dataclasses import asdict, dataclass, field, replace

from renderer.pfsense import tree
from renderer.pusher.ledger import Ledger, LedgerKey, OwnerLedger
from renderer.shapes import Record

HISTORY_PATH = ("installedpackages", "pfgitops_history")
MOST_PLACES = 200


@dataclass(frozen=True, slots=True)
class Place:
    """Where a deleted entry stood: ahead of the entry `successor`, or last if that is empty.

    A `pinned` place did not follow from the entry's name, as when the administrator chose it.
    """

    successor: str
    pinned: bool


@dataclass(frozen=True, slots=True)
class Standing:
    """Where an apply left an entry of a block: under the separator with this `text`, `below` a hand-made row.

    Entries with the same `run` had no hand-made row between them. Every pfSense can store any letter in a `text`.
    """

    text: str
    below: str
    run: str


@dataclass
class OwnerHistory:
    """One owner's part of the history. `places` has the latest deletion last.

    `standings` has the entries of each block from the top, by the kind's folder and the tab.
    """

    adopted: set[LedgerKey] = field(default_factory=set)
    places: dict[LedgerKey, Place] = field(default_factory=dict)
    standings: dict[tuple[str, str], dict[str, Standing]] = field(default_factory=dict)

    def note_released(self, folder: str, key: str) -> None:
        """Part an entry's block where it stands, so that it is no drift once it counts as made by hand."""
        for (kind, _), block in self.standings.items():
            if kind == folder and key in block:
                place = list(block).index(key)
                block.update({k: replace(block[k], run=f"{block[k].run}.{place}") for k in list(block)[place:]})


def read_history(config: Record, ledger: Ledger, owner: str) -> OwnerHistory:
    """Read an owner's history. An entry that it took over from another owner stays adopted."""
    history = OwnerHistory()
    for item in tree.rows(config, *HISTORY_PATH, "item"):
        name = tree.text(item, "owner")
        if name == owner or name not in ledger:
            history.adopted |= _adopted(item)
            blocks = _standings(item)
            history.standings = history.standings | blocks if name == owner else blocks | history.standings
        if name == owner:
            history.places = {
                _key(row): Place(tree.text(row, "successor"), "pinned" in row)
                for row in tree.rows(item, "deleted", "row")
            }
    return history


def write_history(config: Record, ledger: Ledger, owner: str, history: OwnerHistory) -> None:
    """Put an owner's history into a config, and drop what no owner in the ledger has a use for."""
    held_by_others = {key for name in ledger.keys() - {owner} for key in ledger[name].entries}
    items = [
        item
        for item in tree.rows(config, *HISTORY_PATH, "item")
        if (name := tree.text(item, "owner")) != owner and (name in ledger or _adopted(item) & held_by_others)
    ]
    if facts := _facts(history, ledger.get(owner, OwnerLedger())):
        items.append({"owner": owner} | facts)
    if items:
        tree.make_list(config, *HISTORY_PATH, "item")[:] = sorted(items, key=lambda item: tree.text(item, "owner"))
    elif tree.get(config, *HISTORY_PATH) is not None:
        del config[HISTORY_PATH[0]][HISTORY_PATH[1]]


def _facts(history: OwnerHistory, owned: OwnerLedger) -> Record:
    adopted = [{"kind": kind, "name": key} for kind, key in sorted(history.adopted & owned.entries.keys())]
    deleted = [
        {"kind": kind, "name": key, "successor": place.successor} | ({"pinned": "yes"} if place.pinned else {})
        for (kind, key), place in history.places.items()
        if (kind, key) not in owned.entries
    ]
    blocks = [
        {name: text for name, text in ({"kind": kind, "name": key, "on": tab} | asdict(standing)).items() if text}
        for (kind, tab), block in sorted(history.standings.items())
        for key, standing in block.items()
        if (kind, key) in owned.entries
    ]
    parts = {"adopted": adopted, "deleted": deleted[-MOST_PLACES:], "blocks": blocks}
    return {tag: {"row": rows} for tag, rows in parts.items() if rows}


def _standings(item: Record) -> dict[tuple[str, str], dict[str, Standing]]:
    blocks: dict[tuple[str, str], dict[str, Standing]] = {}
    for row in tree.rows(item, "blocks", "row"):
        kind, key, tab, *standing = (tree.text(row, name) for name in ("kind", "name", "on", "text", "below", "run"))
        blocks.setdefault((kind, tab), {})[key] = Standing(*standing)
    return blocks


def _adopted(item: Record) -> set[LedgerKey]:
    return set(map(_key, tree.rows(item, "adopted", "row")))


def _key(row: Record) -> LedgerKey:
    return tree.text(row, "kind"), tree.text(row, "name")

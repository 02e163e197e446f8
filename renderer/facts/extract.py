"""From a config to its facts. The owner's entries are left out, so that its applies do not change them."""

from collections import Counter

from renderer.facts.fields import allowed_part
from renderer.facts.model import ANALYSED, ORDERED, OURS, FirewallFacts, is_managed
from renderer.pfsense import tree
from renderer.pfsense.kinds import Kind
from renderer.pfsense.storage import SharedStorage
from renderer.pfsense.tabs import Line, OrderedBlock, Separator, count_separators
from renderer.pusher.history import OwnerHistory, read_history
from renderer.pusher.ledger import OwnerLedger, read_ledger
from renderer.shapes import Record

# The keys of an owner's rows, by the rows' identities.
_Held = dict[int, str]


def extract_facts(config: Record, owner: str) -> FirewallFacts:
    """The facts of a config, for the repository of this owner."""
    ledger = read_ledger(config)
    owned, history = ledger.get(owner, OwnerLedger()), read_history(config, ledger, owner)
    config = tree.copied(config)
    placeholders: dict[Kind, dict[int, Record]] = {}
    for kind in ANALYSED:
        if isinstance(kind.storage, SharedStorage):
            for key in [key for folder, key in owned.entries if folder == kind.folder]:
                kind.storage.write(config, kind.path, key, None)
        elif rows := kind.records(config):
            held = _held(kind, rows, owned)
            placed = _placed(kind, config, held, history)
            rows = _sorted(kind, [row for row in rows if id(row) not in held or id(row) in placed], config)
            tree.make_list(config, *kind.path)[:] = rows
            placeholders[kind] = {index: placed[id(row)] for index, row in enumerate(rows) if id(row) in placed}
    config = allowed_part(config)
    for kind, by_index in placeholders.items():
        for index, placeholder in by_index.items():
            tree.make_list(config, *kind.path)[index] = placeholder
    return FirewallFacts(config)


def _held(kind: Kind, rows: list[Record], owned: OwnerLedger) -> _Held:
    """The owner's rows. Of a row and its copy, it is the first that matches the ledger."""
    found: dict[str, Record] = {}
    for row in rows:
        key = kind.key(row)
        if (digest := owned.entries.get((kind.folder, key))) and found.setdefault(key, row) is not row:
            found[key] = max(found[key], row, key=lambda one: digest.matches(kind.fields.normalize(one)))
    return {id(row): key for key, row in found.items()}


def _placed(kind: Kind, config: Record, held: _Held, history: OwnerHistory) -> dict[int, Record]:
    """The placeholders of those of the owner's rows that need one, by the rows' identities."""
    adopted = {key for folder, key in history.adopted if folder == kind.folder}
    if kind.block:
        placed = _away_from_home(kind, kind.block, config, held, history)
    else:
        placed = _out_of_turn(kind.records(config), held, adopted) if kind.sorted_by_key else {}
    return {
        row: {OURS: held[row], **where, **({"adopted": "yes"} if held[row] in adopted else {})}
        for row, where in placed.items()
    }


def _away_from_home(
    kind: Kind, block: OrderedBlock, config: Record, held: _Held, history: OwnerHistory
) -> dict[int, Record]:
    """The rows of the blocks that a new block would not replace in place. The separators stop counting the others."""
    placed: dict[int, Record] = {}
    copies = Counter(map(kind.key, kind.records(config)))
    for tab, line in block.lines(config, kind.path).items():
        ours = [item for item in line if isinstance(item, dict) and id(item) in held]
        rest = [item for item in line if id(item) not in held]
        under = next((standing.text for standing in history.standings.get((kind.folder, tab), {}).values()), "")
        home = _home(kind, rest, under)
        if line[home : home + len(ours)] == ours and all(copies[held[id(row)]] == 1 for row in ours):
            count_separators(rest)
            continue
        for row in ours:
            where = {"interface": block.tab_field and tree.text(row, block.tab_field), "under": under}
            placed[id(row)] = {name: text for name, text in where.items() if text}
    return placed


def _home(kind: Kind, line: Line, under: str) -> int:
    """Where a new block goes: last, or under its separator and any other owners' rows there."""
    start = next((i + 1 for i, item in enumerate(line) if isinstance(item, Separator) and item.text == under), None)
    if not under or start is None:
        return len(line)
    rest = enumerate(line[start:], start)
    return next((i for i, item in rest if isinstance(item, Separator) or not is_managed(kind, item)), len(line))


def _out_of_turn(rows: list[Record], held: _Held, adopted: set[str]) -> dict[int, Record]:
    """The owner's rows, but for those at the end of the list that their keys alone would bring there."""
    made = sorted(set(held.values()) - adopted)
    while made and held.get(id(rows[-1])) == made[-1]:
        rows.pop()
        made.pop()
    return {id(row): {} for row in rows if id(row) in held}


def _sorted(kind: Kind, rows: list[Record], config: Record) -> list[Record]:
    """Rows in an order that no GUI save changes. A save regroups the rules by tab, but groups of interfaces overlap."""
    if kind not in ORDERED:
        return sorted(rows, key=kind.key)
    if not (block := kind.block):
        return rows
    apart = {*(tree.get(config, "interfaces") or ()), *block.tab_flags.values()}
    return sorted(rows, key=lambda row: tab if (tab := block.tab(row)) in apart else "")

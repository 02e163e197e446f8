"""The changes of order between two sides. An entry whose neighbour came or went has not moved."""

from collections.abc import Iterator
from itertools import pairwise

from renderer.errors import Problems, Where, quoted
from renderer.pfsense.changes import Move
from renderer.pfsense.findings import Statement
from renderer.pfsense.kinds import Kind
from renderer.pfsense.order import Block, declared_blocks, staying
from renderer.review.side import Side
from renderer.services.registry import KINDS


def moves_between(old: Side, new: Side, notices: list[Statement]) -> dict[str, Move]:
    """Moves and new places, by fragment. A broken order is a fault of the new side, or a notice of the old."""
    moves: dict[str, Move] = {}
    for kind in KINDS.values():
        if kind.block and _files(old, kind) != _files(new, kind):
            faults = Problems()
            before, after = _blocks(old, kind, faults), _blocks(new, kind, new.faults)
            if faults:
                words = "the order in {} was broken before this change"
                notices.append(Statement("order", words, (kind.folder,), kind.folder))
            for tab, block in after.items():
                if tab in before or not (faults or old.faults):
                    found = _moves(before.get(tab, Block([])), block)
                    moves |= {f"{kind.entry_name(key)}.xml": move for key, move in found}
    return moves


def _files(side: Side, kind: Kind) -> dict[str, bytes]:
    return {path: data for path, data in side.files.items() if path.startswith(f"{kind.folder}/")}


def _blocks(side: Side, kind: Kind, faults: Problems) -> dict[str, Block]:
    entries = [side.entry(path) for path in sorted(_files(side, kind))]
    # A file that cannot be read is reported by itself.
    return declared_blocks(kind, filter(None, entries), Where(faults, side.name)) if all(entries) else {}


def _moves(before: Block, after: Block) -> Iterator[tuple[str, Move]]:
    was, now = _places(before), _places(after)
    in_order = staying(before.keys, after.keys)
    for key in now:
        if key not in was:
            yield key, Move(None, now[key] if key != after.keys[0] else f"{now[key]}, {_home(after)}")
        elif before.under != after.under:
            yield key, Move(f"{was[key]}, {_home(before)}", f"{now[key]}, {_home(after)}")
        elif key not in in_order:
            yield key, Move(was[key], now[key])


def _places(block: Block) -> dict[str, str]:
    return dict.fromkeys(block.keys[:1], "first of ours") | {
        key: f"below {above}" for above, key in pairwise(block.keys)
    }


def _home(block: Block) -> str:
    return f"under the separator {quoted(block.under)}" if block.under else "with no separator"

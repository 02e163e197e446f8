"""The difference between two configs, as edits small enough to send."""

from collections.abc import Iterator
from typing import Any

from renderer.pfsense.tree import differing_runs
from renderer.pusher.model import Transaction
from renderer.pusher.targets.shared import changed_blocks, one_row_lists, only_row
from renderer.shapes import Record

Path = list[str | int]


def edits(before: Record, after: Record) -> list[Record]:
    """Edits that turn one config into the other, to be carried out in order.

    `{path, value}` sets a value, or removes it if that is None; `{path, at, drop, items}` splices a list. A section
    that exists is never overwritten whole, since the firewall has more in it than was read. Nor is a shared text:
    `{path, blocks}` changes its marked blocks.
    """
    return list(_between(before, after, []))


def _between(before: Any, after: Any, path: Path) -> Iterator[Record]:
    if before == after:
        return
    if (blocks := changed_blocks(tuple(path), before, after)) is not None:
        if blocks:
            yield {"path": path, "blocks": blocks}
    elif tuple(path) in one_row_lists():
        yield from _between(only_row(before) or {}, only_row(after) or {}, [*path, 0])
    elif isinstance(before, list) and isinstance(after, list):
        yield from _list_edits(before, after, path)
    elif all(side == "" or isinstance(side, dict) for side in (before, after)):
        for key in (after or {}) | (before or {}):
            yield from _between((before or {}).get(key), (after or {}).get(key), [*path, key])
    else:
        yield {"path": path, "value": after}


def _list_edits(before: list[Any], after: list[Any], path: Path) -> Iterator[Record]:
    for old, new in reversed(differing_runs(before, after)):  # from the end, so that positions stay true
        if len(old) == len(new) and all(are_alike(before[i], after[j]) for i, j in zip(old, new, strict=True)):
            for i, j in zip(old, new, strict=True):
                yield from _between(before[i], after[j], [*path, i])
        else:
            yield {"path": path, "at": old.start, "drop": len(old), "items": after[new.start : new.stop]}


def are_alike(before: Any, after: Any) -> bool:
    """Whether one row can be edited into the other field by field, and end up with its fields in the same order."""
    return isinstance(before, dict) and isinstance(after, dict) and list(before) == list(after)


def undo_facts(transaction: Transaction) -> Record:
    """For each service, the changes that turn the expected facts into those of a rollback. False drops a fact."""
    changes = {}
    for name, facts in transaction.facts.items():
        previous = dict.fromkeys(facts, False) | dict(transaction.previous_facts[name])
        changes[name] = {subject: text for subject, text in previous.items() if facts.get(subject, False) != text}
    return changes

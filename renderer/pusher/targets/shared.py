"""The places in config.xml where entries lie among what others wrote, for the edits and the undo alike."""

from functools import cache
from typing import Any

from renderer.pfsense.storage import MarkedBlocks, Path, SectionFields
from renderer.services.registry import KINDS
from renderer.shapes import Record


@cache
def shared_places() -> dict[Path, tuple[str, SectionFields | MarkedBlocks]]:
    """The path of each field and text that holds entries, with their kind's folder and storage."""
    places: dict[Path, tuple[str, SectionFields | MarkedBlocks]] = {}
    for kind in KINDS.values():
        if isinstance(kind.storage, SectionFields):
            places |= {(*kind.path, name): (kind.folder, kind.storage) for name in kind.storage.names}
        elif isinstance(kind.storage, MarkedBlocks):
            places[kind.path] = kind.folder, kind.storage
    return places


@cache
def one_row_lists() -> set[Path]:
    """The lists whose only row is a settings section. A read returns just some of its fields."""
    return {kind.path for kind in KINDS.values() if isinstance(kind.storage, SectionFields) and kind.storage.one_row}


def only_row(node: Any) -> Any:
    """The row of such a list; None if it has none."""
    return node[0] if isinstance(node, list) and node else None


def changed_blocks(path: tuple[str | int, ...], before: Any, after: Any) -> list[Record] | None:
    """Each block that differs: its pattern, what it was and what it is now. None if the path is no shared text."""
    folder, storage = shared_places().get(tuple(map(str, path)), ("", None))
    if not isinstance(storage, MarkedBlocks):
        return None
    old, new = storage.blocks(before), storage.blocks(after)
    return [
        {"label": f"{folder}: {key}", "pattern": storage.pattern(key), "was": old.get(key, ""), "now": new.get(key, "")}
        for key in old | new
        if old.get(key) != new.get(key)
    ]

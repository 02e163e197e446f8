"""What the undo knows of each list in config.xml: how its rows are told apart, and which of their fields count."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any

from renderer.pfsense.fields import Ignored, PrivateKey
from renderer.pfsense.kinds import Kind
from renderer.pfsense.storage import Path
from renderer.pfsense.tabs import OrderedBlock
from renderer.services.registry import KINDS
from renderer.shapes import Record


@dataclass(frozen=True)
class ListType:
    """How the rows of a list are told apart. Without a kind, it is one of pfgitops's own lists, such as the ledger."""

    key: Callable[[Record], Hashable]
    nested: frozenset[str]
    ignored: frozenset[str] = frozenset()
    flags: frozenset[str] = frozenset()
    """The fields that are on when they are there, even if empty."""
    kind: Kind | None = None

    @property
    def block(self) -> OrderedBlock | None:
        return self.kind.block if self.kind else None

    def hash(self, node: Any) -> str:
        """What `pfgitops_row_hash` gives for a row, or for a list of them."""
        return hashlib.sha256(self._content(node)).hexdigest()[:16]

    def _content(self, node: Any) -> bytes:
        """A row as one text, without empty fields or those that pfSense fills in by itself."""
        if isinstance(node, str):
            return node.encode()
        children = sorted(node.items()) if isinstance(node, dict) else [("", item) for item in node]
        texts = (
            (name, b"on" if name in self.flags else self._content(child))
            for name, child in children
            if name not in self.ignored
        )
        return b"".join(b"%s:%d:%s" % (name.encode(), len(text), text) for name, text in texts if text)


OWN_LIST = ListType(lambda row: (row.get("owner"), row.get("kind"), row.get("name")), frozenset({"row"}))


@cache
def list_types() -> dict[Path, ListType]:
    """The lists that hold entries, by their paths."""
    types = {}
    for kind in KINDS.values():
        nested = frozenset(inner.path[0] for inner in KINDS.values() if inner.parent is kind)
        fields = [field for definition in kind.fields.nested() for field in definition.fields.items()]
        ignored = frozenset(name for name, shape in fields if isinstance(shape, Ignored | PrivateKey)) - nested
        ignored -= {name for name, shape in fields if isinstance(shape, Ignored) and shape.required}  # we write those
        flags = kind.fields.switches
        types[(kind.parent.path if kind.parent else ()) + kind.path] = ListType(kind.key, nested, ignored, flags, kind)
    return types

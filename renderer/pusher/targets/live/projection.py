"""The parts of config.xml that a read returns: the managed lists and what references need. Never keys or users."""

from functools import cache, reduce
from typing import Any

from renderer.exposure.reads import READS as ANALYSED
from renderer.pfsense import tree
from renderer.pfsense.fields import WITHHELD
from renderer.pfsense.kinds import Kind
from renderer.pfsense.service import projection
from renderer.pfsense.tabs import SEPARATORS
from renderer.pusher.history import HISTORY_PATH
from renderer.pusher.ledger import LEDGER_PATH
from renderer.services.registry import KINDS, SERVICES
from renderer.shapes import Record

_READS = (
    projection("", "version"),
    projection("system", "hostname domain"),
    projection("hasync", "synchronizetoip"),
    *(projection(store, "refid descr") for store in ("ca", "crl")),
)


@cache
def whole_projection() -> Record:
    """A tree of the keys to return. True takes a whole subtree, False only whether it is set, and `*` every key.

    `keyless` takes a whole section, but with tokens in place of its private keys; see php/keys.php.
    """
    lists = [projection("/".join(path[:-1]), path[-1]) for path in (LEDGER_PATH, HISTORY_PATH)]
    lists += [_entries(kind) for kind in KINDS.values() if kind.parent is None]
    merged: Record = reduce(
        _merge, [*_READS, *ANALYSED, *lists, *(part for service in SERVICES.values() for part in service.reads)]
    )
    return merged | {"cert": "keyless"}


def without_keys(config: Record) -> Record:
    """A config that can be compared with another, whether it holds private keys or a read's tokens for them."""
    return config | {"cert": [row | {"prv": ""} for row in tree.rows(config, "cert")]}


def _entries(kind: Kind) -> Record:
    wanted = kind.storage.reads(kind.path) | ({SEPARATORS: True} if kind.block else {})
    for key in reversed(kind.path[:-1]):
        wanted = {key: wanted}
    return wanted


def withheld_fields() -> list[Record]:
    """The fields of hand-made entries that a read replaces with a fixed text."""
    return [{"path": kind.path, "field": name, "text": WITHHELD} for kind in KINDS.values() for name in kind.withheld]


def _merge(first: Any, second: Any) -> Any:
    if isinstance(first, str) and isinstance(second, str):
        return first if first == second else f"{first}|{second}"
    if isinstance(first, bool) or isinstance(second, bool):
        return first is True or second is True or first or second
    merged = first | {key: _merge(first[key], value) if key in first else value for key, value in second.items()}
    # A read takes a named key's part in place of that of `*`, so the former must hold the latter.
    return {key: _merge(value, merged["*"]) if "*" in merged and key != "*" else value for key, value in merged.items()}

"""What deserves a look in the change of one entry."""

from collections.abc import Iterator

from renderer.errors import first_few
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Statement
from renderer.pfsense.kinds import BACKEND, FRONTEND
from renderer.services.haproxy.describe import binds
from renderer.services.haproxy.reach import CERTIFICATE_FIELDS, raw_fields
from renderer.services.haproxy.routing.conditions import is_compact
from renderer.services.haproxy.routing.routes import is_active
from renderer.shapes import Record


def entry_attention(change: Change) -> Iterator[Statement]:
    """Deletions, new listeners, raw text, certificates, and what the pusher remarks on."""
    for topic, words, *values in _findings(change):
        yield Statement(topic, f"{change.kind.noun} {{}} {words}", (change.key, *values), change.name, change.sources)


def has_server(backend: Record) -> bool:
    """Whether a backend has a server that can take requests."""
    return any(row.get("status") in (None, "backup") for row in tree.rows(backend, "ha_servers"))


def _findings(change: Change) -> Iterator[tuple[str, ...]]:
    if change.note:
        yield "remark", "is marked {}", change.note
    if change.action == "remove":
        yield "deletion", "is deleted"
    elif change.alters_service and change.kind in (FRONTEND, BACKEND):
        yield from _haproxy(change)


def _haproxy(change: Change) -> Iterator[tuple[str, ...]]:
    before, after = change.before, change.after
    yield from (("listener", "opens the listener {}", each) for each in binds(after) if each not in binds(before))
    if is_active(before) and not is_active(after):
        yield "deletion", "is switched off"
    if has_server(before) and not has_server(after):
        yield "deletion", "loses its last server"
    if fields := sorted({field for field, _ in _raw_texts(before) ^ _raw_texts(after)}):
        yield "raw", "changes raw HAProxy text in {}", first_few(fields, 6)
    old, new = _certificates(before), _certificates(after)
    if old != new:
        shown = (
            first_few(sorted(change.labels.get(value, value) for _, value in side)) or "none" for side in (new, old)
        )
        yield "certificate", "changes its certificates to {}, from {}", *shown


def _raw_texts(record: Record) -> set[tuple[str, str]]:
    """Each raw text with its field. A new server with the same text as the others adds none."""
    rows = [(f"{name}.", row) for name in record for row in tree.rows(record, name)]
    plain = {name: value for name, value in record.items() if not isinstance(value, list)}
    return {
        (prefix + field, str(row.get("value" if field == "expression" else field)))
        for prefix, row in [("", plain), *rows]
        for field in raw_fields(row)
        if not (field in ("expression", "customcustomaction") and is_compact(row))
    }


def _certificates(record: Record) -> set[tuple[str, str]]:
    return {(tag, str(value)) for tag, value in tree.leaves(record) if tag.startswith(CERTIFICATE_FIELDS)}

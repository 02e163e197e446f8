"""Which changes to HAProxy's entries deserve a look, which need a flag, and which are routine."""

from collections import defaultdict
from collections.abc import Iterator

from renderer.errors import first_few
from renderer.pfsense import tree
from renderer.pfsense.addresses import is_ip
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import EntryLookup, Sentence, loss_of_most, settings_of
from renderer.pfsense.kinds import Entry
from renderer.pfsense.records import Normalized
from renderer.pfsense.sources import TenantTest, changed_sources
from renderer.services.haproxy.describe import binds
from renderer.services.haproxy.reach import CERTIFICATE_FIELDS, raw_fields
from renderer.services.haproxy.routing.conditions import is_compact
from renderer.services.haproxy.routing.routes import host_sources, is_active

_SERVER_PLACE = ("name", "address", "port")


def frontend_risks(change: Change) -> Iterator[Sentence]:
    """A frontend's risks: new listeners, being switched off, raw text and certificates."""
    before = binds(change.before)
    yield from (("listener", "opens the listener {}", bind) for bind in binds(change.after) if bind not in before)
    if is_active(change.before) and not is_active(change.after):
        yield "deletion", "is switched off"
    yield from _common_risks(change)


def frontend_source_risks(before: Entry, after: Entry, is_tenant: TenantTest, /) -> Iterator[Sentence]:
    """A frontend's other sources. Those of a compact one come and go with its hosts, which the routes tell of."""
    if not host_sources(after.notes):
        yield from changed_sources(before, after, is_tenant)


def backend_risks(change: Change) -> Iterator[Sentence]:
    """A backend's risks: the loss of most or all of its servers, raw text and certificates."""
    if _loses_last_server(change):
        yield "deletion", "loses its last server"
    else:
        yield from loss_of_most(len(_lost_servers(change)), len(_usable_servers(change.before)), "server")
    yield from _common_risks(change)


def guard_last_server(change: Change) -> Iterator[str]:
    """Object to leaving a backend with no server that takes requests."""
    if change.action == "change" and _loses_last_server(change):
        yield f"take the last server from {change.name}"


def only_nodes_change(changes: list[Change], _lookup: EntryLookup, /) -> bool:
    """Whether these backends only gain and lose servers, as they do when nodes come and go."""
    return all(
        change.action == "change"
        and change.differing() == ["ha_servers"]
        and _keeps_server_settings(change.before, change.after)
        and _adds_only_addresses(change)
        for change in changes
    )


def _usable_servers(backend: Normalized) -> list[Normalized]:
    """The servers that can take requests."""
    return [row for row in tree.rows(backend, "ha_servers") if row.get("status") in (None, "backup")]


def _has_server(backend: Normalized) -> bool:
    return bool(_usable_servers(backend))


def _lost_servers(change: Change) -> list[Normalized]:
    """The usable servers of which neither the name nor the address stays in use."""
    identities = ("name", "address")
    kept = {(field, row[field]) for row in _usable_servers(change.after) for field in identities if field in row}
    return [
        row
        for row in _usable_servers(change.before)
        if kept.isdisjoint((field, row.get(field)) for field in identities)
    ]


def _loses_last_server(change: Change) -> bool:
    return _has_server(change.before) and not _has_server(change.after)


def _common_risks(change: Change) -> Iterator[Sentence]:
    if fields := sorted({field for field, _ in _raw_texts(change.before) ^ _raw_texts(change.after)}):
        yield "raw", "changes raw HAProxy text in {}", first_few(fields, 6)
    old, new = _certificates(change.before), _certificates(change.after)
    if old != new:
        now, was = (first_few(sorted(change.labels.get(value, value) for _, value in side)) for side in (new, old))
        if was:
            yield "certificate", "changes its certificates to {}, from {}", now or "none", was
        else:
            yield "certificate", "starts to use the certificates {}", now


def _raw_texts(record: Normalized) -> set[tuple[str, str]]:
    """Each raw text with its field. A new server with the same text as the others adds none."""
    rows = [(f"{name}.", row) for name in record for row in tree.rows(record, name)]
    plain = {name: value for name, value in record.items() if not isinstance(value, list)}
    return {
        (prefix + field, str(row.get("value" if field == "expression" else field)))
        for prefix, row in [("", plain), *rows]
        for field in raw_fields(row)
        if not (field in ("expression", "customcustomaction") and is_compact(row))
    }


def _certificates(record: Normalized) -> set[tuple[str, str]]:
    return {(tag, str(value)) for tag, value in tree.leaves(record) if tag.startswith(CERTIFICATE_FIELDS)}


def _keeps_server_settings(before: Normalized, after: Normalized) -> bool:
    """Whether no setting comes or goes, and each server that keeps its name or its address keeps its settings."""
    old, new = _server_settings(before), _server_settings(after)
    return _has_server(before) and _has_server(after) and all(old[key] == new[key] for key in old if key in new)


def _server_settings(backend: Normalized) -> dict[tuple[str, str], set[str]]:
    found = defaultdict(set)
    for row in tree.rows(backend, "ha_servers"):
        for key in (("all", ""), *((field, tree.text(row, field)) for field in ("name", "address"))):
            found[key].add(settings_of(row, but=_SERVER_PLACE))
    return found


def _adds_only_addresses(change: Change) -> bool:
    """Whether the new servers are all IP addresses on ports already in use.

    Another port is another service, and a host name can lead anywhere.
    """
    ports, addresses = (
        {tree.text(row, field) for row in tree.rows(change.after, "ha_servers")}
        - {tree.text(row, field) for row in tree.rows(change.before, "ha_servers")}
        for field in ("port", "address")
    )
    return not ports and all(map(is_ip, addresses))

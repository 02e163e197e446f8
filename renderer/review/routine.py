"""Which changes may be merged without a person. Whatever is not listed here may not."""

from collections import defaultdict

from renderer.pfsense import tree
from renderer.pfsense.addresses import is_ip
from renderer.pfsense.changes import Change, is_mass_deletion
from renderer.pfsense.findings import EntryLookup
from renderer.pfsense.kinds import BACKEND, FIREWALL_ALIAS, FRR_NEIGHBOR, HOSTS, OPENBGPD_NEIGHBOR, Kind
from renderer.services.haproxy.risks import has_server
from renderer.shapes import Record

_SERVER = ("name", "address", "port")
_NEIGHBOUR = ("peer", "neighbor", "descr")


def is_routine(changes: list[Change], lookup: EntryLookup) -> bool:
    """Whether these are only the changes that nodes and load balancers bring as they come and go."""
    neighbours: dict[Kind, list[Change]] = defaultdict(list)
    for change in changes:
        if change.note:
            return False
        if change.kind in (FRR_NEIGHBOR, OPENBGPD_NEIGHBOR) and change.action in ("add", "remove"):
            neighbours[change.kind].append(change)
        elif change.action != "change" or not _only_members(change):
            return False
    return all(_like_the_others(kind, group, lookup) for kind, group in neighbours.items())


def _only_members(change: Change) -> bool:
    fields = change.differing()
    if change.kind is BACKEND:
        return fields == ["ha_servers"] and _only_places(change.before, change.after) and _like_nodes(change)
    if change.kind is FIREWALL_ALIAS:
        before, after = (
            {m for m in side.get("address", "").split() if "/" in m} for side in (change.before, change.after)
        )
        return (
            fields == ["address"] and "address" in change.after and before == after
        )  # no node or Service is a network
    return change.kind in HOSTS.values() and fields == ["ip"]


def _only_places(before: Record, after: Record) -> bool:
    """No setting comes or goes, and a server that keeps its name or its address keeps its settings."""
    old, new = (_server_settings(side) for side in (before, after))
    return has_server(before) and has_server(after) and all(old[key] == new[key] for key in old if key in new)


def _like_nodes(change: Change) -> bool:
    """Another port is another service, and a host name can lead anywhere. A node that joins brings neither."""
    ports, addresses = (
        {tree.text(row, field) for row in tree.rows(change.after, "ha_servers")}
        - {tree.text(row, field) for row in tree.rows(change.before, "ha_servers")}
        for field in ("port", "address")
    )
    return not ports and all(map(is_ip, addresses))


def _server_settings(backend: Record) -> dict[tuple[str, str], set[str]]:
    found = defaultdict(set)
    for row in tree.rows(backend, "ha_servers"):
        for key in (("all", ""), *((field, tree.text(row, field)) for field in ("name", "address"))):
            found[key].add(_settings(row, _SERVER))
    return found


def _like_the_others(kind: Kind, changes: list[Change], lookup: EntryLookup) -> bool:
    """Some neighbour stays, all have the same settings, and no more go than `apply` lets go unasked."""
    now = [_settings(neighbour, _NEIGHBOUR) for neighbour in lookup.each(kind)]
    removed = [_settings(change.before, _NEIGHBOUR) for change in changes if change.action == "remove"]
    staying = len(now) - (len(changes) - len(removed))
    many = is_mass_deletion(len(removed), staying + len(removed))
    return staying > 0 and not many and len({*now, *removed}) == 1


def _settings(record: Record, but: tuple[str, ...]) -> str:
    return repr([(name, record[name]) for name in sorted(record) if name not in but])

"""What BGP neighbours refer to. Both packages drop an unknown name without a word."""

from collections.abc import Iterator, Mapping

from renderer.errors import Problems, Where, first_few, suggestion
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Fault
from renderer.pfsense.kinds import Entry, Kind
from renderer.services.bgp.fields import FRR_LISTS
from renderer.services.bgp.kinds import FRR_GROUP, FRR_NEIGHBOR, OPENBGPD_NEIGHBOR
from renderer.services.bgp.prefix_lists import PREFIX_LIST
from renderer.services.bgp.settings import BGP_SETTING, FRR_SETTING, hand_made_neighbors, is_on, other_uses
from renderer.services.bgp.storage import is_group
from renderer.shapes import Record


def frr_faults(config: Record, _wanted: Mapping[str, Entry], /) -> Iterator[Fault]:
    """The broken references of FRR's neighbours."""
    yield from _frr_groups(tree.rows(config, *FRR_NEIGHBOR.path))
    yield from _frr_lists(config)


def check_frr_plan(before: Record, after: Record, changes: list[Change], problems: Problems) -> None:
    """Report what a plan does to the parts of FRR that were made by hand."""
    names = {tree.text(row, "name") for row in PREFIX_LIST.records(after)}
    route_maps = tree.rows(after, "installedpackages", "frrglobalroutemaps", "config")
    sessions = hand_made_neighbors(after) if is_on(before, "frr") and is_on(before, "frrbgp") else []
    for change in changes:
        where = Where(problems, subject=change.name)
        if change.kind is PREFIX_LIST and change.action == "remove" and (name := change.before["name"]) not in names:
            for row in (row for row in route_maps if name in (row.get("prefix_match"), row.get("nexthop_pl"))):
                where.error(
                    f"the route map {tree.text(row, 'name')!r} matches on it, and without it would match every route. "
                    "Change that on the firewall first."
                )
        elif change.kind in (FRR_SETTING, BGP_SETTING) and (change.action, change.key) == ("add", "enable"):
            neighbors = [f"neighbour {peer}" for peer in hand_made_neighbors(after)]
            if woken := other_uses(after) if change.kind is FRR_SETTING else neighbors:
                where.warn(f"switching it on also starts what was set up by hand: {first_few(woken)}.")
        elif change.kind is BGP_SETTING and change.alters_service and sessions:
            where.warn(f"changing it also resets the hand-made sessions with {first_few(sessions)}.")


def openbgpd_faults(config: Record, _wanted: Mapping[str, Entry], /) -> Iterator[Fault]:
    """The broken references of OpenBGPD's neighbours."""
    groups = [tree.text(row, "name") for row in tree.rows(config, "installedpackages", "openbgpdgroups", "config")]
    for row in tree.rows(config, *OPENBGPD_NEIGHBOR.path):
        if (group := tree.text(row, "groupname")) and group not in groups:
            fix = suggestion(group, groups).strip() or "Add it under Services > OpenBGPD > Groups."
            yield Fault(OPENBGPD_NEIGHBOR, OPENBGPD_NEIGHBOR.key(row), "groupname", _no_group(group), fix)


def _frr_lists(config: Record) -> Iterator[Fault]:
    for field, section in FRR_LISTS.items():
        names = [tree.text(row, "name") for row in tree.rows(config, "installedpackages", section, "config")]
        for row in tree.rows(config, *FRR_NEIGHBOR.path):
            if (name := tree.text(row, field)) not in ("", "none", *names):
                fix = suggestion(name, names).strip() or "Add it under Services > FRR first."
                yield Fault(
                    _kind(row),
                    FRR_NEIGHBOR.key(row),
                    field,
                    f"{name!r} does not exist, so nothing is filtered.",
                    fix,
                )


def _frr_groups(rows: list[Record]) -> Iterator[Fault]:
    groups = {tree.text(row, "peer"): row for row in rows if is_group(row)}
    for row in rows:
        group, key = tree.text(row, "peergroup"), FRR_NEIGHBOR.key(row)
        if group in ("", "none"):
            continue
        if group not in groups:
            fix = suggestion(group, groups).strip() or "Add a neighbour of that name under Services > FRR BGP."
            yield Fault(FRR_NEIGHBOR, key, "peergroup", _no_group(group), fix)
        elif not (row.get("asnum") or groups[group].get("asnum")):
            problem = f"neither it nor its group {group!r} has a remote AS, so it would never peer."
            yield Fault(FRR_NEIGHBOR, key, "asnum", problem, "Set one.")


def _kind(row: Record) -> Kind:
    return FRR_GROUP if is_group(row) else FRR_NEIGHBOR


def _no_group(group: str) -> str:
    return f"the peer group {group!r} does not exist."

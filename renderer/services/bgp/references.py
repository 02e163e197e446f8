"""What BGP neighbours refer to. Both packages drop an unknown name without a word."""

from collections.abc import Iterator, Mapping

from renderer.errors import suggestion
from renderer.pfsense import tree
from renderer.pfsense.addresses import is_ip
from renderer.pfsense.findings import Fault
from renderer.pfsense.kinds import Entry
from renderer.services.bgp.fields import FRR_LISTS
from renderer.services.bgp.kinds import FRR_NEIGHBOR, OPENBGPD_NEIGHBOR
from renderer.shapes import Record


def frr_faults(config: Record, _wanted: Mapping[str, Entry], /) -> Iterator[Fault]:
    """The broken references of FRR's neighbours."""
    yield from _frr_groups(tree.rows(config, *FRR_NEIGHBOR.path))
    yield from _frr_lists(config)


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
                    FRR_NEIGHBOR,
                    FRR_NEIGHBOR.key(row),
                    field,
                    f"{name!r} does not exist, so nothing is filtered.",
                    fix,
                )


def _frr_groups(rows: list[Record]) -> Iterator[Fault]:
    groups = {tree.text(row, "peer"): row for row in rows if not is_ip(tree.text(row, "peer"))}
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


def _no_group(group: str) -> str:
    return f"the peer group {group!r} does not exist."

"""Which changes to BGP neighbours and groups deserve a look, and which are routine."""

from collections.abc import Iterator

from renderer.pfsense.changes import Change, is_mass_deletion
from renderer.pfsense.findings import EntryLookup, Overview, Sentence, Statement, loss_of_most, settings_of

_IDENTITY = ("peer", "neighbor", "descr")


def describe_group(change: Change) -> Iterator[Sentence]:
    """Say that a group comes or goes, or peers with another AS."""
    old, new = (side.get("asnum", "unset") for side in (change.before, change.after))
    if change.action == "add":
        yield "entry", "BGP peer group {} is added, for AS {}", change.key, new
    elif change.action == "remove":
        yield "entry", "BGP peer group {} is deleted, with the routes that it learnt", change.key
    elif old != new:
        yield "entry", "BGP peer group {} is now for AS {}, not {}", change.key, new, old


def group_risks(change: Change) -> Iterator[Sentence]:
    """Point out what interrupts or widens a group's routes."""
    if change.action == "change" and "asnum" in change.differing():
        yield "route", "resets its sessions"
    if change.action == "change" and any(name.endswith(("_in", "_out")) for name in change.differing()):
        yield "route", "changes its filters"


def neighbors_overview(changes: list[Change], lookup: EntryLookup) -> Overview:
    """Point out the loss of most neighbours."""
    removed = [change for change in changes if change.action == "remove"]
    if not removed:
        return Overview()
    added = sum(change.action == "add" for change in changes)
    total = len(list(lookup.owned(removed[0].kind))) - added + len(removed)
    losses = loss_of_most(len(removed), total, "neighbour")
    return Overview([Statement(topic, f"BGP {words}", (), removed[0].name) for topic, words in losses])


def only_nodes_change(changes: list[Change], lookup: EntryLookup) -> bool:
    """Whether neighbours only come and go, as nodes do.

    Some must stay, all must have the same settings, and no more may go than `apply` lets go unasked.
    """
    if any(change.action == "change" for change in changes):
        return False
    now = [settings_of(neighbor, but=_IDENTITY) for neighbor in lookup.owned(changes[0].kind)]
    removed = [settings_of(change.before, but=_IDENTITY) for change in changes if change.action == "remove"]
    staying = len(now) - (len(changes) - len(removed))
    return staying > 0 and not is_mass_deletion(len(removed), staying + len(removed)) and len({*now, *removed}) == 1

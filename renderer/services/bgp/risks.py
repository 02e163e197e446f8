"""Which changes to BGP neighbours are routine."""

from renderer.pfsense.changes import Change, is_mass_deletion
from renderer.pfsense.findings import EntryLookup, settings_of

_IDENTITY = ("peer", "neighbor", "descr")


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

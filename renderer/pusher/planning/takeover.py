"""The rows on a firewall that an owner's claims stand for: what kubernetes-pfsense-controller left there."""

from collections.abc import Set as AbstractSet

from renderer.fragments.claims_file import claim_of
from renderer.pfsense import tree
from renderer.pusher.planning.inventory import Inventory, StoredRow

NOTE = "taken over from the controller"


def claimed_rows(inventory: Inventory, claims: AbstractSet[str]) -> dict[str, list[StoredRow]]:
    """The claimed rows, by key. Several rows of one key are duplicates that the controller made.

    A row needs the controller's mark, since its state does not say which DNS service has a name, nor whether someone
    has since made that name by hand. A kind whose entries it did not always mark is the exception.
    """
    if not claims:
        return {}
    claimed = {}
    for key, found in inventory.found.items():
        listed = [stored for stored in found if claim_of(stored.kind, stored.record) in claims]
        unmarked = listed if not inventory.kind.always_marked and len(listed) == 1 else []
        if rows := list(filter(is_marked, listed)) or unmarked:
            claimed[key] = rows
    return claimed


def is_marked(stored: StoredRow) -> bool:
    """Whether a row's description is the controller's."""
    mark = stored.kind.controller_mark(stored.row)
    return any(tree.text(stored.row, field) == mark for field in ("descr", "desc", "description"))

"""The rows on a firewall that an owner's claims stand for: what kubernetes-pfsense-controller left there."""

from collections.abc import Set as AbstractSet

from renderer.fragments.claims_file import claim_of
from renderer.pfsense import tree
from renderer.pfsense.kinds import NEIGHBORS
from renderer.pusher.planning.inventory import Inventory, StoredRow

NOTE = "taken over from the controller"
_MARK = "created by kpc - do not edit"
_PEER_FIELDS = dict(NEIGHBORS.values())


def claimed_rows(inventory: Inventory, claims: AbstractSet[str]) -> dict[str, list[StoredRow]]:
    """The claimed rows, by key. Several rows of one key are duplicates that the controller made.

    A row needs the controller's mark, since its state does not say which DNS service has a name, nor whether someone
    has since made that name by hand. Only HAProxy's entries count without: the declarative ones never had a mark.
    """
    claimed = {}
    for key, found in inventory.found.items() if claims else ():
        listed = [each for each in found if claim_of(each.kind, each.record) in claims]
        unmarked = listed if inventory.kind.service == "haproxy" and len(listed) == 1 else []
        if rows := list(filter(is_marked, listed)) or unmarked:
            claimed[key] = rows
    return claimed


def is_marked(found: StoredRow) -> bool:
    """Whether a row's description is the controller's."""
    peer_field = _PEER_FIELDS.get(found.kind)
    mark = f"kpc-{tree.text(found.row, peer_field)}" if peer_field else _MARK
    return any(tree.text(found.row, field) == mark for field in ("descr", "desc", "description"))

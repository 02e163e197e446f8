"""The guards that look at a plan as a whole."""

import shlex
from collections import Counter
from collections.abc import Container

from renderer.errors import Where, counted, quoted
from renderer.pfsense.changes import MOST_DELETED_PERCENT, MOST_DELETES, Change, is_mass_deletion
from renderer.pusher.ledger import LedgerKey
from renderer.pusher.planning.request import PlanRequest
from renderer.services.registry import SERVICES
from renderer.shapes import Record


def guard_deletes(changes: list[Change], owned: list[tuple[str, str]], refusals: Where) -> None:
    """Refuse what an empty or partial rendering would look like."""
    way_past = "If that is meant, use --allow-deletes."
    removed = Counter(change.kind for change in changes if change.action == "remove")
    forgotten = sum(change.action == "forget" for change in changes)
    if removed and removed.total() + forgotten == len(owned):
        refusals.error(f"this would delete all that this owner has: {counted(removed.total(), 'entry')}. {way_past}")
        return
    for kind, number in removed.items():
        total = sum(folder == kind.folder for folder, _ in owned)
        if is_mass_deletion(number, total):
            limit = f"more than {MOST_DELETES} and over {MOST_DELETED_PERCENT}%"
            refusals.error(f"this would delete {number} of the {total} entries in {kind.folder}, {limit}. {way_past}")
    for change in changes:
        for loss in SERVICES[change.kind.service].guards(change):
            refusals.error(f"this would {loss}. {way_past}")


def guard_adopted(changes: list[Change], adopted: Container[LedgerKey], refusals: Where) -> None:
    """Refuse to delete what was made by hand, as reverting an import would."""
    names = [c.name for c in changes if c.action == "remove" and (c.kind.folder, c.key) in adopted]
    if names:
        refusals.error(
            f"this would delete {counted(len(names), 'adopted entry')}, first made by hand. If that is meant, use "
            f"--allow-deletes. To manage them by hand again, run `pfgitops release {shlex.join(names)}`."
        )


def guard_exposure(request: PlanRequest, before: Record, after: Record, changes: list[Change], refusals: Where) -> None:
    """Refuse to open the firewall's own administration to the internet, or to take its ports."""
    if request.options.allow_exposure:
        return
    for service in SERVICES.values():
        for exposure in service.exposures(before, after, changes, request.fragments.entries):
            refusals.error(f"this would {exposure} If that is meant, use --allow-exposure.")


def guard_expected(digest: str, expected: tuple[str, ...], refusals: Where) -> None:
    """Refuse a plan other than the one that was reviewed."""
    if expected and digest not in (text.strip().lower() for text in expected):
        refusals.error(
            f"this plan's digest is {digest}, not {' or '.join(map(quoted, expected))}: the firewall or the fragments "
            f"have changed since that plan. Review this one, then use --expect {digest}."
        )

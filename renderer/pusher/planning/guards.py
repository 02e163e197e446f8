"""The guards that look at a plan as a whole."""

from collections import Counter

from renderer.errors import Where, counted, quoted
from renderer.fragments.git import Commit
from renderer.pfsense.changes import MOST_DELETED_PERCENT, MOST_DELETES, Change, is_mass_deletion
from renderer.pusher.ledger import OwnerLedger
from renderer.pusher.model import moment
from renderer.services.registry import SERVICES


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


def guard_older(commit: Commit, last: OwnerLedger, refusals: Where) -> None:
    """Refuse a commit from before the one last applied, such as that of a pipeline run that is started again."""
    if last.commit and commit.is_older_than(last.commit, last.time):
        refusals.error(
            f"commit {commit.id[:12]} is older than {last.commit[:12]} of {moment(last.time)}, which was applied last. "
            "To roll back on purpose, use --allow-older."
        )


def guard_expected(digest: str, expected: tuple[str, ...], refusals: Where) -> None:
    """Refuse a plan other than the one that was reviewed."""
    if expected and digest not in (text.strip().lower() for text in expected):
        refusals.error(
            f"this plan's digest is {digest}, not {' or '.join(map(quoted, expected))}: the firewall or the fragments "
            f"have changed since that plan. Review this one, then use --expect {digest}."
        )

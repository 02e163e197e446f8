"""The review of two commits. Only the files that differ are parsed, and those that the review then asks for."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from renderer.errors import PfgitopsError, Problems, Where
from renderer.exposure.scope import can_alter_exposure
from renderer.fragments import layout
from renderer.pfsense.changes import Action, Change, Report
from renderer.pfsense.findings import Statement
from renderer.pfsense.kinds import Entry
from renderer.pfsense.sources import TenantTest
from renderer.project.location import facts_path
from renderer.review.build import build_review
from renderer.review.carried import carried_changes
from renderer.review.history import Versions, history_risks, warn_if_shallow
from renderer.review.model import Review
from renderer.review.order import moves_between
from renderer.review.side import Side, normalize, read_side
from renderer.services.registry import SERVICES, in_restart_order


def review_commits(
    folder: Path | None, base: str, head: str | None, is_tenant: TenantTest, problems: Problems
) -> Review:
    """Compare the fragments in two commits. With no `head`, the second side is the work tree."""
    old, new = read_side(folder, base), read_side(folder, head)
    if not (old.files or new.files):
        Where(problems, new.name).warn("holds no fragments on either side. If they are elsewhere, give --dir.")
    notices = [*_ownership(old, new), *_new_faults(old, new), *carried_changes(old, new)]
    notices += (_unreadable(path) for path in layout.CARRIED if any(fault.file.endswith(path) for fault in old.faults))
    changes, versions, moves = [], [], moves_between(old, new, notices)
    for path in sorted(old.files.keys() | new.files.keys()):
        differs = path in moves or old.files.get(path) != new.files.get(path)
        if differs and path not in (layout.MARKER, layout.CLAIMS, *layout.CARRIED):
            before, after = old.entry(path), new.entry(path)
            if before is None and path in old.files:  # a pull request must be able to mend a broken file
                notices.append(_unreadable(path))
            versions.append(Versions(path, before, after))
            if (entry := after or before) and (path in moves or normalize(before) != normalize(after)):
                changes.append(replace(_change(entry, before, after), move=moves.get(path)))
    new.faults.stop_on_errors()
    restarts = in_restart_order({change.kind.service for change in changes if SERVICES[change.kind.service].has_daemon})
    if changes:
        notices += history_risks(versions, old.commit, is_tenant)
    notices += (new_facts := list(_facts_changes(base, head)))
    exposure, relevant = None, list(filter(can_alter_exposure, changes))
    if relevant or new_facts or new.assertions:
        from renderer.review.exposure import exposure_of_commits  # noqa: PLC0415

        exposure = exposure_of_commits(old, new, relevant, problems)
    review = build_review(Report(changes, restarts), new, notices, exposure)
    if review.review_class == "routine" and old.commit:
        warn_if_shallow(old.commit, problems)
    return review


def _facts_changes(base: str, head: str | None) -> Iterator[Statement]:
    """Later reviews rest on the facts, so a change of them always needs a person."""
    if facts_path(head) or facts_path(base):
        from renderer.facts.repository import has_same_facts  # noqa: PLC0415 - slow to import

        if not has_same_facts(base, head):
            yield Statement("facts", "the firewall's facts change, and later reviews will rest on them", ())


def _new_faults(old: Side, new: Side) -> Iterator[Statement]:
    known = set(old.passed_over())
    for fault in new.passed_over():
        if fault not in known:
            yield Statement("fault", "rendering passed over an error: {}", (fault,), layout.MARKER)


def _unreadable(path: str) -> Statement:
    return Statement("remark", "{} could not be read before this change", (path,), path)


def _ownership(old: Side, new: Side) -> Iterator[Statement]:
    was, now = "", new.owner()
    try:
        was = old.owner()
    except PfgitopsError:
        if not now:
            raise
        yield _unreadable(layout.MARKER)
    if was and now and was != now:
        words = "the owner changes from {} to {}, so the next apply needs --take-over"
        yield Statement("owner", words, (was, now), layout.MARKER)
    before, after = old.files.get(layout.CLAIMS), new.files.get(layout.CLAIMS)
    if before != after:
        verb = "is added" if before is None else "is removed" if after is None else "changes"
        words = f"{{}} {verb}; it lists the entries that a first apply may take"
        yield Statement("owner", words, (layout.CLAIMS,), layout.CLAIMS)


def _change(entry: Entry, before: Entry | None, after: Entry | None) -> Change:
    action: Action = "change" if before and after else "add" if after else "remove"
    notes = tuple(side.notes for side in (before, after) if side)
    return Change(action, entry.kind, entry.key, normalize(before), normalize(after), entry.sources, notes=notes)

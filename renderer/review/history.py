"""What only git can tell of a change: that an entry has other sources than before, or that it undoes a commit."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from renderer.errors import Problems, Where
from renderer.fragments.git import Commit
from renderer.fragments.recent import FolderEdit, is_history_cut_short, recent_edits
from renderer.pfsense.findings import Sentence, Statement
from renderer.pfsense.kinds import Entry
from renderer.pfsense.records import Normalized
from renderer.pfsense.sources import TenantTest
from renderer.review.side import Side, normalize

RECENT_COMMITS = 5


class Versions(NamedTuple):
    """A fragment's entry before and after a change; None where it is absent."""

    path: str
    before: Entry | None
    after: Entry | None

    def statement(self, sentence: Sentence) -> Statement:
        """A sentence that continues from the entry's noun and key."""
        entry, (topic, words, *values) = self.after or self.before, sentence
        assert entry  # noqa: S101 - only an entry that changes has a sentence
        return Statement(topic, f"{entry.kind.noun} {{}} {words}", (entry.key, *values), entry.name, entry.sources)


def history_risks(fragments: list[Versions], base: Commit | None, is_tenant: TenantTest) -> Iterator[Statement]:
    """What deserves a look in the fragments that differ from those in the commit `base`."""
    for versions in fragments:
        if versions.before and versions.after:
            yield from map(
                versions.statement, versions.after.kind.source_risks(versions.before, versions.after, is_tenant)
            )
    if base:
        yield from _undone_commits(fragments, base)


def warn_if_shallow(base: Commit, problems: Problems) -> None:
    """Warn if the clone lacks commits that a change might undo."""
    if is_history_cut_short(base, RECENT_COMMITS):
        Where(problems).warn(
            "this clone is shallow, so a change that undoes a recent commit may pass as routine. "
            "Fetch the whole history; in a workflow, set `fetch-depth: 0`."
        )


def _undone_commits(fragments: list[Versions], base: Commit) -> Iterator[Statement]:
    """For each entry, the latest of the recent commits whose change to it is undone."""
    pending = {versions.path: versions for versions in fragments}
    deleted = {versions.path for versions in fragments if versions.after is None}
    for edit in recent_edits(base, RECENT_COMMITS):
        for path in _undone_paths(edit, pending, deleted):
            words = "undoes its change in commit {}: this is a revert, or it is flapping"
            yield pending.pop(path).statement(("undo", words, edit.commit.id[:12]))


def _undone_paths(edit: FolderEdit, pending: dict[str, Versions], deleted: set[str]) -> list[str]:
    # One of many entries that came together may go, as a node does, without undoing their commit.
    undone = sorted(edit.added & pending.keys()) if edit.added <= deleted else []
    old, new = (Side.of(edit.commit.id, files) for files in edit.contents(pending.keys() - edit.added))
    for path in old.files:
        earlier = normalize(old.entry(path)), normalize(new.entry(path))
        is_readable = bool(earlier[1]) or path not in new.files
        if is_readable and _undoes(earlier, (normalize(pending[path].before), normalize(pending[path].after))):
            undone.append(path)
    return [path for path in undone if pending[path].before or pending[path].after]


def _undoes(earlier: tuple[Normalized, Normalized], change: tuple[Normalized, Normalized]) -> bool:
    """Whether a change restores the entry as it was before an earlier one, or brings back all that it removed."""
    (was, became), (before, after) = earlier, change
    if was == became or before == after:
        return False
    removed = _parts(was) - _parts(became)
    return after == was or (bool(removed) and removed <= _parts(after) - _parts(before))


def _parts(record: Normalized) -> set[tuple[str, str]]:
    """A record's rows and words, each with its field."""
    return {
        (field, str(part))
        for field, value in record.items()
        for part in (value if isinstance(value, list) else re.split(r"[\s,]+", str(value)))
    }

"""The review of two commits. Only the files that differ are parsed, and those that the review then asks for."""

from collections.abc import Iterator
from pathlib import Path

from renderer.errors import PfgitopsError, Problems, Where
from renderer.fragments import layout
from renderer.pfsense.changes import Action, Change, Report
from renderer.pfsense.kinds import KINDS, Entry
from renderer.review.build import judge
from renderer.review.model import Review, Statement
from renderer.review.sides import Side, essence, read_side
from renderer.services.haproxy.routing.routes import host_sources


def review_commits(folder: Path | None, base: str, head: str | None, problems: Problems) -> Review:
    """Compare the fragments in two commits. With no `head`, the second side is the work tree."""
    old, new = read_side(folder, base), read_side(folder, head)
    if not (old.files or new.files):
        Where(problems, new.name).warn("holds no fragments on either side. If they are elsewhere, give --dir.")
    notices = list(_ownership(old, new))
    changes = []
    for path in sorted(old.files.keys() | new.files.keys()):
        if path not in (layout.MARKER, layout.CLAIMS) and old.files.get(path) != new.files.get(path):
            before, after = old.entry(path), new.entry(path)
            if before is None and path in old.files:  # a pull request must be able to mend a broken file
                notices.append(_unreadable(path))
            if (entry := after or before) and essence(before) != essence(after):
                changes.append(_change(entry, before, after))
    new.faults.stop_on_errors()
    services = {change.kind.service for change in changes}
    restarts = [name for name in dict.fromkeys(kind.service for kind in KINDS.values()) if name in services]
    return judge(Report(changes, restarts), new, notices)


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
    hosts = host_sources(before.notes if before else {}) | host_sources(entry.notes)
    return Change(action, entry.kind, entry.key, essence(before), essence(after), entry.sources, hosts=hosts)

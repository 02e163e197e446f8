"""The review of two commits. Only the files that differ are parsed, and those that the review then asks for."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from renderer.errors import PfgitopsError, Problems, Where, fatal
from renderer.fragments import layout
from renderer.fragments.folder import read_folder
from renderer.fragments.git import find_commit
from renderer.fragments.reader import read_fragments
from renderer.pfsense.changes import Action, Change, Report
from renderer.pfsense.findings import Statement
from renderer.pfsense.kinds import Entry, Kind
from renderer.pfsense.records import Normalized
from renderer.project.location import chosen_output, fragments_folder, output_in_file, settings_file
from renderer.review.build import build_review
from renderer.review.model import Review
from renderer.services.registry import in_restart_order

_ANY_MARKER = {layout.MARKER: layout.marker("any")}


@dataclass
class Side:
    """A folder's files, by their paths within it. `name` is how messages name the folder."""

    name: str
    files: dict[str, bytes]
    faults: Problems = field(default_factory=Problems)

    def owner(self) -> str:
        if not self.files:
            return ""
        if layout.MARKER not in self.files:
            raise fatal(f"holds no {layout.MARKER}, so it is not a folder of fragments. Check --dir.", self.name)
        return str(layout.read_json_file(self.files[layout.MARKER], f"{self.name}/{layout.MARKER}")["owner"])

    def entry(self, path: str) -> Entry | None:
        if path not in self.files:
            return None
        try:
            return next(iter(read_fragments(_ANY_MARKER | {path: self.files[path]}, self.name).entries.values()), None)
        except PfgitopsError as error:
            self.faults += error.problems
            return None

    def find(self, kind: Kind, key: str) -> Normalized:
        return _normalize(self.entry(f"{kind.entry_name(key)}.xml"))

    def owned(self, kind: Kind) -> Iterator[Normalized]:
        return self.search(kind, lambda _text: True)

    def search(self, kind: Kind, test: Callable[[str], object], but: Container[str] = ()) -> Iterator[Normalized]:
        for path in sorted(path for path in self.files if path.startswith(f"{kind.folder}/")):
            if path.removesuffix(".xml") not in but and test(self.files[path].decode(errors="replace")):
                yield _normalize(self.entry(path))


def _normalize(entry: Entry | None) -> Normalized:
    """What an entry means to pfSense; empty if there is none."""
    return entry.kind.fields.normalize(entry.record) if entry else {}


def read_side(given: Path | None, revision: str | None) -> Side:
    """The folder that is given, or else the one that this side's own settings name. No revision is the work tree."""
    folder = fragments_folder(given)
    if revision is None:
        name, files = str(folder), read_folder(folder)
    else:
        commit = find_commit(chosen_output(given) or _folder_in(revision) or folder, revision)
        name, files = f"{commit.id[:12]}:{commit.folder}", commit.files()
    kept = (path for path in files if not layout.is_bystander(path))
    return Side(name, {path: files[path].replace(b"\r\n", b"\n") for path in kept})


def _folder_in(revision: str) -> Path | None:
    """The `output` of the settings as they stand in a commit; None if it has none that can be read."""
    if (path := settings_file(None)) is None:
        return None
    try:
        content = find_commit(path, revision).content()
        return output_in_file(path, content) if content else None
    except PfgitopsError:
        return None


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
            if (entry := after or before) and _normalize(before) != _normalize(after):
                changes.append(_change(entry, before, after))
    new.faults.stop_on_errors()
    restarts = in_restart_order({change.kind.service for change in changes})
    return build_review(Report(changes, restarts), new, notices)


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
    return Change(action, entry.kind, entry.key, _normalize(before), _normalize(after), entry.sources, notes=notes)

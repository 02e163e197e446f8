"""The review of two commits. Only the files that differ are parsed, and those that the review then asks for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from renderer.errors import PfgitopsError, Problems, Where, fatal
from renderer.fragments import layout
from renderer.fragments.changes import Action, Change, Report
from renderer.fragments.folder import read_folder
from renderer.fragments.git import find_commit
from renderer.fragments.reader import read_fragments
from renderer.pfsense.kinds import KINDS, Entry, Kind
from renderer.review.judge import judge
from renderer.review.model import Review, Statement
from renderer.review.routes import host_sources
from renderer.shapes import Record

_ANY_MARKER = {layout.MARKER: layout.marker("any")}


@dataclass
class _Side:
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

    def find(self, kind: Kind, key: str) -> Record:
        return _essence(self.entry(f"{kind.name(key)}.xml"))

    def each(self, kind: Kind, naming: str = "") -> Iterator[Record]:
        text, folder = f">{naming}<".encode() if naming else b"", f"{kind.folder}/"
        paths = sorted(path for path, data in self.files.items() if path.startswith(folder) and text in data)
        return (_essence(self.entry(path)) for path in paths)


def review_commits(folder: Path, base: str, head: str | None, problems: Problems) -> Review:
    """Compare the fragments in two commits. With no `head`, the second side is the work tree."""
    old, new = _read_side(folder, base), _read_side(folder, head)
    if not (old.files or new.files):
        Where(problems, str(folder)).warn("holds no fragments on either side. If they are elsewhere, give --dir.")
    notices = list(_ownership(old, new))
    changes = []
    for path in sorted(old.files.keys() | new.files.keys()):
        if path not in (layout.MARKER, layout.CLAIMS) and old.files.get(path) != new.files.get(path):
            before, after = old.entry(path), new.entry(path)
            if before is None and path in old.files:  # a pull request must be able to mend a broken file
                notices.append(Statement("remark", "{} could not be read before this change", (path,), path))
            if (entry := after or before) and _essence(before) != _essence(after):
                changes.append(_change(entry, before, after))
    new.faults.stop_on_errors()
    services = {change.kind.service for change in changes}
    restarts = [name for name in dict.fromkeys(kind.service for kind in KINDS.values()) if name in services]
    return judge(Report(changes, restarts), new, notices)


def _read_side(folder: Path, revision: str | None) -> _Side:
    if revision is None:
        name, files = str(folder), read_folder(folder)
    else:
        commit = find_commit(folder, revision)
        name, files = f"{commit.id[:12]}:{commit.folder}", commit.files()
    kept = (path for path in files if not layout.is_bystander(path))
    return _Side(name, {path: files[path].replace(b"\r\n", b"\n") for path in kept})


def _ownership(old: _Side, new: _Side) -> Iterator[Statement]:
    was, now = old.owner(), new.owner()
    if was and now and was != now:
        words = "the owner changes from {} to {}, so the next apply needs --take-over"
        yield Statement("owner", words, (was, now), layout.MARKER)
    before, after = old.files.get(layout.CLAIMS), new.files.get(layout.CLAIMS)
    if before != after:
        verb = "is added" if before is None else "is removed" if after is None else "changes"
        words = f"{{}} {verb}; it lists the entries that a first apply may take"
        yield Statement("owner", words, (layout.CLAIMS,), layout.CLAIMS)


def _essence(entry: Entry | None) -> Record:
    return entry.kind.shape.essence(entry.record) if entry else {}


def _change(entry: Entry, before: Entry | None, after: Entry | None) -> Change:
    action: Action = "change" if before and after else "add" if after else "remove"
    hosts = host_sources(before.notes if before else {}) | host_sources(entry.notes)
    return Change(action, entry.kind, entry.key, _essence(before), _essence(after), entry.sources, hosts=hosts)

"""One side of a `diff`: the fragments of a commit or of the work tree, parsed only when asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from renderer import yaml_reader
from renderer.errors import PfgitopsError, Problems, fatal
from renderer.files import decode
from renderer.fragments import layout
from renderer.fragments.folder import read_folder
from renderer.fragments.git import find_commit
from renderer.fragments.reader import read_fragments
from renderer.pfsense import tree
from renderer.pfsense.kinds import FRONTEND, Entry, Kind
from renderer.project.location import DEFAULT_OUTPUT, chosen_output, fragments_folder, settings_file
from renderer.services.haproxy.routing.routes import mentions
from renderer.shapes import Record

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

    def find(self, kind: Kind, key: str) -> Record:
        return essence(self.entry(f"{kind.name(key)}.xml"))

    def each(self, kind: Kind, naming: str = "") -> Iterator[Record]:
        text, folder = f">{naming}<".encode() if naming else b"", f"{kind.folder}/"
        paths = sorted(path for path, data in self.files.items() if path.startswith(folder) and text in data)
        return (essence(self.entry(path)) for path in paths)

    def frontends(self, hosts: set[str], but: set[str]) -> Iterator[Record]:
        for path, data in self.files.items():
            is_other = path.startswith(f"{FRONTEND.folder}/") and path.removesuffix(".xml") not in but
            if is_other and mentions(data.decode(errors="replace"), hosts):
                yield essence(self.entry(path))


def essence(entry: Entry | None) -> Record:
    """What an entry means to pfSense; empty if there is none."""
    return entry.kind.shape.essence(entry.record) if entry else {}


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
        found = yaml_reader.parse(decode(find_commit(path, revision).content(), path), str(path))
    except PfgitopsError:
        return None
    output = tree.text(found[0], "output") or DEFAULT_OUTPUT if found else ""
    return path.parent / output if output and output.isprintable() else None

"""One side of a comparison: a folder of fragments, each parsed only when it is asked for."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from renderer.errors import PfgitopsError, Problems, fatal
from renderer.exposure.assertions import Assertion
from renderer.fragments import layout
from renderer.fragments.carried import CARRIED_ASSERTIONS, CARRIED_PROBES, Carried
from renderer.fragments.folder import read_folder
from renderer.fragments.git import Commit, find_commit
from renderer.fragments.probes import ProbeSpec
from renderer.fragments.reader import read_fragments
from renderer.pfsense.kinds import Entry, Kind
from renderer.pfsense.records import Normalized
from renderer.project.location import chosen_output, fragments_folder, output_in_file, settings_file

T = TypeVar("T")
_ANY_MARKER = {layout.MARKER: layout.marker("any")}


@dataclass
class Side:
    """A folder's files, by their paths within it. `name` is how messages name the folder."""

    name: str
    files: dict[str, bytes]
    commit: Commit | None = None
    faults: Problems = field(default_factory=Problems)

    def owner(self) -> str:
        if not self.files:
            return ""
        if layout.MARKER not in self.files:
            raise fatal(f"holds no {layout.MARKER}, so it is not a folder of fragments. Check --dir.", self.name)
        return str(layout.read_json_file(self.files[layout.MARKER], f"{self.name}/{layout.MARKER}")["owner"])

    @classmethod
    def of(cls, name: str, files: dict[str, bytes], commit: Commit | None = None) -> Self:
        """The side with these files, less those that are not ours, and with Unix line ends."""
        kept = (path for path in files if not layout.is_bystander(path))
        return cls(name, {path: files[path].replace(b"\r\n", b"\n") for path in kept}, commit)

    def passed_over(self) -> list[str]:
        """The errors that `--keep-going` passed over when these files were rendered."""
        try:
            noted = layout.read_json_file(self.files.get(layout.MARKER, b""), layout.MARKER).get("faults")
        except PfgitopsError:
            return []  # reported where the owner is read
        return list(map(str, noted)) if isinstance(noted, list) else []

    @cached_property
    def assertions(self) -> tuple[Assertion, ...]:
        return self._carried(CARRIED_ASSERTIONS)

    @cached_property
    def probes(self) -> tuple[ProbeSpec, ...]:
        return self._carried(CARRIED_PROBES)

    def _carried(self, carried: Carried[T]) -> tuple[T, ...]:
        """The items that can be read. What is wrong with the others is among the `faults`."""
        try:
            return carried.read(self.files, self.name, self.faults)
        except PfgitopsError as error:
            self.faults += error.problems
            return ()

    def entry(self, path: str) -> Entry | None:
        if path not in self.files:
            return None
        try:
            return next(iter(read_fragments(_ANY_MARKER | {path: self.files[path]}, self.name).entries.values()), None)
        except PfgitopsError as error:
            self.faults += error.problems
            return None

    def find(self, kind: Kind, key: str) -> Normalized:
        return normalize(self.entry(f"{kind.entry_name(key)}.xml"))

    def owned(self, kind: Kind) -> Iterator[Normalized]:
        return self.search(kind, lambda _text: True)

    def search(self, kind: Kind, test: Callable[[str], object], but: Container[str] = ()) -> Iterator[Normalized]:
        for path in sorted(path for path in self.files if path.startswith(f"{kind.folder}/")):
            if path.removesuffix(".xml") not in but and test(self.files[path].decode(errors="replace")):
                yield normalize(self.entry(path))


def normalize(entry: Entry | None) -> Normalized:
    """What an entry means to pfSense; empty if there is none."""
    return entry.kind.fields.normalize(entry.record) if entry else {}


def read_side(given: Path | None, revision: str | None) -> Side:
    """The folder that is given, or else the one that this side's own settings name. No revision is the work tree."""
    folder = fragments_folder(given)
    if revision is None:
        return Side.of(str(folder), read_folder(folder))
    commit = find_commit(chosen_output(given) or _folder_in(revision) or folder, revision)
    return Side.of(f"{commit.id[:12]}:{commit.folder}", commit.files(), commit)


def _folder_in(revision: str) -> Path | None:
    """The `output` of the settings as they stand in a commit; None if it has none that can be read."""
    if (path := settings_file(None)) is None:
        return None
    try:
        content = find_commit(path, revision).content()
        return output_in_file(path, content) if content else None
    except PfgitopsError:
        return None

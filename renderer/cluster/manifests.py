"""Objects from files, folders and standard input."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from renderer import yaml_reader
from renderer.cluster.cluster import Cluster
from renderer.cluster.copies import reconcile
from renderer.cluster.documents import IN_SNAPSHOT, unpack
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.objects import read_object
from renderer.errors import PfgitopsError, Problems, Where
from renderer.files import read_text
from renderer.shapes import Record

_SUFFIXES = (".yaml", ".yml", ".json")
_SHORT_FILE_BYTES = 1024


def read_manifests(
    paths: Iterable[Path], problems: Problems, *, may_be_empty: bool = False, snapshot: Path | None = None
) -> Cluster:
    """The objects that we can use. Others, such as Secrets, are passed over without a word, and so is `snapshot`."""
    objects: dict[str, KubeObject] = {}
    for path in paths:
        known, seen = len(problems), False
        for raw, file in raw_objects(path, problems, snapshot):
            seen = True
            if found := read_object(raw, file, problems):
                found = found.as_cluster_only() if IN_SNAPSHOT in raw else found
                objects[found.subject] = reconcile(objects.get(found.subject, found), found, problems)
        if not (seen or may_be_empty or len(problems) > known):
            # Most likely kubectl failed, and rendering nothing would delete everything.
            Where(problems, _label(path)).error("holds no Kubernetes objects. Check the command that made it.")
    return Cluster(objects)


def raw_objects(path: Path, problems: Problems, omitted: Path | None = None) -> Iterator[tuple[Record, str]]:
    """Every object in a file or under a folder, untrimmed, with the name of its file."""
    for file in _files(path):
        if omitted and os.path.realpath(file) == os.path.realpath(omitted):
            continue
        name, known = _label(file), len(problems)
        try:
            for document in yaml_reader.documents(read_text(file), name, lenient=True):
                for raw in unpack(document, Where(problems, name)):
                    yield raw, name
        except PfgitopsError as error:
            problems[known:] = error.problems  # the file's other problems may only follow from this one


def blank_files(paths: Iterable[Path]) -> list[Path]:
    """The files that hold nothing, not even a comment, as a command that failed leaves its output."""
    files = (file for path in paths for file in _files(path) if file.is_file())
    return [file for file in files if file.stat().st_size < _SHORT_FILE_BYTES and not read_text(file).strip()]


def _label(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def _files(path: Path) -> list[Path]:
    if str(path) == "-" or not path.is_dir():
        return [path]
    # A mounted ConfigMap keeps its real files in a hidden folder, so hidden names are passed over.
    children = sorted(child for child in path.iterdir() if not child.name.startswith("."))
    wanted = (c for c in children if (c.is_dir() and not _loops(c)) or c.suffix.lower() in _SUFFIXES)
    return [file for child in wanted for file in _files(child)]


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and folder.resolve() in (parent.resolve() for parent in folder.absolute().parents)

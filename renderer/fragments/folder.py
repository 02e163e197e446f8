"""The output folder on disk."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from renderer.errors import Problems, Where, fatal
from renderer.files import read_bytes, replace_files
from renderer.fragments import layout
from renderer.services.registry import KINDS


def read_folder(folder: Path) -> dict[str, bytes]:
    """The files of a folder by their paths within it; none if it does not exist."""
    if folder.exists() and not folder.is_dir():
        raise fatal("is a file. Name the folder for the fragments.", folder)
    files: dict[str, bytes] = {}
    pending, total = [""] if folder.exists() else [], 0
    while pending:
        prefix = pending.pop()
        try:
            children = [child for child in os.scandir(folder / prefix) if not child.name.startswith(".")]
        except OSError as error:
            raise fatal(f"cannot be listed: {error.strerror}. Check its permissions.", folder / prefix) from error
        for child in children:
            if child.is_dir(follow_symlinks=False):
                pending.append(f"{prefix}{child.name}/")
            elif child.is_file(follow_symlinks=False):
                files[prefix + child.name] = read_bytes(child.path)
                layout.check_total(total := total + len(files[prefix + child.name]), folder)
            else:
                raise fatal("is a link or a special file, which could lead outside the folder. Remove it.", child.path)
    return files


@dataclass(frozen=True)
class Update:
    """What it takes to make a folder hold the rendered files."""

    folder: Path
    added: dict[str, bytes]
    changed: dict[str, bytes]
    removed: list[str]

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.removed)

    def write(self, also: Mapping[Path, bytes]) -> None:
        """Update the folder, and the files in `also`: all of them, or none if one cannot be written."""
        stale = [self.folder / path for path in self.removed]
        for parent in {path.parent for path in stale if not os.access(path.parent, os.W_OK)}:
            raise fatal("cannot be changed. Check its permissions.", parent)
        replace_files({self.folder / path: data for path, data in (self.added | self.changed).items()} | dict(also))
        for path in stale:
            path.unlink()
            with suppress(OSError):  # stops at the first folder that still holds something
                path.parent.rmdir()
                path.parent.parent.rmdir()


def compare_folder(folder: Path, files: Mapping[str, bytes], problems: Problems) -> Update:
    """Compare rendered files with a folder, which must be empty or ours."""
    _refuse_foreign(folder)
    present = {path: data.replace(b"\r\n", b"\n") for path, data in read_folder(folder).items()}
    others = sorted(
        path for path in present if not (path in files or path == layout.CLAIMS or layout.is_bystander(path))
    )
    if layout.MARKER in present:
        _note_new_owner(folder, present[layout.MARKER], files[layout.MARKER], problems)
    stale = [path for path in others if _is_rendered(path, present[path])]
    for path in sorted(set(others) - set(stale)):
        Where(problems, str(folder / path)).warn(
            "was not rendered, so it is left alone, but `sync` refuses a commit that has it. "
            "Move it out of this folder."
        )
    return Update(
        folder,
        added={path: data for path, data in files.items() if path not in present},
        changed={path: data for path, data in files.items() if present.get(path, data) != data},
        removed=stale,
    )


def _refuse_foreign(folder: Path) -> None:
    """Refuse a folder that holds files but no marker.

    The search stops at the first file, since a mistaken folder may be a whole home directory.
    """
    if os.path.lexists(folder / layout.MARKER):
        return
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if name := min((name for name in files if not name.startswith(".")), default=None):
            path = Path(parent, name).relative_to(folder).as_posix()
            raise fatal(
                f"holds {path} but no {layout.MARKER}, so it is not ours. Choose an empty or new folder.", folder
            )


def _is_rendered(path: str, data: bytes) -> bool:
    is_fragment = path.rpartition("/")[0] in KINDS and path.endswith(".xml") and b"<pfsense sources=" in data
    return is_fragment or path in layout.CARRIED


def _note_new_owner(folder: Path, old_marker: bytes, new_marker: bytes, problems: Problems) -> None:
    old, new = (layout.read_json_file(data, folder / layout.MARKER)["owner"] for data in (old_marker, new_marker))
    if old != new:
        message = f"the owner changes from {old!r} to {new!r}. The next apply will need --take-over {old}."
        Where(problems, str(folder / layout.MARKER)).warn(message)

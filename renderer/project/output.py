"""Bringing the output folder, and the snapshot, in line with a rendering."""

from pathlib import Path

from renderer.cluster.manifests import blank_files
from renderer.cluster.snapshot import snapshot_text
from renderer.errors import Problems, Where, counted
from renderer.files import has_content
from renderer.fragments.folder import Update, compare_folder
from renderer.project.location import chosen_output
from renderer.project.rendering import Rendering


def prepare_output(
    rendering: Rendering, output: Path | None, snapshot: Path | None, problems: Problems
) -> tuple[Update, dict[Path, bytes]]:
    """What must change in the folder, and the snapshot's content if that must change too."""
    update = compare_folder(chosen_output(output) or rendering.settings.output, rendering.files(), problems)
    if update.removed or update.changed:
        for file in blank_files(rendering.paths):
            Where(problems, str(file)).warn(
                "is empty, so the entries of whatever it held are removed. Check the command that made it. "
                "If it is meant to be empty, delete it or put a comment in it."
            )
    if snapshot is None:
        return update, {}
    content = snapshot_text(rendering.observed).encode()
    return update, {} if has_content(snapshot, content) else {snapshot: content}


def describe(update: Update, snapshot: dict[Path, bytes], entries: int, *, written: bool) -> str:
    """A line for each file that changes, and a total."""
    groups = (("+", update.added), ("~", update.changed), ("-", update.removed))
    lines = [f"{sign} {(update.folder / path).as_posix()}" for sign, paths in groups for path in sorted(paths)]
    lines += [f"~ {path.as_posix()}" for path in snapshot]
    if not update:
        state = "up to date"
    elif written:
        state = f"{counted(len(update.added) + len(update.changed), 'file')} written, {len(update.removed):,} removed"
    else:
        state = "out of date. Run `pfgitops render`"
    return "\n".join([*lines, f"{counted(entries, 'fragment')} in {update.folder.as_posix()}: {state}."])

"""Whether someone changed the inputs and forgot to render.

Git and the files' times say cheaply whether that may be so. Only then are the inputs rendered, in memory.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from renderer.errors import PfgitopsError, Problems, Where
from renderer.files import read_bytes, replace_files
from renderer.fragments import layout
from renderer.fragments.folder import read_folder
from renderer.fragments.git import Commit
from renderer.project.location import inputs_in_file, output_in_file, settings_file


def warn_if_stale(folder: Path, commit: Commit | None, revision: str | None, problems: Problems) -> None:
    """Warn if rendering would change the fragments of a revision, or with none those of the work tree.

    It says nothing where the inputs are not at hand, or are those of another folder.
    """
    settings, where = settings_file(None), Where(problems, str(folder))
    with suppress(PfgitopsError, OSError):
        if settings is None or output_in_file(settings, read_bytes(settings)).resolve() != folder.resolve():
            return
        inputs = [settings, *inputs_in_file(settings, read_bytes(settings))]
        rendered_in = commit.last_change() if commit else None
        changed_since = rendered_in if rendered_in and commit and commit.differs_from(rendered_in, inputs) else None
        if (
            commit
            and revision
            and changed_since
            and _is_stale(_render_commit(settings, commit), commit.files(), settings, changed_since)
        ):
            where.warn(
                f"the settings or manifests in commit {commit.id[:12]} changed after these fragments did. "
                "Run `pfgitops render`, and commit the result."
            )
        elif (
            revision in (None, "HEAD")
            and all(path.exists() for path in (folder, *inputs))
            and ((revision is None and changed_since) or _were_edited(inputs, folder, commit))
            and _is_stale(_render(settings), read_folder(folder), settings, changed_since)
        ):
            where.warn("the settings or manifests changed after these fragments did. Run `pfgitops render`.")


def _were_edited(inputs: list[Path], folder: Path, commit: Commit | None) -> bool:
    """Whether an input in the work tree was edited after the last render."""
    edited = max(path.stat().st_mtime for top in inputs for path in (top, *top.rglob("*")) if path.exists())
    # Replacing a fragment sets its folder's time.
    is_newer = edited > max((Path(parent).stat().st_mtime for parent, _, _ in os.walk(folder)), default=edited)
    if commit is None:
        return is_newer
    if commit.has_uncommitted(inputs):
        return is_newer or not commit.has_uncommitted_changes()
    return is_newer and int(edited) <= commit.time  # a later time is that of a checkout


def _is_stale(wanted: dict[str, bytes] | None, files: dict[str, bytes], settings: Path, since: Commit | None) -> bool:
    """Whether the inputs give other fragments than these, and than they gave in the commit `since`.

    The second comparison spares those who render from more than git holds, such as a cluster with no snapshot.
    """
    present = {
        path: data.replace(b"\r\n", b"\n")
        for path, data in files.items()
        if path != layout.CLAIMS and not layout.is_bystander(path)
    }
    return wanted != present and (since is None or wanted != _render_commit(settings, since))


def _render_commit(settings: Path, commit: Commit) -> dict[str, bytes] | None:
    """The fragments that a commit's inputs give; None if they are at fault."""
    (name,) = commit.paths_of([settings]) or [""]
    if not (content := replace(commit, folder=name).content() if name else b""):
        raise FileNotFoundError(settings)
    files = {name: content}
    for path in commit.paths_of(inputs_in_file(settings, content)):
        found = replace(commit, folder="" if path == "." else path)
        inside = {f"{path}/{child}": data for child, data in found.files().items()}
        files |= inside or {path: found.content()}
    with TemporaryDirectory() as copy:
        replace_files({Path(copy, path): data for path, data in files.items()})
        return _render(Path(copy, name))


def _render(settings_path: Path) -> dict[str, bytes] | None:
    """The fragments that a settings file and its inputs give; None if they are at fault."""
    from renderer.project.rendering import RenderInputs  # noqa: PLC0415 - most plans never need the renderer
    from renderer.project.settings import load_settings  # noqa: PLC0415

    if not inputs_in_file(settings_path, read_bytes(settings_path)):
        raise FileNotFoundError(settings_path)  # the inputs come from -f or --live
    try:
        settings = load_settings(settings_path, Problems())
        snapshot = settings.snapshot if settings else None
        rendering = RenderInputs(settings, snapshot=snapshot, keep_going=True).render(Problems())
    except PfgitopsError:
        return None
    return rendering.files()

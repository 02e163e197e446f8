"""Checking that a commit's fragments are what its inputs render to."""

from dataclasses import dataclass, replace
from pathlib import Path

from renderer.errors import PfgitopsError, Problems, first_few
from renderer.fragments import layout
from renderer.fragments.folder import compare_folder
from renderer.fragments.git import Commit
from renderer.fragments.reader import Fragments, read_fragments
from renderer.project.rendering import RenderInputs
from renderer.sync.checkout import Checkout


@dataclass(frozen=True)
class Checked:
    """A commit that passed the check."""

    commit: Commit
    fragments: Fragments


def check(checkout: Checkout, config: Path | None, problems: Problems) -> Checked:
    """Do as `render --check --keep-going` does, and read the fragments from the commit."""
    settings = checkout.settings(config, problems)
    rendering = RenderInputs(settings, snapshot=settings.snapshot, keep_going=True).render(problems)
    folder = "/".join(settings.output.resolve().relative_to(checkout.root).parts)
    commit = replace(checkout.commit, folder=folder)
    rendered = rendering.files()
    if update := compare_folder(settings.output, rendered, problems):
        paths = first_few(sorted([*update.added, *update.changed, *update.removed]))
        raise PfgitopsError(
            f"the fragments in commit {commit.id[:12]} are not what its inputs render to: {paths}. "
            "Run `pfgitops render` with this version of pfgitops, commit and push."
        )
    files = commit.files()
    if others := sorted(files.keys() - rendered.keys() - {layout.CLAIMS}):
        raise PfgitopsError(
            f"commit {commit.id[:12]} has files among its fragments that its inputs do not render to: "
            f"{first_few(others)}. Remove them, commit and push."
        )
    return Checked(commit, read_fragments(files, f"{commit.id[:12]}:{folder}"))

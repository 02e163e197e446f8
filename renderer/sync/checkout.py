"""A commit's files in a private folder, which nothing that is read from there may leave."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from renderer.errors import PfgitopsError, Problem, Problems, fatal
from renderer.fragments.git import Commit
from renderer.project.location import SETTINGS_NAMES, chosen_output
from renderer.project.settings import Settings, load_settings
from renderer.sync.clone import Clone
from renderer.sync.git import git

# This outranks the commit's .gitattributes, so no filter runs and each file is the bytes that were committed.
_ATTRIBUTES = "* -filter -text -ident -working-tree-encoding !eol !diff !merge\n"
_OUTSIDE = "leads outside the commit, and sync reads nothing else. Commit the files themselves."


@dataclass(frozen=True)
class Checkout:
    """A throwaway repository in `root`, at one commit. It borrows the clone's objects."""

    clone: Clone
    commit: Commit
    root: Path

    def settings(self, given: Path | None, problems: Problems) -> Settings:
        """The commit's settings. `given` is their path in the clone; without it they are the nearest."""
        settings = load_settings(self.settings_file(given), problems) or Settings()
        if output := chosen_output(None):
            settings = replace(settings, output=self._counterpart(output))
        seen: set[Path] = set()
        for path in (*settings.sources, settings.snapshot, settings.templates, settings.facts, settings.output):
            if path:
                self._confine_all(path, seen)
        return settings

    def settings_file(self, given: Path | None) -> Path:
        """The file of the commit's settings."""
        if named := given or os.environ.get("PFGITOPS_CONFIG"):
            candidates = [self._counterpart(Path(named))]
        else:
            here = self._counterpart(Path())
            folders = (folder for folder in (here, *here.parents) if folder.is_relative_to(self.root))
            candidates = [folder / name for folder in folders for name in SETTINGS_NAMES]
        found = next(filter(os.path.lexists, candidates), None)
        if found is None:
            fix = "Push the settings, or name them with --config."
            raise fatal(f"is not in commit {self.commit.id[:12]} of {self.clone.upstream}. {fix}", candidates[0])
        self._confine(found)
        return found

    def _counterpart(self, path: Path) -> Path:
        """What a path in the clone is in this checkout."""
        path = Path(os.path.normpath(path.absolute()))
        path = path if path.is_relative_to(self.clone.root) else path.parent.resolve() / path.name
        if not path.is_relative_to(self.clone.root):
            raise fatal("is outside the clone, and sync reads only what is committed. Name a path in it.", path)
        return self.root / path.relative_to(self.clone.root)

    def _confine(self, path: Path) -> Path:
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self.root) or ".git" in map(str.lower, real.relative_to(self.root).parts):
            raise fatal(_OUTSIDE, path)
        if any(map(os.path.islink, (real, *real.parents))):  # `realpath` gives up at a loop
            raise fatal("is a loop of symbolic links. Remove it.", path)
        return real

    def _confine_all(self, top: Path, seen: set[Path]) -> None:
        """Check a path and all that lies under it. No reader looks at hidden names."""
        pending = [top]
        while pending:
            real = self._confine(path := pending.pop())
            if real not in seen and real.is_dir():
                seen.add(real)
                pending += (child for child in path.iterdir() if not child.name.startswith("."))

    def relative(self, problem: Problem) -> Problem:
        """A problem with its paths as the repository has them."""
        prefix = f"{self.root}{os.sep}"
        return replace(problem, file=problem.file.replace(prefix, ""), message=problem.message.replace(prefix, ""))


@contextmanager
def checked_out(clone: Clone, commit: Commit, problems: Problems) -> Iterator[Checkout]:
    """Check a commit out for a while, without its submodules. Problems that arise meanwhile lose the folder's name."""
    with tempfile.TemporaryDirectory(prefix="pfgitops-") as folder:
        checkout = Checkout(clone, commit, Path(folder).resolve())
        try:
            _fill(checkout)
            yield checkout
        except PfgitopsError as error:
            error.problems = list(map(checkout.relative, error.problems))
            raise
        finally:
            problems[:] = map(checkout.relative, problems)


def _fill(checkout: Checkout) -> None:
    root, clone, commit = checkout.root, checkout.clone, checkout.commit
    failure = f"commit {commit.id[:12]} cannot be checked out. Use a clone that was made without --filter."
    hashes = git(clone.root, "rev-parse", "--show-object-format")
    git(root, "init", "--quiet", "--template=", f"--object-format={hashes}", failure=failure)
    (root / ".git/info").mkdir()
    (root / ".git/info/attributes").write_text(_ATTRIBUTES)
    (root / ".git/objects/info/alternates").write_bytes(bytes(clone.git_folder / "objects"))
    if (clone.git_folder / "shallow").exists():
        shutil.copy(clone.git_folder / "shallow", root / ".git")
    git(root, "config", "core.hooksPath", os.devnull, failure=failure)
    git(root, "update-ref", "--no-deref", "HEAD", commit.id, failure=failure)
    git(root, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD", failure=failure)

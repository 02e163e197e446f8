"""The user's clone, and the branch that it follows. Its work tree, index and branches are never changed."""

from dataclasses import dataclass
from pathlib import Path

from renderer.errors import PfgitopsError
from renderer.fragments.git import Commit, find_commit
from renderer.sync.git import git


@dataclass(frozen=True)
class Clone:
    """A clone, whose current branch follows `branch` on `remote`."""

    root: Path
    git_folder: Path
    remote: str
    branch: str

    @property
    def upstream(self) -> str:
        return f"{self.remote}/{self.branch}"

    @property
    def ref(self) -> str:
        """Where the upstream's head is kept. It is a ref of our own, so a fetch moves none of the user's."""
        return f"refs/pfgitops/{self.upstream.lstrip('./')}"

    def url(self) -> str:
        """The remote's address."""
        return git(self.root, "ls-remote", "--get-url", "--", self.remote)

    def fetch(self) -> None:
        """Fetch the upstream, however it was rewritten, with all the history that the guard on older commits needs."""
        deepen = ["--unshallow"] if (self.git_folder / "shallow").exists() else []
        git(
            self.root,
            *("-c", "core.logAllRefUpdates=always"),  # keeps a commit that a forced push drops
            *("fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head"),
            *("--refmap=", *deepen, "--", self.remote, f"+refs/heads/{self.branch}:{self.ref}"),
            failure=f"{self.upstream} cannot be fetched. Check that `git fetch` works here with no prompt.",
        )

    def has_fetched(self) -> bool:
        """Whether any fetch has worked."""
        return bool(git(self.root, "rev-parse", "--verify", "--quiet", self.ref))

    def head(self) -> Commit:
        """The upstream's head at the last fetch that worked."""
        return find_commit(self.root, self.ref)

    def verify(self, commit: Commit) -> None:
        """Raise unless git verifies the commit's signature."""
        fix = "Sign it with a key that this host trusts, such as one in gpg.ssh.allowedSignersFile."
        failure = f"commit {commit.id[:12]} has no signature that git verifies. {fix}"
        git(self.root, "verify-commit", commit.id, failure=failure)


def find_clone() -> Clone:
    """The clone around the working folder."""
    failure = "this is not a git clone. Clone the repository, and run this in it."
    root = Path(git(Path(), "rev-parse", "--show-toplevel", failure=failure)).resolve()
    git_folder = (root / git(root, "rev-parse", "--git-common-dir", failure=failure)).resolve()
    failure = "HEAD is detached, so there is no branch to follow. Run `git switch BRANCH`."
    local = git(root, "symbolic-ref", "--quiet", "HEAD", failure=failure).removeprefix("refs/heads/")
    remote, merge = (git(root, "config", f"branch.{local}.{key}") for key in ("remote", "merge"))
    if not (remote and merge):
        raise PfgitopsError(f"the branch {local} has no upstream. Run `git branch --set-upstream-to origin/{local}`.")
    return Clone(root, git_folder, remote, merge.removeprefix("refs/heads/"))

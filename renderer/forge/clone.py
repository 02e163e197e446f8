"""The clone in the working folder, and its exchanges with the forge. HEAD, the index and the refs never change."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from renderer.errors import PfgitopsError
from renderer.forge.model import Forge
from renderer.fragments.git import find_commit
from renderer.git import git_environment, run_git

TITLE = "Follow the cluster"
_NAME, _EMAIL = "pfgitops", "refresh@pfgitops.invalid"
_SCRIPT_EMAIL = "41898282+github-actions[bot]@users.noreply.github.com"  # that of an older repository's forge.sh


class Clone:
    """Runs git at the top of the work tree, with no hook."""

    def __init__(self, revision: str = "HEAD") -> None:
        self.base = find_commit(Path(os.environ.get("GIT_WORK_TREE", "")), revision)

    def remote_url(self) -> str:
        """The address of the current branch's remote, or else of `origin`."""
        return self._ask("ls-remote", "--get-url") or self._ask("remote", "get-url", "origin")

    def branch(self) -> str:
        """The current branch, as its remote names it."""
        local = self._ask("branch", "--show-current")
        if not local:
            raise PfgitopsError("HEAD is not on a branch. Name the branch to merge into with --base.")
        return self._ask("config", f"branch.{local}.merge").removeprefix("refs/heads/") or local

    def commit(self, fragments: Path, others: list[Path]) -> str:
        """A commit on the base with these files and folders as they are in the work tree; nothing if they are alike."""
        if not self.base.paths_of([fragments]):
            raise PfgitopsError(f"{fragments} is outside the repository, so it cannot be proposed. Check `output`.")
        names = self.base.paths_of([fragments, *others])
        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.git("read-tree", self.base.id, env=env)
            files = self.git("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *names, env=env)
            self.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", env=env, feed=files)
            tree = self.git("write-tree", env=env)
        if tree == self.git("rev-parse", f"{self.base.id}^{{tree}}"):
            return ""
        identity = {"GIT_AUTHOR_NAME": _NAME, "GIT_AUTHOR_EMAIL": _EMAIL}
        identity |= {"GIT_COMMITTER_NAME": _NAME, "GIT_COMMITTER_EMAIL": _EMAIL}
        return self.git("commit-tree", "-p", self.base.id, "-m", TITLE, tree, env=identity)

    def is_own(self, commit: str) -> bool:
        """Whether a refresh made this commit. Amending or rebasing it changes the committer."""
        made = self.git("rev-list", "--max-count=1", "--format=%ae %ce %s", commit).partition("\n")[2]
        return made in (f"{email} {email} {TITLE}" for email in (_EMAIL, _SCRIPT_EMAIL))

    def parents(self, commit: str) -> list[str]:
        return self.git("rev-parse", f"{commit}^@").split()

    def differs(self, one: str, other: str, *, outside: list[Path]) -> bool:
        """Whether two commits differ anywhere but in these files and folders."""
        ignored = [Path(name) for name in self.base.paths_of(outside)]
        changed = self.git("diff-tree", "-r", "-z", "--name-only", one, other).split("\0")[:-1]
        return any(not any(map(Path(name).is_relative_to, ignored)) for name in changed)

    def fetch(self, forge: Forge, *branches: str) -> list[str]:
        """The head of each branch on the forge, with the whole history, which the class rests on; empty if absent."""
        refs = [f"refs/heads/{branch}" for branch in branches]
        listed = (line.split("\t") for line in self._remote(forge, "ls-remote", *refs).splitlines())
        heads = {ref: commit for commit, ref in listed if ref in refs}
        deepen = ["--unshallow"] if self.git("rev-parse", "--is-shallow-repository") == "true" else []
        if heads and (deepen or not all(self._ask("cat-file", "-t", commit) for commit in heads.values())):
            self._remote(forge, "fetch", "--no-tags", "--no-write-fetch-head", *deepen, *heads)
        return [heads.get(ref, "") for ref in refs]

    def push(self, forge: Forge, branch: str, commit: str, *, replacing: str) -> None:
        """Set a branch on the forge, or with no commit delete it, unless someone has moved it since it was fetched."""
        ref = f"refs/heads/{branch}"
        self._remote(forge, "push", "--no-follow-tags", f"--force-with-lease={ref}:{replacing}", f"{commit}:{ref}")

    def git(
        self,
        *arguments: str,
        env: dict[str, str] | None = None,
        feed: str = "",
        quote: Callable[[str], str] = str.strip,
    ) -> str:
        root = self.base.root
        done = run_git(root, *arguments, env=git_environment(root) | (env or {}), feed=feed)
        if done.returncode:
            raise PfgitopsError(f"git {arguments[0]} failed: {quote(done.stderr.decode(errors='replace'))}")
        return os.fsdecode(done.stdout).removesuffix("\n")

    def _ask(self, *arguments: str) -> str:
        return os.fsdecode(self.base.ask(*arguments)).strip()

    def _remote(self, forge: Forge, command: str, *arguments: str) -> str:
        """The token goes in the environment, since `ps` shows arguments."""
        url = f"{forge.server}/{forge.repository}.git"
        settings = [
            (f"http.{url}.extraHeader", ""),  # drops any that a checkout left
            (f"http.{url}.extraHeader", f"Authorization: Basic {forge.api.git_login}"),
            (f"http.{url}.followRedirects", "false"),
            (f"http.{url}.lowSpeedLimit", "1"),
            (f"http.{url}.lowSpeedTime", "60"),
            ("credential.helper", ""),
        ]
        given = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "GIT_CONFIG_COUNT": str(given + len(settings))}
        for index, (key, value) in enumerate(settings, given):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        flags = [each for each in arguments if each.startswith("--")]
        refs = [each for each in arguments if each not in flags]
        advice = "{}. Check that the token may read and push to the repository."
        return self.git(
            command, "--quiet", *flags, url, *refs, env=env, quote=lambda said: advice.format(forge.api.quote(said))
        )

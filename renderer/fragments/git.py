"""Fragments as they stand in a commit."""

import os
import re
import subprocess
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from renderer.errors import PfgitopsError, fatal, quoted
from renderer.fragments import layout
from renderer.git import run_git


@dataclass(frozen=True)
class Commit:
    """A commit of the repository that holds a folder of fragments."""

    root: Path
    folder: str
    id: str

    @cached_property
    def time(self) -> int:
        """When it was committed."""
        return int(_git(self.root, "rev-list", "--timestamp", "--max-count=1", self.id).split()[0])

    def files(self, only: Container[str] | None = None) -> dict[str, bytes]:
        """The folder's files in this commit, or `only` some, by their paths within it."""
        prefix = f"{self.folder}/" if self.folder else ""
        blobs, total = {}, 0
        for line in _git(self.root, "ls-tree", "-r", "-z", "-l", self.id, "--", prefix or ".").split(b"\0")[:-1]:
            facts, _, path = os.fsdecode(line).partition("\t")
            name = path.removeprefix(prefix)
            if (only is not None and name not in only) or layout.is_bystander(name):
                continue
            mode, _, blob, size = facts.split()
            if not mode.startswith("100"):
                raise fatal(f"is a link or a submodule in commit {self.id[:12]}. Remove it.", path)
            if not size.isdecimal():
                raise fatal(f"is in commit {self.id[:12]}, but this clone lacks its content. Clone it again.", path)
            blobs[name] = blob
            total += int(size)
        layout.check_total(total, self.folder)
        return self.read_blobs(blobs)

    def read_blobs(self, blobs: dict[str, str]) -> dict[str, bytes]:
        """The content of each path's blob. One that this clone lacks is left out."""
        feed = "".join(f"{blob}\n" for blob in blobs.values())
        output = _git(self.root, "cat-file", "--batch", "--buffer", feed=feed) if blobs else b""
        files, offset = {}, 0
        for path in blobs:
            start = output.index(b"\n", offset) + 1
            size, offset = output[offset:start].split()[-1], start
            if size.isdigit():
                files[path], offset = output[start : start + int(size)], start + int(size) + 1
        return files

    def content(self) -> bytes:
        """The bytes at this path in the commit, where it is that of a file; none if there is no such file."""
        return run_git(self.root, "cat-file", "blob", f"{self.id}:{self.folder}").stdout

    def is_older_than(self, other: str, other_time: int) -> bool:
        """Whether this commit is older than another.

        Ancestry decides. Commit time does if this clone lacks the other commit, or neither descends from the other.
        """
        base = self.merge_base(other)
        return base != other and (base == self.id or self.time < other_time)

    def descends_from(self, other: str) -> bool:
        """Whether another commit is this one or in its history, as far as this clone knows."""
        return bool(other) and self.merge_base(other) == other

    def merge_base(self, other: str) -> str:
        """The latest commit in the histories of both this and another; empty if this clone has none."""
        if not re.fullmatch("[0-9a-f]{40,64}", other):
            return ""
        return other if other == self.id else self.ask("merge-base", self.id, other).decode().strip()

    def ask(self, *arguments: str, feed: str = "") -> bytes:
        """The output of a git command in this repository; empty if git has no answer."""
        return run_git(self.root, *arguments, feed=feed).stdout

    def has_uncommitted_changes(self) -> bool:
        """Whether the folder in the work tree differs from HEAD."""
        return self.has_uncommitted([self.root / self.folder])

    def last_change(self) -> "Commit | None":
        """The latest commit, up to this one, that changed the folder."""
        found = _git(self.root, "rev-list", "--max-count=1", self.id, "--", self.folder or ".").strip()
        return replace(self, id=found.decode()) if found else None

    def differs_from(self, other: "Commit", paths: list[Path]) -> bool:
        """Whether any of these files and folders is different in another commit."""
        names = self.paths_of(paths) if other.id != self.id else []
        return bool(names and _git(self.root, "diff-tree", "-r", "--name-only", other.id, self.id, "--", *names))

    def has_uncommitted(self, paths: list[Path]) -> bool:
        """Whether any of these files and folders in the work tree differs from HEAD."""
        names = self.paths_of(paths)
        return bool(names and _git(self.root, "status", "--porcelain", "--untracked-files=normal", "--", *names))

    def paths_of(self, paths: list[Path]) -> list[str]:
        """How git names those of the paths that lie in the repository."""
        resolved = (path.resolve() for path in paths)
        return [path.relative_to(self.root).as_posix() for path in resolved if path.is_relative_to(self.root)]

    def ignored_fragments(self) -> list[str]:
        """The fragments in the work tree that git's ignore rules keep out of every commit, from the top."""
        listed = _git(
            self.root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", self.folder or "."
        )
        paths = os.fsdecode(listed).split("\0")
        return [
            path for path in paths if path.endswith(".xml") and not layout.is_bystander(path.removeprefix(self.folder))
        ]


def find_commit(folder: Path, revision: str) -> Commit:
    """The commit that a revision names, in the repository around `folder`."""
    given, folder = folder, folder.resolve()
    nearest = next(path for path in (folder, *folder.parents) if path.is_dir())
    verify = "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
    found = run_git(nearest, "rev-parse", "--show-toplevel", *verify)
    if not found.stdout:
        raise fatal(f"is not in a usable git repository. Commit the fragments first.\ngit: {_complaint(found)}", given)
    if found.returncode:
        raise PfgitopsError(f"{quoted(revision)} is not a commit in this repository. Commit or fetch it first.")
    top, _, commit = os.fsdecode(found.stdout).removesuffix("\n").rpartition("\n")
    root = Path(top).resolve()
    return Commit(root, "/".join(folder.relative_to(root).parts), commit)


def _git(folder: Path, *arguments: str, feed: str = "") -> bytes:
    result = run_git(folder, *arguments, feed=feed)
    if result.returncode:
        raise fatal(f"git {arguments[0]} failed: {_complaint(result)}. Check the repository with `git fsck`.", folder)
    return result.stdout


def _complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    return result.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")

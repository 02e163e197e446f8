"""The last few commits that changed a folder of fragments, along the first parents."""

import os
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace

from renderer.fragments.git import Commit


@dataclass(frozen=True)
class FolderEdit:
    """What one commit did to the folder. `old` and `new` map the paths that differ to their blobs."""

    commit: Commit
    old: dict[str, str]
    new: dict[str, str]

    @property
    def added(self) -> set[str]:
        return self.new.keys() - self.old.keys()

    def contents(self, paths: Container[str]) -> list[dict[str, bytes]]:
        """Those of these files that the commit changed, before and after."""
        sides = ({path: blob for path, blob in side.items() if path in paths} for side in (self.old, self.new))
        return [self.commit.read_blobs(blobs) for blobs in sides]


def recent_edits(commit: Commit, count: int) -> Iterator[FolderEdit]:
    """The latest edits up to a commit, the newest first. A commit with no parent is no edit."""
    for commit_id in _recent_ids(commit, count):
        listing = commit.ask("diff-tree", "-r", "-z", f"{commit_id}^", commit_id, "--", commit.folder or ".")
        parts = os.fsdecode(listing).split("\0")
        edit = FolderEdit(replace(commit, id=commit_id), {}, {})
        for facts, path in zip(parts[::2], parts[1::2], strict=False):
            for side, blob in zip((edit.old, edit.new), facts.split()[2:4], strict=True):
                if path.endswith(".xml") and blob.strip("0"):
                    side[path.removeprefix(f"{commit.folder}/")] = blob
        yield edit


def is_history_cut_short(commit: Commit, count: int) -> bool:
    """Whether the clone is shallow, and ends before this many edits."""
    is_shallow = commit.ask("rev-parse", "--is-shallow-repository").strip() == b"true"
    return is_shallow and len(_recent_ids(commit, count + 1)) <= count


def _recent_ids(commit: Commit, count: int) -> list[str]:
    listing = commit.ask("rev-list", "--first-parent", f"--max-count={count}", commit.id, "--", commit.folder or ".")
    return listing.decode().split()

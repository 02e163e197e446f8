"""What git's history says of a folder of fragments: whose it was, and which changes it has taken in."""

import os
from collections import defaultdict
from collections.abc import Set as AbstractSet
from contextlib import suppress
from dataclasses import replace

from renderer.errors import PfgitopsError
from renderer.fragments import layout
from renderer.fragments.git import Commit


def folders_by_owner(clone: Commit, commit_id: str) -> defaultdict[str, list[str]]:
    """Each owner's folders of fragments in a commit of this clone, as their marker files say."""
    folders = defaultdict(list)
    for path in os.fsdecode(clone.ask("ls-tree", "-r", "-z", "--name-only", commit_id)).split("\0"):
        folder, _, name = path.rpartition("/")
        if name == layout.MARKER:
            with suppress(PfgitopsError):  # someone else's file of that name
                marker = layout.read_json_file(clone.ask("cat-file", "blob", f"{commit_id}:{path}"), path)
                folders[marker["owner"]].append(folder)
    return folders


def naming_commit(commit: Commit) -> Commit:
    """The commit that gave this folder its present owner."""
    found = commit.ask("rev-list", "--max-count=1", commit.id, "--", _prefix(commit.folder) + layout.MARKER)
    return replace(commit, id=found.decode().strip() or commit.id)


def changes_lacking(commit: Commit, other: str, owner: str, names: AbstractSet[str]) -> list[str]:
    """Those of these entries that another commit changed on its own branch, in a way that this branch never took in.

    Contents are compared, so a squash merge, a rebase or a cherry-pick counts as taking a change in. The list is empty
    if this clone cannot tell where the branches parted.
    """
    base = commit.merge_base(other)
    if not base:
        return []
    old, new = (_owners_files(commit, commit_id, owner) for commit_id in (base, other))
    ours = _versions(commit, f"{base}..{commit.id}")
    later = _versions(commit, "--all", "--ancestry-path", f"^{other}")
    lacking = []
    for name in sorted(names):
        path = f"{name}.xml"
        before, after = _lines(old.get(path, b"")), _lines(new.get(path, b""))
        if before == after or ours[path] & later[path]:
            continue
        if not any(_has_change(_lines(commit.ask("cat-file", "blob", blob)), before, after) for blob in ours[path]):
            lacking.append(name)
    return lacking


def _owners_files(commit: Commit, commit_id: str, owner: str) -> dict[str, bytes]:
    """An owner's fragments in another commit, where its folder may have had another name."""
    folders = folders_by_owner(commit, commit_id)[owner] or [commit.folder]
    return replace(commit, id=commit_id, folder=commit.folder if commit.folder in folders else folders[0]).files()


def _versions(commit: Commit, *revisions: str) -> dict[str, set[str]]:
    """The blobs that each of the folder's files was set to by these commits. A deletion is a blob that git lacks."""
    commits = commit.ask("rev-list", *revisions).decode()
    listing = commit.ask("diff-tree", "--stdin", "-r", "-c", "--raw", "-z", "--no-commit-id", feed=commits)
    parts = os.fsdecode(listing).split("\0")
    versions = defaultdict(set)
    for facts, path in zip(parts[::2], parts[1::2], strict=False):
        if path.startswith(_prefix(commit.folder)):
            versions[path.removeprefix(_prefix(commit.folder))].add(facts.split()[-2])
    return versions


def _has_change(version: list[bytes], before: list[bytes], after: list[bytes]) -> bool:
    """Whether a version of a file has the lines that a change added, and none of those that it removed."""
    added, removed = set(after) - set(before), set(before) - set(after)
    if not (added or removed):
        return version == after
    return added <= set(version) and removed.isdisjoint(version)


def _lines(fragment: bytes) -> list[bytes]:
    """A fragment's lines, without that of its root, which only lists the sources."""
    return [line for line in fragment.splitlines() if not line.startswith(b"<pfsense")]


def _prefix(folder: str) -> str:
    return f"{folder}/" if folder else ""

"""The commit of pfgitops that a repository's workflows install."""

import json
import re
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from renderer.errors import PfgitopsError
from renderer.git import run_git

CHECKOUT = Path(__file__).parents[2]
# It is written into a shell script, so it holds no quote or space; and no login, but for SSH's user name.
_URL = re.compile(r"(https://|ssh://([\w.-]+@)?|file:///)[\w.~%+/:\[\]-]+", re.ASCII)
_COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_SSH = re.compile(r"ssh://(?:[^/]*@)?([\w.-]+)(?::\d+)?/(.+)|(?:[^/]*@)?([\w.-]{2,}):(?!//)/?(.+)")


class InstallPin(NamedTuple):
    """A git address and a full commit id."""

    url: str
    commit: str

    def __str__(self) -> str:
        return f"{self.url}@{self.commit}"


def parse_source(text: str) -> InstallPin:
    """Read `URL@COMMIT`. No message repeats the text, which may hold a password."""
    url, _, commit = text.removeprefix("git+").rpartition("@")
    if not _COMMIT.fullmatch(commit.lower()):
        raise ValueError("it must end in @ and a full commit id, since a branch or a tag can move.")
    if not _URL.fullmatch(url):
        raise ValueError("it must start with an https://, ssh:// or file:/// address that holds no login or query.")
    return InstallPin(url, commit.lower())


def installed_source() -> InstallPin | None:
    """Where this copy came from, as an https address without credentials; None if no runner could fetch it."""
    url, commit = _origin()
    if ssh := _SSH.fullmatch(url):
        url = "https://" + "/".join(part for part in ssh.groups() if part)
    url = re.sub(r"(?<=//)[^/]*@|[?#].*", "", url)
    known = url.startswith("https://") and _URL.fullmatch(url) and _COMMIT.fullmatch(commit)
    return InstallPin(url, commit) if known else None


def _origin() -> tuple[str, str]:
    folder = CHECKOUT
    if not (folder / ".git").exists():
        try:
            record = json.loads(metadata.distribution("pfgitops").read_text("direct_url.json") or "{}")
        except (metadata.PackageNotFoundError, ValueError):
            record = {}
        if "dir_info" not in record:
            return record.get("url", ""), record.get("vcs_info", {}).get("commit_id", "")
        folder = Path(url2pathname(urlsplit(record["url"]).path))
    return _git(folder, "config", "--get", "remote.origin.url"), _git(folder, "rev-parse", "HEAD")


def _git(folder: Path, *arguments: str) -> str:
    """The output of a git command, or nothing. Only the folder's own repository is asked, never one around it."""
    try:
        return run_git(Path(), "--git-dir", str(folder / ".git"), *arguments).stdout.decode().strip()
    except PfgitopsError:
        return ""

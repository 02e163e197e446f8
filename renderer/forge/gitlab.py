"""GitLab's API."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from renderer.forge.api import ForgeError
from renderer.forge.model import Comment, Forge, Request, State

_STATES = {"failure": "failed", "error": "failed"}
_STILL_CHECKING = ("unchecked", "checking", "preparing", "approvals_syncing")
_ZERO_WIDTH_SPACE = "\u200b"


class GitLab(Forge):
    """gitlab.com, or a self-managed GitLab."""

    api_path = "/api/v4"
    noun = "merge request"

    def as_posted(self, text: str) -> str:
        """GitLab runs a line such as `/merge` as a command, unless it takes it for code. So no line starts with `/`."""
        return "\n".join(_ZERO_WIDTH_SPACE + line if _starts_with_slash(line) else line for line in text.splitlines())

    def requests_from(self, branch: str) -> Iterator[Request]:
        for found in self._list("merge_requests", state="opened", source_branch=branch):
            if found["source_project_id"] == found["target_project_id"]:
                yield _read(found)

    def request(self, number: int) -> Request:
        return _read(self._call("GET", f"merge_requests/{number}"))

    def open_request(self, branch: str, base: str, title: str, body: str) -> int:
        fields = {"source_branch": branch, "target_branch": base, "title": title, "description": self.as_posted(body)}
        return int(self._call("POST", "merge_requests", fields)["iid"])

    def describe_request(self, number: int, body: str) -> None:
        self._call("PUT", f"merge_requests/{number}", {"description": self.as_posted(body)})

    def close_request(self, number: int) -> None:
        self._call("PUT", f"merge_requests/{number}", {"state_event": "close"})

    def merge_request(self, number: int, commit: str) -> None:
        self._call("PUT", f"merge_requests/{number}/merge", {"sha": commit, "squash": True})

    def comments(self, number: int) -> Iterator[Comment]:
        for note in self._list(f"merge_requests/{number}/notes", sort="asc"):
            yield Comment(note["id"], note["author"]["username"], note["body"])

    def add_comment(self, number: int, body: str) -> None:
        self._call("POST", f"merge_requests/{number}/notes", {"body": self.as_posted(body)})

    def edit_comment(self, number: int, comment: int, body: str) -> None:
        self._call("PUT", f"merge_requests/{number}/notes/{comment}", {"body": self.as_posted(body)})

    def _ask_user(self) -> str:
        return str(self.api.call("GET", "user")["username"])

    def _post_status(self, commit: str, state: State, context: str, details: dict[str, str]) -> None:
        try:
            self._call("POST", f"statuses/{commit}", {"state": _STATES.get(state, state), "name": context, **details})
        except ForgeError as error:
            if state != "pending" or "Cannot transition status" not in str(error):  # it is pending already
                raise

    @property
    def _project(self) -> str:
        return f"projects/{quote(self.repository, safe='')}"

    def _call(self, method: str, path: str, body: object = None) -> Any:
        return self.api.call(method, f"{self._project}/{path}", body)

    def _list(self, path: str, **query: str) -> Iterator[Any]:
        return self.api.pages(f"{self._project}/{path}", per_page=100, **query)


def _starts_with_slash(line: str) -> bool:
    """Blanks and control characters do not count, since GitLab strips some."""
    return next((char for char in line if char.isprintable() and char != " "), "") == "/"


def _read(found: Any) -> Request:
    text, ends = (found["title"], found["description"] or ""), (found["target_branch"], found["sha"])
    is_checked = found.get("detailed_merge_status") not in _STILL_CHECKING
    return Request(found["iid"], found["author"]["username"], *text, *ends, is_checked)

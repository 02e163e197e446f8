"""GitHub's API."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from renderer.forge.api import ForgeError
from renderer.forge.model import Comment, Forge, Request, State

_JOB_USER = "github-actions[bot]"


class GitHub(Forge):
    """github.com, or an Enterprise Server."""

    api_path = "/api/v3"

    def is_own(self, author: str) -> bool:
        """A job's token and an App's cannot ask who they are, but all that they write is by a bot."""
        return author in (self.user, _JOB_USER) if self.user else author.endswith("[bot]")

    def requests_from(self, branch: str) -> Iterator[Request]:
        owner = self.repository.partition("/")[0]
        for pull in self._list("pulls", state="open", head=f"{owner}:{branch}"):  # Gitea ignores `head`
            head = pull["head"]
            if head["ref"] == branch and head["repo"] and head["repo"]["id"] == pull["base"]["repo"]["id"]:
                yield self._read(pull)

    def request(self, number: int) -> Request:
        return self._read(self._call("GET", f"pulls/{number}"))

    def open_request(self, branch: str, base: str, title: str, body: str) -> int:
        return int(self._call("POST", "pulls", {"head": branch, "base": base, "title": title, "body": body})["number"])

    def describe_request(self, number: int, body: str) -> None:
        self._call("PATCH", f"pulls/{number}", {"body": body})

    def close_request(self, number: int) -> None:
        self._call("PATCH", f"pulls/{number}", {"state": "closed"})

    def merge_request(self, number: int, commit: str) -> None:
        self._call("PUT", f"pulls/{number}/merge", {"sha": commit, "merge_method": "squash"})

    def comments(self, number: int) -> Iterator[Comment]:
        for comment in self._list(f"issues/{number}/comments"):
            yield Comment(comment["id"], _author(comment), comment["body"] or "")

    def add_comment(self, number: int, body: str) -> None:
        self._call("POST", f"issues/{number}/comments", {"body": body})

    def edit_comment(self, number: int, comment: int, body: str) -> None:  # noqa: ARG002 - GitLab needs it
        self._call("PATCH", f"issues/comments/{comment}", {"body": body})

    def start_workflow(self, workflow: str, branch: str) -> None:
        self._call("POST", f"actions/workflows/{quote(workflow, safe='')}/dispatches", {"ref": branch})

    def _ask_user(self) -> str:
        try:
            return str(self.api.call("GET", "user")["login"])
        except ForgeError as error:
            if error.status != HTTPStatus.FORBIDDEN or error.wait is not None:
                raise
            return ""

    def _post_status(self, commit: str, state: State, context: str, details: dict[str, str]) -> None:
        self._call("POST", f"statuses/{commit}", {"state": state, "context": context, **details})

    def _is_checked(self, pull: Any) -> bool:
        return pull.get("mergeable") is not None

    def _read(self, pull: Any) -> Request:
        text, ends = (pull["title"], pull["body"] or ""), (pull["base"]["ref"], pull["head"]["sha"])
        return Request(pull["number"], _author(pull), *text, *ends, self._is_checked(pull))

    def _call(self, method: str, path: str, body: object = None) -> Any:
        return self.api.call(method, f"repos/{self.repository}/{path}", body)

    def _list(self, path: str, **query: str) -> Iterator[Any]:
        return self.api.pages(f"repos/{self.repository}/{path}", per_page=100, **query)


def _author(item: Any) -> str:
    return str(item["user"]["login"]) if item["user"] else ""  # a deleted account is null

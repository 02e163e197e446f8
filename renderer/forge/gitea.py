"""Where the API of Gitea and Forgejo departs from GitHub's."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from renderer.forge.api import ForgeError
from renderer.forge.github import GitHub
from renderer.forge.model import wait_for


class Gitea(GitHub):
    """Gitea, or its fork Forgejo."""

    api_path = "/api/v1"

    def is_own(self, author: str) -> bool:
        """Here a job's token has an account too."""
        return author == self.user

    def open_request(self, branch: str, base: str, title: str, body: str) -> int:
        wait_for(lambda: self._knows_branch(branch))
        return super().open_request(branch, base, title, body)

    def merge_request(self, number: int, commit: str) -> None:
        self._call("POST", f"pulls/{number}/merge", {"Do": "squash", "head_commit_id": commit})

    def _ask_user(self) -> str:
        return str(self.api.call("GET", "user")["login"])

    def _is_checked(self, pull: Any) -> bool:
        """A conflict looks the same as a check that is still running."""
        return bool(pull["mergeable"])

    def _knows_branch(self, branch: str) -> bool:
        try:
            self._call("GET", f"branches/{branch}")
        except ForgeError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return False
        return True

    def _list(self, path: str, **query: str) -> Iterator[Any]:
        return self.api.pages(f"repos/{self.repository}/{path}", limit=50, **query)

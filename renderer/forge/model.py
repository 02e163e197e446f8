"""What the three forges have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

from tenacity import Retrying, retry_if_result, stop_after_delay, wait_exponential

from renderer.forge.api import Api

State = Literal["pending", "success", "failure", "error"]
SETTLING_TIME = 30  # seconds
_LONGEST_DESCRIPTION = 140  # GitHub's limit, which is the lowest


@dataclass(frozen=True)
class Request:
    """An open pull request or merge request. `is_checked` says that the forge has found out whether it can merge."""

    number: int
    author: str
    title: str
    body: str
    base: str
    commit: str
    is_checked: bool


@dataclass(frozen=True)
class Comment:
    """A comment on a request."""

    id: int
    author: str
    body: str


@dataclass
class Forge(ABC):
    """One repository on a forge. `repository` is its path there, such as `team/firewall`."""

    api_path: ClassVar[str]
    noun: ClassVar[str] = "pull request"

    server: str
    repository: str
    api: Api

    @cached_property
    def user(self) -> str:
        """The name of the token's account."""
        return self._ask_user()

    def is_own(self, author: str) -> bool:
        """Whether something by this author may have been written with our token."""
        return author == self.user

    def as_posted(self, text: str) -> str:
        """Markdown as it is sent to this forge."""
        return text

    def set_status(self, commit: str, state: State, context: str, description: str = "", url: str = "") -> None:
        """Set a commit's status. The description is cut to one short line."""
        line = " ".join(description.split())
        short = line if len(line) <= _LONGEST_DESCRIPTION else f"{line[: _LONGEST_DESCRIPTION - 3]}..."
        details = {"description": short, "target_url": url}
        self._post_status(commit, state, context, {key: value for key, value in details.items() if value})

    @abstractmethod
    def requests_from(self, branch: str) -> Iterator[Request]:
        """The open requests from a branch of this repository, and not from a fork's of the same name."""

    @abstractmethod
    def request(self, number: int) -> Request: ...

    @abstractmethod
    def open_request(self, branch: str, base: str, title: str, body: str) -> int:
        """Open a request, and give its number."""

    @abstractmethod
    def describe_request(self, number: int, body: str) -> None: ...

    @abstractmethod
    def close_request(self, number: int) -> None: ...

    @abstractmethod
    def merge_request(self, number: int, commit: str) -> None:
        """Squash and merge now, if the request is still at this commit. A scheduled merge would take later ones."""

    @abstractmethod
    def comments(self, number: int) -> Iterator[Comment]: ...

    @abstractmethod
    def add_comment(self, number: int, body: str) -> None: ...

    @abstractmethod
    def edit_comment(self, number: int, comment: int, body: str) -> None: ...

    @abstractmethod
    def _ask_user(self) -> str: ...

    @abstractmethod
    def _post_status(self, commit: str, state: State, context: str, details: dict[str, str]) -> None: ...


def wait_for(is_done: Callable[[], bool]) -> None:
    """Give the forge a while for what it does in the background after a push. If that is too short, it will object."""
    Retrying(
        retry=retry_if_result(lambda done: not done),
        wait=wait_exponential(0.1, max=3),
        stop=stop_after_delay(SETTLING_TIME),
        retry_error_callback=lambda _state: None,
    )(is_done)

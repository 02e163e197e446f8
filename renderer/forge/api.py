"""A forge's JSON API: its token, its errors, its rate limits and its pages."""

import base64
import json
import logging
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

import urllib3
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from renderer.errors import PfgitopsError
from renderer.proxies import make_pool, proxy_from_environment
from renderer.tls import verifying_context

BACKOFF = wait_exponential()
LONGEST_WAIT = 120  # seconds, over all attempts at one call
_ATTEMPTS = 4
_UNSTATED_WAIT = 60
_MOST_PAGES = 200
_LONGEST_COMPLAINT = 500
_TIMEOUT = urllib3.Timeout(connect=10, read=60)
_HINTS: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "Check that the token is right and has not expired.",
    HTTPStatus.FORBIDDEN: "Check what the token may do.",
    HTTPStatus.NOT_FOUND: "Check the repository's name, and what the token may do.",
}
_logger = logging.getLogger(__name__)


class ForgeError(PfgitopsError):
    """A failed call. `status` is 0 if there was no answer; `wait` is the seconds until a rate limit ends."""

    def __init__(self, message: str, status: int = 0, wait: float | None = None) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait


class _Fields(dict[str, Any]):
    """An object in an answer."""

    def __missing__(self, key: str) -> Any:
        raise _unexpected(f"the forge's answer has no field {key!r}")


@dataclass
class Api:
    """Calls go to `url` alone: no address in an answer is ever followed, so the token cannot be led elsewhere."""

    url: str
    token: str = field(repr=False)

    def call(self, method: str, path: str, body: object = None) -> Any:
        """The decoded answer."""
        return self._exchange(method, path, body)[0]

    def pages(self, path: str, **query: str | int) -> Iterator[Any]:
        """The items of a list. Only the Link header says that there are more: Gitea gives some lists whole."""
        for page in range(1, _MOST_PAGES + 1):
            items, headers = self._exchange("GET", f"{path}?{urlencode(query | {'page': page})}", None)
            if not isinstance(items, list):
                raise _unexpected(f"{self.url}/{path} gave no list")
            yield from items
            if not items or not re.search(r'rel="?next\b', headers.get("Link", "")):
                return
        raise ForgeError(f"{self.url}/{path} has more than {_MOST_PAGES} pages, so it was not read to its end.")

    @property
    def git_login(self) -> str:
        """The token as a Basic login. Each forge takes any user name with it."""
        return base64.b64encode(f"x-access-token:{self.token}".encode()).decode()

    def quote(self, complaint: str) -> str:
        """What a server said, on one short line, and without the token in case it was echoed."""
        hidden = complaint.replace(self.git_login, "***").replace(self.token, "***")
        return " ".join(hidden.split())[:_LONGEST_COMPLAINT].rstrip(".")

    @cached_property
    def _pool(self) -> urllib3.PoolManager:
        return make_pool(verifying_context(), proxy_from_environment(self.url))

    def _exchange(self, method: str, path: str, body: object) -> tuple[Any, urllib3.HTTPHeaderDict]:
        def is_worth_repeating(error: BaseException) -> bool:
            if not isinstance(error, ForgeError):
                return False
            may_pass = not error.status or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR
            return error.wait is not None or (may_pass and method in ("GET", "PATCH"))  # others may have been done

        retrying = Retrying(
            retry=retry_if_exception(is_worth_repeating),
            wait=_pause,
            stop=lambda state: (
                stop_after_attempt(_ATTEMPTS)(state) or state.idle_for + state.upcoming_sleep > LONGEST_WAIT
            ),
            before_sleep=lambda state: _logger.info("asking the forge again in %.0f s", state.upcoming_sleep),
            reraise=True,
        )
        return retrying(self._send, method, path, body)

    def _send(self, method: str, path: str, body: object) -> tuple[Any, urllib3.HTTPHeaderDict]:
        url = f"{self.url}/{path}"
        headers = {"Authorization": f"Bearer {self.token}", "Accept": "application/json", "User-Agent": "pfgitops"}
        _logger.debug("%s %s", method, url)
        try:
            answer = self._pool.request(method, url, json=body, headers=headers, redirect=False, timeout=_TIMEOUT)
        except urllib3.exceptions.HTTPError as error:
            fix = "Check the forge's address. For a private authority, set SSL_CERT_FILE."
            raise ForgeError(f"{method} {url} failed: {self.quote(str(error.__cause__ or error))}. {fix}") from None
        if answer.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise self._refusal(f"{method} {url}", answer)
        try:
            return json.loads(answer.data or "{}", object_hook=_Fields), answer.headers
        except ValueError:
            raise _unexpected(f"{url} gave no JSON") from None

    def _refusal(self, call: str, answer: urllib3.BaseHTTPResponse) -> ForgeError:
        wait, hint = _rate_limit(answer), _HINTS.get(answer.status, "")
        if wait is not None:
            hint = f"Its rate limit ends in {wait:.0f} s. Try again then."
        elif target := answer.get_redirect_location():
            hint = f"It redirects to {self.quote(target)}, and the token follows no redirect. Correct the address."
        said = self.quote(_complaint(answer.data)) or "no reason given"
        return ForgeError(
            f"the forge answered {call} with {answer.status}: {said}. {hint}".strip(), answer.status, wait
        )


def _unexpected(fault: str) -> PfgitopsError:
    return PfgitopsError(f"{fault}. Check the forge's address and its kind.")


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return max(BACKOFF(state), getattr(error, "wait", None) or 0)


def _rate_limit(answer: urllib3.BaseHTTPResponse) -> float | None:
    """The seconds that the forge asks us to wait, if that is why it refused. GitHub may say so with a 403."""
    if answer.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return None
    with suppress(urllib3.exceptions.InvalidHeader):
        if (seconds := urllib3.Retry().get_retry_after(answer)) is not None:
            return seconds
    for prefix in ("X-RateLimit", "RateLimit"):
        reset = answer.headers.get(f"{prefix}-Reset", "")
        if answer.headers.get(f"{prefix}-Remaining") == "0" and reset.isdecimal():
            return max(float(reset) - time.time(), 0)
    return _UNSTATED_WAIT if answer.status == HTTPStatus.TOO_MANY_REQUESTS else None


def _complaint(content: bytes) -> str:
    """The reasons in an error's JSON, or else its text."""
    try:
        document = json.loads(content)
        reasons = [document.get(key) for key in ("message", "errors", "error", "error_description")]
    except (ValueError, AttributeError):
        return content.decode(errors="replace")
    return "; ".join(each if isinstance(each, str) else json.dumps(each) for each in reasons if each)

"""Requests to the Kubernetes API, and what their failures mean."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential,
    wait_random,
)

from renderer.cluster.access.session import Login, Session
from renderer.errors import PfgitopsError, quoted
from renderer.shapes import Record

ATTEMPTS = 5
BACKOFF = wait_exponential(multiplier=0.25, max=8) + wait_random(0, 0.25)
MAX_REPLY_BYTES = 100_000_000
_LONGEST_WAIT = 60
_LONGEST_TIMEOUT = 3600
log = logging.getLogger(__name__)


class ApiError(PfgitopsError):
    """A request that failed. `status` is 0 when there was no answer."""

    def __init__(self, message: str, status: int = 0, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class _RetryableError(ApiError):
    """A failure that may be gone in a moment."""


class Api:
    """Read-only requests to one cluster."""

    def __init__(self, kubeconfig: Path | None, context: str | None) -> None:
        self.timeout = _timeout()
        self._session = Session(kubeconfig, context, self.timeout)
        self.host = self._session.host

    def get(self, path: str, query: dict[str, str]) -> Record:
        """One JSON reply. 429, 5xx and lost connections are retried with backoff and jitter."""
        retrying = Retrying(
            retry=retry_if_exception_type(_RetryableError), stop=stop_after_attempt(ATTEMPTS), wait=_wait, reraise=True
        )
        return retrying(self._get_once, path, query)

    def _get_once(self, path: str, query: dict[str, str]) -> Record:
        with self.open(path, query, self.timeout) as response:
            data = response.read(MAX_REPLY_BYTES + 1)
            if len(data) > MAX_REPLY_BYTES:
                raise ApiError(f"{self.host}{path} sent more than the limit of {MAX_REPLY_BYTES // 10**6} MB at once.")
            data += response.read()  # notices a reply that was cut short
        reply = _json(data)
        if not isinstance(reply, dict):
            raise ApiError(f"{self.host}{path} did not answer with JSON. Is that the Kubernetes API's address?")
        return reply

    @contextmanager
    def open(self, path: str, query: dict[str, str], timeout: float) -> Iterator[Any]:
        """A successful response, unread. Refused credentials are fetched again, and tried if they are new."""
        log.debug("GET %s%s", self.host, path)
        url, login = f"{self.host}{path}?{urlencode(query)}", self._session.login()
        try:
            response = self._request(login, url, timeout)
            if response.status == HTTPStatus.UNAUTHORIZED:
                renewed = self._session.login(refused=login)
                if (renewed.user, renewed.headers) != (login.user, login.headers):
                    response.close()
                    response = self._request(renewed, url, timeout)
            with response:
                if response.status != HTTPStatus.OK:
                    raise self._refusal("watch" if "watch" in query else "list", path, response)
                yield response
        except urllib3.exceptions.SSLError as error:
            raise ApiError(
                f"TLS to {self.host} failed: {error}. Check the kubeconfig's certificate authority."
            ) from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = getattr(error, "original_error", error)
            reason = str(cause).rpartition("): ")[2].rpartition(">: ")[2]
            route = f" through the proxy {login.proxy}" if login.proxy else ""
            raise _RetryableError(
                f"the cluster at {self.host} did not answer{route}: {reason}. Check that it is up."
            ) from None

    def _request(self, login: Login, url: str, timeout: float) -> Any:
        headers = login.headers | {"Accept": "application/json", "User-Agent": "pfgitops"}
        limits = urllib3.Timeout(connect=self.timeout, read=timeout)
        return login.pool.request("GET", url, headers=headers, timeout=limits, preload_content=False, redirect=False)

    def _refusal(self, verb: str, path: str, response: Any) -> ApiError:
        body = _json(response.read(100_000))
        detail = f": {quoted(body['message'])}" if isinstance(body, dict) and "message" in body else ""
        message = f"the cluster answered {path} with HTTP {response.status}"
        if response.status == HTTPStatus.UNAUTHORIZED:
            return ApiError(f"{message}: it does not accept the credentials. Renew them.", response.status)
        if response.status == HTTPStatus.FORBIDDEN:
            fix = f"Allow this user to {verb} {path.rpartition('/')[2]}, as the RBAC that pfgitops ships does."
            if "cannot impersonate" in str(body):
                fix = "Allow this user to impersonate the one in the kubeconfig's `as`, or remove that."
            return ApiError(f"{message}, forbidden. {fix}", response.status)
        if response.status == HTTPStatus.TOO_MANY_REQUESTS or response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            delay = response.headers.get("Retry-After", "")
            return _RetryableError(
                f"{message}{detail}. Try again later.", response.status, int(delay) if delay.isdecimal() else 0
            )
        return ApiError(f"{message}{detail}. Check the kubeconfig's server address.", response.status)


def _wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return BACKOFF(state) + min(getattr(error, "retry_after", 0), _LONGEST_WAIT)


def _json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _timeout() -> float:
    text = os.environ.get("PFGITOPS_KUBE_TIMEOUT") or "30"
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) <= _LONGEST_TIMEOUT:
        fix = f"Use a number of seconds, up to {_LONGEST_TIMEOUT}."
        raise PfgitopsError(f"PFGITOPS_KUBE_TIMEOUT: {quoted(text)} is not valid. {fix}")
    return float(text)

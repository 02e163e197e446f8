"""A connection to the Kubernetes API. The kubernetes package does the credentials and the transport."""

import json
import logging
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3
from kubernetes import config
from kubernetes.client import Configuration, rest
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential,
    wait_random,
)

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
        self._renewing = threading.Lock()
        self.configuration = Configuration()
        self.configuration.retries = False
        with _credential_errors():
            file = str(kubeconfig or os.environ.get("KUBECONFIG") or "")
            default = Path("~/.kube/config").expanduser()
            if not (file or context) and "KUBERNETES_SERVICE_HOST" in os.environ and not default.exists():
                config.load_incluster_config(self.configuration)
            else:
                config.load_kube_config(file or str(default), context, self.configuration, persist_config=False)
            self.pool = rest.RESTClientObject(self.configuration).pool_manager
        # A login in the address is never sent, and must not reach a message.
        self.host = re.sub(r"(?<=//)[^/]*@", "", str(self.configuration.host)).rstrip("/")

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
        """A successful response, unread."""
        log.debug("GET %s%s", self.host, path)
        headers = {"Accept": "application/json", "User-Agent": "pfgitops"} | self._login()
        url = f"{self.host}{path}?{urlencode(query)}"
        try:
            limits = urllib3.Timeout(connect=self.timeout, read=timeout)
            with self.pool.request(
                "GET", url, headers=headers, timeout=limits, preload_content=False, redirect=False
            ) as response:
                if response.status != HTTPStatus.OK:
                    raise self._refusal("watch" if "watch" in query else "list", path, response)
                yield response
        except urllib3.exceptions.SSLError as error:
            raise ApiError(
                f"TLS to {self.host} failed: {error}. Check the kubeconfig's certificate authority."
            ) from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            reason = str(error).rpartition("): ")[2].rpartition(">: ")[2]
            raise _RetryableError(
                f"the cluster at {self.host} did not answer: {reason}. Check that it is up."
            ) from None

    def _login(self) -> dict[str, str]:
        """The headers that carry the credentials. A token file often ends in a line break."""
        with self._renewing, _credential_errors():
            settings = self.configuration.auth_settings().values()
            login = {setting["key"]: setting["value"].strip() for setting in settings if setting["value"]}
        if not all(value.isascii() and value.isprintable() for value in login.values()):
            raise ApiError("the cluster's token holds a line break or a character that is not ASCII. Copy it again.")
        return login

    def _refusal(self, verb: str, path: str, response: Any) -> ApiError:
        body = _json(response.read(100_000))
        detail = f": {quoted(body['message'])}" if isinstance(body, dict) and "message" in body else ""
        message = f"the cluster answered {path} with HTTP {response.status}"
        if response.status == HTTPStatus.UNAUTHORIZED:
            return ApiError(f"{message}: it does not accept the credentials. Renew them.", response.status)
        if response.status == HTTPStatus.FORBIDDEN:
            fix = f"Allow this user to {verb} {path.rpartition('/')[2]}, as the RBAC that pfgitops ships does."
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


@contextmanager
def _credential_errors() -> Iterator[None]:
    """Turn the package's failures into ours. Left alone, it would only log an exec plugin's failure, and go on."""
    logged = BufferingHandler(100)
    logged.setLevel(logging.ERROR)
    logging.getLogger().addHandler(logged)
    try:
        yield
    except Exception as error:  # noqa: BLE001 - a malformed kubeconfig raises nearly anything
        # Its own messages may quote the kubeconfig, keys included.
        reason = str(error).partition(" in ")[0] if isinstance(error, config.ConfigException) else type(error).__name__
        message = f"the kubeconfig cannot be used ({reason.rstrip('.')}). Check --kubeconfig, KUBECONFIG and --context."
        raise PfgitopsError(message) from None
    finally:
        logging.getLogger().removeHandler(logged)
    if logged.buffer:
        reason = logged.buffer[0].getMessage().strip()
        raise PfgitopsError(f"the kubeconfig's credential plugin failed: {reason}. Run it by hand to see why.")

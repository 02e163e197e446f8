"""A live firewall as the target: one call to read, one for the transaction, and one to confirm it if it is armed."""

import base64
import json
import logging
import secrets
import threading
import time
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential, wait_random

from renderer.pusher.model import Applied, FirewallState, ServiceState, Transaction, Unconfirmed
from renderer.pusher.targets.edits import edits, undo_facts
from renderer.pusher.targets.live.follow_up import SELF_UNDO, LiveFollowUp
from renderer.pusher.targets.live.login import Login
from renderer.pusher.targets.live.outcome import raise_unless_applied
from renderer.pusher.targets.live.redact import Redactor
from renderer.pusher.targets.live.script import php_call, timer_script
from renderer.pusher.targets.live.xmlrpc import CallError, RefusedError, exec_php, request_body
from renderer.pusher.targets.undo import undo
from renderer.shapes import Record

READ_ATTEMPTS = 4
BACKOFF = wait_exponential(multiplier=0.25, max=4) + wait_random(0, 0.25)
log = logging.getLogger(__name__)


class LiveTarget:
    """A firewall that is reached through XML-RPC."""

    is_live = True

    def __init__(self, login: Login, name: str | None = None) -> None:
        self.login, self.name = login, name or login.address
        self._ahead: Future[FirewallState] | None = None
        self._compared: tuple[Record, Record, Record] | None = None

    def connection(self) -> list[tuple[str, str]]:
        return [
            ("Firewall", self.login.address),
            ("TLS", self.login.trust),
            ("Login", f"{self.login.username}, accepted"),
        ]

    def read_ahead(self) -> None:
        def work(result: Future[FirewallState]) -> None:
            try:
                result.set_result(self._read({})[0])
            except Exception as error:  # noqa: BLE001 - `read` raises it
                result.set_exception(error)

        self._ahead = Future()
        # A daemon, since an error elsewhere must not wait for it.
        threading.Thread(target=work, args=(self._ahead,), daemon=True).start()

    def read(self) -> FirewallState:
        ahead, self._ahead = self._ahead, None
        return ahead.result() if ahead else self._read({})[0]

    def check(self, transaction: Transaction) -> None:
        request_body(php_call("transact", self._request(replace(transaction, confirm_within=1))))  # it may be armed

    def _request(self, transaction: Transaction) -> Record:
        return {
            "id": secrets.token_hex(8),
            "digest": transaction.before.digest,
            **self._difference(transaction.before.config, transaction.after),
            "confirm_within": transaction.confirm_within,
            "timer": timer_script() if transaction.confirm_within else "",
            "description": transaction.description,
            "checks": transaction.checks,
            "restarts": transaction.restarts,
            "updates": transaction.updates,
            "facts": transaction.facts,
            "undo_facts": undo_facts(transaction),
            "allow_pending": transaction.allow_pending,
        }

    def _difference(self, before: Record, after: Record) -> Record:
        """The edits and their undo. Those that `check` found serve for the write."""
        if not (self._compared and self._compared[0] is before and self._compared[1] is after):
            self._compared = before, after, {"edits": edits(before, after), "undo": undo(before, after)}
        return self._compared[2]

    def write(self, transaction: Transaction) -> Applied:
        """Send the transaction, never twice. If its reply is lost, a read finds out what became of it."""
        request = self._request(transaction)
        redactor = Redactor(self.login.password, transaction.before.config, transaction.after)
        follow_up = partial(LiveFollowUp, transaction, request, redactor, self._repeat, self._read)
        try:
            run = self._call("transact", request, redactor)
            if "outcome" not in run:
                raise CallError(f"{self.login.address} gave no outcome.", may_have_run=True)  # noqa: TRY301 - as lost
        except CallError as error:
            if not error.may_have_run:
                raise
            run = follow_up().find_out(error)
        raise_unless_applied(run, transaction, redactor)
        fallbacks = {name: redactor.redacted(reason) for name, reason in run.get("fallbacks", {}).items()}
        return Applied(run["digest"], run["services"] or {}, follow_up(), fallbacks)

    def _repeat(self, call: str, request: Record, redactor: Redactor, until: float) -> Record:
        """Make a call that is safe to repeat: a few times, or until a time by the monotonic clock."""

        def may_help(error: BaseException) -> bool:
            # While an undo is armed, almost any failure may be the change's doing, and end with it.
            is_transient = isinstance(error, CallError) and (error.retryable or until > 0)
            return is_transient and not isinstance(error, RefusedError)

        def say_why(state: RetryCallState) -> None:
            if until and state.attempt_number == 1 and state.outcome:
                seconds = max(0, until - time.monotonic())
                log.warning("%s Trying for up to %.0f s. %s", state.outcome.exception(), seconds, SELF_UNDO)

        retrying = Retrying(
            retry=retry_if_exception(may_help),
            stop=lambda state: state.attempt_number >= READ_ATTEMPTS and time.monotonic() >= until,
            wait=BACKOFF,
            before_sleep=say_why,
            reraise=True,
        )
        return retrying(self._call, call, request, redactor)

    def _read(self, request: Record, until: float = 0) -> tuple[FirewallState, Record]:
        reply = self._repeat("read", request, Redactor(self.login.password), until)
        try:
            services = {name: ServiceState(**facts) for name, facts in reply["services"].items()}
            unconfirmed = Unconfirmed(**reply["unconfirmed"]) if reply["unconfirmed"] else None
            state = FirewallState(
                reply["config"] or {}, reply["digest"], services, reply["version"], reply["owed"] or {}, unconfirmed
            )
            return state, reply["journal"] or {}
        except (LookupError, TypeError, AttributeError):
            raise CallError(
                f"{self.login.address} answered with something other than its state. Is it pfSense?"
            ) from None

    def _call(self, call: str, request: Record, redactor: Redactor) -> Record:
        try:
            reply = _decoded(exec_php(self.login, php_call(call, request)))
            if not isinstance(reply, dict) or "error" in reply:
                detail = str(reply["error"]) if isinstance(reply, dict) else ""
                raise CallError(f"the script failed on {self.login.address}.", may_have_run=True, detail=detail)  # noqa: TRY301
        except CallError as error:
            said = f" It said: {redactor.redacted(error.detail)}" if error.detail.strip() else ""
            raise type(error)(f"{error}{said}", may_have_run=error.may_have_run, retryable=error.retryable) from None
        return reply


def _decoded(text: str) -> Any:
    try:
        return json.loads(base64.b64decode(text, validate=True))
    except (ValueError, RecursionError):
        return None

"""A live firewall as the target: one call to read, and one for the transaction."""

import base64
import json
import logging
import secrets
import threading
from concurrent.futures import Future
from typing import Any

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from renderer.errors import PfgitopsError, UnknownStateError
from renderer.pfsense import tree
from renderer.pusher.model import RECOVERY_HINT, Applied, FirewallState, ServiceState, Transaction
from renderer.pusher.targets.edits import edits, undo_facts
from renderer.pusher.targets.live.login import Login
from renderer.pusher.targets.live.outcome import result_or_raise
from renderer.pusher.targets.live.redact import Redactor
from renderer.pusher.targets.live.script import php_call
from renderer.pusher.targets.live.xmlrpc import CallError, exec_php, request_body
from renderer.shapes import Record

READ_ATTEMPTS = 4
BACKOFF = wait_exponential(multiplier=0.25, max=8) + wait_random(0, 0.25)
log = logging.getLogger(__name__)


class LiveTarget:
    """A firewall that is reached through XML-RPC."""

    is_live = True

    def __init__(self, login: Login, name: str | None = None) -> None:
        self.login, self.name = login, name or login.address
        self._ahead: Future[FirewallState] | None = None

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
        request_body(php_call("transact", self._request(transaction)))

    def _request(self, transaction: Transaction) -> Record:
        before, after = transaction.before, transaction.after
        return {
            "id": secrets.token_hex(8),
            "digest": before.digest,
            "edits": edits(before.config, after),
            "undo": edits(after, before.config),
            "description": transaction.description,
            "checks": transaction.checks,
            "restarts": transaction.restarts,
            "facts": transaction.facts,
            "undo_facts": undo_facts(transaction),
            "allow_pending": transaction.allow_pending,
        }

    def write(self, transaction: Transaction) -> Applied:
        """Send the transaction, never twice. If its reply is lost, a read finds out what became of it."""
        request = self._request(transaction)
        redactor = Redactor(self.login.password, transaction.before.config, transaction.after)
        try:
            run = self._call("transact", request, redactor)
            if "outcome" not in run:
                raise CallError(f"{self.login.address} gave no outcome.", may_have_run=True)  # noqa: TRY301 - as lost
        except CallError as error:
            if not error.may_have_run:
                raise
            run = self._find_out(request["id"], transaction, error)
        return result_or_raise(run, transaction, redactor)

    def _find_out(self, identity: str, transaction: Transaction, lost: CallError) -> Record:
        log.warning("%s Reading the firewall again to learn what happened.", lost)
        try:
            state, journal = self._read({"lost": identity})
        except PfgitopsError as error:
            message = f"the transaction's reply was lost, and so its outcome is unknown: {error} {RECOVERY_HINT}"
            raise UnknownStateError(message) from None
        if journal.get("outcome", "unknown") != "unknown":
            return journal
        if state.digest == transaction.before.digest and journal.get("stage", "write") == "write":
            return {"outcome": "unchanged", "stage": "lost", "message": str(lost)}
        configs = {"new": transaction.after, "previous": transaction.before.config}
        found = next(
            (name for name, config in configs.items() if tree.as_reloaded(config) == tree.as_reloaded(state.config)),
            None,
        )
        saved = f"config.xml holds the {found} entries" if found else "config.xml has changed"
        raise UnknownStateError(
            f"the script on the firewall died midway. {saved}, but the services may not match. {RECOVERY_HINT}"
        )

    def _read(self, request: Record) -> tuple[FirewallState, Record]:
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, CallError) and error.retryable),
            stop=stop_after_attempt(READ_ATTEMPTS),
            wait=BACKOFF,
            reraise=True,
        )
        reply = retrying(self._call, "read", request, Redactor(self.login.password))
        try:
            services = {name: ServiceState(**facts) for name, facts in reply["services"].items()}
            state = FirewallState(
                reply["config"] or {}, reply["digest"], services, reply["version"], reply["owed"] or {}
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
            raise CallError(f"{error}{said}", may_have_run=error.may_have_run, retryable=error.retryable) from None
        return reply


def _decoded(text: str) -> Any:
    try:
        return json.loads(base64.b64decode(text, validate=True))
    except (ValueError, RecursionError):
        return None

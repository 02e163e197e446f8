"""What follows a transaction on a live firewall: confirming it, undoing it, or finding out what became of it."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from renderer.errors import PfgitopsError, UnknownStateError
from renderer.pfsense import tree
from renderer.pusher.model import RECOVERY_HINT, FirewallState, Transaction
from renderer.pusher.targets.live.outcome import NOT_CONFIRMED, failure_error
from renderer.pusher.targets.live.projection import without_keys
from renderer.pusher.targets.live.redact import Redactor
from renderer.pusher.targets.live.xmlrpc import CallError
from renderer.shapes import Record

# How long past the deadline a pusher that is cut off goes on trying: cron may take a minute, and then services restart.
GRACE_SECONDS = 120
SELF_UNDO = "Unless it gets the confirmation, the firewall undoes the change by itself."
log = logging.getLogger(__name__)


@dataclass
class LiveFollowUp:
    """The calls about a transaction that has just been sent. Each is safe to repeat.

    `call` and `read` try until the time that they are given, by the monotonic clock.
    """

    transaction: Transaction
    request: Record
    redactor: Redactor
    call: Callable[[str, Record, Redactor, float], Record]
    read: Callable[[Record, float], tuple[FirewallState, Record]]
    began: float = field(default_factory=time.monotonic)

    def confirm(self) -> None:
        if not self.transaction.confirm_within:
            return
        failure = "the change could not be confirmed"
        run = self._ask("confirm", {"id": self.request["id"]}, failure)
        if run["outcome"] == "overdue":
            raise self.undo(NOT_CONFIRMED)
        if run["outcome"] == "unknown":  # a reboot took the journal, and started every service from config.xml
            found = self._entries_in(self._read({}, failure)[0])
            if not found:
                message = "the firewall has no record of the change, and config.xml has been saved since."
                raise UnknownStateError(f"{message} {RECOVERY_HINT}")
            run = {"outcome": "applied" if found == "new" else "rolled-back"}
        if run["outcome"] != "applied":
            raise failure_error(NOT_CONFIRMED, run, self.redactor)

    def undo(self, failure: str, details: str = "") -> PfgitopsError:
        request = {key: value for key, value in self.request.items() if key not in ("edits", "timer")}
        try:
            run = self._ask("undo", request, f"{failure}, and putting the previous entries back failed too")
        except UnknownStateError as error:
            return UnknownStateError(f"{error}\n{details}".strip())
        return failure_error(failure, run, self.redactor, details)

    def find_out(self, lost: CallError) -> Record:
        """The outcome of a transaction whose reply was lost. One that died with its undo armed is undone now."""
        log.warning("%s Reading the firewall again to learn what happened.", lost)
        failure = "the transaction's reply was lost, and so its outcome is unknown"
        state, journal = self._read({"lost": self.request["id"]}, failure)
        if journal.get("outcome", "unknown") != "unknown":
            return journal
        if state.unconfirmed and state.unconfirmed.id == self.request["id"]:
            raise self.undo("the script on the firewall died midway")
        if state.digest == self.transaction.before.digest and journal.get("stage", "write") == "write":
            return {"outcome": "unchanged", "stage": "lost", "message": str(lost)}
        found = self._entries_in(state)
        saved = f"config.xml holds the {found} entries" if found else "config.xml has changed"
        raise UnknownStateError(
            f"the script on the firewall died midway. {saved}, but the services may not match. {RECOVERY_HINT}"
        )

    def _entries_in(self, state: FirewallState) -> str | None:
        configs = {"new": self.transaction.after, "previous": self.transaction.before.config}
        found = tree.as_reloaded(without_keys(state.config))
        return next((name for name, config in configs.items() if tree.as_reloaded(without_keys(config)) == found), None)

    @property
    def _until(self) -> float:
        seconds = self.transaction.confirm_within
        return self.began + seconds + GRACE_SECONDS if seconds else 0

    def _ask(self, call: str, request: Record, failure: str) -> Record:
        try:
            return {"outcome": "unknown"} | self.call(call, request, self.redactor, self._until)
        except CallError as error:
            raise self._unknown(failure, error) from None

    def _read(self, request: Record, failure: str) -> tuple[FirewallState, Record]:
        try:
            return self.read(request, self._until)
        except CallError as error:
            raise self._unknown(failure, error) from None

    def _unknown(self, failure: str, error: CallError) -> UnknownStateError:
        armed = f" {SELF_UNDO}" if self._until else ""
        return UnknownStateError(f"{failure}: {error}{armed} {RECOVERY_HINT}")

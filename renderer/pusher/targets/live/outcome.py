"""What the firewall reports of a transaction, turned into a result or into the error with the true exit code."""

from renderer.errors import GuardError, PfgitopsError, UnknownStateError
from renderer.pfsense.dialect import LEGACY
from renderer.pusher.model import RECOVERY_HINT, Applied, Transaction, pending_message
from renderer.pusher.targets.live.redact import Redactor
from renderer.pusher.targets.storable import unstorable_text
from renderer.shapes import Record

_FAILURES = {
    "reload": "the firewall could not load its configuration",
    "compare": "the firewall's configuration was saved by someone else since it was read. Run this again",
    "rehearse": "this pfSense version cannot store the change",
    "check": "{service} refused the new configuration",
    "write": "the firewall could not save its configuration. Check its free disk space",
    "restart": "{service} did not restart with the new configuration",
    "lost": "the transaction did not get as far as saving",
}


def result_or_raise(run: Record, transaction: Transaction, redactor: Redactor) -> Applied:
    """The result of a transaction that succeeded; otherwise raise."""
    outcome, stage = run["outcome"], run.get("stage", "lost")
    if outcome == "applied":
        return Applied(run["digest"], run["services"] or {})
    if stage == "pending" and run.get("message") in transaction.restarts:
        raise GuardError(pending_message(run["message"]))
    if stage == "rehearse" and (problems := unstorable_text(transaction, LEGACY)):
        raise PfgitopsError(*problems)
    failure = _FAILURES.get(stage, _FAILURES["reload"]).format(service=run.get("service", "a service"))
    reason = "" if stage == "compare" else f"\n{redactor.redacted(run.get('message', ''))}"
    if outcome == "unchanged":
        raise PfgitopsError(f"{failure}. Nothing was changed.{reason}")
    if outcome == "rolled-back":
        raise PfgitopsError(f"{failure}. The previous entries were put back.{reason}")
    lost_save = f" Someone else's save was overwritten; it is in {run['overwrote']}." if "overwrote" in run else ""
    rollback = redactor.redacted(run.get("rollback", ""))
    raise UnknownStateError(f"{failure}.{reason}\nThe rollback failed too: {rollback}.{lost_save}\n{RECOVERY_HINT}")

"""What the firewall reports of a transaction, turned into a result or into the error with the true exit code."""

from renderer.errors import GuardError, PfgitopsError, StaleError, UnknownStateError, first_few
from renderer.pfsense.dialect import LEGACY
from renderer.pfsense.facts import with_titles
from renderer.pusher.model import RECOVERY_HINT, Transaction, Unconfirmed, pending_message
from renderer.pusher.targets.live.redact import Redactor
from renderer.pusher.targets.storable import unstorable_text
from renderer.services.registry import SERVICES
from renderer.shapes import Record

NOT_CONFIRMED = "the change was not confirmed in time"
_FAILURES = {
    "reload": "the firewall could not load its configuration",
    "compare": "the firewall's configuration was saved by someone else since it was read. Run this again",
    "rehearse": "this pfSense version cannot store the change",
    "check": "{service} refused the new configuration",
    "arm": "the firewall could not store its undo. Check its free disk space",
    "write": "the firewall could not save its configuration. Check its free disk space",
    "restart": "{service} did not restart with the new configuration",
    "confirm": NOT_CONFIRMED,
    "lost": "the transaction did not get as far as saving",
}


def raise_unless_applied(run: Record, transaction: Transaction, redactor: Redactor) -> None:
    """Raise the error of a transaction that did not succeed."""
    stage = run.get("stage", "lost")
    if run["outcome"] == "applied":
        return
    if stage == "unconfirmed":
        raise GuardError(Unconfirmed(**run["unconfirmed"]).refusal())
    if stage == "pending" and run.get("message") in transaction.restarts:
        raise GuardError(pending_message(run["message"]))
    if stage == "rehearse" and (problems := unstorable_text(transaction, LEGACY)):
        raise PfgitopsError(*problems)
    failure = _FAILURES.get(stage, _FAILURES["reload"]).format(service=run.get("service", "a service"))
    reason = "" if stage == "compare" else redactor.redacted(run.get("message", ""))
    if service := SERVICES.get(run.get("service", "")):
        reason = with_titles(reason, [*service.facts(transaction.before.config), *service.facts(transaction.after)])
    error = failure_error(failure, run, redactor, reason)
    raise StaleError(*error.problems) if stage == "compare" and error.exit_code == 1 else error


def failure_error(failure: str, run: Record, redactor: Redactor, details: str = "") -> PfgitopsError:
    """The error for a failure, which says how the rollback went."""
    details = f"\n{details}" if details else ""
    if run["outcome"] == "unchanged":
        return PfgitopsError(f"{failure}. Nothing was changed.{details}")
    if run["outcome"] == "rolled-back":
        return PfgitopsError(f"{failure}. The previous entries were put back.{details}")
    lines = [f"{failure}.{details}"]
    if "kept" in run:
        lines.append(f"The rollback left what someone has edited since: {first_few(run['kept'], 10)}.")
    if "rollback" in run:
        lines.append(f"The rollback failed too: {redactor.redacted(run['rollback'])}.")
    if "overwrote" in run:
        lines.append(f"Someone else's save was overwritten; it is in {run['overwrote']}.")
    return UnknownStateError("\n".join([*lines, RECOVERY_HINT]))

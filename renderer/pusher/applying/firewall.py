"""One plan on one firewall: the transaction, then the probes, then its confirmation or its undo."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

from renderer.errors import PfgitopsError, counted
from renderer.pusher.applying.probes import Probe, failures
from renderer.pusher.model import Applied, Target, Transaction
from renderer.services.registry import SERVICES

# The time for a confirmation, beyond that of the probes.
CONFIRM_SECONDS = 120


@dataclass(frozen=True)
class Checks:
    """The probes that must pass after a transaction, their seconds, and `--confirm-within` if it was given."""

    probes: Sequence[Probe] = ()
    timeout: int = 0
    confirm_within: int | None = None

    def seconds_to_confirm(self, transaction: Transaction) -> int:
        """How long the firewall waits before it undoes this transaction; 0 if no undo is armed."""
        if transaction.after == transaction.before.config:
            return 0
        if self.confirm_within or (self.confirm_within == 0 and not transaction.must_confirm):
            return self.confirm_within
        if self.probes:
            return CONFIRM_SECONDS + self.timeout
        return CONFIRM_SECONDS if any(SERVICES[name].can_lock_out for name in transaction.restarts) else 0


def deliver(target: Target, transaction: Transaction, checks: Checks, stop: threading.Event) -> str:
    """Apply a transaction and say what was done; or raise the error whose exit code says what state it left."""
    if target.is_live:
        transaction = replace(transaction, confirm_within=checks.seconds_to_confirm(transaction))
    applied = target.write(transaction)
    if applied.follow_up is None:
        return "the file was written; nothing was restarted"
    if failed := failures(checks.probes, checks.timeout, stop):
        late = "before the interruption" if stop.is_set() else f"in {checks.timeout} s"
        failure, details = f"{counted(len(failed), 'probe')} did not pass {late}", "\n".join(failed)
        if transaction.after == transaction.before.config:
            raise PfgitopsError(f"{failure}. No entry was changed, so there is none to put back.\n{details}")
        raise applied.follow_up.undo(failure, details)
    applied.follow_up.confirm()
    insisted = ", as rules and forwards always are" if checks.confirm_within == 0 else ""
    return _summary(applied, checks) + (f"; confirmed{insisted}" if transaction.confirm_within else "")


def _summary(applied: Applied, checks: Checks) -> str:
    restarted = [name for name, result in applied.services.items() if result == "restarted"]
    facts = [
        "applied",
        *(f"updated {name} in place" for name, result in applied.services.items() if result == "updated"),
        *(f"could not update {name} in place ({' '.join(why.split())})" for name, why in applied.fallbacks.items()),
        f"restarted {', '.join(restarted) or 'nothing'}",
        *(f"stopped {name}" for name, result in applied.services.items() if result == "stopped"),
        *(f"{name} is a CARP backup" for name, result in applied.services.items() if result == "standby"),
    ]
    return "; ".join([*facts, f"{counted(len(checks.probes), 'probe')} passed"] if checks.probes else facts)

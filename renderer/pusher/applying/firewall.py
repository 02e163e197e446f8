"""One plan on one firewall: the transaction, then the probes, then the way back if they do not pass."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

from renderer.errors import PfgitopsError, UnknownStateError, counted
from renderer.pusher.applying.probes import Probe, failures
from renderer.pusher.model import RECOVERY_HINT, Applied, FirewallState, Target, Transaction


@dataclass(frozen=True)
class Checks:
    """The probes that must pass after a transaction, and the seconds that they have for it."""

    probes: Sequence[Probe] = ()
    timeout: float = 0


def deliver(target: Target, transaction: Transaction, checks: Checks, stop: threading.Event) -> str:
    """Apply a transaction and say what was done; or raise the error whose exit code says what state it left."""
    applied = target.write(transaction)
    if failed := failures(checks.probes, checks.timeout, stop):
        late = "before the interruption" if stop.is_set() else f"in {checks.timeout:g} s"
        failure, details = f"{counted(len(failed), 'probe')} did not pass {late}", "\n".join(failed)
        if transaction.after == transaction.before.config:
            raise PfgitopsError(f"{failure}. No entry was changed, so there is none to put back.\n{details}")
        try:
            target.write(_reversed(transaction, applied))
        except PfgitopsError as error:
            message = f"{failure}.\n{details}\nPutting the previous entries back failed too. That attempt said: {error}"
            has_hint = isinstance(error, UnknownStateError)
            raise UnknownStateError(message if has_hint else f"{message}\n{RECOVERY_HINT}") from None
        raise PfgitopsError(f"{failure}. The previous entries were put back.\n{details}")
    return _summary(applied, checks) if target.is_live else "the file was written; nothing was restarted"


def _reversed(transaction: Transaction, applied: Applied) -> Transaction:
    now = FirewallState(transaction.after, applied.digest, transaction.before.services)
    description = f"{transaction.description} (rolled back)"
    return replace(
        transaction,
        before=now,
        after=transaction.before.config,
        description=description,
        facts=transaction.previous_facts,
        previous_facts=transaction.facts,
    )


def _summary(applied: Applied, checks: Checks) -> str:
    restarted = [name for name, result in applied.services.items() if result == "restarted"]
    facts = [
        "applied",
        f"restarted {', '.join(restarted) or 'nothing'}",
        *(f"{name} is a CARP backup" for name in applied.services if name not in restarted),
    ]
    return "; ".join([*facts, f"{counted(len(checks.probes), 'probe')} passed"] if checks.probes else facts)

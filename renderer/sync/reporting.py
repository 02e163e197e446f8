"""Telling the forge how a commit ended, once for each result."""

from renderer.errors import GuardError, PfgitopsError, Problems, UnknownStateError, Where
from renderer.forge.model import Forge, State
from renderer.sync.firewalls import WaitingError
from renderer.sync.state import Store

CONTEXT = "pfgitops/sync"
# No error's own text goes to the forge, since that can tell of the firewall's hand-made entries.
_RESULTS: dict[type, tuple[State, str]] = {
    WaitingError: ("pending", "Waiting for the firewall. The log of sync says why."),
    GuardError: ("failure", "A guard refused it, and nothing was changed. The log of sync names the way past."),
    UnknownStateError: ("error", "The firewall's state is unknown. Look at it, and at the log of sync."),
}
_FAILED: tuple[State, str] = "failure", "Not applied. The log of sync says why."


def report_status(forge: Forge, store: Store, commit: str, outcome: PfgitopsError | str, problems: Problems) -> None:
    """Set the commit's status, unless it has this one. A firewall that is away does not take back a result.

    `outcome` is the error, or the description of a success.
    """
    known: tuple[State, str] = (
        ("success", outcome) if isinstance(outcome, str) else _RESULTS.get(type(outcome), _FAILED)
    )
    state, description = known
    result, reported = [commit, state, description], store.state.reported
    if result == reported or (state == "pending" and commit in reported):
        return
    try:
        forge.set_status(commit, state, CONTEXT, description)
    except PfgitopsError as failure:
        Where(problems).warn(f"the status of commit {commit[:12]} was not set. The next round tries again.\n{failure}")
    else:
        store.state.reported = result
        store.save()

"""Holding back an apply that failed, until something that it depends on changes."""

from contextlib import suppress
from dataclasses import dataclass, replace

from renderer.errors import PfgitopsError, UnknownStateError
from renderer.sync.firewalls import Firewall, WaitingError, conditions
from renderer.sync.state import Failure, Store

_HELD = (
    "this apply failed before, and is not tried again until the commit, the firewall's config, the Secrets or the "
    "flags change. `pfgitops sync --retry` tries it now."
)


@dataclass(frozen=True)
class Attempt:
    """The digests of all that an apply depends on. One that is empty is not known, which is no change."""

    inputs: str
    secrets: str
    firewalls: str

    def refuse_if_failed(self, store: Store) -> None:
        """Raise the error that this apply ended with before, if it did."""
        failure = store.state.failure
        if not failure or failure.inputs != self.inputs or self.secrets not in ("", failure.secrets):
            return
        failure.firewalls = failure.firewalls or self.firewalls
        store.save()
        if self.firewalls in ("", failure.firewalls):
            kind = UnknownStateError if failure.exit_code == UnknownStateError.exit_code else PfgitopsError
            raise kind(failure.message, _HELD)

    def finish(self, error: PfgitopsError | None, firewalls: list[Firewall], store: Store) -> "Attempt":
        """Remember how the apply ended. Gives the attempt as the next round sees it, unless something changes."""
        failure = Failure(self.inputs, self.secrets, "", error.exit_code, str(error)) if error else None
        store.state.failure = failure
        store.save()
        after = ""
        with suppress(WaitingError):
            after = conditions(firewalls)
        if failure:
            failure.firewalls = after
            store.save()
        return replace(self, firewalls=after or "unknown")

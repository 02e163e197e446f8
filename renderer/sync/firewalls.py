"""The targets of one round: each is read once, and never with a login that was refused."""

from collections.abc import Callable
from typing import TypeVar

from renderer.errors import PfgitopsError, StaleError
from renderer.pusher.model import Applied, FirewallState, Target, Transaction
from renderer.pusher.targets.live.target import LiveTarget
from renderer.pusher.targets.live.xmlrpc import CallError, RefusedError
from renderer.sync.state import Store

T = TypeVar("T")


class WaitingError(PfgitopsError):
    """A failure that says nothing of the commit, such as a firewall that cannot be reached."""


class Firewall:
    """A target that notes what went wrong. `missed` says that a write did not begin, through no fault of its own."""

    def __init__(self, target: Target, store: Store) -> None:
        self._target, self.name, self.is_live = target, target.name, target.is_live
        self._state: FirewallState | None = None
        self.missed = False
        login = target.login if isinstance(target, LiveTarget) else None
        self._refusal = login and store.refusal_file(login.address, login.username, login.password)

    def connection(self) -> list[tuple[str, str]]:
        return self._target.connection()

    def read_ahead(self) -> None:
        """Do nothing: it has been read already."""

    def read(self) -> FirewallState:
        """The state at the first read since the last write."""
        self._state = self._state or self._logged_in(self._target.read)
        return self._state

    def check(self, transaction: Transaction) -> None:
        self._target.check(transaction)

    def write(self, transaction: Transaction) -> Applied:
        self._state = None
        try:
            return self._logged_in(lambda: self._target.write(transaction))
        except (CallError, StaleError):  # a call that may have run is followed up, and ends as another error
            self.missed = True
            raise

    def _logged_in(self, call: Callable[[], T]) -> T:
        if self._refusal and self._refusal.exists():
            raise PfgitopsError(
                f"{self.name} refused this login, and more tries would lock this host out. Correct the login. "
                f"If the fault was on the firewall, correct it there and delete {self._refusal}."
            )
        try:
            return call()
        except PfgitopsError as error:
            if self._refusal and any(isinstance(each, RefusedError) for each in (error, error.__context__)):
                self._refusal.touch()
            raise


def conditions(firewalls: list[Firewall]) -> str:
    """What plans depend on, apart from the daemons. It is empty while a firewall may yet undo a change."""
    try:
        states = [firewall.read() for firewall in firewalls]
    except PfgitopsError as error:
        raise WaitingError(*error.problems) from None
    if any(state.unconfirmed for state in states):
        return ""
    pending = ([name for name, service in state.services.items() if service.pending] for state in states)
    return " ".join(",".join([state.digest, *names]) for state, names in zip(states, pending, strict=True))

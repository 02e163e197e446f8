"""What a plan is made against, and applied to: a live firewall or a config.xml file."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Protocol

from renderer.errors import PfgitopsError
from renderer.pfsense.facts import Facts
from renderer.shapes import Record

RECOVERY_HINT = "Run `pfgitops status` and look at the firewall; then apply again, which finishes any pending restart."

# For each service, the details that its restart needs.
Restarts = dict[str, list[str]]


@dataclass(frozen=True)
class ServiceState:
    """A service as it is now. A file cannot say whether it is running.

    `observed` are the facts that its daemon showed, if it was asked; `unobserved` is why asking failed.
    `verified` are the subjects that it was seen to serve after an apply, of any owner, since the firewall booted.
    """

    installed: bool
    running: bool | None = None
    standby: bool = False
    pending: bool = False
    observed: dict[str, str] | None = None
    remarks: dict[str, str] = field(default_factory=dict)
    unobserved: str = ""
    verified: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Unconfirmed:
    """A transaction that the firewall undoes at `deadline`, by its own clock, unless its pusher confirms it."""

    id: str
    description: str
    deadline: int

    def __str__(self) -> str:
        what = self.description.removeprefix("pfgitops: ")
        return f"the apply of {what} awaits confirmation until {moment(self.deadline)}, when the firewall undoes it"

    def refusal(self) -> str:
        """Why no other apply may begin."""
        return f"{self}. Nothing was changed. Run this again once it is confirmed or undone."


@dataclass(frozen=True)
class FirewallState:
    """What one read gave. `config` holds at least the projection; `digest` lets a write notice that it has changed."""

    config: Record
    digest: str
    services: dict[str, ServiceState]
    version: str = ""
    pending_restarts: Restarts = field(default_factory=dict)
    unconfirmed: Unconfirmed | None = None


@dataclass(frozen=True)
class Transaction:
    """A change from one state to a new config. A service must then show its `facts`; if undone, `previous_facts`."""

    before: FirewallState
    after: Record
    description: str
    checks: list[str]
    restarts: Restarts
    allow_pending: bool = False
    facts: dict[str, Facts] = field(default_factory=dict)
    previous_facts: dict[str, Facts] = field(default_factory=dict)
    must_confirm: bool = False
    """Whether commit-confirm cannot be switched off for it."""
    confirm_within: int = 0
    """The seconds after which the firewall undoes it, unless it is confirmed; 0 for never."""
    updates: list[str] = field(default_factory=list)
    """Those of `restarts` that are updated while they run, and restarted only if that fails."""


class FollowUp(Protocol):
    """The two ways to end a transaction that a live firewall has applied."""

    def confirm(self) -> None:
        """Keep it, or raise the error whose exit code says what became of it. An unarmed one needs no call."""

    def undo(self, failure: str, details: str = "") -> PfgitopsError:
        """Put the previous entries back, and give the error that tells of the failure and of how that went."""


@dataclass(frozen=True)
class Applied:
    """A finished transaction: the new digest, and for each service `updated`, `restarted`, `stopped` or `standby`.

    `fallbacks` say why a service that was to be updated was restarted.
    """

    digest: str
    services: dict[str, str]
    follow_up: FollowUp | None = None
    fallbacks: dict[str, str] = field(default_factory=dict)


class Target(Protocol):
    """Somewhere that holds a config.xml."""

    name: str
    is_live: bool

    def connection(self) -> list[tuple[str, str]]:
        """How it is reached, as rows for `status`."""

    def read_ahead(self) -> None:
        """Begin the next read now, if it can go on beside other work."""

    def read(self) -> FirewallState:
        """One read, which changes nothing."""

    def check(self, transaction: Transaction) -> None:
        """Raise if a transaction is too large to be written."""

    def write(self, transaction: Transaction) -> Applied:
        """Carry out a transaction whole, or raise the error whose exit code says what state it left."""


def moment(time: int) -> str:
    """A commit's time, for people."""
    return datetime.fromtimestamp(min(time, 2**33), UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def pending_message(service: str) -> str:
    """Why a service with saved, unapplied edits is not restarted."""
    return (
        f"{service} has edits that were saved in the GUI but not applied, and a restart would activate them. "
        "Apply or undo them there, or use --allow-pending."
    )

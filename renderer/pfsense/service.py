"""A pfSense service: all that the plan, the transaction and the review need to know of it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from typing import Any

from renderer.errors import Problems
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.facts import Fact, Facts
from renderer.pfsense.findings import EntryLookup, Fault, Overview
from renderer.pfsense.kinds import Entry, Kind
from renderer.shapes import Record


@dataclass(frozen=True, kw_only=True)
class FirewallService:
    """A daemon, and the kinds of entry that it reads."""

    name: str
    kinds: tuple[Kind, ...]
    script: Traversable
    """Its PHP, which defines `pfgitops_service_<name>()`. The pusher's services.php says what that returns."""
    more_scripts: tuple[Traversable, ...] = ()
    """Further PHP that its script calls."""
    restart_order: int
    """Services restart from the lowest number up."""
    has_daemon: bool = True
    """Without one it never restarts, and `status` shows only its `status_lines`."""
    also_restarts: Callable[[Change, Record], Iterable[str]] = lambda _change, _config: ()
    """The other services that must restart for one of its changes, given the config after it."""
    status_lines: Callable[[Record, set[tuple[str, str]]], Iterable[str]] = lambda _config, _held: ()
    """What `status` says of a config, given the entries of all owners."""
    running_lines: Callable[[Facts], Iterable[str]] = lambda _observed: ()
    """What `status` says of the facts that its daemon shows."""
    reads: tuple[Record, ...] = ()
    """The parts of config.xml that its hooks read, besides its entries. Make each with `projection`."""

    packages: tuple[str, ...] = ()
    """The names that its package goes by; none if it is part of pfSense."""
    install: str = ""
    """What to tell a user whose firewall lacks the package."""
    off: Callable[[Record], str | None] = lambda _config: None
    """The reason why its entries have no effect, if there is one."""
    checked_when_off: bool = False
    can_lock_out: bool = False
    """Whether a restart can cut the pusher off. The firewall then undoes the change unless it is confirmed."""
    synced: Callable[[Record], bool] = lambda _config: False
    """Whether HA sync, if it is on, copies its entries to the peer."""

    references: Callable[[Record, Mapping[str, Entry]], Iterable[Fault]]
    """The broken references in a config, given the wanted entries by name."""
    check_plan: Callable[[Record, Record, list[Change], Problems], None] = lambda *_: None
    """Reports what a plan would break, given the config before and after, and the changes of all services."""
    guards: Callable[[Change], Iterable[str]] = lambda _change: ()
    """What a change would do that needs --allow-deletes."""
    exposures: Callable[[Record, Record, list[Change], Mapping[str, Entry]], Iterable[str]] = lambda *_: ()
    """What a plan would do that needs --allow-exposure, given what `check_plan` is, and the wanted entries by name."""
    restart_details: Callable[[Change], Iterable[str]] = lambda _change: ()
    """What its PHP must be told of a change when it restarts."""
    can_update: Callable[[list[Change], Record, Record], bool] = lambda *_: False
    """Whether its PHP's `update` can serve these changes without a restart, given the config before and after."""
    facts: Callable[[Record], Iterable[Fact]] = lambda _config: ()
    """What its PHP's `observe` gives when the daemon serves a config, for every entry, hand-made ones too.

    The pusher compares the facts of its own entries. After a change, a subject that no entry has any more must be gone.
    """
    overview: Callable[[list[Change], EntryLookup], Overview] = lambda _changes, _lookup: Overview()
    """What the review says of its changes taken together."""

    def is_listed(self, config: Record) -> bool:
        """Whether a config.xml shows this service as installed. On a live firewall its files decide."""
        listed = tree.rows(config, "installedpackages", "package")
        if listed and self.packages:
            return any(
                tree.text(row, key).lower() in self.packages for row in listed for key in ("name", "internal_name")
            )
        return not self.packages or tree.get(config, "installedpackages", self.packages[0]) is not None


def off_unless_enabled(*path: str) -> Callable[[Record], str | None]:
    """`off` for a service whose section has an `enable` flag."""
    return lambda config: "it is switched off" if tree.get(config, *path, "enable") is None else None


def projection(path: str, fields: str, *, values: bool | str = True) -> Record:
    """The part of config.xml that is these fields at this path, in which `*` is every key.

    Without `values`, a read tells only whether each field is set, which suits one that may hold a key.
    With a regular expression as `values`, it returns only the matches in a base64 text, one a line, as base64.
    """
    wanted: Any = dict.fromkeys(fields.split(), values)
    for key in reversed(path.split("/") if path else []):
        wanted = {key: wanted}
    return dict(wanted)

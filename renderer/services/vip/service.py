"""The service `vip`."""

from collections.abc import Iterator
from importlib.resources import files

from renderer.errors import Problems, Where
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.service import FirewallService, projection
from renderer.services.vip import facts, references, users
from renderer.services.vip.describe import is_reconfigured
from renderer.services.vip.fields import PARENT_PREFIX, is_carp
from renderer.services.vip.kinds import VIRTUAL_IP
from renderer.shapes import Record


def _is_copied(vip: Record) -> bool:
    """Whether HA sync, if it copies virtual IPs, copies this one."""
    return is_carp(vip) or tree.text(vip, "interface").startswith(("lo0", PARENT_PREFIX))


def _check_plan(before: Record, after: Record, changes: list[Change], problems: Problems, /) -> None:
    users.check_users(before, after, changes, problems)
    users.check_gateways(after, changes, problems)
    if not tree.text(after, "hasync", "synchronizetoip"):
        return
    for change in changes:
        if change.kind is VIRTUAL_IP and change.action in ("add", "change") and not _is_copied(change.after):
            Where(problems, subject=change.name).warn(
                "HA sync never copies an IP alias on a plain interface, and only one firewall may hold it, "
                "so leave it out on the peer. It does not fail over; for that, use `mode: carp`."
            )


def _steps(change: Change) -> Iterator[str]:
    """What service.php must know of an address. It holds for the undo too."""
    if change.action == "remove":
        yield f"removed {change.key}"
    elif change.action == "add" or is_reconfigured(change):
        yield f"written {change.key}"


VIP = FirewallService(
    name="vip",
    kinds=(VIRTUAL_IP,),
    script=files(__package__) / "service.php",
    restart_order=5,  # before every daemon that binds an address; its `finish` hook removes addresses after them
    reads=(projection("hasync", "synchronizevirtualip"), *references.READS, *users.READS),
    can_lock_out=True,
    synced=lambda config: bool(tree.text(config, "hasync", "synchronizevirtualip")),
    references=references.faults,
    check_plan=_check_plan,
    restart_details=_steps,
    facts=facts.addresses,
)

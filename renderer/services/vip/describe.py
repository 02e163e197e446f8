"""The review's sentences for virtual IPs."""

from collections.abc import Iterator

from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.fields import WITHHELD
from renderer.pfsense.findings import Sentence, describe_entry
from renderer.services.vip.fields import is_carp


def is_reconfigured(change: Change) -> bool:
    """Whether a change reaches the interface. A withheld password cannot change: the firewall refuses that."""
    harmless = {"descr", "password"} if change.before.get("password") == WITHHELD else {"descr"}
    return change.action == "change" and not harmless.issuperset(change.differing())


def describe_virtual_ip(change: Change) -> Iterator[Sentence]:
    """Say where an address comes or goes, and when an edit interrupts it."""
    if change.action in ("add", "remove"):
        record = change.after or change.before
        noun = "CARP address" if is_carp(record) else "IP alias"
        verb = "is added to" if change.after else "is deleted from"
        address = f"{change.key}/{tree.text(record, 'subnet_bits')}"
        yield "entry", f"{noun} {{}} {verb} {{}}", address, tree.text(record, "interface")
    elif is_reconfigured(change):
        yield "entry", "virtual IP {} goes down for a moment, and comes up with its new settings", change.key
    elif change.action != "change":
        yield from describe_entry(change)


def virtual_ip_risks(change: Change) -> Iterator[Sentence]:
    """A virtual IP's risk: the firewall answers at one more address, which another host may have."""
    if change.after and "interface" in change.differing():
        yield "listener", "makes the firewall answer at that address on {}", tree.text(change.after, "interface")

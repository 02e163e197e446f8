"""Which changes to firewall aliases are routine."""

from renderer.pfsense.changes import Change
from renderer.pfsense.findings import EntryLookup
from renderer.pfsense.records import Normalized


def only_addresses_change(changes: list[Change], _lookup: EntryLookup, /) -> bool:
    """Whether these aliases only gain and lose single addresses, and keep some. No node or Service is a network."""
    return all(
        change.action == "change"
        and change.differing() == ["address"]
        and "address" in change.after
        and _networks(change.before) == _networks(change.after)
        for change in changes
    )


def _networks(alias: Normalized) -> set[str]:
    return {member for member in alias.get("address", "").split() if "/" in member}

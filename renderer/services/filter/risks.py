"""Which changes to firewall aliases deserve a look, and which are routine."""

from collections.abc import Iterator

from renderer.errors import first_few
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import EntryLookup, Sentence, loss_of_most
from renderer.pfsense.kinds import Entry
from renderer.pfsense.records import Normalized
from renderer.pfsense.sources import TenantTest, changed_sources, missing_from

_SERVICE = "Service "


def alias_risks(change: Change) -> Iterator[Sentence]:
    """An alias's risk: being left with fewer than half as many members."""
    old, new = (len(tree.text(side, "address").split()) for side in (change.before, change.after))
    return loss_of_most(old - new, old, "member")


def alias_source_risks(before: Entry, after: Entry, is_tenant: TenantTest, /) -> Iterator[Sentence]:
    """An alias's other sources, a tenant's Service that joins it, and one Service that takes another's place."""
    yield from changed_sources(before, after, is_tenant)
    old, new = _services(before), _services(after)
    joining, leaving = missing_from(old, new), missing_from(new, old)
    if tenants := [service for service in joining if is_tenant(service.removeprefix(_SERVICE).partition("/")[0])]:
        yield "source", "is joined by a tenant: {}", first_few(tenants)
    elif joining and leaving:
        yield "source", "now holds {}, not {}", first_few(joining), first_few(leaving)


def _services(alias: Entry) -> list[str]:
    """The Services among the members, as their notes name them."""
    return [note for note in tree.text(alias.record, "detail").split("||") if note.startswith(_SERVICE)]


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

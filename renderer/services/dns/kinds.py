"""The kinds of entry of Unbound and dnsmasq, each by the name of its service."""

from collections.abc import Iterator
from typing import NamedTuple

from renderer.pfsense import tree
from renderer.pfsense.addresses import full_name
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import EntryLookup, Sentence, loss_of_most, only_deletion
from renderer.pfsense.kinds import Kind
from renderer.services.dns.describe import describe_alias, describe_host
from renderer.services.dns.fields import ALIAS_FIELDS, HOST_FIELDS, check_name, check_single_address, name_and_family
from renderer.shapes import Record


def _host_risks(change: Change) -> Iterator[Sentence]:
    old, new = (len(tree.text(side, "ip").split(",")) for side in (change.before, change.after))
    return loss_of_most(old - new, old, "address")


def _only_addresses_change(changes: list[Change], _lookup: EntryLookup, /) -> bool:
    return all(change.action == "change" and change.differing() == ["ip"] for change in changes)


HOSTS = {
    service: Kind(
        folder=f"{service}/hosts",
        noun="host override",
        path=(service, "hosts"),
        fields=HOST_FIELDS,
        key=key,
        check=check,
        imports_drift=True,
        describe=describe_host,
        described_fields=("ip",),
        risks=_host_risks,
        is_routine=_only_addresses_change,
        claim=full_name,  # the controller's state has no address family
    )
    for service, key, check in (("unbound", full_name, check_name), ("dnsmasq", name_and_family, check_single_address))
}
HOST_ALIASES = {
    service: Kind(
        folder=f"{service}/aliases",
        noun="DNS alias",
        path=("aliases", "item"),
        fields=ALIAS_FIELDS,
        key=full_name,
        parent=host,
        check=check_name,
        describe=describe_alias,
        described_fields=("parent",),
        risks=only_deletion,
        claim=lambda alias: f"{alias['parent']}/{full_name(alias)}",
    )
    for service, host in HOSTS.items()
}


class Override(NamedTuple):
    """A host override or an alias, with the addresses that it gives its name."""

    kind: Kind
    key: str
    name: str
    addresses: list[str]


def overrides(service: str, config: Record) -> Iterator[Override]:
    """Every host override and alias of a resolver, ours or not."""
    host_kind, alias_kind = HOSTS[service], HOST_ALIASES[service]
    for host in tree.rows(config, *host_kind.path):
        addresses = tree.text(host, "ip").split(",")
        yield Override(host_kind, host_kind.key(host), full_name(host), addresses)
        for name in map(full_name, tree.rows(host, *alias_kind.path)):
            yield Override(alias_kind, name, name, addresses)

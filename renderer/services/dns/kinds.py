"""The kinds of entry of Unbound and dnsmasq, each by the name of its service."""

from renderer.pfsense.addresses import full_name
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import EntryLookup, only_deletion
from renderer.pfsense.kinds import Kind
from renderer.services.dns.describe import describe_alias, describe_host
from renderer.services.dns.fields import ALIAS_FIELDS, HOST_FIELDS, check_name, check_single_address, name_and_family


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
        describe=describe_host,
        described_fields=("ip",),
        risks=only_deletion,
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

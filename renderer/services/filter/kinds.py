"""The packet filter's kinds of entry."""

from renderer.pfsense.findings import only_deletion
from renderer.pfsense.kinds import Kind, by_name
from renderer.services.filter.describe import describe_alias
from renderer.services.filter.fields import FIREWALL_ALIAS_FIELDS, check_members
from renderer.services.filter.risks import only_addresses_change

FIREWALL_ALIAS = Kind(
    folder="filter/aliases",
    noun="firewall alias",
    path=("aliases", "alias"),
    fields=FIREWALL_ALIAS_FIELDS,
    key=by_name,
    check=check_members,
    describe=describe_alias,
    described_fields=("address",),
    risks=only_deletion,
    is_routine=only_addresses_change,
)

"""The packet filter's kinds of entry."""

from renderer.pfsense.kinds import Kind, by_name
from renderer.pfsense.tabs import OrderedBlock
from renderer.services.filter.describe import describe_alias
from renderer.services.filter.fields import FIREWALL_ALIAS_FIELDS, check_members
from renderer.services.filter.risks import alias_risks, alias_source_risks, only_addresses_change
from renderer.services.filter.rules import checks, describe, fields, names, risks

FIREWALL_ALIAS = Kind(
    folder="filter/aliases",
    noun="firewall alias",
    path=("aliases", "alias"),
    fields=FIREWALL_ALIAS_FIELDS,
    key=by_name,
    check=check_members,
    describe=describe_alias,
    described_fields=("address",),
    risks=alias_risks,
    source_risks=alias_source_risks,
    is_routine=only_addresses_change,
)
FIREWALL_RULE = Kind(
    folder="filter/rules",
    noun="firewall rule",
    path=("filter", "rule"),
    fields=fields.RULE_FIELDS,
    key=names.rule_key,
    block=OrderedBlock(tab_field="interface", tab_flags={"floating": "floatingrules"}),
    check=checks.check_rule,
    describe=describe.describe_rule,
    described_fields=describe.DESCRIBED,
    risks=risks.rule_risks,
    is_routine=risks.follows_service,
    always_confirmed=True,
    sync_flag="synchronizerules",
)
PORT_FORWARD = Kind(
    folder="filter/forwards",
    noun="port forward",
    path=("nat", "rule"),
    fields=fields.FORWARD_FIELDS,
    key=names.forward_key,
    block=OrderedBlock(),
    check=checks.check_forward,
    describe=describe.describe_forward,
    described_fields=describe.DESCRIBED,
    risks=risks.forward_risks,
    is_routine=risks.follows_service,
    always_confirmed=True,
    sync_flag="synchronizenat",
)

"""What a plan says of the traffic that rules and forwards match. Without any of ours, `traffic/` is never loaded."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING

from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Fault
from renderer.pfsense.kinds import Entry, Kind
from renderer.pfsense.service import projection
from renderer.services.filter.kinds import FIREWALL_RULE, PORT_FORWARD
from renderer.shapes import Record

if TYPE_CHECKING:
    from renderer.services.filter.traffic.firewall import Namer
    from renderer.services.filter.traffic.forwards import Forward
    from renderer.services.filter.traffic.rules import Rule

_KINDS = (FIREWALL_RULE, PORT_FORWARD)
# What `traffic/` reads, besides the rules, the forwards and the aliases.
READS = (
    projection("system", "ipv6allow no_apipa_block disablenatreflection enablenatreflectionpurenat"),
    projection("system/webgui", "protocol port disablehttpredirect noantilockout"),
    projection("system/ssh", "enable port"),
    projection(
        "interfaces/*", "enable descr if ipaddr subnet gateway ipaddrv6 subnetv6 gatewayv6 blockpriv blockbogons"
    ),
    projection("ifgroups/ifgroupentry", "ifname members"),
    projection("virtualip/vip", "mode interface uniqid subnet subnet_bits"),
    projection("nat/onetoone", "disabled nobinat interface ipprotocol external source destination descr"),
)


def exposures(before: Record, after: Record, changes: list[Change], wanted: Mapping[str, Entry], /) -> Iterator[str]:
    """How a plan opens or takes the ports of the GUI and SSH."""
    has_rules = _has_rules(wanted) or any(change.kind in _KINDS for change in changes)
    if has_rules and any(change.alters_service and change.kind.service in ("filter", "vip") for change in changes):
        from renderer.services.filter.traffic import exposure  # noqa: PLC0415

        yield from exposure.exposures(before, after, _namer(wanted))


def shadowed(config: Record, wanted: Mapping[str, Entry]) -> Iterator[Fault]:
    """Our rules and forwards whose packets others take. A mere possibility is told only when it arises."""
    if not _has_rules(wanted):
        return
    from renderer.services.filter.traffic.shadows import shadows  # noqa: PLC0415

    for shadow in shadows(config, _namer(wanted)):
        kind = _kind(shadow.entry)
        key = kind.key(shadow.entry.row)
        yield Fault(kind, key, "", shadow.problem(), shadow.fix(), "warning" if shadow.named else "notice")


def _has_rules(wanted: Mapping[str, Entry]) -> bool:
    return any(entry.kind in _KINDS for entry in wanted.values())


def _kind(item: "Rule | Forward") -> Kind:
    return PORT_FORWARD if hasattr(item, "target") else FIREWALL_RULE


def _namer(wanted: Mapping[str, Entry]) -> "Namer":
    @cache
    def name(item: "Rule | Forward") -> str:
        entry = _kind(item).entry_name(_kind(item).key(item.row)) if item.row else ""
        return entry if entry in wanted else ""

    return name

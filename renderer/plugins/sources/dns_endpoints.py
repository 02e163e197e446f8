"""The plugin `pfsense-dns-endpoints`, for external-dns's DNSEndpoint."""

from collections import defaultdict

from renderer.cluster.kinds.external_dns import DNSEndpoint
from renderer.errors import Where, quoted
from renderer.pfsense.addresses import family, parse_ip
from renderer.plugins.build.dns import DNS_OPTIONS, SWITCH, publish
from renderer.plugins.build.external_dns import Target
from renderer.plugins.model.context import Plugin, RenderContext
from renderer.plugins.select.objects import HOST_REGEX, OPT_OUT, Selection, selector_options, tidy_name
from renderer.shapes import Record, Struct

_FAMILIES = {"A": "IPv4", "AAAA": "IPv6"}


def _run(options: Record, context: RenderContext) -> None:
    selection = Selection(DNS_ENDPOINTS.name, options, context)
    for endpoint in selection.selected(context.cluster.all(DNSEndpoint), "endpoint"):
        if selection.is_enabled(endpoint, SWITCH):
            for name, targets in _targets(endpoint, selection).items():
                publish(selection, endpoint, [name], list, Target.of(targets))


def _targets(endpoint: DNSEndpoint, selection: Selection) -> dict[str, list[str]]:
    """The targets of each name, from all of its records."""
    targets: dict[str, list[str]] = defaultdict(list)
    for number, record in enumerate(endpoint.spec.get("endpoints", [])):
        name, kind = tidy_name(record.get("dnsName", "")), record.get("recordType", "").upper()
        where = selection.context.where(endpoint).at("spec.endpoints").at(number)
        if kind not in (*_FAMILIES, "CNAME"):
            selection.skip(endpoint, f"{name} has the record type {quoted(kind)}, which a host override cannot hold")
        elif not record.get("targets"):
            where.warn(f"{quoted(name)} has no targets, so it is skipped. Add one.")
        else:
            targets[name] += [target for target in record["targets"] if _fits(target.strip(), kind, where)]
    return targets


def _fits(target: str, kind: str, where: Where) -> bool:
    if (family(target) if parse_ip(target) else None) == _FAMILIES.get(kind):
        return True
    expected = f"an {_FAMILIES[kind]} address" if kind in _FAMILIES else "a name"
    where.warn(f"the target {quoted(target)} is skipped: type {kind} takes {expected}. Correct one or the other.")
    return False


DNS_ENDPOINTS = Plugin(
    "pfsense-dns-endpoints",
    Struct(
        selector_options("endpoint", "metadata.namespace") | OPT_OUT | HOST_REGEX | DNS_OPTIONS,
        doc="A host override for each name in a DNSEndpoint.",
    ),
    _run,
    lambda _: (DNSEndpoint,),
)

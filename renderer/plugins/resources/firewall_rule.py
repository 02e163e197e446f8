"""The declarative resource `firewall-rule`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from renderer.cluster.kinds.base import KubeObject
from renderer.errors import Where
from renderer.plugins.build.rules import ENDPOINTS, INTERFACE_NAME, NAME, OPTIONS, Rule, derived_name, rule_port
from renderer.plugins.model.access import FAMILIES, AccessRequest, Endpoint
from renderer.plugins.model.context import RenderContext, ResourceType
from renderer.services.filter.rules.fields import PROTOCOLS, WITH_PORTS
from renderer.shapes import Choice, Parsed, Record, Struct


def _run(resource: Record, origin: KubeObject, context: RenderContext) -> None:
    where, rules = resource["where"], list(_rules(resource))
    if "port" in resource and resource["protocol"] not in WITH_PORTS:
        where.at("port").error("pfSense ignores a port without TCP or UDP. Set protocol to tcp, udp or tcp/udp.")
        return
    for key in ("from", "to"):
        if not resource[key]:
            where.at(key).warn("is empty, so there is no rule. Write `any` for every address.")

    def claim(_entries: object) -> None:
        for rule in rules:
            rule.claim(origin, where, context)

    context.access.append(AccessRequest(origin, where, claim))


def _rules(resource: Record) -> Iterator[Rule]:
    """A rule for each source and destination, since pfSense takes one of each. The first has the resource's name."""
    for index, (source, destination, family) in enumerate(_pairs(resource, resource["where"])):
        yield Rule(
            derived_name(resource["name"], source.text, destination.text) if index else resource["name"],
            resource["interface"],
            resource["action"],
            FAMILIES[family],
            resource["protocol"],
            source,
            destination,
            resource.get("port", ""),
            **{key: resource[key] for key in OPTIONS if key in resource},
        )


def _pairs(resource: Record, where: Where) -> list[tuple[Endpoint, Endpoint, str]]:
    """The sources and destinations that go together, each pair with its family.

    Where nothing tells the family, the firewall stays as closed as it can: a pass is for IPv4, and a block for both.
    """
    wanted = resource.get("ipFamily", "both")
    usual = resource.get("ipFamily", "IPv4" if resource["action"] == "pass" else "both")
    pairs = []
    for source, destination in product(dict.fromkeys(resource["from"]), dict.fromkeys(resource["to"])):
        family = source.family or destination.family or usual
        if destination.fits(family) and wanted in ("both", family):
            pairs.append((source, destination, family))
    if resource["from"] and resource["to"]:
        for side, key in enumerate(("from", "to")):
            for lone in (end for end in resource[key] if end.family and all(end != pair[side] for pair in pairs)):
                other = "the other end" if lone.fits(wanted) or wanted == "both" else "ipFamily"
                where.at(key).error(f"{lone.text} is {lone.family}, and {other} is not. Keep to one family.")
    return pairs


FIREWALL_RULE_RESOURCE = ResourceType(
    Struct(
        {
            "name": NAME,
            "interface": replace(INTERFACE_NAME, required=True, doc="Where the traffic arrives, such as wan or opt1."),
            "action": Choice(["pass", "block", "reject"], required=True),
            "protocol": Choice(PROTOCOLS, default="any", never_blank=True),
            "from": replace(ENDPOINTS, default="any", never_blank=True, doc="The sources."),
            "to": replace(ENDPOINTS, default="any", never_blank=True, doc="The destinations."),
            "port": Parsed(rule_port, never_blank=True, doc="A destination port, a range or a port alias."),
            "ipFamily": Choice(list(FAMILIES), doc="By default the addresses' own; else IPv4, or both for a block."),
            **OPTIONS,
        },
        doc="A filter rule on one interface.",
    ),
    _run,
)

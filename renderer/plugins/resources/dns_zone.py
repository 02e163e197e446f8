"""The declarative resource `dns-zone`."""

from renderer.cluster.kinds.base import KubeObject
from renderer.errors import quoted
from renderer.pfsense.addresses import is_host_name, parse_ip, port_numbers
from renderer.pfsense.fields import Field
from renderer.plugins.build.dns import dns_backends, resolvers_for
from renderer.plugins.model.context import RenderContext, ResourceType
from renderer.plugins.model.templates import Draft
from renderer.plugins.policy.permit import Permit
from renderer.plugins.select.objects import tidy_name
from renderer.services.dns.zones import ZONES
from renderer.shapes import ListOf, Parsed, Record, Struct


def _domain(text: str) -> str:
    if not is_host_name(domain := tidy_name(text)):
        raise ValueError(f"{quoted(text)} is not a domain. Write it as in k8s.example.com; it covers all names below.")
    return domain


def _server(text: str) -> str:
    address, at, port = text.strip().partition("@")
    if (parsed := parse_ip(address)) is None or (at and not (port.isdecimal() and port_numbers(port))):
        raise ValueError(f"{quoted(text)} is not a server. Use an IP address, with any port as in 192.0.2.53@5353.")
    return f"{parsed}@{int(port)}" if at else str(parsed)


def _dns_zone(resource: Record, origin: KubeObject, context: RenderContext) -> None:
    domain, servers, where = resource["domain"], resource["servers"], resource["where"]
    if not servers:
        where.at("servers").error("is empty. Give at least one IP address.")
    for name in (domain, f"*.{domain}"):
        Permit.of(context.policy, origin, where.at("domain")).require_listed("domains", name)
    for service in resolvers_for(resource, context):
        for server in dict.fromkeys(servers):
            if service == "dnsmasq" and "@" in server:
                where.at("servers").error(f"dnsmasq cannot take the port of {server}. Use port 53, or Unbound.")
                continue
            variables = {"domain": domain, "server": server, "description": resource.get("description", "")}
            context.claim(ZONES[service], Draft("domain-override", variables | {"resolver": service}), origin, where)


DNS_ZONE_RESOURCE = ResourceType(
    Struct(
        {
            "domain": Parsed(_domain, required=True, doc="The zone, with every name below it."),
            "servers": ListOf(Parsed(_server), commas=True, required=True, doc="Addresses, each with any @PORT."),
            "description": Field(),
            "dnsBackends": dns_backends(None),
        },
        doc="A zone that other DNS servers answer for.",
    ),
    _dns_zone,
)

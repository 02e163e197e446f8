"""The declarative resource `firewall-alias`."""

from collections.abc import Iterator
from ipaddress import ip_network

from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.service import Service
from renderer.cluster.selectors import label_selector
from renderer.pfsense.addresses import family, sorted_ips
from renderer.pfsense.fields import Field
from renderer.plugins.build.servers import named_service
from renderer.plugins.model.context import RenderContext, ResourceType
from renderer.plugins.model.templates import Draft
from renderer.plugins.select.nodes import NODE_CHOICE, POOL_CHOICE, chosen_nodes, missing_address, published_addresses
from renderer.services.filter.fields import AliasName, check_member_count, member, name_trouble
from renderer.services.filter.kinds import FIREWALL_ALIAS
from renderer.shapes import Choice, ListOf, Parsed, Record, Struct, Text

_NODE_KEYS = ("role", "nodeLabelSelector")
_SERVICE_KEYS = ("serviceLabelSelector", "serviceNamespace", "serviceName")


def _run(resource: Record, origin: KubeObject, context: RenderContext) -> None:
    where = resource["where"]
    if not any(key in resource for key in (*_NODE_KEYS, *_SERVICE_KEYS, "addresses")):
        where.error("has no members. Add role, nodeLabelSelector, serviceLabelSelector or addresses.")
        return
    if "serviceName" in resource:
        # Otherwise anyone could join the alias, by a Service of that name in their own namespace.
        resource = {"serviceNamespace": origin.namespace} | resource
        if not named_service(resource, origin, context):
            return
    notes = {a: note for a, note in _members(resource, context) if resource.get("ipFamily", family(a)) == family(a)}
    members = {address: notes[address] for address in sorted(notes, key=lambda a: (family(a), ip_network(a)))}
    if not members:
        where.warn("is empty, so a rule that uses it matches nothing. Check its selectors.")
    if trouble := name_trouble(resource["name"]):
        where.at("name").warn(f"{trouble} Choose another.")
    check_member_count(len(members), where)
    variables = {"name": resource["name"], "members": members, "description": resource.get("description", "")}
    context.claim(FIREWALL_ALIAS, Draft("firewall-alias", variables), origin, where)


def _members(resource: Record, context: RenderContext) -> Iterator[tuple[str, str]]:
    """Addresses with what they belong to. A rule is about every node, so none is left out as a load balancer would."""
    yield from ((address, "fixed") for address in resource.get("addresses", []))
    if any(key in resource for key in _NODE_KEYS):
        for node in chosen_nodes(resource, context):
            if not (addresses := sorted_ips(node.addresses)):
                context.where(node).warn(f"{missing_address(node, {})}, so it is not in the alias {resource['name']}.")
            elif node.link_local_addresses and resource.get("ipFamily") != "IPv4":
                context.where(node).warn(f"its link-local address is not in the alias {resource['name']}.")
            yield from ((address, node.subject) for address in addresses)
    if any(key in resource for key in _SERVICE_KEYS):
        yield from _service_members(resource, context)


def _service_members(resource: Record, context: RenderContext) -> Iterator[tuple[str, str]]:
    selector = resource.get("serviceLabelSelector")
    for service in context.cluster.all(Service):
        named = (resource.get("serviceNamespace", service.namespace), resource.get("serviceName", service.name))
        if named != (service.namespace, service.name) or (selector and not selector.matches(service.labels)):
            continue
        if service.type == "LoadBalancer":
            yield from ((address, service.subject) for address in published_addresses(service, context))
        else:
            context.where(service).skip(f"not in the alias {resource['name']}, since it is not a LoadBalancer")


FIREWALL_ALIAS_RESOURCE = ResourceType(
    Struct(
        {
            "name": AliasName(required=True),
            "description": Field(),
            "role": POOL_CHOICE["role"],
            "nodeLabelSelector": NODE_CHOICE["nodeLabelSelector"],
            "serviceLabelSelector": Parsed(label_selector, doc="The LoadBalancer Services that match this selector."),
            "serviceNamespace": Text(doc="Only the Services of this namespace."),
            "serviceName": Text(doc="One Service, by default in the ConfigMap's namespace."),
            "addresses": ListOf(Parsed(member), commas=True, doc="Fixed addresses and networks."),
            "ipFamily": Choice(["IPv4", "IPv6"], doc="Only addresses of this family. By default both."),
        },
        doc="A firewall alias that follows nodes or Services.",
    ),
    _run,
)

"""The declarative resource `backend`, and the lookups that give its servers."""

from dataclasses import replace

from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.service import Service
from renderer.errors import Where
from renderer.pfsense import tree
from renderer.pfsense.records import Items
from renderer.plugins.build.servers import check_lookup, is_within_reach, named_service, server, service_servers
from renderer.plugins.model.context import RenderContext, ResourceType
from renderer.plugins.model.templates import Draft
from renderer.plugins.select.nodes import NODE_CHOICE, POOL_CHOICE, PORT, balanced_nodes
from renderer.services.haproxy.fields import BACKEND_FIELDS, SERVER_FIELDS
from renderer.services.haproxy.kinds import BACKEND
from renderer.shapes import Record, Struct, Tagged, Text

_SERVER_DEFAULTS = replace(
    SERVER_FIELDS, default={}, doc="Fields for each server. The lookup sets name, address and port."
)
_SERVERS = Tagged(
    {
        "node-static": Struct({"definition": replace(SERVER_FIELDS, required=True)}, doc="One server, as defined."),
        "node-service": Struct(
            {
                "serviceName": Text(required=True),
                "serviceNamespace": Text(doc="By default the ConfigMap's namespace."),
                "servicePort": Text(required=True, doc="The Service's port, by number or name."),
                **NODE_CHOICE,
                "definition": _SERVER_DEFAULTS,
            },
            doc="Each Node at a NodePort Service's node port, or a LoadBalancer Service's address.",
        ),
        "node-pool": Struct(
            {"port": replace(PORT, required=True), **POOL_CHOICE, "definition": _SERVER_DEFAULTS},
            doc="Each chosen Node at one port. No Service is needed.",
        ),
    },
    skip_unknown=True,  # the controller ignores them, so its users' files hold some
)


def _run(resource: Record, origin: KubeObject, context: RenderContext) -> None:
    backend: Record = resource["definition"]
    servers, sources = tree.rows(backend, "ha_servers", "item"), []
    for spec in resource.get("ha_servers", []):
        if spec["type"] == "node-static":
            servers.append(spec["definition"])
        elif spec["type"] == "node-pool":
            nodes = balanced_nodes(spec, context, spec["where"])
            found = [server(node.name, address, spec["port"]) for node, address in nodes]
            servers += _composed(found, spec["definition"], (origin.subject,), context)
        elif service := _find_service(spec, origin, context):
            check_lookup(service, backend, spec["where"])
            found = _kept_apart(_service_servers(spec, service, context), servers, service)
            servers += _composed(found, spec["definition"], (origin.subject, service.subject), context)
            sources.append(service.subject)
    if servers:
        backend = backend | {"ha_servers": {"item": servers}}
    BACKEND.check(backend, resource["where"].at("definition"))
    context.claim(BACKEND, backend, origin, resource["where"], also=tuple(sources))


def _composed(
    found: list[Record], definition: Record, sources: tuple[str, ...], context: RenderContext
) -> list[Record]:
    """The servers that a lookup found, with the fields of their template and of the lookup's `definition`."""
    explicit = {field: value for field, value in definition.items() if field not in ("name", "address", "port")}
    return [context.compose(Draft("lookup-server", row, explicit), sources, SERVER_FIELDS) for row in found]


def _kept_apart(found: list[Record], earlier: list[Record], service: Service) -> list[Record]:
    """The servers, with the namespace in each name that is taken: Services in two namespaces may share a name."""
    taken = {row.get("name"): row.get("address") for row in earlier}
    return [
        row
        if taken.get(row["name"]) in (None, row["address"])
        else row | {"name": f"{service.namespace}.{row['name']}"}
        for row in found
    ]


def _find_service(spec: Record, origin: KubeObject, context: RenderContext) -> Service | None:
    service = named_service(spec, origin, context)
    return service if service and is_within_reach(service, spec["where"]) else None


def _service_servers(spec: Record, service: Service, context: RenderContext) -> list[Record]:
    where: Where = spec["where"].at("servicePort")
    tcp = [port for port in service.ports if port["protocol"] == "TCP"]
    port = next((port for port in tcp if spec["servicePort"] in (str(port["port"]), port.get("name"))), None)
    if port is None:
        known = ", ".join(f"{port['port']} ({port['name']})" if "name" in port else str(port["port"]) for port in tcp)
        where.error(f"{service.subject} has no TCP port {spec['servicePort']!r}. Use one of: {known or 'none'}.")
        return []
    if service.type == "LoadBalancer" and "nodeLabelSelector" in spec:
        spec["where"].at("nodeLabelSelector").warn(
            f"has no effect, since {service.subject} is a LoadBalancer. Remove it."
        )
    return service_servers(service, port, spec, spec["where"], context)


BACKEND_RESOURCE = ResourceType(
    Struct(
        {"definition": replace(BACKEND_FIELDS, required=True), "ha_servers": Items(_SERVERS)},
        doc="An HAProxy backend, with servers that are fixed or looked up.",
    ),
    _run,
)

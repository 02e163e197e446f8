"""HAProxy servers from lookups."""

from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.service import Service
from renderer.errors import Where, suggestion
from renderer.pfsense import tree
from renderer.plugins.model.context import RenderContext
from renderer.plugins.select.advice import IF_NEW, NEEDS_SNAPSHOT
from renderer.plugins.select.nodes import balanced_nodes, of_one_family, published_addresses
from renderer.shapes import Record


def server(name: str, address: str, port: int) -> Record:
    """A server's name, address and port. The name holds the port, since HAProxy keeps a name's port across a reload."""
    return {"name": f"{name}-{port}", "address": address, "port": str(port)}


def named_service(spec: Record, origin: KubeObject, context: RenderContext) -> Service | None:
    """The Service that `serviceName` and `serviceNamespace` name; an error if there is none."""
    namespace, name = spec.get("serviceNamespace", origin.namespace), spec["serviceName"]
    service = context.cluster.find(Service, namespace, name)
    if service is None:
        hint = suggestion(f"{namespace}/{name}", context.service_names)
        spec["where"].at("serviceName").error(f"Service {namespace}/{name} does not exist.{hint} {IF_NEW}")
    return service


def service_servers(service: Service, port: Record, spec: Record, where: Where, context: RenderContext) -> list[Record]:
    """A LoadBalancer's addresses, or each node at the node port. `spec` has the choice of nodes."""
    if service.type == "LoadBalancer":
        published = published_addresses(service, context)
        addresses = of_one_family(published, spec.get("ipFamily"))
        if published and not addresses:
            where.warn(f"{service.subject} has no {spec['ipFamily']} address, so it is skipped. Check ipFamily.")
        names = [service.name, *(f"{service.name}-{number}" for number in range(2, len(addresses) + 1))]
        return [server(name, ip, port["port"]) for name, ip in zip(names, addresses, strict=False)]
    if not port.get("nodePort"):
        where.warn(f"port {port['port']} of {service.subject} has no node port yet, so it is skipped. {NEEDS_SNAPSHOT}")
        return []
    return [server(node.name, ip, port["nodePort"]) for node, ip in balanced_nodes(spec, context, where)]


def check_lookup(service: Service, backend: Record, where: Where) -> None:
    """Warn of what a Service expects from its load balancer, and a backend that looks it up does not do."""
    if service.is_local and service.type == "NodePort" and backend.get("check_type") == "none":
        where.warn(
            f"{service.subject} has externalTrafficPolicy Local, and the backend has no health check, "
            "so Nodes without one of its pods get requests too. Set check_type to Basic."
        )
    is_limited = service.source_ranges and "0.0.0.0/0" not in map(str.strip, service.source_ranges)
    if is_limited and not any(acl.get("expression") == "source_ip" for acl in tree.rows(backend, "a_acl", "item")):
        where.warn(
            f"{service.subject} admits only its loadBalancerSourceRanges, but this backend passes on every client. "
            "Give the backend a source_ip ACL and an action that refuses the others, or use haproxy-service-proxy."
        )


def is_within_reach(service: Service, where: Where) -> bool:
    """Whether the firewall can connect to a Service; an error at `serviceName` if not."""
    if service.type in ("NodePort", "LoadBalancer"):
        return True
    where.at("serviceName").error(
        f"{service.subject} is a {service.type}, out of the firewall's reach. Make it NodePort or LoadBalancer."
    )
    return False

"""The declarative resource `load-balancer`."""

from dataclasses import replace

from renderer.cluster.kinds.base import KubeObject
from renderer.pfsense.addresses import parse_ip
from renderer.plugins.build.allow import ALLOW, Allowance
from renderer.plugins.build.dns import declare_name, dns_backends
from renderer.plugins.build.servers import server
from renderer.plugins.build.tcp import IDLE_TIMEOUT, LISTEN, TcpProxy
from renderer.plugins.model.context import RenderContext, ResourceType
from renderer.plugins.select.nodes import POOL_CHOICE, PORT, balanced_nodes
from renderer.services.haproxy.fields import NAME_PATTERN, NAME_RULE
from renderer.shapes import Record, Struct, Text


def _load_balancer(resource: Record, origin: KubeObject, context: RenderContext) -> None:
    where, bind = resource["where"], resource["listen"]
    port = resource.get("targetPort") or resource["port"]
    servers = [server(node.name, address, port) for node, address in balanced_nodes(resource, context, where)]
    listener = bind | {"extaddr_port": str(resource["port"])}
    proxy = TcpProxy("load-balancer", resource["name"], listener, {"servers": servers}, resource.get("idleTimeout"))
    proxy.claim(origin, where, context)
    if allowance := Allowance.of(resource, origin):
        allowance.open_frontend(resource["name"], context)
    if "hostname" not in resource:
        return
    address = parse_ip(bind.get("extaddr_custom", bind["extaddr"].removesuffix("_ipv4")))
    if address is None or address.is_unspecified:
        fix = "Give `listen` as an IP address, or add a dns-host."
        where.at("hostname").warn(f"is skipped, since only the firewall knows which address `listen` stands for. {fix}")
    else:
        declare_name(resource, [str(address)], origin, context)


LOAD_BALANCER_RESOURCE = ResourceType(
    Struct(
        {
            "name": Text(NAME_PATTERN, NAME_RULE, required=True, doc="Of the frontend and the backend."),
            "listen": replace(LISTEN, required=True),
            "port": replace(PORT, required=True),
            "targetPort": replace(PORT, doc="The port on the nodes. By default the same as `port`."),
            **POOL_CHOICE,
            **ALLOW,
            "idleTimeout": IDLE_TIMEOUT,
            "hostname": Text(doc="A DNS name for the address."),
            "dnsBackends": dns_backends(None),
        },
        doc="A TCP load balancer over a pool of nodes.",
    ),
    _load_balancer,
)

"""TCP load balancers: the declarative resource `load-balancer`, and the plugin `haproxy-service-proxy`."""

import re
from dataclasses import replace

from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.core import Service
from renderer.errors import Where, quoted
from renderer.pfsense.addresses import parse_ip
from renderer.pfsense.kinds import BACKEND, FRONTEND
from renderer.plugins.build.dns import dns_backends
from renderer.plugins.build.servers import server, service_servers, with_servers
from renderer.plugins.model.job import Job, Plugin, ResourceType
from renderer.plugins.resources.dns_host import declare_name
from renderer.plugins.select.nodes import NODE_CHOICE, POOL_CHOICE, PORT, balanced_nodes
from renderer.plugins.select.objects import Selection, selector_options
from renderer.services.haproxy import fields as haproxy
from renderer.shapes import TRUTH, Integer, Parsed, Record, Struct, Text

_PREFIX = "haproxy-service-proxy.pfsense.org/"
_PROXY_PROTOCOLS = {"v1": "send-proxy", "v2": "send-proxy-v2"} | {
    word: "send-proxy-v2" if on else "" for word, on in TRUTH.items()
}
_IDLE = Integer(1, 24 * 86400, default=3600, doc="Seconds after which a silent connection is closed.")


def _bind(text: str) -> Record:
    if address := parse_ip(text):
        return {"extaddr": "custom", "extaddr_custom": str(address)}
    if re.fullmatch(r"[a-z0-9.]+_ipv[46]", text):
        return {"extaddr": text}
    raise ValueError(f"{quoted(text)} is neither an IP address nor a key such as lan_ipv4. Use one of those.")


_LISTEN = Parsed(_bind, doc="An address of the firewall, or a key such as lan_ipv4.")


def _proxy_protocol(text: str) -> str:
    if text.lower() not in _PROXY_PROTOCOLS:
        raise ValueError(f"{quoted(text)} is not known. Use v1, v2, true or false.")
    return _PROXY_PROTOCOLS[text.lower()]


def _offer_pair(backend: Record, bind: Record, idle: int, origin: KubeObject, where: Where, job: Job) -> None:  # noqa: PLR0913, PLR0917
    """A backend, and a TCP frontend of the same name that sends it everything."""
    name, timeout = backend["name"], str(idle * 1000)
    frontend = {"name": name, "status": "active", "type": "tcp", "a_extaddr": {"item": [bind]}}
    job.offer(FRONTEND, frontend | {"backend_serverpool": name, "client_timeout": timeout}, origin, where)
    job.offer(
        BACKEND, {"balance": "roundrobin", "check_type": "Basic", "server_timeout": timeout} | backend, origin, where
    )


def _load_balancer(resource: Record, origin: KubeObject, job: Job) -> None:
    where, bind = resource["where"], resource["listen"]
    port = resource.get("targetPort") or resource["port"]
    servers = [server({}, node.name, address, port) for node, address in balanced_nodes(resource, job, where)]
    backend = with_servers({"name": resource["name"]}, servers)
    _offer_pair(backend, bind | {"extaddr_port": str(resource["port"])}, resource["idleTimeout"], origin, where, job)
    if "hostname" not in resource:
        return
    address = parse_ip(bind.get("extaddr_custom", bind["extaddr"].removesuffix("_ipv4")))
    if address is None or address.is_unspecified:
        fix = "Give `listen` as an IP address, or add a dns-host."
        where.at("hostname").warn(f"is skipped, since only the firewall knows which address `listen` stands for. {fix}")
    else:
        declare_name(resource, [str(address)], origin, job)


def _service_proxy(options: Record, job: Job) -> None:
    selection = Selection(PLUGIN.name, options, job)
    annotated = (
        each
        for each in job.cluster.all(Service)
        if any(k.startswith(_PREFIX) and v for k, v in each.annotations.items())
    )
    for service in selection.selected(annotated, "service"):
        if service.type not in ("NodePort", "LoadBalancer"):
            selection.skip(service, f"it is a {service.type}, out of the firewall's reach")
        elif selection.is_enabled(service, _PREFIX + "enabled"):
            _proxy_service(service, selection)


def _proxy_service(service: Service, selection: Selection) -> None:
    job, options = selection.job, selection.options
    bind = selection.annotation(service, _PREFIX + "listen", _LISTEN, options.get("defaultListen"))
    proxy_protocol = selection.annotation(service, _PREFIX + "proxyProtocol", Parsed(_proxy_protocol))
    if not (bind or service.annotations.get(_PREFIX + "listen", "").strip()):
        job.at(service).error(f"has no address to listen on. Annotate {_PREFIX}listen, or set defaultListen.")
    for port in service.ports if bind else ():
        if port["protocol"] != "TCP":
            selection.skip(service, f"port {port['port']} is {port['protocol']}, and HAProxy proxies only TCP")
            continue
        # Dots keep the names of different Services apart, since neither a namespace nor a Service can hold one.
        name = f"{service.namespace}.{service.name}.{port['port']}-{job.owner}"
        backend = {"name": name} | _service_backend(service, port, proxy_protocol or "", selection)
        _offer_pair(
            backend, bind | {"extaddr_port": str(port["port"])}, options["idleTimeout"], service, job.at(service), job
        )


def _service_backend(service: Service, port: Record, proxy_protocol: str, selection: Selection) -> Record:
    job, where = selection.job, selection.job.at(service)
    check_port = (
        service.spec.get("healthCheckNodePort") if service.spec.get("externalTrafficPolicy") == "Local" else None
    )
    if not (check_port and port.get("nodePort")):
        template = {"advanced": proxy_protocol} if proxy_protocol else {}
        return with_servers(
            {}, service_servers(service, port, selection.options | {"definition": template}, where, job)
        )
    # Only the nodes that run one of the Service's pods pass this check. Its port is in the name as the other one is.
    template = {"advanced": f"port {check_port} {proxy_protocol}".strip()}
    nodes = balanced_nodes(selection.options, job, where)
    servers = [server(template, f"{node.name}-{check_port}", address, port["nodePort"]) for node, address in nodes]
    return with_servers({"check_type": "HTTP", "httpcheck_method": "GET", "monitor_uri": "/healthz"}, servers)


RESOURCE = ResourceType(
    Struct(
        {
            "name": Text(
                haproxy.NAME_PATTERN, haproxy.NAME_RULE, required=True, doc="Of the frontend and the backend."
            ),
            "listen": replace(_LISTEN, required=True),
            "port": replace(PORT, required=True),
            "targetPort": replace(PORT, doc="The port on the nodes. By default the same as `port`."),
            **POOL_CHOICE,
            "idleTimeout": _IDLE,
            "hostname": Text(doc="A DNS name for the address."),
            "dnsBackends": dns_backends(None),
        },
        doc="A TCP load balancer over a pool of nodes.",
    ),
    _load_balancer,
)
PLUGIN = Plugin(
    "haproxy-service-proxy",
    Struct(
        {
            **selector_options("service", "metadata.namespace", "spec.type", "spec.clusterIP"),
            **NODE_CHOICE,
            "defaultListen": replace(_LISTEN, doc="Where to listen, for Services that do not say."),
            "idleTimeout": _IDLE,
        },
        doc="A TCP frontend and backend for each port of an annotated Service.",
    ),
    _service_proxy,
)

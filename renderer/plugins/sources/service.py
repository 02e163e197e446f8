"""The plugins for Services: `haproxy-service-proxy` and `pfsense-dns-services`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from renderer.cluster.kinds.base import SOURCE_RANGES_ANNOTATION, KubeObject
from renderer.cluster.kinds.service import Service
from renderer.errors import Problem, quoted
from renderer.plugins.build.allow import ALLOW, Allowance, within_ranges
from renderer.plugins.build.dns import DNS_OPTIONS, SWITCH, TARGET, publish
from renderer.plugins.build.external_dns import EXTERNAL_DNS, annotated_hosts, annotated_target
from renderer.plugins.build.forwards import Forward
from renderer.plugins.build.servers import server, service_servers
from renderer.plugins.build.source_ranges import source_ranges, source_rules
from renderer.plugins.build.tcp import IDLE_TIMEOUT, LISTEN, TcpProxy
from renderer.plugins.model.context import Plugin, RenderContext
from renderer.plugins.select.nodes import NODE_CHOICE, balanced_nodes, published_addresses
from renderer.plugins.select.objects import HOST_REGEX, Selection, selector_options
from renderer.shapes import TRUTH, Parsed, Record, Struct

_HOSTNAME = "dns.pfsense.org/hostname"

_PREFIX = "haproxy-service-proxy.pfsense.org/"
_PROXY_PROTOCOLS = {"v1": "send-proxy", "v2": "send-proxy-v2"} | {
    word: "send-proxy-v2" if on else "" for word, on in TRUTH.items()
}


def _proxy_protocol(text: str) -> str:
    if text.lower() not in _PROXY_PROTOCOLS:
        raise ValueError(f"{quoted(text)} is not known. Use v1, v2, true or false.")
    return _PROXY_PROTOCOLS[text.lower()]


def _is_annotated(service: Service) -> bool:
    return any(key.startswith(_PREFIX) and value for key, value in service.annotations.items())


def lifts_source_ranges(stand_in: KubeObject | None, failed: KubeObject | None, errors: Iterable[Problem]) -> bool:
    """Whether a version of a Service would admit clients that the one in error is meant to keep out."""
    if not (isinstance(stand_in, Service) and _is_annotated(stand_in)):
        return False
    if _opens_more(stand_in, failed):
        return True
    if stand_in.limits_clients:
        return False
    keys = ("loadBalancerSourceRanges", SOURCE_RANGES_ANNOTATION)
    is_range_at_fault = any(key in error.field for error in errors for key in keys)
    return is_range_at_fault or (isinstance(failed, Service) and failed.limits_clients)


def _opens_more(stand_in: Service, failed: KubeObject | None) -> bool:
    """Whether the stand-in has firewall rules that the version in error does not ask for."""
    if not (sources := _words(stand_in, "allowFrom")):
        return False
    if not isinstance(failed, Service):
        return True
    is_narrower = not (sources <= _words(failed, "allowFrom") or "any" in _words(failed, "allowFrom"))
    has_moved = any(_words(stand_in, key) != _words(failed, key) for key in ("listen", "allowOn", "enabled"))
    old, new = ({(port["protocol"], port["port"]) for port in side.ports} for side in (stand_in, failed))
    return is_narrower or has_moved or bool(old - new) or stand_in.source_ranges != failed.source_ranges


def _words(service: Service, key: str) -> set[str]:
    return set(service.annotations.get(_PREFIX + key, "").replace(",", " ").split())


def _proxy(options: Record, context: RenderContext) -> None:
    selection = Selection(SERVICE_PROXY.name, options, context)
    for service in selection.selected(filter(_is_annotated, context.cluster.all(Service)), "service"):
        if service.type not in ("NodePort", "LoadBalancer"):
            selection.skip(service, f"it is a {service.type}, out of the firewall's reach")
        elif selection.is_enabled(service, _PREFIX + "enabled"):
            _proxy_service(service, selection)


def _proxy_service(service: Service, selection: Selection) -> None:
    context, options = selection.context, selection.options
    bind = selection.annotation(service, _PREFIX + "listen", LISTEN, options.get("defaultListen"))
    proxy_protocol = selection.annotation(service, _PREFIX + "proxyProtocol", Parsed(_proxy_protocol))
    if not (bind or service.annotations.get(_PREFIX + "listen", "").strip()):
        context.where(service).error(f"has no address to listen on. Annotate {_PREFIX}listen, or set defaultListen.")
    networks = source_ranges(service, context.problems)
    if not bind or networks is None:
        return
    rules = source_rules(networks, bind, context.where(service))
    allowance = _allowance(service, selection)
    for port in service.ports:
        if port["protocol"] == "UDP" and allowance:
            _forward(service, port, bind, allowance, selection)
            continue
        if port["protocol"] != "TCP":
            selection.skip(service, f"port {port['port']} is {port['protocol']}, and HAProxy proxies only TCP")
            continue
        # Dots keep the names of different Services apart, since neither a namespace nor a Service can hold one.
        name = f"{service.namespace}.{service.name}.{port['port']}-{context.owner}"
        listener = bind | {"extaddr_port": str(port["port"])}
        backend = _backend_variables(service, port, selection) | {"proxy_protocol": proxy_protocol or ""}
        proxy = TcpProxy("service", name, listener, backend, options.get("idleTimeout"), rules)
        proxy.claim(service, context.where(service), context)
        if allowance:
            # HAProxy refuses the clients outside the ranges too, so an alias can stay as it is.
            sources = within_ranges(allowance.sources, networks, service, allowance.where, keep_aliases=True)
            replace(allowance, sources=sources).open_frontend(name, context)


def _allowance(service: Service, selection: Selection) -> Allowance | None:
    sources, interfaces = (selection.annotation(service, _PREFIX + key, shape) for key, shape in ALLOW.items())
    where = service.annotation_where(_PREFIX + "allowFrom", selection.context.problems)
    return Allowance(sources, interfaces, service, where) if sources else None


def _forward(service: Service, port: Record, bind: Record, allowance: Allowance, selection: Selection) -> None:
    name, ports = f"{service.namespace}.{service.name}.udp{port['port']}", range(port["port"], port["port"] + 1)
    if forward := Forward.on(name, bind, "udp", ports, allowance, allowance.where):
        forward.to_service(service, [port], selection.options, selection.context)


def _backend_variables(service: Service, port: Record, selection: Selection) -> Record:
    """The servers for one port, and the port at which a node says whether it runs one of the Service's pods."""
    context, where = selection.context, selection.context.where(service)
    check_port = service.spec.get("healthCheckNodePort") if service.is_local else None
    if not (check_port and port.get("nodePort")):
        return {"servers": service_servers(service, port, selection.options, where, context), "check_port": None}
    # The check's port is in the name for the same reason as the other one.
    nodes = balanced_nodes(selection.options, context, where)
    servers = [server(f"{node.name}-{check_port}", address, port["nodePort"]) for node, address in nodes]
    return {"servers": servers, "check_port": check_port}


SERVICE_PROXY = Plugin(
    "haproxy-service-proxy",
    Struct(
        {
            **selector_options("service", "metadata.namespace", "spec.type", "spec.clusterIP"),
            **NODE_CHOICE,
            "defaultListen": replace(LISTEN, doc="Where to listen, for Services that do not say."),
            "idleTimeout": IDLE_TIMEOUT,
        },
        doc="A TCP frontend and backend for each port of an annotated Service.",
    ),
    _proxy,
)


def _dns(options: Record, context: RenderContext) -> None:
    selection = Selection(SERVICE_DNS.name, options, context)
    services = context.cluster.all(Service)
    named = (service for service in services if _HOSTNAME in service.annotations or annotated_hosts(selection, service))
    for service in selection.selected(named, "service"):
        has_target = service.annotations.get(TARGET) or any(annotated_target(selection, service))
        if service.type != "LoadBalancer" and not has_target:
            selection.skip(service, f"it is not a LoadBalancer, and has no {TARGET}")
        elif selection.is_enabled(service, SWITCH):
            publish(
                selection,
                service,
                service.annotations.get(_HOSTNAME, "").split(","),
                partial(published_addresses, service, context),
            )


SERVICE_DNS = Plugin(
    "pfsense-dns-services",
    Struct(
        selector_options("service", "metadata.namespace", "spec.type", "spec.clusterIP")
        | HOST_REGEX
        | EXTERNAL_DNS
        | DNS_OPTIONS,
        doc=f"A host override for each name in a LoadBalancer Service's {_HOSTNAME} annotation.",
    ),
    _dns,
)

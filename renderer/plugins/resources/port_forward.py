"""The declarative resource `port-forward`."""

from dataclasses import replace

from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.service import Service
from renderer.errors import quoted
from renderer.plugins.build.allow import ALLOW, Allowance
from renderer.plugins.build.forwards import Forward
from renderer.plugins.build.rules import NAME, OPTIONS, ports_of
from renderer.plugins.build.servers import is_within_reach, named_service
from renderer.plugins.build.tcp import LISTEN
from renderer.plugins.model.access import ANY, Endpoint, endpoint
from renderer.plugins.model.context import RenderContext, ResourceType
from renderer.plugins.policy.permit import Permit
from renderer.plugins.select.nodes import NODE_CHOICE, PORT
from renderer.shapes import Choice, Parsed, Record, Struct, Text

_SERVICE_KEYS = ("serviceName", "serviceNamespace", "servicePort", "nodeLabelSelector")
_TARGET_KEYS = ("target", "targetPort")


def _target(text: str) -> Endpoint:
    found = endpoint(text)
    if found.tag != "address" or "/" in found.value:
        raise ValueError(f"{quoted(text)} is not one host. Give its address, or an alias of hosts.")
    return found


def _run(resource: Record, origin: KubeObject, context: RenderContext) -> None:
    where = resource["where"]
    if ("serviceName" in resource) == ("target" in resource):
        where.error("needs either `serviceName` or `target`. Give one of them.")
        return
    own, others = ("target", _SERVICE_KEYS) if "target" in resource else ("serviceName", _TARGET_KEYS)
    for key in (key for key in others if key in resource):
        where.at(key).error(f"does not go with `{own}`. Remove it.")
    if (allowance := Allowance.of(resource, origin)) is None:
        where.at("allowFrom").warn("is empty, so nothing is forwarded. Write `any` for every client.")
        return
    forward = Forward.on(resource["name"], resource["listen"], resource["protocol"], resource["port"], allowance, where)
    if forward is None:
        return
    options = {key: resource[key] for key in OPTIONS if key in resource}
    forward = replace(forward, options=options, reflection=resource.get("reflection", ""))
    if forward.reflection in ("enable", "system"):  # pfSense's proxy lets every inside client in
        Permit.of(context.policy, origin, where.at("reflection")).require_source(ANY)
    if "target" in resource:
        forward.to(resource["target"], resource.get("targetPort", resource["port"].start), context)
    elif service := named_service(resource, origin, context):
        if service.namespace != origin.namespace:
            what = f"{service.subject}, which is in another namespace"
            Permit.of(context.policy, origin, where.at("serviceNamespace")).refuse("trusted", what)
        if ports := _service_ports(resource, service):
            forward.to_service(service, ports, resource, context)


def _service_ports(resource: Record, service: Service) -> list[Record]:
    """The Service's port for each that is forwarded. The first is `servicePort`, the same number, or its only one."""
    where, protocol = resource["where"], resource["protocol"].upper()
    if not is_within_reach(service, where):
        return []
    if "/" in protocol:
        where.at("protocol").error("a Service's port has one protocol. Write one forward for tcp and one for udp.")
        return []
    ports = {port["port"]: port for port in service.ports if port["protocol"] == protocol}
    wanted = resource.get("servicePort", str(next(iter(ports)) if len(ports) == 1 else resource["port"].start))
    first = next((number for number, port in ports.items() if wanted in (str(number), port.get("name"))), None)
    numbers = range(first, first + len(resource["port"])) if first else [wanted]
    if (missing := next((number for number in numbers if number not in ports), None)) is not None:
        known = ", ".join(map(str, ports)) or "none"
        where.error(f"{service.subject} has no {protocol} port {missing}. Set port or servicePort to one of: {known}.")
        return []
    return [ports[number] for number in numbers]


PORT_FORWARD_RESOURCE = ResourceType(
    Struct(
        {
            "name": NAME,
            "listen": replace(LISTEN, required=True),
            "protocol": Choice(["tcp", "udp", "tcp/udp"], required=True),
            "port": Parsed(ports_of, required=True, doc="A port, or a range such as 2456-2458."),
            "serviceName": Text(doc="The NodePort or LoadBalancer Service to forward to."),
            "serviceNamespace": Text(doc="By default the ConfigMap's namespace."),
            "servicePort": Text(doc="By number or name. By default the same as `port`, or the Service's only one."),
            "nodeLabelSelector": NODE_CHOICE["nodeLabelSelector"],
            "target": Parsed(_target, doc="An address or an alias to forward to, in place of a Service."),
            "targetPort": replace(PORT, doc="The target's port, or the first of its range. By default as `port`."),
            **ALLOW,
            "allowFrom": replace(ALLOW["allowFrom"], required=True),
            "reflection": Choice(["disable", "purenat", "enable", "system"], doc="NAT reflection. By default disable."),
            **OPTIONS,
        },
        doc="A port forward, with the filter rule that lets it through.",
    ),
    _run,
)

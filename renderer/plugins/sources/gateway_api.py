"""The plugins `pfsense-dns-gateways` and `haproxy-gateway-proxy`."""

from functools import partial

from renderer.cluster.cluster import Cluster
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.gateway_api import LISTENER_SET_TYPES, Gateway, ListenerSet
from renderer.cluster.kinds.gateway_routes import GATEWAY_TYPES, GatewayRoute, GRPCRoute, TLSRoute
from renderer.cluster.kinds.namespace import Namespace
from renderer.errors import quoted
from renderer.pfsense import tree
from renderer.plugins.build.dns import ADDRESSES, DNS_OPTIONS, SWITCH, TARGET, inherited_target, publish
from renderer.plugins.build.external_dns import EXTERNAL_DNS
from renderer.plugins.build.http.annotations import DESTINATION, PROXY_OPTIONS, add_routes, with_destination
from renderer.plugins.model.context import Plugin, RenderContext
from renderer.plugins.model.matching import ALL_HOSTS, Paths
from renderer.plugins.model.proxied import HostPath
from renderer.plugins.policy.permit import Permit
from renderer.plugins.select.listeners import RouteParent, namespace_rule
from renderer.plugins.select.nodes import published_addresses
from renderer.plugins.select.objects import Selection
from renderer.plugins.select.routes import ROUTE_CHOICE, chosen_routes, inherited
from renderer.services.haproxy.kinds import BACKEND
from renderer.services.haproxy.routing.requests import as_sent
from renderer.shapes import Record, Struct

_PREFIX = "haproxy-gateway-proxy.pfsense.org/"


def _dns(options: Record, context: RenderContext) -> None:
    selection = Selection(GATEWAY_DNS.name, options, context)
    for route, served in chosen_routes(selection, SWITCH):
        for hosts, parents in served.items():
            target = inherited_target(selection, ((parent.owner, parent.gateway) for parent in parents))
            names = ["" if hosts == ALL_HOSTS else str(hosts)]
            publish(selection, route, names, partial(_addresses, parents, selection), target)


def _addresses(parents: list[RouteParent], selection: Selection) -> list[str]:
    return [
        address
        for parent in parents
        for address in inherited(selection, parent, TARGET, ADDRESSES)
        or published_addresses(parent.gateway, selection.context)
    ]


def _proxy(options: Record, context: RenderContext) -> None:
    selection = Selection(GATEWAY_PROXY.name, options, context)
    for route, served in chosen_routes(selection, _PREFIX + "enabled"):
        paths = list(dict.fromkeys(route.paths()))
        for path in (path for path, _ in paths if not path.startswith("/")):
            context.where(route).error(f"the path {quoted(path)} can match nothing. Start it with '/'.")
        for parent in dict.fromkeys(parent for parents in served.values() for parent in parents):
            rules = [
                HostPath(number, hosts, Paths.of(as_sent(path), exact=exact))
                for number, (hosts, parents) in enumerate(served.items())
                if parent in parents
                for path, exact in paths
            ]
            destination = {
                key: inherited(selection, parent, _PREFIX + key, shape) for key, shape in DESTINATION.items()
            }
            if not route.is_tenant:
                _check_destination(parent, selection)
            add_routes(
                with_destination(selection, destination), route, rules, passthrough_only=isinstance(route, TLSRoute)
            )
    _check_grpc(context)


def _check_destination(parent: RouteParent, selection: Selection) -> None:
    """Hold a parent's annotations to its own policy. A trusted route would otherwise carry them past it."""
    context = selection.context
    for holder in (parent.owner, parent.gateway):
        for key, shape in DESTINATION.items():
            permit = Permit.of(context.policy, holder, holder.annotation_where(_PREFIX + key, context.problems))
            names = selection.annotation(holder, _PREFIX + key, shape) or []
            for name in [names] if isinstance(names, str) else names:
                permit.require_listed(f"{key}s", name)


def _check_grpc(context: RenderContext) -> None:
    """Warn of each GRPCRoute whose calls HAProxy would pass on as HTTP/1.1."""
    backends = {claim.entry.key: claim.entry.record for claim in context.claims if claim.entry.kind is BACKEND}
    for proxied in context.proxied:
        if isinstance(proxied.origin, GRPCRoute) and proxied.parent_type == "http" and proxied.backend in backends:
            options = (text for tag, text in tree.leaves(backends[proxied.backend]) if tag.startswith("advanced"))
            if not any("h2" in text for text in options):
                context.where(proxied.origin).warn(
                    f"gRPC needs HTTP/2, but the backend {proxied.backend} speaks HTTP/1.1. "
                    "Give its servers `advanced: proto h2`, or use a parent frontend of type https."
                )


def _reads(_cluster: Cluster) -> tuple[type[KubeObject], ...]:
    return GATEWAY_TYPES


def _reads_if_allowed(cluster: Cluster) -> list[type[KubeObject]]:
    """ListenerSets and Namespaces, each only where something refers to them."""
    gateways = cluster.all(Gateway)
    rules = [gateway.listener_set_rule for gateway in gateways]
    references = (reference for route in cluster.all(GatewayRoute) for reference in route.spec.get("parentRefs", []))
    kinds = list(LISTENER_SET_TYPES) if any(row["kind"].endswith("ListenerSet") for row in references) else []
    for owner in (*gateways, *cluster.all(ListenerSet)):
        rules += map(namespace_rule, owner.spec.get("listeners", []))
    return [*kinds, Namespace] if any(rule.get("from") == "Selector" for rule in rules) else kinds


GATEWAY_DNS = Plugin(
    "pfsense-dns-gateways",
    Struct(ROUTE_CHOICE | EXTERNAL_DNS | DNS_OPTIONS, doc="A host override for each route's host."),
    _dns,
    _reads,
    _reads_if_allowed,
)
GATEWAY_PROXY = Plugin(
    "haproxy-gateway-proxy",
    Struct(ROUTE_CHOICE | PROXY_OPTIONS, doc="Routes each route through HAProxy."),
    _proxy,
    _reads,
    _reads_if_allowed,
)

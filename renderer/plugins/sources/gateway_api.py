"""The plugins `pfsense-dns-gateways` and `haproxy-gateway-proxy`."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from renderer.cluster.cluster import Cluster
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.gateway_api import GATEWAY_TYPES, Gateway, GatewayRoute, TLSRoute
from renderer.errors import Where, quoted
from renderer.plugins.build.dns import ADDRESSES, DNS_OPTIONS, SWITCH, TARGET, publish
from renderer.plugins.build.http.annotations import PROXY_OPTIONS, add_routes
from renderer.plugins.model.context import Plugin, RenderContext
from renderer.plugins.model.matching import ALL_HOSTS, Hosts, Paths
from renderer.plugins.model.proxied import HostPath
from renderer.plugins.select.nodes import NEEDS_SNAPSHOT, published_addresses
from renderer.plugins.select.objects import HOST_REGEX, OPT_OUT, Selection, selector_options, tidy_name
from renderer.services.haproxy.routing.requests import as_sent
from renderer.shapes import ListOf, Record, Shape, Struct, Text

_ROUTE_CHOICE: dict[str, Shape] = {
    **selector_options("route", "metadata.namespace"),
    "gatewayClassNames": ListOf(Text(), commas=True, doc="Only the routes on Gateways of these classes."),
    **OPT_OUT,
    **HOST_REGEX,
}
# For each of a route's effective host patterns, the Gateways that serve it.
_Served = dict[Hosts, list[Gateway]]


def _routes(selection: Selection, switch: str) -> Iterator[tuple[GatewayRoute, _Served]]:
    context = selection.context
    if not (context.cluster.all(Gateway) or Gateway in context.cluster.unserved | context.cluster.forbidden):
        Where(context.problems).warn(
            f"{selection.plugin} is on, but the input has no Gateways. Are the CRDs installed?"
        )
    for route in selection.selected(context.cluster.all(GatewayRoute), "route"):
        if not selection.is_enabled(route, switch):
            continue
        if not route.status:
            context.where(route).warn(f"no Gateway has accepted it yet, so it is skipped. {NEEDS_SNAPSHOT}")
        elif served := _served(route, selection):
            yield route, served


def _served(route: GatewayRoute, selection: Selection) -> _Served:
    served: _Served = defaultdict(list)
    classes, reason = selection.options.get("gatewayClassNames"), "no Gateway that exists has accepted it"
    for parent in route.accepted_parents():
        gateway = selection.context.cluster.find(Gateway, parent["namespace"], parent["name"])
        if gateway and classes and gateway.spec.get("gatewayClassName") not in classes:
            reason = f"its Gateway's class is not {' or '.join(classes)}"
        elif gateway:
            reason = "none of its host names fits a listener"
            for hosts in _effective_hosts(route, parent, gateway):
                served[hosts] += [] if gateway in served[hosts] else [gateway]
    if not served:
        selection.skip(route, reason)
    return served


def _effective_hosts(route: GatewayRoute, parent: Record, gateway: Gateway) -> Iterator[Hosts]:
    """The route's host names, each narrowed to what a listener that it attaches to allows."""
    wanted = [Hosts.of(tidy_name(name), "any depth") for name in route.spec.get("hostnames", [])] or [ALL_HOSTS]
    for listener in gateway.spec.get("listeners", []):
        open_to = listener.get("allowedRoutes", {}).get("namespaces", {}).get("from", "Same")
        if (
            listener.get("protocol") in route.PROTOCOLS
            and all(parent.get(ours, listener.get(its)) == listener.get(its) for ours, its in _LISTENER_KEYS)
            and (open_to != "Same" or route.namespace == gateway.namespace)
        ):
            allowed = Hosts.of(tidy_name(listener.get("hostname", "")), "any depth")
            yield from (hosts for hosts in wanted if allowed == hosts or allowed in hosts.wider())
            yield from (allowed for hosts in wanted if hosts in allowed.wider())


_LISTENER_KEYS = (("sectionName", "name"), ("port", "port"))


def _dns(options: Record, context: RenderContext) -> None:
    selection = Selection(GATEWAY_DNS.name, options, context)
    for route, served in _routes(selection, SWITCH):
        for hosts, gateways in served.items():
            publish(
                selection, route, ["" if hosts == ALL_HOSTS else str(hosts)], partial(_addresses, gateways, selection)
            )


def _addresses(gateways: list[Gateway], selection: Selection) -> list[str]:
    return [
        address
        for gateway in gateways
        for address in selection.annotation(gateway, TARGET, ADDRESSES)
        or published_addresses(gateway, selection.context)
    ]


def _proxy(options: Record, context: RenderContext) -> None:
    selection = Selection(GATEWAY_PROXY.name, options, context)
    for route, served in _routes(selection, f"{GATEWAY_PROXY.name}.pfsense.org/enabled"):
        paths = list(dict.fromkeys(route.paths()))
        for path in (path for path, _ in paths if not path.startswith("/")):
            context.where(route).error(f"the path {quoted(path)} can match nothing. Start it with '/'.")
        rules = [
            HostPath(number, hosts, Paths.of(as_sent(path), exact=exact))
            for number, hosts in enumerate(served)
            for path, exact in paths
        ]
        add_routes(selection, route, rules, passthrough_only=isinstance(route, TLSRoute))


def _reads(_cluster: Cluster) -> tuple[type[KubeObject], ...]:
    return GATEWAY_TYPES


GATEWAY_DNS = Plugin(
    "pfsense-dns-gateways",
    Struct(_ROUTE_CHOICE | DNS_OPTIONS, doc="A host override for each route's host."),
    _dns,
    _reads,
)
GATEWAY_PROXY = Plugin(
    "haproxy-gateway-proxy",
    Struct(_ROUTE_CHOICE | PROXY_OPTIONS, doc="Routes each route through HAProxy."),
    _proxy,
    _reads,
)

"""The plugins for Traefik's IngressRoute and IngressRouteTCP: `haproxy-traefik-proxy` and `pfsense-dns-traefik`."""

from collections.abc import Iterator
from functools import partial

from renderer.cluster.cluster import Cluster
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.service import Service
from renderer.cluster.kinds.traefik import IngressRoute, IngressRouteTCP, TraefikRoute
from renderer.errors import Where
from renderer.plugins.build.dns import DNS_OPTIONS, SWITCH, TARGET, publish
from renderer.plugins.build.external_dns import EXTERNAL_DNS
from renderer.plugins.build.http.annotations import PROXY_OPTIONS, add_routes
from renderer.plugins.model.context import Plugin, RenderContext
from renderer.plugins.model.matching import ALL_HOSTS
from renderer.plugins.model.proxied import HostPath
from renderer.plugins.select.advice import NEEDS_SNAPSHOT, UP_TO_DATE
from renderer.plugins.select.nodes import published_addresses
from renderer.plugins.select.objects import HOST_REGEX, OPT_OUT, Selection, selector_options
from renderer.plugins.sources.traefik_rule import HTTP_MATCHERS, TCP_MATCHERS, DeadRuleError, read_rule
from renderer.shapes import ListOf, Record, Shape, Struct, Text

_ROUTE_CHOICE: dict[str, Shape] = {
    **selector_options("route", "metadata.namespace"),
    "entryPoints": ListOf(Text(), commas=True, doc="Only the routes on these entry points, or on all."),
    "ingressClassNames": ListOf(Text(), commas=True, doc="Only the routes of these classes."),
    **OPT_OUT,
    **HOST_REGEX,
}


def _routes(selection: Selection, switch: str) -> Iterator[TraefikRoute]:
    cluster = selection.context.cluster
    routes = cluster.all(TraefikRoute)
    if not (routes or IngressRoute in cluster.unserved | cluster.forbidden):
        Where(selection.context.problems).warn(
            f"{selection.plugin} is on, but the input has no IngressRoutes. {UP_TO_DATE}"
        )
    for route in selection.selected(routes, "route"):
        if reason := _exclusion(route, selection.options):
            selection.skip(route, reason)
        elif selection.is_enabled(route, switch):
            yield route


def _exclusion(route: TraefikRoute, options: Record) -> str | None:
    classes, entry_points = options.get("ingressClassNames"), options.get("entryPoints")
    name = route.spec.get("ingressClassName") or route.annotations.get("kubernetes.io/ingress.class")
    if route.spec.get("parentRefs"):
        return "it has parentRefs, so its requests come by its parent's rules"
    if classes and name not in classes:
        return f"its class is not {' or '.join(classes)}"
    if entry_points and set(entry_points).isdisjoint(route.spec.get("entryPoints") or entry_points):
        return f"it is not on the entry point {' or '.join(entry_points)}"
    return None if route.routes else "it has no routes"


def _rules(route: TraefikRoute, selection: Selection) -> Iterator[HostPath]:
    is_tcp = isinstance(route, IngressRouteTCP)
    for number, row in enumerate(route.routes):
        where = selection.context.where(route).at("spec.routes").at(number).at("match")
        try:
            found = read_rule(row.get("match", ""), TCP_MATCHERS if is_tcp else HTTP_MATCHERS, row.get("syntax", ""))
        except DeadRuleError as error:
            where.warn(f"{error} Traefik serves nothing by such a rule, so it is skipped.")
        except ValueError as error:
            where.error(str(error))
        else:
            for hosts, paths in found:
                if is_tcp and hosts == ALL_HOSTS:
                    selection.skip(route, f"spec.routes[{number}] has no server name to route by")
                else:
                    yield HostPath(number, hosts, paths)


def _proxy(options: Record, context: RenderContext) -> None:
    selection = Selection(TRAEFIK_PROXY.name, options, context)
    for route in _routes(selection, f"{TRAEFIK_PROXY.name}.pfsense.org/enabled"):
        if rules := list(_rules(route, selection)):
            add_routes(selection, route, rules, passthrough_only=isinstance(route, IngressRouteTCP))


def _dns(options: Record, context: RenderContext) -> None:
    selection = Selection(TRAEFIK_DNS.name, options, context)
    for route in _routes(selection, SWITCH):
        hosts = [str(rule.hosts) for rule in _rules(route, selection) if rule.hosts != ALL_HOSTS]
        publish(selection, route, hosts, partial(_addresses, route, selection))


def _addresses(route: TraefikRoute, selection: Selection) -> list[str]:
    context, name = selection.context, selection.options.get("service")
    if not name:
        context.where(route).warn(
            f"has no address, so it is skipped. Set `service` of {selection.plugin}, or annotate {TARGET}."
        )
    elif service := context.cluster.find(Service, *name.split("/")):
        return published_addresses(service, context)
    else:
        context.where(route).error(
            f"Service {name} does not exist. Correct `service` of {selection.plugin}. {NEEDS_SNAPSHOT}"
        )
    return []


def _reads(_cluster: Cluster) -> tuple[type[KubeObject], ...]:
    return IngressRoute, IngressRouteTCP


_SERVICE = Text(
    r"[a-z0-9-]+/[a-z0-9-]+", "NAMESPACE/NAME, such as traefik/traefik", doc="Traefik's Service, for the address."
)
TRAEFIK_PROXY = Plugin(
    "haproxy-traefik-proxy",
    Struct(_ROUTE_CHOICE | PROXY_OPTIONS, doc="Routes each IngressRoute and IngressRouteTCP through HAProxy."),
    _proxy,
    _reads,
)
TRAEFIK_DNS = Plugin(
    "pfsense-dns-traefik",
    Struct(
        {"service": _SERVICE} | _ROUTE_CHOICE | EXTERNAL_DNS | DNS_OPTIONS,
        doc="A host override for each host of an IngressRoute or IngressRouteTCP.",
    ),
    _dns,
    _reads,
)

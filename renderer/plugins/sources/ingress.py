"""The plugins for Ingresses: `haproxy-ingress-proxy` and `pfsense-dns-ingresses`."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from renderer.cluster.kinds.ingress import Ingress
from renderer.errors import Where, quoted
from renderer.plugins.build.dns import DNS_OPTIONS, SWITCH, publish
from renderer.plugins.build.external_dns import EXTERNAL_DNS
from renderer.plugins.build.http.annotations import DESTINATION, PROXY_OPTIONS, add_routes, with_destination
from renderer.plugins.build.http.patterns import is_pattern, widened
from renderer.plugins.model.context import Plugin, RenderContext
from renderer.plugins.model.matching import ALL_HOSTS, OTHER_PATHS, Hosts, Paths
from renderer.plugins.model.proxied import HostPath
from renderer.plugins.select.nodes import published_addresses
from renderer.plugins.select.objects import INGRESS_CHOICE, Selection, tidy_name
from renderer.services.haproxy.routing.requests import as_sent
from renderer.shapes import MapOf, Record, Struct

_NAME = "haproxy-ingress-proxy"
_CATCH_ALL = [{"path": "/", "pathType": "Prefix"}]


def _proxy(options: Record, context: RenderContext) -> None:
    selection = Selection(_NAME, options, context)
    ingresses = list(selection.ingresses(f"{_NAME}.pfsense.org/enabled"))
    # By class, since each has its own controller; and by trust, since a tenant must not open a trusted host's paths.
    regex_hosts: dict[tuple[str, bool], set[Hosts]] = defaultdict(set)
    for ingress in ingresses:
        if ingress.uses_regex:
            for is_tenant in {True, ingress.is_tenant}:
                regex_hosts[ingress.class_name, is_tenant].update(map(_hosts, ingress.rules))
    for ingress in ingresses:
        rules = list(_rules(ingress, regex_hosts[ingress.class_name, ingress.is_tenant], context.where(ingress)))
        add_routes(with_destination(selection, options["classes"].get(ingress.class_name, {})), ingress, rules)


def _hosts(rule: Record) -> Hosts:
    return Hosts.of(tidy_name(rule.get("host", "")), "one label")


def _rules(ingress: Ingress, regex_hosts: set[Hosts], where: Where) -> Iterator[HostPath]:
    for number, rule in enumerate(ingress.rules):
        hosts = _hosts(rule)
        for row in rule.get("http", {}).get("paths") or _CATCH_ALL:
            if row["path"].startswith("/"):
                yield from (HostPath(number, hosts, paths) for paths in _paths(row, nginx_regex=hosts in regex_hosts))
            else:
                where.at("spec.rules").at(number).error(
                    f"the path {quoted(row['path'])} can match nothing. Start it with '/'."
                )
        # With no host, it would take all that the parent frontend's own default backend gets.
        if ingress.has_default_backend and hosts != ALL_HOSTS:
            yield HostPath(number, hosts, OTHER_PATHS)


def _paths(row: Record, *, nginx_regex: bool) -> list[Paths]:
    path = row["path"]
    if is_pattern(path) and (nginx_regex or row["pathType"] == "ImplementationSpecific"):
        return widened(path, nginx_regex=nginx_regex)
    plain = Paths.of(as_sent(path), exact=row["pathType"] == "Exact")
    if not nginx_regex:
        return [plain]
    return [plain, OTHER_PATHS if path == "/" else widened(path, nginx_regex=True)[-1]]


_CLASSES = MapOf(Struct(DESTINATION), default={}, doc="Where the Ingresses of each class go.")
INGRESS_PROXY = Plugin(
    _NAME,
    Struct(INGRESS_CHOICE | PROXY_OPTIONS | {"classes": _CLASSES}, doc="Routes each Ingress through HAProxy."),
    _proxy,
    lambda _: (Ingress,),
)


def _dns(options: Record, context: RenderContext) -> None:
    selection = Selection(INGRESS_DNS.name, options, context)
    for ingress in selection.ingresses(SWITCH):
        hosts = (rule.get("host", "") for rule in ingress.rules)
        publish(selection, ingress, hosts, partial(published_addresses, ingress, context))


INGRESS_DNS = Plugin(
    "pfsense-dns-ingresses",
    Struct(INGRESS_CHOICE | EXTERNAL_DNS | DNS_OPTIONS, doc="A host override for each Ingress host."),
    _dns,
    lambda _: (Ingress,),
)

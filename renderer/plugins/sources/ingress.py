"""The plugins for Ingresses: `haproxy-ingress-proxy` and `pfsense-dns-ingresses`."""

import re
from collections.abc import Iterator
from functools import partial

from renderer.cluster.kinds.core import Ingress
from renderer.errors import Where, quoted
from renderer.plugins.build.dns import DNS_OPTIONS, SWITCH, publish
from renderer.plugins.build.http.annotations import DESTINATION, PROXY_OPTIONS, add_routes, with_destination
from renderer.plugins.model.context import Plugin, RenderContext
from renderer.plugins.model.matching import Hosts, Paths
from renderer.plugins.model.proxied import HostPath
from renderer.plugins.select.nodes import published_addresses
from renderer.plugins.select.objects import INGRESS_CHOICE, Selection, tidy_name
from renderer.services.haproxy.routing.requests import as_sent
from renderer.shapes import MapOf, Record, Struct

_NAME = "haproxy-ingress-proxy"
_CATCH_ALL = [{"path": "/", "pathType": "Prefix"}]


def _proxy(options: Record, context: RenderContext) -> None:
    selection = Selection(_NAME, options, context)
    for ingress in selection.ingresses(f"{_NAME}.pfsense.org/enabled"):
        destination = options["classes"].get(ingress.class_name, {})
        add_routes(with_destination(selection, destination), ingress, list(_rules(ingress, context.where(ingress))))


def _rules(ingress: Ingress, where: Where) -> Iterator[HostPath]:
    for number, rule in enumerate(ingress.rules):
        hosts = Hosts.of(tidy_name(rule.get("host", "")), "one label")
        for row in rule.get("http", {}).get("paths") or _CATCH_ALL:
            path = row["path"]
            if not path.startswith("/"):
                where.at("spec.rules").at(number).error(
                    f"the path {quoted(path)} can match nothing. Start it with '/'."
                )
                continue
            if row["pathType"] == "ImplementationSpecific" and re.search(r"[*(|$\[]", path):
                where.at("spec.rules").at(number).warn(
                    f"the path {quoted(path)} is matched as a plain prefix, not as a pattern. Add a Prefix rule for it."
                )
            yield HostPath(number, hosts, Paths.of(as_sent(path), exact=row["pathType"] == "Exact"))


_CLASSES = MapOf(Struct(DESTINATION), default={}, doc="Where the Ingresses of each class go.")
INGRESS_PROXY = Plugin(
    _NAME,
    Struct(INGRESS_CHOICE | PROXY_OPTIONS | {"classes": _CLASSES}, doc="Routes each Ingress through HAProxy."),
    _proxy,
)


def _dns(options: Record, context: RenderContext) -> None:
    selection = Selection(INGRESS_DNS.name, options, context)
    for ingress in selection.ingresses(SWITCH):
        hosts = (rule.get("host", "") for rule in ingress.rules)
        publish(selection, ingress, hosts, partial(published_addresses, ingress, context))


INGRESS_DNS = Plugin(
    "pfsense-dns-ingresses",
    Struct(INGRESS_CHOICE | DNS_OPTIONS, doc="A host override for each Ingress host."),
    _dns,
)

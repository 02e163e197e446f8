"""The plugin `pfsense-dns-haproxy-ingress-proxy`: each proxied host as an alias of the firewall's own name."""

from renderer.errors import Where, quoted
from renderer.pfsense.addresses import is_host_name
from renderer.plugins.build.dns import BACKEND_OPTION, publish
from renderer.plugins.build.external_dns import EXTERNAL_DNS, Target
from renderer.plugins.model.context import Plugin, RenderContext
from renderer.plugins.model.matching import ALL_HOSTS
from renderer.plugins.select.objects import HOST_REGEX, Selection, tidy_name
from renderer.shapes import MapOf, Parsed, Record, Struct


def _host_name(text: str) -> str:
    name = tidy_name(text)
    if not is_host_name(name):
        raise ValueError(f"{quoted(text)} is not a valid name. Give that of a host override on the firewall.")
    return name


def _run(options: Record, context: RenderContext) -> None:
    selection = Selection(PROXIED_HOSTS.name, options, context)
    if not {"haproxy-ingress-proxy", "haproxy-gateway-proxy", "haproxy-traefik-proxy"} & set(context.plugins):
        Where(context.problems).warn(f"{PROXIED_HOSTS.name} has no hosts to publish. Enable haproxy-ingress-proxy too.")
    own_names = {parent["hostname"] for parent in options["frontends"].values()}
    for proxied in context.proxied:
        origin, parent = proxied.origin, options["frontends"].get(proxied.parent)
        if parent is None:
            selection.skip(origin, f"its parent {proxied.parent} is not in `frontends`")
            continue
        names = dict.fromkeys(str(rule.hosts) for rule in proxied.rules if rule.hosts != ALL_HOSTS)
        for name in sorted(own_names.intersection(names)):
            selection.skip(origin, f"{name} is a host override in `frontends` already")
            del names[name]
        if names:
            publish(selection, origin, names, list, Target(alias_of=parent["hostname"]))


_FRONTENDS = MapOf(
    Struct({"hostname": Parsed(_host_name, required=True)}),
    default={},
    doc="For each parent frontend, the host override that points to it.",
)
PROXIED_HOSTS = Plugin(
    "pfsense-dns-haproxy-ingress-proxy",
    Struct(
        {"frontends": _FRONTENDS, **HOST_REGEX, **EXTERNAL_DNS, **BACKEND_OPTION},
        doc="A DNS alias for each proxied host.",
    ),
    _run,
)

"""What the proxy plugins share: their options, and the annotations that say where an object's requests go."""

import json
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from renderer.cluster.kinds.base import KubeObject
from renderer.errors import Where, quoted
from renderer.pfsense.addresses import is_host_name
from renderer.pfsense.fields import Field
from renderer.plugins.model.matching import ALL_HOSTS, ALL_PATHS, Hosts
from renderer.plugins.model.proxied import HostPath, ProxiedObject
from renderer.plugins.select.objects import Selection
from renderer.services.haproxy.fields import FRONTEND_FIELDS, NAME_PATTERN, NAME_RULE
from renderer.services.haproxy.kinds import FRONTEND
from renderer.shapes import Boolean, ListOf, Record, Shape, Text

_NAME = Text(NAME_PATTERN, NAME_RULE)
_NAMES = ListOf(_NAME, commas=True)
# Where a group of objects goes unless they say otherwise: those of an Ingress class, or the routes of a Gateway.
DESTINATION: dict[str, Shape] = {
    "frontend": replace(_NAMES, doc="The parent frontends, in place of defaultFrontend."),
    "backend": replace(_NAME, doc="The backend, in place of defaultBackend."),
}
PROXY_OPTIONS: dict[str, Shape] = {
    "defaultFrontend": ListOf(_NAME, commas=True, doc="The parent frontends, for objects that name none."),
    "defaultBackend": Text(_NAME.pattern, _NAME.expected, doc="The backend, for objects that name none."),
    "compact": Boolean(default=False, doc="Fold the hosts that go wholly to one backend into one frontend."),
}


@dataclass(frozen=True)
class _Template(Text):
    """`frontendDefinitionTemplate`: JSON for a frontend, whose name, description and parent are set by us."""

    def read(self, value: Any, where: Where) -> Any:
        try:
            given = json.loads(value, parse_int=str, parse_float=str, parse_constant=str)
        except (ValueError, RecursionError) as error:
            return where.error(f"is not valid JSON: {error}. Correct it, or remove the annotation.")
        if not isinstance(given, dict):
            return where.error('must be a JSON object, such as {"ha_acls": […]}.')
        ours = {"name": "template", "descr": None, "desc": None, "status": "active", "secondary": "yes"}
        frontend = FRONTEND_FIELDS.read(given | ours | {"primary_frontend": "parent"}, where)
        FRONTEND.check(frontend, where)
        return frontend


def with_destination(selection: Selection, destination: Record) -> Selection:
    """The selection with a `DESTINATION` in place of the plugin's own defaults."""
    defaults = {f"default{key.title()}": value for key, value in destination.items() if value}
    return replace(selection, options=selection.options | defaults)


def add_routes(
    selection: Selection, origin: KubeObject, rules: list[HostPath], *, passthrough_only: bool = False
) -> None:
    """Route an object's rules under each of its parents. `passthrough_only` is for TLS that must not be ended."""
    context, options, prefix = selection.context, selection.options, f"{selection.plugin}.pfsense.org/"
    known = len(context.problems)
    parents = selection.annotation(origin, prefix + "frontend", _NAMES, options.get("defaultFrontend"))
    backend = selection.annotation(origin, prefix + "backend", _NAME, options.get("defaultBackend"))
    template = selection.annotation(origin, prefix + "frontendDefinitionTemplate", _Template(), {})
    certificate = selection.annotation(origin, prefix + "certificate", Field(), "")
    if any(problem.severity == "error" for problem in context.problems[known:]):
        return
    for what, value in (("frontend", parents), ("backend", backend)):
        if not value:
            context.where(origin).warn(
                f"has no {what}, so it is skipped. Set default{what.title()}, or annotate {prefix}{what}."
            )
            return
    rules = [rule for rule in rules if _is_routable(rule.hosts, selection, origin)]
    for parent in dict.fromkeys(parents):
        parent_type = context.known_type(parent) or "http"
        if passthrough_only and parent_type == "http":
            context.where(origin).warn(
                f"is skipped under {parent}, which is of type http. TLS passthrough needs type https."
            )
        elif usable := _rules_under(parent, parent_type, rules, context.where(origin)):
            offloaded = certificate if parent_type == "http" else ""  # with passthrough, the cluster shows its own
            added = ProxiedObject(origin, parent, parent_type, backend, usable, template, offloaded, options["compact"])
            _add(added, context.proxied)
    if certificate and all(context.known_type(parent) not in (None, "http") for parent in parents):
        context.where(origin).warn(
            f"{prefix}certificate has no effect, since no parent ends TLS. Use one of type http."
        )


def _add(added: ProxiedObject, proxied: list[ProxiedObject]) -> None:
    """Add an object. A route that two Gateways send the same way still gets one frontend."""
    for earlier in takewhile(lambda earlier: earlier.origin is added.origin, reversed(proxied)):
        if (earlier.parent, earlier.backend) == (added.parent, added.backend):
            known = set(earlier.rules)
            earlier.rules.extend(rule for rule in added.rules if rule not in known)
            earlier.rules.sort(key=lambda rule: rule.number)
            return
    proxied.append(added)


def _is_routable(hosts: Hosts, selection: Selection, origin: KubeObject) -> bool:
    if hosts != ALL_HOSTS and not is_host_name(hosts.name):
        selection.context.where(origin).warn(f"{quoted(hosts)} is not a valid host name, so its rule is skipped.")
        return False
    return selection.allows(origin, "" if hosts == ALL_HOSTS else str(hosts))


def _rules_under(parent: str, parent_type: str, rules: list[HostPath], where: Where) -> list[HostPath]:
    if parent_type == "tcp":
        where.warn(f"{parent} is of type tcp, which sees no host names, so it is skipped. Use an http or https parent.")
        return []
    if parent_type == "http":
        return rules
    if any(rule.hosts == ALL_HOSTS for rule in rules):
        where.warn(f"a rule with no host is skipped under {parent}, which routes by SNI. Give it a host.")
    return [HostPath(rule.number, rule.hosts, ALL_PATHS) for rule in rules if rule.hosts != ALL_HOSTS]

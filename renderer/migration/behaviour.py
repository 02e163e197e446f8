"""The ways in which these objects will be routed, balanced and published differently."""

from collections.abc import Iterator

from renderer.cluster.kinds.config_map import ConfigMap
from renderer.cluster.kinds.ingress import Ingress
from renderer.cluster.kinds.node import Node
from renderer.cluster.kinds.service import Service
from renderer.migration.report import Findings
from renderer.migration.scalars import resources, rows
from renderer.pfsense import tree
from renderer.pfsense.addresses import sorted_ips
from renderer.pfsense.kinds import Entry
from renderer.plugins.build.dns import SWITCH
from renderer.plugins.model.context import RenderContext
from renderer.plugins.model.matching import ALL_HOSTS, ALL_PATHS
from renderer.plugins.select.nodes import of_one_family
from renderer.services.haproxy.kinds import FRONTEND

_PROXY = "haproxy-ingress-proxy"


def find_behaviour(context: RenderContext, entries: list[Entry], findings: Findings) -> None:
    """Note every difference that concerns one of the context's objects."""
    _find_routing(context, entries, findings)
    _find_annotations(context, findings)
    _find_servers(context, findings)
    findings.differs(
        "Every address of these names is now published. The controller published the first.",
        (f"{name.name}: {name.answer}" for name in context.names if len(name.addresses) > 1),
    )
    findings.differs(
        "Where two objects claim one thing, trust, git and age now decide. The controller went by their names.",
        (f"{problem.subject}: {problem.message}" for problem in context.problems if problem.code == "conflict"),
    )
    findings.differs(
        "cert-manager's solver Ingresses are now ignored. For HTTP-01 challenges, keep a standing route for "
        "/.well-known/acme-challenge/, or set `ignoreAcmeSolvers: false`.",
        (problem.subject for problem in context.problems if problem.code == "acme-solver"),
    )


def _find_routing(context: RenderContext, entries: list[Entry], findings: Findings) -> None:
    http, sni = (
        [
            (proxied.origin.subject, rule)
            for proxied in context.proxied
            if proxied.parent_type == kind
            for rule in proxied.rules
        ]
        for kind in ("http", "https")
    )
    ranked = [(subject, rule) for subject, rule in http if not rule.paths.fallback]
    findings.differs(
        "Paths are now enforced, by their pathType. The controller let every path of these hosts through, and took "
        "the path of a rule with no host as the start of any text.",
        (f"{subject}: {rule.hosts}{rule.paths}" for subject, rule in ranked if rule.paths != ALL_PATHS),
    )
    findings.differs(
        "These Ingresses now get only requests for their own hosts. The controller's rules also matched any host "
        "with `path`, `beg` or `-m` in its name.",
        (subject for subject, rule in http if rule.hosts != ALL_HOSTS),
    )
    findings.differs(
        "These wildcards now match the whole SNI name. The controller also matched names that went on after it.",
        (f"{subject}: {rule.hosts}" for subject, rule in sni if rule.hosts.reach != "exact"),
    )
    findings.differs(
        "These Ingresses now yield to more specific rules of others. The order of the frontends used to decide.",
        (entry.sources[0] for entry in entries if entry.kind is FRONTEND and _yields(entry)),
    )
    routed = {proxied.origin.subject for proxied in context.proxied}
    findings.differs(
        "A rule without `http` now routes its whole host. The controller did not route it.",
        (
            ingress.subject
            for ingress in context.cluster.all(Ingress)
            if ingress.subject in routed and any("http" not in rule for rule in ingress.rules)
        ),
    )


def _yields(frontend: Entry) -> bool:
    """Whether a frontend's actions exclude a more specific rule of another Ingress."""
    actions = tree.rows(frontend.record, "a_actionitems", "item")
    return any(f"!{frontend.key}-rule-" in tree.text(action, "acl") for action in actions)


def _find_annotations(context: RenderContext, findings: Findings) -> None:
    switches = {f"{_PROXY}.pfsense.org/enabled": _PROXY, SWITCH: "pfsense-dns-ingresses"}
    plugins = switches | {f"{_PROXY}.pfsense.org/{name}": _PROXY for name in ("frontend", "backend")}
    given = [
        (f"{ingress.subject}: {key}", key, value.strip().lower())
        for ingress in context.cluster.all(Ingress)
        for key, value in ingress.annotations.items()
        if plugins.get(key) in context.plugins
    ]
    findings.differs(
        "`yes` and `on` in these annotations now mean on. The controller read them as off; write `false` to keep that.",
        (place for place, key, value in given if key in switches and value in ("yes", "on")),
    )
    findings.differs(
        "These empty annotations now count as absent, so the plugin's default applies.",
        (place for place, _, value in given if not value),
    )


def _find_servers(context: RenderContext, findings: Findings) -> None:
    lookups = list(_lookups(context))
    findings.differs(
        "The servers of these backends get their port in their name, as in node-a-30080. Update whatever names one: "
        "`use_server` actions, monitoring.",
        (backend for backend, _ in lookups),
    )
    findings.differs(
        "These backends now get every IPv4 address of their load balancer, or else every IPv6 one. "
        "The controller took the first address.",
        (
            backend
            for backend, service in lookups
            if len(sorted_ips(row.get("ip", "") for row in service.endpoints)) > 1
        ),
    )
    nodes, balanced = context.cluster.all(Node), any(service.type == "NodePort" for _, service in lookups)
    findings.differs(
        "These nodes leave the backends.",
        (f"{node.subject}: {node.exclusion()}" for node in nodes if balanced and node.exclusion()),
    )
    used = nodes if balanced or "metallb" in context.plugins else []
    findings.differs(
        "These nodes are now reached by IPv4, not by their first address. Set `ipFamily: IPv6` to keep that.",
        (
            node.subject
            for node in used
            if node.addresses and ":" in node.addresses[0] and of_one_family(node.addresses, "IPv4")
        ),
    )


def _lookups(context: RenderContext) -> Iterator[tuple[str, Service]]:
    """Each backend that looks a Service up, with that Service."""
    if "haproxy-declarative" not in context.plugins:
        return
    for config_map in context.cluster.all(ConfigMap):
        for resource in resources(config_map):
            for server in rows(resource.get("ha_servers")):
                namespace = tree.text(server, "serviceNamespace") or config_map.namespace
                if service := context.cluster.find(Service, namespace, tree.text(server, "serviceName")):
                    yield f"{config_map.subject}: backend {tree.text(resource, 'definition', 'name')}", service

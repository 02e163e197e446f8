"""The plugins, in the order in which they run, and the settling of what they ask for."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from renderer.cluster.cluster import Cluster
from renderer.cluster.kinds.base import KubeObject
from renderer.errors import Problem, Problems
from renderer.pfsense.kinds import Entry
from renderer.plugins.build.dns import claim_names
from renderer.plugins.build.http.acl_names import warn_of_joined_acls
from renderer.plugins.build.http.frontends import claim_frontends
from renderer.plugins.build.order import chain_blocks
from renderer.plugins.build.rules import claim_rules
from renderer.plugins.model.context import EntryClaim, RenderContext
from renderer.plugins.policy.enforce import enforce_policy, mark_tenants
from renderer.plugins.sources.cilium_bgp import CILIUM_BGP
from renderer.plugins.sources.declarative import DECLARATIVE
from renderer.plugins.sources.dns_endpoints import DNS_ENDPOINTS
from renderer.plugins.sources.gateway_api import GATEWAY_DNS, GATEWAY_PROXY
from renderer.plugins.sources.ingress import INGRESS_DNS, INGRESS_PROXY
from renderer.plugins.sources.metallb import METALLB
from renderer.plugins.sources.proxied_hosts import PROXIED_HOSTS
from renderer.plugins.sources.service import SERVICE_DNS, SERVICE_PROXY
from renderer.plugins.sources.traefik import TRAEFIK_DNS, TRAEFIK_PROXY
from renderer.services.haproxy.checks import rules_invalid_for_type
from renderer.services.haproxy.fields import is_primary
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.haproxy.reach import listener_conflicts

PLUGINS = {
    plugin.name: plugin
    for plugin in (
        DECLARATIVE,
        SERVICE_PROXY,
        INGRESS_PROXY,
        GATEWAY_PROXY,
        TRAEFIK_PROXY,
        SERVICE_DNS,
        INGRESS_DNS,
        GATEWAY_DNS,
        TRAEFIK_DNS,
        DNS_ENDPOINTS,
        PROXIED_HOSTS,
        METALLB,
        CILIUM_BGP,
    )
}


def needed_kinds(enabled: Iterable[str], cluster: Cluster) -> set[type[KubeObject]]:
    """The kinds, beyond the core ones, that these plugins need in order to render this cluster."""
    plugins = (PLUGINS[name] for name in enabled)
    return {kind for plugin in plugins for kind in (*plugin.reads(cluster), *plugin.reads_if_allowed(cluster))}


def run_plugins(context: RenderContext) -> list[Entry]:
    """The entries that the enabled plugins make of the cluster, as the templates write them, sorted by name."""
    mark_tenants(context)
    if context.templates.are_custom:
        claims = _run_with_custom_templates(context)
    else:
        _run_sources(context)
        enforce_policy(context)
        claims = _settle(context)
    return [claim.entry for claim in claims]


def _run_with_custom_templates(context: RenderContext) -> list[EntryClaim]:
    """Render, and tell the templates' doing from the objects' by a second rendering with the built-in templates.

    The policy limits what objects ask for, not what templates add. A conflict that a template causes is its own fault,
    so that `--keep-going` leaves out no object for it.
    """
    _run_sources(context)
    if context.policy is not None:
        context.problems += _problems_without_templates(context, enforce_policy)
    known = len(context.problems)
    claims = _settle(context)
    if conflicts := Problems(context.problems[known:]).errors:
        for conflict in sorted(set(conflicts) - set(_problems_without_templates(context, _settle)), key=str):
            context.problems[:] = [problem for problem in context.problems if problem != conflict]
            context.templates.blame(conflict)
    context.problems += context.templates.faults
    return claims


def _problems_without_templates(context: RenderContext, step: Callable[[RenderContext], object]) -> list[Problem]:
    """The problems that one step finds after the plugins have run with the built-in templates."""
    plain = RenderContext(
        context.cluster,
        context.owner,
        context.plugins,
        context.external_frontends,
        Problems(),
        context.policy,
        templates=context.templates.builtin(),
    )
    _run_sources(plain)
    known = len(plain.problems)
    step(plain)
    return plain.problems[known:]


def _run_sources(context: RenderContext) -> None:
    for name, plugin in PLUGINS.items():
        if name in context.plugins:
            plugin.check_access(context)
            plugin.run(context.plugins[name], context)


def _settle(context: RenderContext) -> list[EntryClaim]:
    """The claims that win, each with its entry as it is written. Reports the conflicts among them."""
    claim_frontends(context)
    claim_names(context)
    winners = _winners(context.claims)
    # An object in error never reaches the firewall, so neither another object nor a template is blamed for it.
    faulty = {problem.subject for problem in context.problems.errors}
    claims = [_written(claim, faulty, context) for claim in winners]
    rules = claim_rules([claim.entry for claim in claims], context)
    winners += rules
    claims += [_written(claim, faulty, context) for claim in rules]
    # A template may put an entry on another tab, so the notes are known only now, and its fragment is written again.
    for index, entry in chain_blocks(winners, claims, context).items():
        noted = replace(winners[index].entry, notes=entry.notes)
        claims[index] = _written(replace(winners[index], entry=noted), faulty, context)
    context.settle(claims)
    frontends = sorted((claim for claim in claims if claim.entry.kind is FRONTEND), key=EntryClaim.order)
    _check_against_parents(frontends, faulty, context)
    _check_listeners(frontends, faulty)
    warn_of_joined_acls(frontends)
    return sorted(claims, key=lambda claim: claim.entry.name)


def _written(claim: EntryClaim, faulty: set[str], context: RenderContext) -> EntryClaim:
    """The claim with the owner's mark, and with what the user's template for its kind makes of it."""
    kind, sources = claim.entry.kind, claim.entry.sources
    entry = Entry(kind, kind.fields.ordered(kind.marked(claim.entry.record, context.owner)), sources, claim.entry.notes)
    if context.templates.are_custom and claim.origin.subject not in faulty:
        entry = context.templates.write(entry, context.objects(sources))
    return EntryClaim(entry, claim.origin, claim.where)


def _winners(claims: list[EntryClaim]) -> list[EntryClaim]:
    winners: dict[str, EntryClaim] = {}
    for claim in sorted(claims, key=EntryClaim.order):
        winner = winners.setdefault(claim.entry.name, claim)
        if winner is claim:
            continue
        what = f"{claim.entry.kind.noun} {claim.entry.key!r}"
        if winner.origin is claim.origin:
            claim.where.error(f"{what} is defined twice. Rename or remove one.")
        else:
            claim.where.warn(f"{what} is also claimed by {winner.origin.as_winner_over(claim.origin)}.", "conflict")
    return [winners[name] for name in sorted(winners)]


def _check_against_parents(frontends: list[EntryClaim], faulty: set[str], context: RenderContext) -> None:
    unsettled = {claim.entry.key for claim in frontends if claim.origin.subject in faulty}
    for claim in frontends:
        frontend = claim.entry.record
        parent = frontend.get("primary_frontend", "")
        if not is_primary(frontend) and (parent not in unsettled or claim.origin.subject in faulty):
            parent_type = context.known_type(parent)
            if parent_type:
                for field, problem in rules_invalid_for_type(frontend, parent_type):
                    claim.where.at(field).error(problem)


def _check_listeners(frontends: list[EntryClaim], faulty: set[str]) -> None:
    for first, second, listener in listener_conflicts([claim.entry.record for claim in frontends]):
        loser, winner = frontends[first], frontends[second]
        if winner.origin.subject not in faulty or winner.origin is loser.origin:
            other = f"frontend {winner.entry.key!r} of {winner.origin.subject}"
            reason = winner.order().advantage_over(loser.order())
            outcome = "" if winner.origin is loser.origin else f", and wins since {reason}"
            loser.where.error(f"{other} already listens on {listener}{outcome}. Use another address or port.")
            faulty.add(loser.origin.subject)

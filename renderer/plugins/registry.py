"""The plugins, in the order in which they run, and the settling of what they ask for."""

from dataclasses import replace

from renderer.pfsense.kinds import Entry
from renderer.plugins.build.dns import claim_names
from renderer.plugins.build.http.frontends import claim_frontends
from renderer.plugins.model.context import EntryClaim, RenderContext
from renderer.plugins.policy.enforce import enforce_policy
from renderer.plugins.sources.declarative import DECLARATIVE
from renderer.plugins.sources.gateway_api import GATEWAY_DNS, GATEWAY_PROXY
from renderer.plugins.sources.ingress import INGRESS_DNS, INGRESS_PROXY
from renderer.plugins.sources.metallb import METALLB
from renderer.plugins.sources.proxied_hosts import PROXIED_HOSTS
from renderer.plugins.sources.service import SERVICE_DNS, SERVICE_PROXY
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
        SERVICE_DNS,
        INGRESS_DNS,
        GATEWAY_DNS,
        PROXIED_HOSTS,
        METALLB,
    )
}


def run_plugins(context: RenderContext) -> list[Entry]:
    """The entries that the enabled plugins make of the cluster, sorted by name."""
    for name, plugin in PLUGINS.items():
        if name in context.plugins:
            plugin.run(context.plugins[name], context)
    enforce_policy(context)
    claim_frontends(context)
    claim_names(context)
    claims = _winners(context.claims)
    # An object in error never reaches the firewall, so no other may be blamed for disagreeing with it.
    faulty = {problem.subject for problem in context.problems.errors}
    frontends = sorted(
        (each for each in claims if each.entry.kind is FRONTEND), key=lambda each: each.origin.conflict_order
    )
    _check_against_parents(frontends, faulty, context)
    _check_listeners(frontends, faulty)
    return [_finished(claim.entry, context.owner) for claim in claims]


def _winners(claims: list[EntryClaim]) -> list[EntryClaim]:
    winners: dict[str, EntryClaim] = {}
    for claim in sorted(claims, key=lambda each: each.origin.conflict_order):
        winner = winners.setdefault(claim.entry.name, claim)
        if winner is claim:
            continue
        what = f"{claim.entry.kind.noun} {claim.entry.key!r}"
        if winner.origin is claim.origin:
            claim.where.error(f"{what} is defined twice. Rename or remove one.")
        else:
            claim.where.warn(
                f"{what} is also claimed by {winner.origin.subject}, which comes first and wins.", "conflict"
            )
    return [winners[name] for name in sorted(winners)]


def _check_against_parents(frontends: list[EntryClaim], faulty: set[str], context: RenderContext) -> None:
    unsettled = {each.entry.key for each in frontends if each.origin.subject in faulty}
    for claim in frontends:
        frontend = claim.entry.record
        parent = frontend.get("primary_frontend", "")
        if not is_primary(frontend) and (parent not in unsettled or claim.origin.subject in faulty):
            parent_type = context.known_type(parent)
            for field, problem in rules_invalid_for_type(frontend, parent_type) if parent_type else ():
                claim.where.at(field).error(problem)


def _check_listeners(frontends: list[EntryClaim], faulty: set[str]) -> None:
    for first, second, listener in listener_conflicts([each.entry.record for each in frontends]):
        newer, older = frontends[first], frontends[second]
        if older.origin.subject not in faulty or older.origin is newer.origin:
            other = f"frontend {older.entry.key!r} of {older.origin.subject}"
            newer.where.error(f"{other} already listens on {listener}. Use another address or port.")
            faulty.add(newer.origin.subject)


def _finished(entry: Entry, owner: str) -> Entry:
    return replace(entry, record=entry.kind.fields.ordered(entry.kind.marked(entry.record, owner)))

"""The plugins, in the order in which they run, and the settling of what they ask for."""

from dataclasses import replace

from renderer.pfsense.kinds import FRONTEND, Entry
from renderer.plugins.build.dns import offer_names
from renderer.plugins.build.http.frontends import offer_frontends
from renderer.plugins.model.job import Job, Offer
from renderer.plugins.policy.enforce import enforce_policy
from renderer.plugins.sources.declarative import DECLARATIVE
from renderer.plugins.sources.gateway_api import GATEWAY_DNS, GATEWAY_PROXY
from renderer.plugins.sources.ingress import INGRESS_DNS, INGRESS_PROXY
from renderer.plugins.sources.metallb import METALLB
from renderer.plugins.sources.proxied_hosts import PROXIED_HOSTS
from renderer.plugins.sources.service import SERVICE_DNS, SERVICE_PROXY
from renderer.services.haproxy import checks as haproxy_traps
from renderer.services.haproxy import fields as haproxy
from renderer.services.haproxy.reach import clashes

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


def run_plugins(job: Job) -> list[Entry]:
    """The entries that the enabled plugins make of the cluster, sorted by name."""
    for name, plugin in PLUGINS.items():
        if name in job.plugins:
            plugin.run(job.plugins[name], job)
    enforce_policy(job)
    offer_frontends(job)
    offer_names(job)
    offers = _winners(job.offers)
    # An object in error never reaches the firewall, so no other may be blamed for disagreeing with it.
    faulty = {problem.subject for problem in job.problems.errors}
    frontends = sorted((each for each in offers if each.entry.kind is FRONTEND), key=lambda each: each.origin.seniority)
    _check_against_parents(frontends, faulty, job)
    _check_listeners(frontends, faulty)
    return [_finished(offer.entry, job.owner) for offer in offers]


def _winners(offers: list[Offer]) -> list[Offer]:
    winners: dict[str, Offer] = {}
    for offer in sorted(offers, key=lambda each: each.origin.seniority):
        winner = winners.setdefault(offer.entry.name, offer)
        if winner is offer:
            continue
        what = f"{offer.entry.kind.noun} {offer.entry.key!r}"
        if winner.origin is offer.origin:
            offer.where.error(f"{what} is defined twice. Rename or remove one.")
        else:
            offer.where.warn(f"{what} is also claimed by {winner.origin.subject}, which comes first and wins.")
    return [winners[name] for name in sorted(winners)]


def _check_against_parents(frontends: list[Offer], faulty: set[str], job: Job) -> None:
    unsettled = {each.entry.key for each in frontends if each.origin.subject in faulty}
    for offer in frontends:
        frontend = offer.entry.record
        parent = frontend.get("primary_frontend", "")
        if not haproxy.is_primary(frontend) and (parent not in unsettled or offer.origin.subject in faulty):
            parent_type = job.known_type(parent)
            for field, problem in haproxy_traps.misfits(frontend, parent_type) if parent_type else ():
                offer.where.at(field).error(problem)


def _check_listeners(frontends: list[Offer], faulty: set[str]) -> None:
    for first, second, listener in clashes([each.entry.record for each in frontends]):
        newer, older = frontends[first], frontends[second]
        if older.origin.subject not in faulty or older.origin is newer.origin:
            other = f"frontend {older.entry.key!r} of {older.origin.subject}"
            newer.where.error(f"{other} already listens on {listener}. Use another address or port.")
            faulty.add(newer.origin.subject)


def _finished(entry: Entry, owner: str) -> Entry:
    return replace(entry, record=entry.kind.shape.ordered(entry.kind.marked(entry.record, owner)))

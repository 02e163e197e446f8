"""The plugins, in the order in which they run, and the settling of what they ask for."""

from dataclasses import replace

from renderer.pfsense import haproxy, haproxy_traps
from renderer.pfsense.haproxy_uses import clashes
from renderer.pfsense.kinds import FRONTEND, Entry
from renderer.plugins import balancers, declarative, dns_aliases, dns_hosts, gateways, ingress_proxy, metallb
from renderer.plugins.job import Job, Offer
from renderer.plugins.names import offer_names
from renderer.plugins.routing import offer_frontends
from renderer.plugins.tenancy import enforce_policy

PLUGINS = {
    plugin.name: plugin
    for plugin in (
        declarative.PLUGIN,
        balancers.PLUGIN,
        ingress_proxy.PLUGIN,
        gateways.PROXY,
        dns_hosts.SERVICES,
        dns_hosts.INGRESSES,
        gateways.DNS,
        dns_aliases.PLUGIN,
        metallb.PLUGIN,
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
    _check_against_parents(offers, job)
    _check_listeners(offers)
    return [_finished(offer.entry, job.owner) for offer in offers]


def _winners(offers: list[Offer]) -> list[Offer]:
    winners: dict[str, Offer] = {}
    for offer in sorted(offers, key=lambda each: each.origin.seniority):
        winner = winners.setdefault(offer.entry.name, offer)
        what = f"{offer.entry.kind.noun} {offer.entry.key!r}"
        if winner is offer:
            continue
        if winner.origin is offer.origin:
            offer.where.error(f"{what} is defined twice. Rename or remove one.")
        else:
            offer.where.warn(f"{what} is also claimed by {winner.origin.subject}, which comes first and wins.")
    return [winners[name] for name in sorted(winners)]


def _check_against_parents(offers: list[Offer], job: Job) -> None:
    for offer in offers:
        frontend = offer.entry.record
        if offer.entry.kind is FRONTEND and not haproxy.is_primary(frontend):
            parent_type = job.known_type(frontend.get("primary_frontend", ""))
            for field, problem in haproxy_traps.misfits(frontend, parent_type) if parent_type else ():
                offer.where.at(field).error(problem)


def _check_listeners(offers: list[Offer]) -> None:
    frontends = sorted((each for each in offers if each.entry.kind is FRONTEND), key=lambda each: each.origin.seniority)
    for newer, older, listener in clashes([each.entry.record for each in frontends]):
        other = f"frontend {frontends[older].entry.key!r} of {frontends[older].origin.subject}"
        frontends[newer].where.error(f"{other} already listens on {listener}. Use another address or port.")


def _finished(entry: Entry, owner: str) -> Entry:
    return replace(entry, record=entry.kind.shape.ordered(entry.kind.marked(entry.record, owner)))

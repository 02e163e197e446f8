"""The plugins, in the order in which they run, and the settling of what they ask for."""

from dataclasses import replace

from renderer.pfsense import haproxy, haproxy_traps
from renderer.pfsense.kinds import FRONTEND, Entry
from renderer.plugins import declarative, dns_aliases, dns_hosts, ingress_proxy, metallb
from renderer.plugins.job import Job, Offer
from renderer.plugins.names import offer_names
from renderer.plugins.routing import offer_frontends

PLUGINS = {
    plugin.name: plugin
    for plugin in (
        declarative.PLUGIN,
        ingress_proxy.PLUGIN,
        dns_hosts.SERVICES,
        dns_hosts.INGRESSES,
        dns_aliases.PLUGIN,
        metallb.PLUGIN,
    )
}


def run_plugins(job: Job) -> list[Entry]:
    """The entries that the enabled plugins make of the cluster, sorted by name."""
    for name, plugin in PLUGINS.items():
        if name in job.plugins:
            plugin.run(job.plugins[name], job)
    offer_frontends(job)
    offer_names(job)
    offers = _winners(job.offers)
    _check_against_parents(offers, job)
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


def _finished(entry: Entry, owner: str) -> Entry:
    return replace(entry, record=entry.kind.shape.ordered(entry.kind.marked(entry.record, owner)))

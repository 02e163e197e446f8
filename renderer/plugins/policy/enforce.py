"""Holding what the plugins made to the policy."""

from renderer.cluster.kinds.core import ConfigMap, Service
from renderer.pfsense.kinds import BACKEND, FRONTEND
from renderer.plugins.model.job import Job, Offer
from renderer.plugins.model.matching import ALL_HOSTS
from renderer.plugins.model.sites import Site
from renderer.plugins.policy.permit import Permit
from renderer.services.haproxy.fields import is_primary


def enforce_policy(job: Job) -> None:
    """Report each breach as an error of the object that caused it. Runs before sites and names become offers."""
    if job.policy is None:
        return
    for site in job.sites:
        _site(site, Permit.of(job.policy, site.origin, job.at(site.origin)))
    for claim in job.names:
        Permit.of(job.policy, claim.origin, claim.where).use("domains", claim.name)
    reserved = _reserved(job)
    for offer in job.offers:
        permit = Permit.of(job.policy, offer.origin, offer.where)
        if offer.entry.name in reserved and offer.origin.NAMESPACED:
            kind = offer.entry.kind
            what = f"declaring the {kind.noun} {offer.entry.key!r}, which {reserved[offer.entry.name]}"
            permit.refuse({BACKEND: "backends", FRONTEND: "frontends"}.get(kind, "resources"), what)
        if isinstance(offer.origin, ConfigMap | Service) and offer.entry.kind is FRONTEND:
            permit.listen(offer.entry.record)
        if isinstance(offer.origin, ConfigMap) and offer.entry.kind in (FRONTEND, BACKEND):
            _declared(offer, permit)


def _reserved(job: Job) -> dict[str, str]:
    """The entries that tenants may at most use, each with the reason. An older claim would otherwise replace them."""
    parents = [name for options in job.plugins.values() for name in options.get("defaultFrontend", ())]
    backends = [options["defaultBackend"] for options in job.plugins.values() if "defaultBackend" in options]
    shared = [*map(FRONTEND.name, [*parents, *job.external_frontends]), *map(BACKEND.name, backends)]
    trusted = (each for each in job.offers if Permit.of(job.policy, each.origin, each.where).is_trusted)
    return dict.fromkeys(shared, "the settings name, so that only a trusted namespace may") | {
        each.entry.name: f"belongs to {each.origin.subject}" for each in trusted if each.origin.NAMESPACED
    }


def _site(site: Site, permit: Permit) -> None:
    permit.use("frontends", site.parent)
    permit.use("backends", site.backend)
    for hosts in dict.fromkeys(rule.hosts for rule in site.rules):
        if hosts == ALL_HOSTS:
            permit.need("noHost", "a rule with no host")
        else:
            permit.use("domains", str(hosts))
    if site.template:
        permit.need("frontendDefinitionTemplate", "that annotation")
        permit.definition(site.template, FRONTEND.shape)
    if site.certificate:
        permit.use("certificates", site.certificate)


def _declared(offer: Offer, permit: Permit) -> None:
    record = offer.entry.record
    permit.definition(record, offer.entry.kind.shape)
    # Whoever may declare a name can stand in for the entry that others use under it.
    permit.use("backends" if offer.entry.kind is BACKEND else "frontends", offer.entry.key)
    if not is_primary(record):
        permit.use("frontends", record.get("primary_frontend", ""))
        permit.need("frontendDefinitionTemplate", "a secondary frontend, whose actions reach its whole parent")

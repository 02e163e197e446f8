"""Holding what the plugins made to the policy."""

from renderer.cluster.objects import ConfigMap, Service
from renderer.pfsense.haproxy import is_primary
from renderer.pfsense.kinds import BACKEND, FRONTEND
from renderer.plugins.job import Job, Offer
from renderer.plugins.matching import ALL_HOSTS
from renderer.plugins.policy import Permit
from renderer.plugins.sites import Site


def enforce_policy(job: Job) -> None:
    """Report each breach as an error of the object that caused it. Runs before sites and names become offers."""
    if job.policy is None:
        return
    for site in job.sites:
        _site(site, Permit.of(job.policy, site.origin, job.at(site.origin)))
    for claim in job.names:
        Permit.of(job.policy, claim.origin, claim.where).use("domains", claim.name)
    for offer in job.offers:
        permit = Permit.of(job.policy, offer.origin, offer.where)
        if isinstance(offer.origin, ConfigMap | Service) and offer.entry.kind is FRONTEND:
            permit.listen(offer.entry.record)
        if isinstance(offer.origin, ConfigMap) and offer.entry.kind in (FRONTEND, BACKEND):
            _declared(offer, permit)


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
        permit.definition(site.template)
    if site.certificate:
        permit.use("certificates", site.certificate)


def _declared(offer: Offer, permit: Permit) -> None:
    record = offer.entry.record
    permit.definition(record)
    # Whoever may declare a name can stand in for the entry that others use under it.
    permit.use("backends" if offer.entry.kind is BACKEND else "frontends", offer.entry.key)
    if not is_primary(record):
        permit.use("frontends", record.get("primary_frontend", ""))
        permit.need("frontendDefinitionTemplate", "a secondary frontend, whose actions reach its whole parent")

"""Sites into shared frontends."""

import hashlib
from collections import defaultdict

from renderer.pfsense import tree
from renderer.pfsense.fields import Reference
from renderer.pfsense.kinds import FRONTEND, Entry
from renderer.plugins.acls import Rules
from renderer.plugins.job import Job, Offer
from renderer.plugins.matching import ALL_HOSTS
from renderer.plugins.precedence import Table
from renderer.plugins.sites import Site
from renderer.shapes import Record

_MOST_FILTERS = 50  # words on one line of a crt-list


def offer_frontends(job: Job) -> None:
    """Offer a frontend for each site that has a request left to route."""
    by_parent: dict[str, list[Site]] = defaultdict(list)
    for site in job.sites:
        by_parent[site.parent].append(site)
    names = _names(job)
    for sites in by_parent.values():
        table = Table(sites, job.problems)
        for site in sites:
            rules = Rules(names[site], site.parent_type)
            for rule in site.rules:
                for condition in table.conditions(rule, site.backend):
                    rules.route(rule.number, condition, site.backend)
            if rules.actions:
                entry = Entry(
                    FRONTEND, _frontend(site, rules), (site.origin.subject,), {"parent-type": site.parent_type}
                )
                job.add(Offer(entry, site.origin, job.at(site.origin)))


def _names(job: Job) -> dict[Site, str]:
    """The controller's names. Where two collide, as `a/b-c` and `a-b/c` do, the newer gets a suffix."""
    names, taken = {}, {offer.entry.key for offer in job.offers if offer.entry.kind is FRONTEND}
    for site in sorted(job.sites, key=lambda each: each.origin.seniority):
        name = f"{site.parent}-{site.origin.namespace}-{site.origin.name}-{job.owner}"
        if name in taken:
            name += "-" + hashlib.sha256(f"{site.parent} {site.origin.subject}".encode()).hexdigest()[:6]
        taken.add(name)
        names[site] = name
    return names


def _frontend(site: Site, rules: Rules) -> Record:
    return (
        site.template
        | _certificate(site)
        | {
            "name": rules.name,
            "descr": site.origin.subject,
            "status": "active",
            "secondary": "yes",
            "primary_frontend": site.parent,
            "ha_acls": {"item": [*tree.rows(site.template, "ha_acls", "item"), *rules.acls]},
            "a_actionitems": {"item": [*tree.rows(site.template, "a_actionitems", "item"), *rules.actions]},
        }
    )


def _certificate(site: Site) -> Record:
    """The filter makes the choice hold even where another certificate has the same names."""
    if not site.certificate:
        return {}
    hosts = list(dict.fromkeys(rule.hosts for rule in site.rules))
    by_filter = ALL_HOSTS not in hosts and len(hosts) <= _MOST_FILTERS
    chosen = {"ssloffload": "yes", "ssloffloadcert": Reference("certificate", site.certificate)}
    return chosen | ({"sslsnifilter": " ".join(map(str, hosts))} if by_filter else {})

"""Sites into shared frontends."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from renderer.pfsense import tree
from renderer.pfsense.fields import Reference
from renderer.pfsense.kinds import FRONTEND, Entry
from renderer.plugins.build.http.acl_names import AclNames
from renderer.plugins.build.http.acls import Rules
from renderer.plugins.build.http.compact import foldable, folded_rules
from renderer.plugins.build.http.precedence import Table
from renderer.plugins.model.job import Job, Offer
from renderer.plugins.model.matching import ALL_HOSTS, Hosts
from renderer.plugins.model.sites import Site
from renderer.shapes import Record

_MOST_FILTERS = 50  # words on one line of a crt-list


def offer_frontends(job: Job) -> None:
    """Offer a frontend for each site that has a request left to route, and one for each backend with folded hosts."""
    sites = sorted(job.sites, key=lambda each: each.origin.seniority)
    by_parent: dict[str, list[Site]] = defaultdict(list)
    for site in sites:
        by_parent[site.parent].append(site)
    taken = {offer.entry.key for offer in job.offers if offer.entry.kind is FRONTEND}
    names = {site: _name(taken, site.parent, site.origin.namespace, site.origin.name, job.owner) for site in sites}
    for parent, group in by_parent.items():
        table = Table(group, job.problems)
        folded = foldable(table)
        routed = {site: rules for site in group if (rules := _rules(site, names[site], table, folded)).actions}
        _offer_folded(job, table, folded, taken)
        acl_names = _acl_names(job, parent, routed.values() if any(site.template for site in group) else ())
        for site, rules in routed.items():
            template = acl_names.own_template(site, rules.name, job.problems)
            record = template | _certificate(site) | _frontend(parent, site.origin.subject, rules, template)
            _offer(job, site, Entry(FRONTEND, record, (site.origin.subject,)))


def _rules(site: Site, name: str, table: Table, folded: dict[Hosts, Site]) -> Rules:
    rules = Rules(name, site.parent_type)
    for rule in (rule for rule in site.rules if not (site.may_fold and rule.hosts in folded)):
        for condition in table.conditions(rule, site.backend):
            rules.route(rule.number, condition, site.backend)
    return rules


def _acl_names(job: Job, parent: str, routed: Iterable[Rules]) -> AclNames:
    """The names that no template may give another meaning: those of declared frontends, and our own."""
    names = AclNames()
    for entry in (offer.entry for offer in job.offers if offer.entry.kind is FRONTEND):
        if parent in (entry.key, entry.record.get("primary_frontend")):
            names.define(entry.key, tree.rows(entry.record, "ha_acls", "item"))
    for rules in routed:
        names.define(rules.name, rules.acls)
    return names


def _offer_folded(job: Job, table: Table, folded: dict[Hosts, Site], taken: set[str]) -> None:
    by_backend: dict[str, dict[Hosts, Site]] = defaultdict(dict)
    for hosts, site in folded.items():
        by_backend[site.backend][hosts] = site
    for backend, members in sorted(by_backend.items()):
        site = next(iter(members.values()))
        name = _name(taken, site.parent, backend, "compact", job.owner)
        rules = folded_rules(name, site.parent_type, backend, list(members))
        record = _frontend(site.parent, f"Hosts of {backend}", rules, {})
        sources = tuple(sorted({each.origin.subject for hosts in members for each in table.winners[hosts].values()}))
        notes = {"hosts": ",\n\t".join(f"{hosts} {each.origin.subject}" for hosts, each in members.items())}
        _offer(job, site, Entry(FRONTEND, record, sources, notes))


def _offer(job: Job, site: Site, entry: Entry) -> None:
    entry = replace(entry, notes={"parent-type": site.parent_type, **entry.notes})
    job.add(Offer(entry, site.origin, job.at(site.origin)))


def _name(taken: set[str], *parts: str) -> str:
    """The controller's name. Where two collide, as those of `a/b-c` and `a-b/c` do, the later gets a suffix."""
    name = "-".join(parts)
    while name in taken:
        name += "-" + hashlib.sha256(" ".join(parts).encode()).hexdigest()[:6]
    taken.add(name)
    return name


def _frontend(parent: str, description: str, rules: Rules, template: Record) -> Record:
    return {
        "name": rules.name,
        "descr": description,
        "status": "active",
        "secondary": "yes",
        "primary_frontend": parent,
        "ha_acls": {"item": [*tree.rows(template, "ha_acls", "item"), *rules.acls]},
        "a_actionitems": {"item": [*tree.rows(template, "a_actionitems", "item"), *rules.actions]},
    }


def _certificate(site: Site) -> Record:
    """The filter makes the choice hold even where another certificate has the same names."""
    if not site.certificate:
        return {}
    hosts = list(dict.fromkeys(rule.hosts for rule in site.rules))
    by_filter = ALL_HOSTS not in hosts and len(hosts) <= _MOST_FILTERS
    chosen = {"ssloffload": "yes", "ssloffloadcert": Reference("certificate", site.certificate)}
    return chosen | ({"sslsnifilter": " ".join(map(str, hosts))} if by_filter else {})

"""Proxied objects into shared frontends."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

from renderer.pfsense import tree
from renderer.pfsense.fields import Reference
from renderer.pfsense.kinds import Entry
from renderer.plugins.build.http.acl_names import AclNames
from renderer.plugins.build.http.acls import AclBuilder
from renderer.plugins.build.http.compact import foldable, folded_rules
from renderer.plugins.build.http.exceptions import Conditions, SharedHosts, with_common_paths
from renderer.plugins.build.http.fallbacks import Fallbacks
from renderer.plugins.build.http.precedence import Match, RouteTable
from renderer.plugins.model.context import EntryClaim, RenderContext
from renderer.plugins.model.matching import ALL_HOSTS, Hosts
from renderer.plugins.model.proxied import ProxiedObject
from renderer.plugins.model.templates import Draft
from renderer.services.haproxy.kinds import FRONTEND
from renderer.shapes import Record

# The fields of a frontendDefinitionTemplate that are only placeholders, or are merged with our own rows.
_NOT_EXPLICIT = ("name", "status", "secondary", "primary_frontend", "ha_acls", "a_actionitems")
_MOST_FILTERS = 50  # words on one line of a crt-list


def claim_frontends(context: RenderContext) -> None:
    """Claim a frontend for each object that has a request left to route, and for each backend with folded hosts."""
    objects = sorted(context.proxied, key=lambda proxied: proxied.origin.age_order)
    by_parent: dict[str, list[ProxiedObject]] = defaultdict(list)
    for proxied in objects:
        by_parent[proxied.parent].append(proxied)
    taken = {claim.entry.key for claim in context.claims if claim.entry.kind is FRONTEND}
    names = {
        proxied: _name(taken, proxied.parent, proxied.origin.namespace, proxied.origin.name, context.owner)
        for proxied in objects
    }
    for parent, group in by_parent.items():
        table = RouteTable(group, context.problems)
        folded, fallbacks = foldable(table), Fallbacks(group, table)
        conditions = {proxied: _conditions(proxied, table, fallbacks, folded) for proxied in group}
        _claim_folded(context, table, folded, taken)
        conditions = _share_hosts(context, SharedHosts(table, conditions), conditions, taken)
        routed = {proxied: _rules(proxied, names[proxied], found) for proxied, found in conditions.items() if found}
        acl_names = AclNames()
        if any(proxied.template for proxied in group):
            acl_names = _acl_names(context, parent, routed.values())
        for proxied, rules in routed.items():
            template = acl_names.own_template(proxied, rules.name, context.problems)
            _claim(context, proxied, _route_draft(proxied, rules, template), (proxied.origin.subject,), {})


def _conditions(
    proxied: ProxiedObject, table: RouteTable, fallbacks: Fallbacks, folded: dict[Hosts, ProxiedObject]
) -> list[tuple[int, Match]]:
    found = []
    for rule in (rule for rule in proxied.rules if not (proxied.may_fold and rule.hosts in folded)):
        matches = list((fallbacks if rule.paths.fallback else table).conditions(rule, proxied.backend))
        found += [(rule.number, match) for match in with_common_paths(matches)]
    return found


def _rules(proxied: ProxiedObject, name: str, conditions: list[tuple[int, Match]]) -> AclBuilder:
    rules = AclBuilder(name, proxied.parent_type)
    for number, condition in conditions:
        rules.route(number, condition, proxied.backend)
    return rules


def _share_hosts(context: RenderContext, shared: SharedHosts, conditions: Conditions, taken: set[str]) -> Conditions:
    """Claim a frontend for the shared lists of hosts, if there are any. Gives the conditions that use it."""
    if not shared.lists:
        return conditions
    first = shared.users[0]
    rules = AclBuilder(_name(taken, first.parent, "exceptions", context.owner), first.parent_type)
    for found, hosts in shared.lists.items():
        rules.define(found.acl(rules.name), hosts)
    draft = Draft("exceptions-frontend", {"name": rules.name, "parent": first.parent, "acls": rules.acls})
    _claim(context, first, draft, tuple(sorted({user.origin.subject for user in shared.users})), {})
    return {
        proxied: [(number, shared.shorten(match, rules.name)) for number, match in found]
        for proxied, found in conditions.items()
    }


def _acl_names(context: RenderContext, parent: str, routed: Iterable[AclBuilder]) -> AclNames:
    """The names that no template may give another meaning: those of declared frontends, and our own."""
    names = AclNames()
    for entry in (claim.entry for claim in context.claims if claim.entry.kind is FRONTEND):
        if parent in (entry.key, entry.record.get("primary_frontend")):
            names.define(entry.key, tree.rows(entry.record, "ha_acls", "item"))
    for rules in routed:
        names.define(rules.name, rules.acls)
    return names


def _claim_folded(
    context: RenderContext, table: RouteTable, folded: dict[Hosts, ProxiedObject], taken: set[str]
) -> None:
    by_backend: dict[str, dict[Hosts, ProxiedObject]] = defaultdict(dict)
    for hosts, proxied in folded.items():
        by_backend[proxied.backend][hosts] = proxied
    for backend, members in sorted(by_backend.items()):
        proxied = next(iter(members.values()))
        name = _name(taken, proxied.parent, backend, "compact", context.owner)
        rules = folded_rules(name, proxied.parent_type, backend, list(members))
        draft = Draft("compact-frontend", _variables(proxied, rules, {}))
        sources = tuple(
            sorted({proxied.origin.subject for hosts in members for proxied in table.winners[hosts].values()})
        )
        notes = {"hosts": ",\n\t".join(f"{hosts} {member.origin.subject}" for hosts, member in members.items())}
        _claim(context, proxied, draft, sources, notes)


def _claim(
    context: RenderContext, proxied: ProxiedObject, draft: Draft, sources: tuple[str, ...], notes: Record
) -> None:
    record = context.compose(draft, sources, FRONTEND.fields, FRONTEND.check)
    entry = Entry(FRONTEND, record, sources, {"parent-type": proxied.parent_type, **notes})
    context.add(EntryClaim(entry, proxied.origin, context.where(proxied.origin)))


def _name(taken: set[str], *parts: str) -> str:
    """The controller's name. Where two collide, as those of `a/b-c` and `a-b/c` do, the later gets a suffix."""
    name = "-".join(parts)
    while name in taken:
        name += "-" + hashlib.sha256(" ".join(parts).encode()).hexdigest()[:6]
    taken.add(name)
    return name


def _route_draft(proxied: ProxiedObject, rules: AclBuilder, definition: Record) -> Draft:
    """An object's own frontend. `definition` is its frontendDefinitionTemplate."""
    explicit = {field: value for field, value in definition.items() if field not in _NOT_EXPLICIT}
    return Draft("route-frontend", _variables(proxied, rules, definition), explicit | _certificate(proxied))


def _variables(proxied: ProxiedObject, rules: AclBuilder, definition: Record) -> Record:
    return {
        "name": rules.name,
        "parent": proxied.parent,
        "parent_type": proxied.parent_type,
        "backend": proxied.backend,
        "acls": [*tree.rows(definition, "ha_acls", "item"), *rules.acls],
        "actions": [*tree.rows(definition, "a_actionitems", "item"), *rules.actions],
    }


def _certificate(proxied: ProxiedObject) -> Record:
    """The fields that serve an object's certificate, with an SNI filter for its hosts.

    The filter makes the choice hold even where another certificate has the same names.
    """
    if not proxied.certificate:
        return {}
    hosts = list(dict.fromkeys(rule.hosts for rule in proxied.rules))
    by_filter = ALL_HOSTS not in hosts and len(hosts) <= _MOST_FILTERS
    chosen = {"ssloffload": "yes", "ssloffloadcert": Reference("certificate", proxied.certificate)}
    return chosen | ({"sslsnifilter": " ".join(map(str, hosts))} if by_filter else {})

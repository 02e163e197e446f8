"""The routes of the changed frontends on one side of a change, as HAProxy reads them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import EntryLookup, Sign
from renderer.pfsense.records import Normalized
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.haproxy.routing.conditions import Acls, Check, read_acls, used_names
from renderer.services.haproxy.routing.joined import JoinedAcl, joined_acls
from renderer.services.haproxy.routing.routes import (
    ProxyRoute,
    host_sources,
    is_active,
    mentions,
    names_in,
    parent_of,
    read_routes,
)


class RouteChange(NamedTuple):
    """A route that is in only one side. `old` is the one that it replaces, if any.

    An uncertain route may lose its requests to another frontend. A leftover is what a wildcard rule keeps of a host.
    """

    sign: Sign
    route: ProxyRoute
    entry: str
    sources: tuple[str, ...]
    old: ProxyRoute | None = None
    is_uncertain: bool = False
    is_leftover: bool = False


class RoutesOfSide:
    """The routes and the joined ACLs of one side. Leftovers come last, so that a host is told by its own rules."""

    def __init__(self, changes: list[Change], sign: Sign) -> None:
        records = [change.after if sign == "+" else change.before for change in changes]
        self.joined: dict[tuple[str, str], JoinedAcl] = {(acl.parent, acl.name): acl for acl in joined_acls(records)}
        self._acls = _acls_by_parent(records)
        found = (self._read(change, record, sign) for change, record in zip(changes, records, strict=True))
        self.all = sorted((route for routes in found for route in routes), key=lambda route: route.is_leftover)
        self.by_identity: dict[tuple[str, str, str], RouteChange] = {}
        for change in self.all:
            self.by_identity.setdefault(change.route.identity, change)

    def by_host(self) -> dict[tuple[str, str], RouteChange]:
        """The first route of each parent and host, with all the objects that name the host."""
        groups: dict[tuple[str, str], list[RouteChange]] = defaultdict(list)
        for change in self.all:
            if change.route.host:
                groups[change.route.parent, change.route.host].append(change)
        return {key: group[0]._replace(sources=_naming_sources(group)) for key, group in groups.items()}

    def _read(self, change: Change, frontend: Normalized, sign: Sign) -> Iterator[RouteChange]:
        name, joined = change.name, self._joined_for(frontend)
        hosts = {host: sources for notes in change.notes for host, sources in host_sources(notes).items()}
        routes = list(read_routes(frontend, {**_borrowed(frontend, self._acls), **joined}))
        excepted = {(exception, route.path) for route in routes for exception in route.exceptions}
        for route in routes:
            sources = hosts.get(route.host, ()) if hosts else change.sources
            is_leftover = (route.host, route.path) in excepted
            yield RouteChange(sign, route, name, sources, is_uncertain=bool(joined), is_leftover=is_leftover)

    def _joined_for(self, frontend: Normalized) -> dict[str, tuple[Check, ...]]:
        """The joined ACLs that a frontend's actions use."""
        keys = ((parent_of(frontend), name) for name in used_names(frontend))
        return {name: self.joined[parent, name].checks for parent, name in keys if (parent, name) in self.joined}


def _naming_sources(group: list[RouteChange]) -> tuple[str, ...]:
    naming = [change for change in group if not change.is_leftover] or group
    return tuple(dict.fromkeys(source for change in naming for source in change.sources))


def sharing_acls(changes: list[Change], lookup: EntryLookup) -> list[Change]:
    """The unchanged frontends that define or use an ACL name of the changed ones, as changes that change nothing."""
    records = [record for change in changes for record in (change.before, change.after)]
    keys = {key for record in records for key in _acl_keys(record)}
    words = {word for _, name in keys for word in names_in(name)}
    if not words:
        return []
    found = lookup.search(FRONTEND, lambda text: mentions(text, words), but={change.name for change in changes})
    return [Change("change", FRONTEND, FRONTEND.key(other), other, other) for other in found if keys & _acl_keys(other)]


def standing_routes(frontends: list[Normalized], lookup: EntryLookup) -> Iterator[tuple[Normalized, ProxyRoute]]:
    """The routes of these frontends, with the ACLs that they take from others looked up."""
    words = {word for frontend in frontends for name in _foreign_names(frontend) for word in names_in(name)}
    acls = _acls_by_parent(lookup.search(FRONTEND, lambda text: mentions(text, words)) if words else ())
    return ((frontend, route) for frontend in frontends for route in read_routes(frontend, _borrowed(frontend, acls)))


def _acls_by_parent(frontends: Iterable[Normalized]) -> Callable[[str], Acls]:
    groups: dict[str, list[Normalized]] = defaultdict(list)
    for frontend in filter(is_active, frontends):
        groups[parent_of(frontend)].append(frontend)
    return cache(lambda parent: read_acls(groups[parent]))


def _foreign_names(frontend: Normalized) -> set[str]:
    return used_names(frontend) - {tree.text(row, "name") for row in tree.rows(frontend, "ha_acls")}


def _borrowed(frontend: Normalized, acls: Callable[[str], Acls]) -> Acls:
    """The ACLs that a frontend uses and only others define."""
    parent = parent_of(frontend)
    return {name: acls(parent)[name] for name in _foreign_names(frontend) if name in acls(parent)}


def _acl_keys(frontend: Normalized) -> set[tuple[str, str]]:
    return {(parent_of(frontend), name) for name in (*read_acls([frontend]), *used_names(frontend))}

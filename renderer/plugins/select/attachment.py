"""The host names that a route has on one of its parents."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from renderer.cluster.cluster import Cluster
from renderer.cluster.kinds.gateway_api import GROUP, parent_subject
from renderer.cluster.kinds.gateway_routes import GatewayRoute
from renderer.plugins.model.matching import ALL_HOSTS, Hosts
from renderer.plugins.select.listeners import RouteParent, admits, namespace_rule
from renderer.plugins.select.objects import tidy_name
from renderer.shapes import Record

_LISTENER_KEYS = (("sectionName", "name"), ("port", "port"))


class Offer(NamedTuple):
    """The hosts that a listener would give a route, and whether it admits the route's namespace, if that is known."""

    listener: Record
    hosts: list[Hosts]
    admitted: bool | None

    @property
    def rule(self) -> Record:
        """The namespaces that the listener allows."""
        return namespace_rule(self.listener)

    @property
    def selector_key(self) -> str:
        """A text that two listeners share only if they admit the same namespaces."""
        return repr(self.rule.get("selector", self.listener))


@dataclass(frozen=True)
class Attachment:
    """A route and one of its parents."""

    route: GatewayRoute
    parent: RouteParent
    cluster: Cluster

    def offers(self, reference: Record) -> Iterator[Offer]:
        """What each listener that the reference names offers, with what the route's status proves filled in."""
        for offer in self._offers(self.route, reference):
            if offer.admitted is not None:
                yield offer
                continue
            selectors, proven = self._proof()
            for hosts in offer.hosts:
                is_proven = offer.selector_key in selectors or hosts in proven
                yield Offer(offer.listener, [hosts], True if is_proven else None)

    def hosts(self, reference: Record) -> set[Hosts]:
        """The hosts of the listeners that the reference names, whether or not those admit the route."""
        return {hosts for offer in self._offers(self.route, reference) for hosts in offer.hosts}

    def _offers(self, route: GatewayRoute, reference: Record) -> Iterator[Offer]:
        for listener in self.parent.listeners:
            is_named = all(reference.get(ours, listener.get(its)) == listener.get(its) for ours, its in _LISTENER_KEYS)
            if is_named and _takes_kind(listener, route) and (hosts := list(_narrowed(route, listener))):
                admitted = admits(namespace_rule(listener), self.parent.owner.namespace, route.namespace, self.cluster)
                yield Offer(listener, hosts, admitted)

    def _proof(self) -> tuple[set[str], set[Hosts]]:
        """The selectors that must admit the route, and the hosts that it must have, for it to have been accepted.

        An acceptance shows only that some listener took the route, so it proves what all the candidates share.
        """
        judged = self.route.observed or self.route
        selectors: set[str] = set()
        hosts: set[Hosts] = set()
        for reference in (*judged.accepted_parents(), *judged.former_parents()):
            candidates = [offer for offer in self._offers(judged, reference) if offer.admitted is not False]
            if candidates and parent_subject(reference) == self.parent.owner.subject:
                hosts |= set.intersection(*(set(offer.hosts) for offer in candidates))
                if len(keys := {offer.selector_key for offer in candidates}) == 1:
                    selectors |= keys
        return selectors, hosts


def named_hosts(route: GatewayRoute) -> list[Hosts]:
    """The hosts that a route names itself."""
    return [Hosts.of(tidy_name(name), "any depth") for name in route.spec.get("hostnames", [])]


def _narrowed(route: GatewayRoute, listener: Record) -> Iterator[Hosts]:
    """The route's host names, each narrowed to what the listener allows."""
    wanted, allowed = named_hosts(route) or [ALL_HOSTS], Hosts.of(tidy_name(listener.get("hostname", "")), "any depth")
    yield from (hosts for hosts in wanted if allowed == hosts or allowed in hosts.wider())
    yield from (allowed for hosts in wanted if hosts in allowed.wider())


def _takes_kind(listener: Record, route: GatewayRoute) -> bool:
    kinds = listener.get("allowedRoutes", {}).get("kinds")
    return listener.get("protocol") in route.PROTOCOLS and (not kinds or {"group": GROUP, "kind": route.kind} in kinds)

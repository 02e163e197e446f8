"""Which Gateway API routes a plugin takes, and through which Gateways."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from renderer.cluster.kinds.gateway_api import Gateway, parent_subject
from renderer.cluster.kinds.gateway_routes import GatewayRoute
from renderer.errors import Where, suggestion
from renderer.plugins.model.matching import Hosts
from renderer.plugins.select.advice import AND_REFRESH, IF_NEW, NEEDS_SNAPSHOT
from renderer.plugins.select.attachment import Attachment, Offer, named_hosts
from renderer.plugins.select.listeners import RouteParent, route_parents
from renderer.plugins.select.objects import HOST_REGEX, OPT_OUT, Selection, selector_options
from renderer.shapes import Boolean, ListOf, Record, Shape, Text

ROUTE_CHOICE: dict[str, Shape] = {
    **selector_options("route", "metadata.namespace"),
    "gatewayClassNames": ListOf(Text(), commas=True, doc="Only the routes on Gateways of these classes."),
    "gatewayNames": ListOf(
        Text(r"[a-z0-9-]+/[A-Za-z0-9._-]+", "NAMESPACE/NAME"), commas=True, doc="Only the routes on these Gateways."
    ),
    **OPT_OUT,
    **HOST_REGEX,
}
# For each of a route's effective host patterns, the parents that serve it.
Served = dict[Hosts, list[RouteParent]]
_GRANT = f"as the rbac.yaml of `pfgitops init` allows{AND_REFRESH}"


def chosen_routes(selection: Selection, switch: str) -> Iterator[tuple[GatewayRoute, Served]]:
    """The routes that the plugin takes. `switch` is its `enabled` annotation."""
    cluster = selection.context.cluster
    _check_gateways(selection)
    parents = route_parents(cluster)
    for route in selection.selected(cluster.all(GatewayRoute), "route"):
        if served := _RouteChoice(route, selection, switch, parents).served():
            yield route, served


def inherited(selection: Selection, parent: RouteParent, key: str, shape: Shape, default: Any = None) -> Any:
    """The annotation of a ListenerSet or else of its Gateway, or else the default; None if it is at fault."""
    return selection.annotation(parent.owner, key, shape, selection.annotation(parent.gateway, key, shape, default))


def _check_gateways(selection: Selection) -> None:
    cluster, where = selection.context.cluster, Where(selection.context.problems)
    if Gateway in cluster.unserved | cluster.forbidden:
        return
    known = [f"{gateway.namespace}/{gateway.name}" for gateway in cluster.all(Gateway)]
    if not known:
        where.warn(f"{selection.plugin} is on, but the input has no Gateways of Gateway API. Try --verbose.")
        return
    for name in selection.options.get("gatewayNames", ()):
        if name not in known:
            fix = suggestion(name, known) or f" {IF_NEW}"
            where.warn(f"the gatewayNames of {selection.plugin} list {name}, which does not exist.{fix}")


@dataclass
class _RouteChoice:
    """One route under one plugin. `reason` says why it was last turned away."""

    route: GatewayRoute
    selection: Selection
    switch: str
    parents: dict[str, RouteParent]
    reason: str = "no Gateway that exists has accepted it"
    withheld: list[tuple[RouteParent, Offer]] = field(default_factory=list)

    def served(self) -> Served:
        route = self.route
        if not route.status or route.annotations.get(self.switch, "").strip():
            if not self.selection.is_enabled(route, self.switch):
                return {}
            if not route.status:
                self._warn(f"no Gateway has accepted it yet, so it is skipped. {NEEDS_SNAPSHOT}")
                return {}
        served: Served = defaultdict(list)
        for parent, hosts in self._attached():
            if parent not in served[hosts]:
                served[hosts].append(parent)
        self._report_withheld(served)
        if not served:
            self.selection.skip(route, self.reason)
        return served

    def _attached(self) -> Iterator[tuple[RouteParent, Hosts]]:
        """Each parent with each host. An edited reference that awaits its verdict keeps the names that it had."""
        for reference in self.route.accepted_parents():
            yield from self._through(reference)
        for reference in self.route.pending_parents():
            for parent, hosts in self._through(reference):
                if hosts in self._former_hosts():
                    yield parent, hosts
                else:
                    self._warn(f"{hosts} is skipped until {parent.owner.subject} accepts the route. {NEEDS_SNAPSHOT}")

    def _former_hosts(self) -> set[Hosts]:
        found = set(named_hosts(self.route))
        for reference in self.route.former_parents():
            if parent := self.parents.get(parent_subject(reference)):
                found |= Attachment(self.route, parent, self.selection.context.cluster).hosts(reference)
        return found

    def _through(self, reference: Record) -> Iterator[tuple[RouteParent, Hosts]]:
        cluster, subject = self.selection.context.cluster, parent_subject(reference)
        parent = self.parents.get(subject)
        if parent is None and reference["kind"] != "Gateway" and subject not in cluster.objects:
            self._warn(f"its parent {subject} is not in the input. Let pfgitops list that kind, {_GRANT}.")
        if parent is None or not self._is_chosen(parent):
            return
        if parent.refusal:
            self._warn(f"its parent {subject} is skipped, since {parent.refusal}. Attach the route elsewhere.")
        self.reason = "none of its host names fits a listener that allows it"
        for offer in Attachment(self.route, parent, cluster).offers(reference):
            if offer.admitted:
                yield from ((parent, hosts) for hosts in offer.hosts)
            elif offer.rule.get("from") == "Selector":
                self.withheld.append((parent, offer))

    def _is_chosen(self, parent: RouteParent) -> bool:
        options, gateway = self.selection.options, parent.gateway
        classes, names = options.get("gatewayClassNames"), options.get("gatewayNames")
        default = inherited(self.selection, parent, self.switch, Boolean(), options["defaultEnabled"])
        if classes and gateway.spec.get("gatewayClassName") not in classes:
            self.reason = f"its Gateway's class is not {' or '.join(classes)}"
        elif names and f"{gateway.namespace}/{gateway.name}" not in names:
            self.reason = f"its Gateway is not {' or '.join(names)}"
        elif self.selection.annotation(self.route, self.switch, Boolean(), default):
            return True
        elif any(owner.annotations.get(self.switch) for owner in (parent.owner, gateway)):
            self.reason = f"{self.switch} is off on {parent.owner.subject}"
        else:
            self.reason = f"it has no {self.switch} annotation"
        return False

    def _report_withheld(self, served: Served) -> None:
        """Warn of the hosts that a selector keeps from the route, unless they are plainly another listener's."""
        for parent, offer in self.withheld:
            listener = f"the listener {offer.listener.get('name')} of {parent.owner.subject}"
            for hosts in (hosts for hosts in offer.hosts if parent not in served.get(hosts, ())):
                if offer.admitted is None:
                    self._warn(
                        f"{hosts} is skipped, since the input does not show whether {listener} selects its namespace. "
                        f"Let pfgitops list Namespaces, {_GRANT}; or give the route a sectionName."
                    )
                elif not served or hosts in named_hosts(self.route):
                    self._warn(f"{hosts} is skipped, since {listener} does not select its namespace. Check the labels.")

    def _warn(self, message: str) -> None:
        self.selection.context.where(self.route).warn(message)

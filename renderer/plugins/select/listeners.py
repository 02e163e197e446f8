"""The listeners of Gateways and their ListenerSets, and the namespaces that they admit."""

from collections import defaultdict
from dataclasses import dataclass

from renderer.cluster.cluster import Cluster
from renderer.cluster.kinds.gateway_api import Gateway, ListenerSet
from renderer.cluster.kinds.namespace import NAME_LABEL, Namespace
from renderer.cluster.selectors import structured_selector
from renderer.shapes import Record


@dataclass(frozen=True, eq=False)
class RouteParent:
    """What a route attaches to. `owner` declares the listeners: the Gateway itself, or one of its ListenerSets."""

    gateway: Gateway
    owner: Gateway | ListenerSet
    listeners: list[Record]
    refusal: str = ""


def namespace_rule(listener: Record) -> Record:
    """The namespaces whose routes a listener allows."""
    rule: Record = listener.get("allowedRoutes", {}).get("namespaces", {})
    return rule


def admits(rule: Record, own_namespace: str, namespace: str, cluster: Cluster) -> bool | None:
    """Whether the `namespaces` of `allowedRoutes` or `allowedListeners` admit a namespace.

    None means that the input lacks the selector, as older snapshots do, or the Namespace's labels.
    """
    source = rule.get("from", "Same")
    if source != "Selector":
        return source == "All" or (source == "Same" and namespace == own_namespace)
    if "selector" not in rule:
        return None
    selector, found = structured_selector(rule["selector"]), cluster.objects.get(f"{Namespace.__name__} {namespace}")
    if found is None and any(requirement.key != NAME_LABEL for requirement in selector.requirements):
        return None
    return selector.matches((found.labels if found else {}) | {NAME_LABEL: namespace})


def route_parents(cluster: Cluster) -> dict[str, RouteParent]:
    """Every Gateway, and every ListenerSet of one, by its subject."""
    listener_sets = defaultdict(list)
    for listener_set in sorted(cluster.all(ListenerSet), key=lambda listener_set: listener_set.age_order):
        listener_sets[listener_set.gateway_subject].append(listener_set)
    parents = {}
    for gateway in cluster.all(Gateway):
        taken = list(gateway.spec.get("listeners", []))
        parents[gateway.subject] = RouteParent(gateway, gateway, list(taken))
        for listener_set in listener_sets[gateway.subject]:
            parents[listener_set.subject] = _joined(listener_set, gateway, taken, cluster)
    return parents


def _joined(listener_set: ListenerSet, gateway: Gateway, taken: list[Record], cluster: Cluster) -> RouteParent:
    """A ListenerSet with those of its listeners that conflict with none in `taken`, to which they are added.

    Where the input does not show whether the Gateway allows it, a controller's acceptance of a route does.
    """
    rule = gateway.listener_set_rule
    allowed = admits(rule, gateway.namespace, listener_set.namespace, cluster) if "from" in rule else None
    if allowed is False:
        return RouteParent(gateway, listener_set, [], f"the allowedListeners of {gateway.subject} do not admit it")
    if listener_set.verdict == "False":
        return RouteParent(gateway, listener_set, [], f"{gateway.subject} has not accepted it")
    declared = listener_set.spec.get("listeners", [])
    free = [listener for listener in declared if not any(_conflict(listener, earlier) for earlier in taken)]
    if allowed or listener_set.verdict == "True":
        taken += free
    refusal = "" if free else f"earlier listeners of {gateway.subject} have all of its ports and host names"
    return RouteParent(gateway, listener_set, free, refusal)


def _conflict(one: Record, other: Record) -> bool:
    """Whether a Gateway could not tell the requests of two listeners apart."""
    protocols = {one.get("protocol"), other.get("protocol")}
    if one.get("port") != other.get("port") or "UDP" in protocols:
        return False
    told_by_name = protocols == {"HTTP"} or protocols <= {"HTTPS", "TLS"}
    return not told_by_name or one.get("hostname") == other.get("hostname")

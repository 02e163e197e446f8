"""Choosing nodes and addresses."""

from collections.abc import Iterable

from renderer.cluster.kinds.gateway_api import Gateway
from renderer.cluster.kinds.load_balanced import LoadBalanced
from renderer.cluster.kinds.node import Node
from renderer.cluster.selectors import Selector, label_selector
from renderer.errors import Where
from renderer.pfsense.addresses import family, parse_ip, sorted_ips
from renderer.plugins.model.context import RenderContext
from renderer.plugins.select.advice import NEEDS_SNAPSHOT
from renderer.shapes import Choice, Integer, Parsed, Record, Shape

NODE_CHOICE: dict[str, Shape] = {
    "nodeLabelSelector": Parsed(label_selector, doc="Only the Nodes that match this label selector."),
    "ipFamily": Choice(["IPv4", "IPv6"], doc="Which address to use. By default IPv4, where there is one."),
}
POOL_CHOICE: dict[str, Shape] = {
    "role": Choice(["control-plane", "worker", "all"], doc="Which Nodes. By default all."),
    **NODE_CHOICE,
}
PORT = Integer(1, 65535)


def of_one_family(addresses: Iterable[str], wanted: str | None) -> list[str]:
    """The valid addresses of the wanted family; by default IPv4, or IPv6 where there is no other."""
    valid = [str(address) for address in map(parse_ip, addresses) if address]
    chosen = wanted or min(map(family, valid), default="")
    return [address for address in valid if family(address) == chosen]


def missing_address(node: Node, choice: Record) -> str:
    """The start of a warning that a node has no address of the chosen family."""
    unusable = ", ".join(node.link_local_addresses) if choice.get("ipFamily") != "IPv4" else ""
    return f"has no {choice.get('ipFamily', 'valid')} InternalIP" + (f" ({unusable} is link-local)" if unusable else "")


def chosen_nodes(choice: Record, context: RenderContext) -> list[Node]:
    """The nodes of the chosen role that match the selector."""
    selector: Selector = choice.get("nodeLabelSelector", Selector())
    role = choice.get("role", "all")
    return [node for node in context.cluster.all(Node) if role in ("all", node.role) and selector.matches(node.labels)]


def balanced_nodes(choice: Record, context: RenderContext, where: Where) -> list[tuple[Node, str]]:
    """The nodes that a load balancer should use, each with its address."""
    chosen = []
    for node in chosen_nodes(choice, context):
        # kubeadm labels control-plane nodes as excluded; whoever asks for them by name means it.
        if reason := node.exclusion(despite_label=choice.get("role") == "control-plane"):
            context.where(node).skip(f"not in load balancers, since {reason}")
        elif addresses := of_one_family(node.addresses, choice.get("ipFamily")):
            chosen.append((node, addresses[0]))
        else:
            context.where(node).warn(f"{missing_address(node, choice)}, so load balancers skip it.")
    if not chosen:
        fix = "Check the choice of nodes." if context.cluster.all(Node) else f"The input has no Nodes. {NEEDS_SNAPSHOT}"
        where.warn(f"no Node is left for it. {fix}")
    return chosen


def published_addresses(origin: LoadBalanced | Gateway, context: RenderContext) -> list[str]:
    """The load balancer's addresses, sorted; none, with a warning, if it has not been given any."""
    addresses = sorted_ips(row.get("ip", "") for row in origin.endpoints)
    if not addresses and origin.endpoints:
        context.where(origin).warn("its load balancer status has a host name but no IP, so it is skipped.")
    elif not addresses:
        context.where(origin).warn(f"has no load balancer address yet, so it is skipped. {NEEDS_SNAPSHOT}")
    return addresses

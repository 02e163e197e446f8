"""The entries of a BGP peering: FRR's settings, the prefix lists, the peer group and a neighbour for each node."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.node import Node
from renderer.errors import Where
from renderer.pfsense.addresses import family
from renderer.pfsense.fields import Reference
from renderer.pfsense.kinds import Kind
from renderer.plugins.model.context import RenderContext
from renderer.plugins.model.templates import Draft
from renderer.plugins.select.advice import NEEDS_SNAPSHOT
from renderer.plugins.select.nodes import missing_address, of_one_family
from renderer.services.bgp.kinds import FRR_GROUP, FRR_NEIGHBOR
from renderer.services.bgp.prefix_lists import LAST, MOST_NETWORKS, PREFIX_LIST, Network, numbered
from renderer.services.bgp.settings import BGP_SETTING, FRR_SETTING
from renderer.shapes import Record


@dataclass(frozen=True, kw_only=True)
class Peering:
    """The firewall's sessions with some nodes. `accept` gives each network with the objects that it came from."""

    name: str
    asn: int
    peer_asn: int
    router_id: str | None
    nodes: Sequence[Node]
    families: Sequence[str | None]
    """Each node has a session for each of these. None is IPv4, or IPv6 where it has no other address."""
    accept: Mapping[Network, tuple[str, ...]]
    password: Reference | None = None
    group_fields: Record = field(default_factory=dict)


def claim_peering(peering: Peering, origin: KubeObject, context: RenderContext, where: Where) -> None:
    """Ask for all of a peering's entries."""
    if len(peering.accept) > MOST_NETWORKS:
        where.error(f"accepts {len(peering.accept):,} networks, and the limit is {MOST_NETWORKS:,}. Use wider ones.")
        return
    if not peering.accept:
        where.warn("accepts no network, so the firewall refuses every route of these nodes.")
    for network in (network for network in peering.accept if not network.prefixlen):
        where.warn(f"accepts {network}, so any of these nodes can draw any traffic to itself. Name the pools instead.")
    _claim_setting(FRR_SETTING, {"name": "enable", "value": "on"}, origin, context, where)
    for name, value in {"enable": "on", "asnum": peering.asn, "routerid": peering.router_id}.items():
        if value:
            _claim_setting(BGP_SETTING, {"name": name, "value": str(value)}, origin, context, where)
    addresses = _addresses(peering, context, where)
    # The package writes a group's filters only for a family that has a member, but bgpd runs IPv4 on every session.
    has_ipv6 = any(family(str(each)) == "IPv6" for each in (*addresses, *peering.accept))
    for iptype in ("IPv4", "IPv6") if has_ipv6 else ("IPv4",):
        accepted = [network for network in peering.accept if family(str(network)) == iptype]
        pools = tuple(sorted({pool for network in accepted for pool in peering.accept[network]}))
        context.claim(PREFIX_LIST, _prefix_list(f"{peering.name}-in", iptype, accepted), origin, where, pools)
        context.claim(PREFIX_LIST, _prefix_list(f"{peering.name}-out", iptype, []), origin, where)
    group = Draft("peer-group", {"name": peering.name, "peer_asn": peering.peer_asn}, peering.group_fields)
    context.claim(FRR_GROUP, group, origin, where)
    # The package sets the kernel's TCP MD5 keys only for neighbours, so the password cannot be the group's.
    secret = {"password": peering.password, "password_type": "both-bidir"} if peering.password else {}
    for address, node in addresses.items():
        variables = {"address": address, "group": peering.name, "node": node.name, "both_families": has_ipv6}
        context.claim(FRR_NEIGHBOR, Draft("peer-group-member", variables, secret), origin, where, (node.subject,))


def _claim_setting(kind: Kind, setting: Record, origin: KubeObject, context: RenderContext, where: Where) -> None:
    """Ask for a setting that all peerings share. They must agree, and it counts as that of the first in a conflict."""
    name, ours = kind.entry_name(setting["name"]), setting["value"]
    rival = next((claim for claim in context.claims if claim.entry.kind is kind and claim.entry.name == name), None)
    if rival is None:
        context.claim(kind, setting, origin, where)
        return
    theirs, wins = rival.entry.record["value"], origin.conflict_order < rival.order()
    if ours != theirs:
        place, wrong, right, other = (
            (rival.where, theirs, ours, origin) if wins else (where, ours, theirs, rival.origin)
        )
        place.error(f"needs {wrong} as {name}, but {other.subject} needs {right}. The firewall has only one: use that.")
    if wins:
        context.claims.remove(rival)
        context.claim(kind, setting, origin, where)


def _addresses(peering: Peering, context: RenderContext, where: Where) -> dict[str, Node]:
    """Nodes that are excluded from load balancers peer too: kube-vip speaks BGP from the control plane."""
    found = {}
    for node, wanted in product(peering.nodes, peering.families):
        if addresses := of_one_family(node.addresses, wanted):
            found[addresses[0]] = node
        else:
            choice = {"ipFamily": wanted} if wanted else {}
            context.where(node).warn(f"{missing_address(node, choice)}, so it is no BGP neighbour.")
    if not found:
        fix = "Check the choice of nodes." if context.cluster.all(Node) else f"The input has no Nodes. {NEEDS_SNAPSHOT}"
        where.warn(f"no Node is left for it, so it has no BGP neighbours. {fix}")
    return found


def _prefix_list(name: str, iptype: str, networks: list[Network]) -> Draft:
    rules = [
        {"seq": seq, "network": str(network), "le": network.max_prefixlen if network.num_addresses > 1 else ""}
        for seq, network in numbered(networks).items()
    ]
    return Draft("prefix-list", {"name": name, "family": iptype, "rules": rules, "last": LAST})

"""The plugin `cilium-bgp`: the firewall's side of the BGP sessions that Cilium's objects declare."""

import hashlib
import re
from dataclasses import replace

from renderer.cluster.cluster import Cluster
from renderer.cluster.kinds.address_pools import CiliumLoadBalancerIPPool
from renderer.cluster.kinds.cilium_bgp import (
    DEFAULT_GATEWAY,
    CiliumBGPAdvertisement,
    CiliumBGPClusterConfig,
    CiliumBGPPeerConfig,
    CiliumBGPPeeringPolicy,
    CiliumPeers,
    Peer,
)
from renderer.cluster.kinds.node import Node
from renderer.cluster.selectors import structured_selector
from renderer.errors import Where, first_few, quoted
from renderer.pfsense.addresses import parse_ip
from renderer.pfsense.fields import Secret
from renderer.plugins.build.bgp import Peering, claim_peering
from renderer.plugins.model.context import Plugin, RenderContext
from renderer.plugins.select.advice import NEEDS_SNAPSHOT
from renderer.plugins.select.pools import Pools, accept_option, accepted_networks
from renderer.services.bgp.fields import AS_NUMBER, GROUP_NAME, ROUTER_ID
from renderer.shapes import ListOf, Parsed, Record, Struct

_NAME = "cilium-bgp"
_BGP_PORT = 179
_MOST_HOPS = 255
# The pool is first, since every version of Cilium serves it.
_KINDS = (
    CiliumLoadBalancerIPPool,
    CiliumBGPClusterConfig,
    CiliumBGPPeerConfig,
    CiliumBGPAdvertisement,
    CiliumBGPPeeringPolicy,
)


def _run(options: Record, context: RenderContext) -> None:
    cluster, where = context.cluster, Where(context.problems)
    if _KINDS[0] in cluster.unserved or cluster.forbidden.intersection(_KINDS):
        return  # that is reported already
    sources: list[CiliumPeers] = [*cluster.all(CiliumBGPClusterConfig), *cluster.all(CiliumBGPPeeringPolicy)]
    declared = {(_spelt(peer.address), peer.family) for source in sources for peer in source.peers()}
    addresses = sorted({address for address, _ in declared})
    ours = options.get("peerAddress") or addresses
    if not declared:
        where.warn(f"{_NAME}: no CiliumBGPClusterConfig has a peer, so there is no BGP peering. {NEEDS_SNAPSHOT}")
    elif not options.get("peerAddress") and len(declared) > len({family for _, family in declared}):
        where.error(f"{_NAME}: Cilium peers with {first_few(addresses, 6)}. Name this firewall's in `peerAddress`.")
        return
    elif set(ours).isdisjoint(addresses):
        where.warn(f"{_NAME}: Cilium peers only with {first_few(addresses, 6)}, so there is no BGP peering.")
    for source in sources:
        if peers := [peer for peer in source.peers() if _spelt(peer.address) in ours]:
            _claim(source, peers, options, context)
        else:
            context.where(source).skip("none of its peers is this firewall")


def _claim(source: CiliumPeers, peers: list[Peer], options: Record, context: RenderContext) -> None:
    where = context.where(source)
    asn = _one({options.get("asn", 0), *(peer.asn for peer in peers)}, "peerASN, or the plugin's `asn`,", where)
    peer_asn = _one({peer.node_asn for peer in peers}, "localASN", where)
    configs = _configs(peers, context.cluster, where)
    secrets = {peer.secret for peer in peers} | {config.spec.get("authSecretRef", "") for config in configs}
    if any(secrets) and "password" not in options:
        where.error(f"its sessions have the password in the Secret {max(secrets)}. Give {_NAME} a `password`.")
    if not (asn and peer_asn):
        return
    _check_routes(source, configs, options, context)
    hops = max([*(peer.hops for peer in peers), *(config.spec.get("ebgpMultihop", 1) for config in configs)])
    selector = structured_selector(source.spec.get("nodeSelector", {}))
    peering = Peering(
        name=_group_name(source.name),
        asn=asn,
        peer_asn=peer_asn,
        router_id=options.get("routerId"),
        nodes=[node for node in context.cluster.all(Node) if selector.matches(node.labels)],
        families=sorted({peer.family for peer in peers}),
        accept=accepted_networks(options.get("accept", [Pools(CiliumLoadBalancerIPPool)]), context, where),
        password=options.get("password") if any(secrets) else None,
        group_fields=({"ebgpmultihop": str(min(hops, _MOST_HOPS))} if hops > 1 else {})
        | ({} if peers[0].node_port == _BGP_PORT else {"passive": "on"}),  # a node listens only on its localPort
    )
    claim_peering(peering, source, context, where)


def _one(numbers: set[int], field: str, where: Where) -> int:
    """The one AS number among these, in which 0 is none; else 0, with an error."""
    given = sorted(numbers - {0})
    if len(given) == 1:
        return given[0]
    found = " and ".join(map(str, given)) or "none"
    where.error(f"{field} must give one AS number for this firewall's sessions, but gives {found}. Correct that.")
    return 0


def _configs(peers: list[Peer], cluster: Cluster, where: Where) -> list[CiliumBGPPeerConfig]:
    names = {peer.config for peer in peers if peer.config}
    configs = [config for config in cluster.all(CiliumBGPPeerConfig) if config.name in names]
    for name in sorted(names - {config.name for config in configs}):
        where.warn(f"the input has no CiliumBGPPeerConfig {name}, so its password and hops are not known. Add it.")
    for config in (config for config in configs if "transport" in config.spec):
        where.warn(f"{config.subject} sets sourceInterface, but the firewall knows nodes only by their InternalIP.")
    return configs


def _check_routes(
    source: CiliumPeers, configs: list[CiliumBGPPeerConfig], options: Record, context: RenderContext
) -> None:
    """Warn if the nodes announce nothing, or more than the pools."""
    families = [row for config in configs for row in config.spec.get("families", []) if "advertisements" in row]
    sorts = set(source.route_types) if isinstance(source, CiliumBGPPeeringPolicy) else set()
    for advertisement in context.cluster.all(CiliumBGPAdvertisement):
        if any(structured_selector(row["advertisements"]).matches(advertisement.labels) for row in families):
            sorts |= advertisement.route_types
    if not sorts:
        context.where(source).warn("no CiliumBGPAdvertisement is selected for its peers, so it announces no routes.")
    elif (others := sorted(sorts - {"LoadBalancerIP"})) and "accept" not in options:
        context.where(source).warn(
            f"announces {first_few(others)} routes, which the firewall refuses outside Cilium's pools. "
            f"Give {_NAME} an `accept` with `cilium` and any networks that you want."
        )


def _group_name(name: str) -> str:
    """The object's name, if FRR takes that."""
    is_valid = re.fullmatch(str(GROUP_NAME.pattern), name)
    return name if is_valid else f"cilium-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _spelt(address: str) -> str:
    return str(parse_ip(address) or address)


def _peer_address(text: str) -> str:
    if text != DEFAULT_GATEWAY and not parse_ip(text):
        raise ValueError(f"{quoted(text)} is not an IP address. Use one, or {DEFAULT_GATEWAY}.")
    return _spelt(text)


CILIUM_BGP = Plugin(
    _NAME,
    Struct(
        {
            "peerAddress": ListOf(Parsed(_peer_address), commas=True, doc="Which of Cilium's peers are this firewall."),
            "asn": replace(AS_NUMBER, doc="The firewall's AS number, where peerASN is 0."),
            "routerId": ROUTER_ID,
            "accept": accept_option("The routes to take. By default `cilium`, which is all of its pools."),
            "password": Secret(doc="The TCP MD5 password of the sessions with an authSecretRef, as {secret: NAME}."),
        },
        doc="The BGP peerings that Cilium's objects declare.",
    ),
    _run,
    lambda _: _KINDS,
)

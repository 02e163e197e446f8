"""The declarative resource `bgp-peering`."""

from dataclasses import replace

from renderer.cluster.kinds.base import KubeObject
from renderer.pfsense.fields import Secret
from renderer.plugins.build.bgp import Peering, claim_peering
from renderer.plugins.model.context import RenderContext, ResourceType
from renderer.plugins.select.nodes import POOL_CHOICE, chosen_nodes
from renderer.plugins.select.pools import accept_option, accepted_networks
from renderer.services.bgp.fields import AS_NUMBER, GROUP_NAME, ROUTER_ID
from renderer.shapes import Record, Struct


def _run(resource: Record, origin: KubeObject, context: RenderContext) -> None:
    where = resource["where"]
    peering = Peering(
        name=resource["name"],
        asn=resource["asn"],
        peer_asn=resource["peerAsn"],
        router_id=resource.get("routerId"),
        nodes=chosen_nodes(resource, context),
        families=[resource.get("ipFamily")],
        accept=accepted_networks(resource["accept"], context, where.at("accept")),
        password=resource.get("password"),
    )
    claim_peering(peering, origin, context, where)


BGP_PEERING_RESOURCE = ResourceType(
    Struct(
        {
            "name": replace(GROUP_NAME, doc="The name of the peer group, and the start of its prefix lists' names."),
            "asn": replace(AS_NUMBER, required=True, doc="The firewall's AS number."),
            "peerAsn": replace(AS_NUMBER, required=True, doc="The nodes' AS number."),
            "routerId": ROUTER_ID,
            **POOL_CHOICE,
            "accept": accept_option(
                "The routes to take: networks, ranges, metallb or cilium for all pools, or metallb/NAME for one.",
                required=True,
            ),
            "password": Secret(doc="The TCP MD5 password, as {secret: NAME}."),
        },
        doc="BGP sessions with the nodes, in FRR.",
    ),
    _run,
)

"""Cilium's BGP objects. They name the Secret that holds a password, and never the password."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from renderer.cluster.kinds.base import SELECTOR, KubeObject, keep_only
from renderer.shapes import Boolean, Integer, ListOf, Record, Text

# What stands for the address of a peer that each node discovers.
DEFAULT_GATEWAY = "default-gateway"
_NUMBER = Integer(0, 2**32 - 1)


class Peer(NamedTuple):
    """A router that the nodes dial. An `asn` of 0 takes any, and a `config` names a CiliumBGPPeerConfig."""

    address: str
    family: str
    asn: int
    node_asn: int
    node_port: int
    config: str = ""
    hops: int = 1
    secret: str = ""


class _Cilium(KubeObject):
    API_VERSIONS: ClassVar[tuple[str, ...]] = ("cilium.io/v2", "cilium.io/v2alpha1")
    NAMESPACED = False


class CiliumPeers(_Cilium):
    """An object that gives some nodes their peers."""

    @abstractmethod
    def peers(self) -> Iterator[Peer]:
        """The peers of all its routers."""


def _peer(router: Record, row: Record) -> Peer:
    address = row.get("peerAddress", DEFAULT_GATEWAY).partition("/")[0]
    discovered = row.get("autoDiscovery", {}).get("defaultGateway", {}).get("addressFamily")
    family = "IPv6" if ":" in address or (address, discovered) == (DEFAULT_GATEWAY, "ipv6") else "IPv4"
    return Peer(address, family, row.get("peerASN", 0), router.get("localASN", 0), router.get("localPort", 0))


class CiliumBGPClusterConfig(CiliumPeers):
    """The peers of some nodes, since Cilium 1.16."""

    PLURAL = "ciliumbgpclusterconfigs"
    _PEER = keep_only(
        peerAddress=Text(),
        peerASN=_NUMBER,
        peerConfigRef=keep_only(name=Text()),
        autoDiscovery=keep_only(defaultGateway=keep_only(addressFamily=Text())),
    )
    SHAPE = keep_only(
        spec=keep_only(
            nodeSelector=SELECTOR,
            bgpInstances=ListOf(keep_only(localASN=_NUMBER, localPort=_NUMBER, peers=ListOf(_PEER))),
        )
    )

    def peers(self) -> Iterator[Peer]:
        for router in self.spec.get("bgpInstances", []):
            for row in router.get("peers", []):
                yield _peer(router, row)._replace(config=row.get("peerConfigRef", {}).get("name", ""))


class CiliumBGPPeeringPolicy(CiliumPeers):
    """The peers of some nodes, until Cilium 1.18."""

    API_VERSIONS = ("cilium.io/v2alpha1",)
    PLURAL = "ciliumbgppeeringpolicies"
    _PEER = keep_only(peerAddress=Text(required=True), peerASN=_NUMBER, eBGPMultihopTTL=_NUMBER, authSecretRef=Text())
    SHAPE = keep_only(
        spec=keep_only(
            nodeSelector=SELECTOR,
            virtualRouters=ListOf(keep_only(localASN=_NUMBER, exportPodCIDR=Boolean(), neighbors=ListOf(_PEER))),
        )
    )

    def peers(self) -> Iterator[Peer]:
        for router in self.spec.get("virtualRouters", []):
            for row in router.get("neighbors", []):
                yield _peer(router, row)._replace(
                    hops=row.get("eBGPMultihopTTL", 1), secret=row.get("authSecretRef", "")
                )

    @property
    def route_types(self) -> set[str]:
        """The sorts of route that it announces."""
        pods = any(router.get("exportPodCIDR") for router in self.spec.get("virtualRouters", []))
        return {"LoadBalancerIP", "PodCIDR"} if pods else {"LoadBalancerIP"}


class CiliumBGPPeerConfig(_Cilium):
    """The settings of a session."""

    PLURAL = "ciliumbgppeerconfigs"
    SHAPE = keep_only(
        spec=keep_only(
            authSecretRef=Text(),
            ebgpMultihop=_NUMBER,
            transport=keep_only(sourceInterface=Text()),
            families=ListOf(keep_only(advertisements=SELECTOR)),
        )
    )


class CiliumBGPAdvertisement(_Cilium):
    """What the nodes announce."""

    PLURAL = "ciliumbgpadvertisements"
    SHAPE = keep_only(
        spec=keep_only(
            advertisements=ListOf(
                keep_only(advertisementType=Text(required=True), service=keep_only(addresses=ListOf(Text())))
            )
        )
    )

    @property
    def route_types(self) -> set[str]:
        """The sorts of route that it announces, such as LoadBalancerIP and PodCIDR."""
        rows = self.spec.get("advertisements", [])
        return {sort for row in rows for sort in row.get("service", {}).get("addresses") or [row["advertisementType"]]}

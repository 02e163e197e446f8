"""The pools from which MetalLB and Cilium give addresses to Services."""

from abc import abstractmethod

from renderer.cluster.kinds.base import KubeObject, keep_only
from renderer.shapes import ListOf, Text


class AddressPool(KubeObject):
    """A pool of either project. One that gives out no new addresses still has its old ones in use."""

    @property
    @abstractmethod
    def blocks(self) -> list[str]:
        """Its addresses, each as a network or as `first-last`."""


class IPAddressPool(AddressPool):
    """MetalLB's pool."""

    API_VERSIONS = ("metallb.io/v1beta1",)
    PLURAL = "ipaddresspools"
    SHAPE = keep_only(spec=keep_only(addresses=ListOf(Text())))

    @property
    def blocks(self) -> list[str]:
        return self.spec.get("addresses") or []


class CiliumLoadBalancerIPPool(AddressPool):
    """Cilium's pool."""

    API_VERSIONS = ("cilium.io/v2", "cilium.io/v2alpha1")
    PLURAL = "ciliumloadbalancerippools"
    NAMESPACED = False
    _BLOCKS = ListOf(keep_only(cidr=Text(), start=Text(), stop=Text()))
    SHAPE = keep_only(spec=keep_only(blocks=_BLOCKS, cidrs=_BLOCKS))  # the latter is their former name

    @property
    def blocks(self) -> list[str]:
        rows = [*self.spec.get("blocks", []), *self.spec.get("cidrs", [])]
        return [row.get("cidr") or "-".join(row[end] for end in ("start", "stop") if end in row) for row in rows]

"""The objects of one cluster, and the kinds that are read."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from renderer.cluster.kinds.address_pools import CiliumLoadBalancerIPPool, IPAddressPool
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.cilium_bgp import (
    CiliumBGPAdvertisement,
    CiliumBGPClusterConfig,
    CiliumBGPPeerConfig,
    CiliumBGPPeeringPolicy,
)
from renderer.cluster.kinds.config_map import ConfigMap
from renderer.cluster.kinds.external_dns import DNSEndpoint
from renderer.cluster.kinds.gateway_api import LISTENER_SET_TYPES
from renderer.cluster.kinds.gateway_routes import GATEWAY_TYPES
from renderer.cluster.kinds.ingress import Ingress
from renderer.cluster.kinds.namespace import Namespace
from renderer.cluster.kinds.node import Node
from renderer.cluster.kinds.service import Service
from renderer.cluster.kinds.traefik import IngressRoute, IngressRouteTCP

T = TypeVar("T", bound=KubeObject)
CORE_TYPES: tuple[type[KubeObject], ...] = (ConfigMap, Ingress, Node, Service)
# These are in the snapshot wherever the cluster serves them, whichever plugins are on.
STANDARD_TYPES = (*CORE_TYPES, *GATEWAY_TYPES)
# These are listed, watched and kept only while an enabled plugin names them in its `reads`.
ON_DEMAND_TYPES: tuple[type[KubeObject], ...] = (
    *LISTENER_SET_TYPES,
    Namespace,
    DNSEndpoint,
    IngressRoute,
    IngressRouteTCP,
    IPAddressPool,
    CiliumLoadBalancerIPPool,
    CiliumBGPClusterConfig,
    CiliumBGPPeerConfig,
    CiliumBGPAdvertisement,
    CiliumBGPPeeringPolicy,
)
TYPES = (*STANDARD_TYPES, *ON_DEMAND_TYPES)
# The kinds that are needed, given the objects that are known so far.
Demand = Callable[["Cluster"], Collection[type[KubeObject]]]


@dataclass(frozen=True)
class Cluster:
    """Objects by their subjects. A live read also gives the kinds that were `unserved` or `forbidden`."""

    objects: dict[str, KubeObject] = field(default_factory=dict)
    unserved: frozenset[type[KubeObject]] = frozenset()
    forbidden: frozenset[type[KubeObject]] = frozenset()

    @classmethod
    def of(cls, objects: Iterable[KubeObject]) -> Self:
        return cls({obj.subject: obj for obj in objects})

    def all(self, kind: type[T]) -> list[T]:
        """The objects of one kind, by namespace and name."""
        found = (obj for obj in self.objects.values() if isinstance(obj, kind))
        return sorted(found, key=lambda obj: (obj.namespace, obj.name))

    def find(self, kind: type[T], namespace: str, name: str) -> T | None:
        found = self.objects.get(f"{kind.__name__} {namespace}/{name}")
        return found if isinstance(found, kind) else None

    def __iter__(self) -> Iterator[KubeObject]:
        return iter(self.objects.values())

    def overlaid(self, manifests: "Cluster") -> "Cluster":
        """These observed objects with the manifests laid over them."""
        merged = {s: m.completed_by(self.objects[s]) if s in self.objects else m for s, m in manifests.objects.items()}
        observed = {subject: obj.as_cluster_only() for subject, obj in self.objects.items()}
        return replace(self, objects=observed | merged)

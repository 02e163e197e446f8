"""What Services and Ingresses share: the addresses in their status."""

from renderer.cluster.kinds.base import (
    KubeObject,
    keep_only,
)
from renderer.shapes import ListOf, Record, Text

BALANCER_STATUS = keep_only(loadBalancer=keep_only(ingress=ListOf(keep_only(ip=Text(), hostname=Text()))))


class LoadBalanced(KubeObject):
    """An object to which a load balancer gives addresses."""

    @property
    def endpoints(self) -> list[Record]:
        """The rows of its status, each with an `ip`, a `hostname` or both."""
        return [row for row in self.status.get("loadBalancer", {}).get("ingress", []) if row]

    def lacks_address(self) -> bool:
        return not self.endpoints

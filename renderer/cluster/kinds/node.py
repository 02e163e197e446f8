"""The Node: its addresses, and whether load balancers may use it."""

from renderer.cluster.kinds.base import (
    FilteredList,
    KubeObject,
    keep_only,
)
from renderer.pfsense.addresses import parse_ip
from renderer.shapes import Boolean, Text

_EXCLUDED = "node.kubernetes.io/exclude-from-external-load-balancers"
_GO_FALSE = ("false", "False", "FALSE", "f", "F", "0")


class Node(KubeObject):
    """A machine of the cluster."""

    API_VERSIONS = ("v1",)
    PLURAL = "nodes"
    NAMESPACED = False
    SHAPE = keep_only(
        spec=keep_only(
            unschedulable=Boolean(),
            taints=FilteredList(keep_only(key=Text(), effect=Text()), having=("key", "ToBeDeletedByClusterAutoscaler")),
        ),
        status=keep_only(
            addresses=FilteredList(keep_only(type=Text(), address=Text(required=True)), having=("type", "InternalIP"))
        ),
    )

    @property
    def addresses(self) -> list[str]:
        """Its internal addresses that the firewall can reach, the main one first."""
        return [row["address"] for row in self.status.get("addresses", []) if not _is_link_local(row["address"])]

    @property
    def link_local_addresses(self) -> list[str]:
        """Its addresses in fe80::/10, which mean nothing without an interface."""
        return [row["address"] for row in self.status.get("addresses", []) if _is_link_local(row["address"])]

    @property
    def role(self) -> str:
        labels = (f"node-role.kubernetes.io/{name}" for name in ("control-plane", "master"))
        return "control-plane" if any(label in self.labels for label in labels) else "worker"

    def exclusion(self, *, despite_label: bool = False) -> str | None:
        """Why load balancers must leave it out. Being cordoned or not ready is no reason: health checks cover that."""
        if "deletionTimestamp" in self.body["metadata"]:
            return "it is being deleted"
        if "taints" in self.spec:
            return "the autoscaler is removing it"
        if self.labels.get(_EXCLUDED, "false") not in _GO_FALSE and not despite_label:
            return f"it has the label {_EXCLUDED}"
        return None

    def selectable(self) -> dict[str, str]:
        return super().selectable() | {"spec.unschedulable": str("unschedulable" in self.spec).lower()}

    def lacks_address(self) -> bool:
        return not self.addresses


def _is_link_local(text: str) -> bool:
    address = parse_ip(text.partition("%")[0])
    return ":" in text and address is not None and address.is_link_local

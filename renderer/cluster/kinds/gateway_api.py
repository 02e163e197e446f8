"""Gateways and their ListenerSets."""

from dataclasses import dataclass
from typing import Any, ClassVar

from renderer.cluster.kinds.base import SELECTOR, FilteredList, KubeObject, keep_only
from renderer.errors import Where
from renderer.shapes import Integer, ListOf, Record, Text

GROUP = "gateway.networking.k8s.io"
EXPERIMENTAL_GROUP = "gateway.networking.x-k8s.io"
_PORT = Integer(1, 65535)
PARENT_REFERENCE = keep_only(
    group=Text(default=GROUP),
    kind=Text(default="Gateway"),
    namespace=Text(),
    name=Text(required=True),
    sectionName=Text(),
    port=_PORT,
)
_NAMESPACES = keep_only(**{"from": Text()}, selector=SELECTOR)
_LISTENER = keep_only(
    name=Text(),
    hostname=Text(),
    port=_PORT,
    protocol=Text(),
    allowedRoutes=keep_only(namespaces=_NAMESPACES, kinds=ListOf(keep_only(group=Text(default=GROUP), kind=Text()))),
)


@dataclass(frozen=True)
class UnorderedList(ListOf):
    """A list that controllers rewrite in any order."""

    def read(self, value: Any, where: Where) -> Any:
        return sorted(super().read(value, where) or [], key=repr)


ACCEPTED_CONDITION = FilteredList(keep_only(type=Text(), status=Text()), having=("type", "Accepted"))


def parent_subject(reference: Record) -> str:
    """The subject of the object that a reference names."""
    return f"{reference['kind']} {reference['namespace']}/{reference['name']}"


class Gateway(KubeObject):
    """A Gateway."""

    API_VERSIONS = (f"{GROUP}/v1", f"{GROUP}/v1beta1")
    PLURAL = "gateways"
    SHAPE = keep_only(
        spec=keep_only(
            gatewayClassName=Text(), listeners=ListOf(_LISTENER), allowedListeners=keep_only(namespaces=_NAMESPACES)
        ),
        status=keep_only(addresses=UnorderedList(keep_only(type=Text(default="IPAddress"), value=Text(required=True)))),
    )

    @property
    def endpoints(self) -> list[Record]:
        """Its addresses, in the form of a load balancer's status."""
        rows = self.status.get("addresses", [])
        return [{"ip" if row["type"] == "IPAddress" else "hostname": row["value"]} for row in rows]

    @property
    def listener_set_rule(self) -> Record:
        """The namespaces whose ListenerSets it allows."""
        rule: Record = self.spec.get("allowedListeners", {}).get("namespaces", {})
        return rule

    def lacks_address(self) -> bool:
        return not self.endpoints


class ListenerSet(KubeObject):
    """More listeners for a Gateway, at its addresses."""

    API_VERSIONS: ClassVar[tuple[str, ...]] = (f"{GROUP}/v1",)
    PLURAL = "listenersets"
    SHAPE = keep_only(
        spec=keep_only(parentRef=PARENT_REFERENCE, listeners=ListOf(_LISTENER)),
        status=keep_only(conditions=ACCEPTED_CONDITION),
    )

    @property
    def gateway_subject(self) -> str:
        reference = self.spec.get("parentRef")
        return parent_subject({"namespace": self.namespace} | reference) if reference else ""

    @property
    def verdict(self) -> str:
        """Whether its Gateway has accepted it: `True`, `False` or `Unknown`."""
        return str(self.status.get("conditions", [{}])[0].get("status", "Unknown"))


class XListenerSet(ListenerSet):
    """A ListenerSet, as Gateway API had it before 1.5."""

    API_VERSIONS = (f"{EXPERIMENTAL_GROUP}/v1alpha1",)
    PLURAL = "xlistenersets"


LISTENER_SET_TYPES: tuple[type[KubeObject], ...] = (ListenerSet, XListenerSet)

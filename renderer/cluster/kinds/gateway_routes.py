"""Gateway API routes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from renderer.cluster.kinds.base import KubeObject, keep_only
from renderer.cluster.kinds.gateway_api import (
    ACCEPTED_CONDITION,
    EXPERIMENTAL_GROUP,
    GROUP,
    PARENT_REFERENCE,
    Gateway,
    UnorderedList,
)
from renderer.shapes import ListOf, Record, Text

_PARENT_KINDS = ((GROUP, "Gateway"), (GROUP, "ListenerSet"), (EXPERIMENTAL_GROUP, "XListenerSet"))
_ATTACHMENT = {"parentRefs": ListOf(PARENT_REFERENCE), "hostnames": ListOf(Text())}
_ROUTE_STATUS = keep_only(
    parents=UnorderedList(keep_only(parentRef=replace(PARENT_REFERENCE, required=True), conditions=ACCEPTED_CONDITION))
)


def _agree(one: Record, other: Record) -> bool:
    """Whether two references differ in no field that both have."""
    return one | other == other | one


@dataclass(frozen=True)
class GatewayRoute(KubeObject):
    """A route of any kind. `PROTOCOLS` are those of the listeners that it can attach to.

    A manifest's route has the cluster's copy as `observed`. The status is a verdict on that copy.
    """

    PROTOCOLS: ClassVar[tuple[str, ...]] = ("HTTP", "HTTPS")

    observed: "GatewayRoute | None" = field(default=None, compare=False)

    def completed_by(self, observed: Self) -> Self:
        return replace(super().completed_by(observed), observed=observed)

    def _references(self) -> list[Record]:
        references = ({"namespace": self.namespace} | reference for reference in self.spec.get("parentRefs", []))
        return [reference for reference in references if (reference["group"], reference["kind"]) in _PARENT_KINDS]

    def _verdicts(self) -> list[tuple[Record, bool]]:
        """Each reference in its status, with whether that parent has accepted it."""
        return [
            ({"namespace": self.namespace} | row["parentRef"], row.get("conditions", [{}])[0].get("status") == "True")
            for row in self.status.get("parents", [])
            if (row["parentRef"]["group"], row["parentRef"]["kind"]) in _PARENT_KINDS
        ]

    def accepted_parents(self) -> Iterator[Record]:
        """The references that are both in its spec and accepted in its status, with their namespaces.

        A status need not repeat a reference exactly: it may name the listener, or leave out the port.
        """
        for reference in self._references():
            fitting = [(judged, accepted) for judged, accepted in self._verdicts() if _agree(judged, reference)]
            exact = [row for row in fitting if row[0] == reference]
            yield from (reference | judged for judged, accepted in exact or fitting if accepted)

    def former_parents(self) -> list[Record]:
        """The references that are accepted in its status, but no longer in its spec."""
        accepted = (judged for judged, accepted in self._verdicts() if accepted)
        return [judged for judged in accepted if not any(_agree(judged, given) for given in self._references())]

    def pending_parents(self) -> list[Record]:
        """The references that an edit put in place of accepted ones, and that have no verdict yet."""
        if not self.former_parents():
            return []
        judged = [reference for reference, _ in self._verdicts()]
        return [given for given in self._references() if not any(_agree(reference, given) for reference in judged)]

    def lacks_address(self) -> bool:
        """Whether it has no status. A route has its address through the Gateways listed there."""
        return not self.status

    def paths(self) -> Iterator[tuple[str, bool]]:
        """The paths that it may match, each with whether it is exact. A finer match counts as its whole path."""
        for rule in self.spec.get("rules") or [{}]:
            yield from map(self._path, rule.get("matches") or [{}])

    def _path(self, _match: Record, /) -> tuple[str, bool]:
        return "/", False


class HTTPRoute(GatewayRoute):
    """An HTTPRoute."""

    API_VERSIONS = (f"{GROUP}/v1", f"{GROUP}/v1beta1")
    PLURAL = "httproutes"
    _MATCH = keep_only(path=keep_only(type=Text(default="PathPrefix"), value=Text(default="/")))
    SHAPE = keep_only(
        spec=keep_only(**_ATTACHMENT, rules=ListOf(keep_only(matches=ListOf(_MATCH)))), status=_ROUTE_STATUS
    )

    def _path(self, match: Record, /) -> tuple[str, bool]:
        path = match.get("path", {})
        return (path["value"], path["type"] == "Exact") if path.get("type") in ("Exact", "PathPrefix") else ("/", False)


class GRPCRoute(GatewayRoute):
    """A GRPCRoute. A gRPC call's path is `/service/method`."""

    API_VERSIONS = (f"{GROUP}/v1", f"{GROUP}/v1alpha2")
    PLURAL = "grpcroutes"
    _MATCH = keep_only(method=keep_only(type=Text(default="Exact"), service=Text(), method=Text()))
    SHAPE = keep_only(
        spec=keep_only(**_ATTACHMENT, rules=ListOf(keep_only(matches=ListOf(_MATCH)))), status=_ROUTE_STATUS
    )

    def _path(self, match: Record, /) -> tuple[str, bool]:
        call = match.get("method", {})
        if call.get("type") != "Exact" or "service" not in call:
            return "/", False
        return f"/{call['service']}/{call.get('method', '')}", "method" in call


class TLSRoute(GatewayRoute):
    """A TLSRoute."""

    API_VERSIONS = (f"{GROUP}/v1", f"{GROUP}/v1alpha3", f"{GROUP}/v1alpha2")
    PLURAL = "tlsroutes"
    PROTOCOLS = ("TLS",)
    SHAPE = keep_only(spec=keep_only(**_ATTACHMENT), status=_ROUTE_STATUS)


GATEWAY_TYPES: tuple[type[KubeObject], ...] = (Gateway, GRPCRoute, HTTPRoute, TLSRoute)

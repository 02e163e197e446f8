"""Gateway API objects."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from renderer.cluster.kinds.base import FilteredList, KubeObject, keep_only
from renderer.errors import Where
from renderer.shapes import Integer, ListOf, Record, Text

GROUP = "gateway.networking.k8s.io"
_PORT = Integer(1, 65535)
_PARENT = keep_only(
    group=Text(default=GROUP),
    kind=Text(default="Gateway"),
    namespace=Text(),
    name=Text(required=True),
    sectionName=Text(),
    port=_PORT,
)
_ATTACHMENT = {"parentRefs": ListOf(_PARENT), "hostnames": ListOf(Text())}


@dataclass(frozen=True)
class _Unordered(ListOf):
    """A list that controllers rewrite in any order."""

    def read(self, value: Any, where: Where) -> Any:
        return sorted(super().read(value, where) or [], key=repr)


_ACCEPTED = FilteredList(keep_only(type=Text(), status=Text()), having=("type", "Accepted"))
_ROUTE_STATUS = keep_only(
    parents=_Unordered(keep_only(parentRef=replace(_PARENT, required=True), conditions=_ACCEPTED))
)


class Gateway(KubeObject):
    """A Gateway."""

    API_VERSIONS = (f"{GROUP}/v1", f"{GROUP}/v1beta1")
    PLURAL = "gateways"
    _LISTENER = keep_only(
        name=Text(),
        hostname=Text(),
        port=_PORT,
        protocol=Text(),
        allowedRoutes=keep_only(namespaces=keep_only(**{"from": Text()})),
    )
    SHAPE = keep_only(
        spec=keep_only(gatewayClassName=Text(), listeners=ListOf(_LISTENER)),
        status=keep_only(addresses=_Unordered(keep_only(type=Text(default="IPAddress"), value=Text(required=True)))),
    )

    @property
    def endpoints(self) -> list[Record]:
        """Its addresses, in the form of a load balancer's status."""
        rows = self.status.get("addresses", [])
        return [{"ip" if row["type"] == "IPAddress" else "hostname": row["value"]} for row in rows]

    def lacks_address(self) -> bool:
        return not self.endpoints


class GatewayRoute(KubeObject):
    """A route of any kind. `PROTOCOLS` are those of the listeners that it can attach to."""

    PROTOCOLS: ClassVar[tuple[str, ...]] = ("HTTP", "HTTPS")

    def accepted_parents(self) -> Iterator[Record]:
        """The references to Gateways that are both in its spec and accepted in its status, with their namespaces.

        A status need not repeat a reference exactly: it may name the listener, or leave out the port.
        """
        own = {"namespace": self.namespace}
        rows = [(own | row["parentRef"], row.get("conditions", [{}])[0]) for row in self.status.get("parents", [])]
        for parent in (own | reference for reference in self.spec.get("parentRefs", [])):
            fitting = [(ref, verdict) for ref, verdict in rows if ref | parent == parent | ref]
            for ref, verdict in [row for row in fitting if row[0] == parent] or fitting:
                if verdict.get("status") == "True" and (ref["group"], ref["kind"]) == (GROUP, "Gateway"):
                    yield parent | ref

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

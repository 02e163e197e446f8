"""Gateway API objects."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from renderer.cluster.base import KubeObject, Only, kept
from renderer.shapes import Integer, ListOf, Record, Text

GROUP = "gateway.networking.k8s.io"
_PORT = Integer(1, 65535)
_PARENT = kept(
    group=Text(default=GROUP),
    kind=Text(default="Gateway"),
    namespace=Text(),
    name=Text(required=True),
    sectionName=Text(),
    port=_PORT,
)
_ATTACHMENT = {"parentRefs": ListOf(_PARENT), "hostnames": ListOf(Text())}
_ACCEPTED = Only(kept(type=Text(), status=Text()), having=("type", "Accepted"))
_ROUTE_STATUS = kept(parents=ListOf(kept(parentRef=replace(_PARENT, required=True), conditions=_ACCEPTED)))


class Gateway(KubeObject):
    """A Gateway."""

    API_VERSIONS = (f"{GROUP}/v1", f"{GROUP}/v1beta1")
    PLURAL = "gateways"
    _LISTENER = kept(
        name=Text(),
        hostname=Text(),
        port=_PORT,
        protocol=Text(),
        allowedRoutes=kept(namespaces=kept(**{"from": Text()})),
    )
    SHAPE = kept(
        spec=kept(gatewayClassName=Text(), listeners=ListOf(_LISTENER)),
        status=kept(addresses=ListOf(kept(type=Text(default="IPAddress"), value=Text(required=True)))),
    )

    @property
    def endpoints(self) -> list[Record]:
        """Its addresses, in the form of a load balancer's status."""
        rows = self.status.get("addresses", [])
        return [{"ip" if row["type"] == "IPAddress" else "hostname": row["value"]} for row in rows]

    def lacks_address(self) -> bool:
        return not self.endpoints


class Route(KubeObject):
    """A route of any kind. `PROTOCOLS` are those of the listeners that it can attach to."""

    PROTOCOLS: ClassVar[tuple[str, ...]] = ("HTTP", "HTTPS")

    def accepted_parents(self) -> Iterator[Record]:
        """The references to Gateways that are both in its spec and accepted in its status, with their namespaces."""
        rows = (row for row in self.status.get("parents", []) if row.get("conditions", [{}])[0].get("status") == "True")
        accepted = [{"namespace": self.namespace} | row["parentRef"] for row in rows]
        for parent in ({"namespace": self.namespace} | each for each in self.spec.get("parentRefs", [])):
            if parent in accepted and (parent["group"], parent["kind"]) == (GROUP, "Gateway"):
                yield parent

    def paths(self) -> Iterator[tuple[str, bool]]:
        """The paths that it may match, each with whether it is exact. A finer match counts as its whole path."""
        for rule in self.spec.get("rules") or [{}]:
            yield from map(self._path, rule.get("matches") or [{}])

    def _path(self, _match: Record, /) -> tuple[str, bool]:
        return "/", False


class HTTPRoute(Route):
    """An HTTPRoute."""

    API_VERSIONS = (f"{GROUP}/v1", f"{GROUP}/v1beta1")
    PLURAL = "httproutes"
    _MATCH = kept(path=kept(type=Text(default="PathPrefix"), value=Text(default="/")))
    SHAPE = kept(spec=kept(**_ATTACHMENT, rules=ListOf(kept(matches=ListOf(_MATCH)))), status=_ROUTE_STATUS)

    def _path(self, match: Record, /) -> tuple[str, bool]:
        path = match.get("path", {})
        return (path["value"], path["type"] == "Exact") if path.get("type") in ("Exact", "PathPrefix") else ("/", False)


class GRPCRoute(Route):
    """A GRPCRoute. A gRPC call's path is `/service/method`."""

    API_VERSIONS = (f"{GROUP}/v1", f"{GROUP}/v1alpha2")
    PLURAL = "grpcroutes"
    _MATCH = kept(method=kept(type=Text(default="Exact"), service=Text(), method=Text()))
    SHAPE = kept(spec=kept(**_ATTACHMENT, rules=ListOf(kept(matches=ListOf(_MATCH)))), status=_ROUTE_STATUS)

    def _path(self, match: Record, /) -> tuple[str, bool]:
        call = match.get("method", {})
        if call.get("type") != "Exact" or "service" not in call:
            return "/", False
        return f"/{call['service']}/{call.get('method', '')}", "method" in call


class TLSRoute(Route):
    """A TLSRoute."""

    API_VERSIONS = (f"{GROUP}/v1", f"{GROUP}/v1alpha3", f"{GROUP}/v1alpha2")
    PLURAL = "tlsroutes"
    PROTOCOLS = ("TLS",)
    SHAPE = kept(spec=kept(**_ATTACHMENT), status=_ROUTE_STATUS)


GATEWAY_TYPES: tuple[type[KubeObject], ...] = (Gateway, GRPCRoute, HTTPRoute, TLSRoute)

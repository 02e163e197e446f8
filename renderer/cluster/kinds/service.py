"""The Service: its ports, and the clients that it admits."""

from dataclasses import dataclass, replace
from typing import Any, Self

from renderer.cluster.kinds.base import (
    SOURCE_RANGES_ANNOTATION,
    keep_only,
)
from renderer.cluster.kinds.load_balanced import BALANCER_STATUS, LoadBalanced
from renderer.errors import Where
from renderer.shapes import Choice, Integer, ListOf, Record, Text

_PORT = Integer(0, 65535)


@dataclass(frozen=True)
class _Ranges(ListOf):
    """A list that keeps its blank items. Without them, a list of blanks would be no limit at all."""

    def read(self, value: Any, where: Where) -> Any:
        return super().read([item or " " for item in value] if isinstance(value, list) else value, where)


class Service(LoadBalanced):
    """A Service."""

    API_VERSIONS = ("v1",)
    PLURAL = "services"
    SHAPE = keep_only(
        spec=replace(
            keep_only(
                type=Choice(["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"], default="ClusterIP"),
                clusterIP=Text(),
                externalTrafficPolicy=Text(),
                healthCheckNodePort=_PORT,
                loadBalancerSourceRanges=_Ranges(Text(), commas=True),
                ports=ListOf(
                    keep_only(
                        name=Text(), protocol=Text(default="TCP"), port=replace(_PORT, required=True), nodePort=_PORT
                    )
                ),
            ),
            default={},
        ),
        status=BALANCER_STATUS,
    )

    @property
    def type(self) -> str:
        return str(self.spec["type"])

    @property
    def ports(self) -> list[Record]:
        return self.spec.get("ports") or []

    @property
    def source_ranges(self) -> list[str]:
        """The ranges that its clients must be in, as typed. The field wins over the older annotation."""
        annotated = self.annotations.get(SOURCE_RANGES_ANNOTATION, "").strip()
        return self.spec.get("loadBalancerSourceRanges") or (annotated.split(",") if annotated else [])

    @property
    def limits_clients(self) -> bool:
        """Whether it has source ranges, and they leave out some IPv4 address."""
        return bool(self.source_ranges) and "0.0.0.0/0" not in map(str.strip, self.source_ranges)

    @property
    def is_local(self) -> bool:
        """Whether a node serves it only if one of its pods runs there."""
        return self.spec.get("externalTrafficPolicy") == "Local"

    def selectable(self) -> dict[str, str]:
        return super().selectable() | {"spec.type": self.type, "spec.clusterIP": self.spec.get("clusterIP", "")}

    def lacks_address(self) -> bool:
        return self.type == "LoadBalancer" and not self.endpoints

    def completed_by(self, observed: Self) -> Self:
        allocated = {(p["protocol"], p["port"]): {"nodePort": p["nodePort"]} for p in observed.ports if "nodePort" in p}
        ports = [p if p.get("nodePort") else p | allocated.get((p["protocol"], p["port"]), {}) for p in self.ports]
        given = {key: observed.spec[key] for key in ("clusterIP", "healthCheckNodePort") if key in observed.spec}
        merged = super().completed_by(observed)
        return replace(merged, body=merged.body | {"spec": given | self.spec | {"ports": ports}})

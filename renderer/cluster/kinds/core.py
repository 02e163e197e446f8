"""The core objects that rendering reads."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Self

from renderer.cluster.kinds.base import (
    REWRITE_TARGET,
    SOURCE_RANGES_ANNOTATION,
    USE_REGEX,
    FilteredList,
    KubeObject,
    keep_only,
)
from renderer.errors import Where
from renderer.pfsense import tree
from renderer.pfsense.addresses import parse_ip
from renderer.shapes import Boolean, Choice, Integer, ListOf, Record, Text

DECLARATIVE_LABEL = ("pfsense.org/type", "declarative")
_EXCLUDED = "node.kubernetes.io/exclude-from-external-load-balancers"
_GO_FALSE = ("false", "False", "FALSE", "f", "F", "0")
_GO_TRUE = ("true", "True", "TRUE", "t", "T", "1")
_SOLVER_PREFIX = "cm-acme-http-solver-"
_PORT = Integer(0, 65535)
_BALANCER_STATUS = keep_only(loadBalancer=keep_only(ingress=ListOf(keep_only(ip=Text(), hostname=Text()))))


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


class LoadBalanced(KubeObject):
    """An object to which a load balancer gives addresses."""

    @property
    def endpoints(self) -> list[Record]:
        """The rows of its status, each with an `ip`, a `hostname` or both."""
        return [row for row in self.status.get("loadBalancer", {}).get("ingress", []) if row]

    def lacks_address(self) -> bool:
        return not self.endpoints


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
        status=_BALANCER_STATUS,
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


@dataclass(frozen=True)
class _SolverBackend(Text):
    """A path's backend, which is kept only if it is a solver of cert-manager."""

    def read(self, value: Any, _where: Where) -> Any:
        name = tree.text(value, "service", "name") or tree.text(value, "serviceName")
        return {"service": {"name": _SOLVER_PREFIX}} if name.startswith(_SOLVER_PREFIX) else None


class Ingress(LoadBalanced):
    """An Ingress. Its paths' backends are not kept: the firewall hands requests to the ingress controller."""

    API_VERSIONS = ("networking.k8s.io/v1", "networking.k8s.io/v1beta1", "extensions/v1beta1")
    PLURAL = "ingresses"
    _PATH = keep_only(
        path=Text(default="/"),
        pathType=Choice(["Exact", "Prefix", "ImplementationSpecific"], default="ImplementationSpecific"),
        backend=_SolverBackend(),
    )
    _BACKEND = keep_only(service=keep_only(name=Text()), resource=keep_only(name=Text()), serviceName=Text())
    SHAPE = keep_only(
        spec=keep_only(
            ingressClassName=Text(),
            defaultBackend=_BACKEND,
            backend=_BACKEND,
            rules=ListOf(keep_only(host=Text(), http=keep_only(paths=ListOf(_PATH)))),
        ),
        status=_BALANCER_STATUS,
    )

    @property
    def class_name(self) -> str:
        """Its class, from the field or else the older annotation."""
        return str(self.spec.get("ingressClassName") or self.annotations.get("kubernetes.io/ingress.class", ""))

    @property
    def rules(self) -> list[Record]:
        return self.spec.get("rules") or []

    @property
    def has_default_backend(self) -> bool:
        return "defaultBackend" in self.spec or "backend" in self.spec  # the second is v1beta1's name

    @property
    def uses_regex(self) -> bool:
        """Whether it makes ingress-nginx read every path of its hosts as a regular expression."""
        target = self.annotations.get(REWRITE_TARGET)
        paths = (row["path"] for rule in self.rules for row in tree.rows(rule, "http", "paths"))
        return self.annotations.get(USE_REGEX) in _GO_TRUE or bool(target and any(path != target for path in paths))

    def without_solver_paths(self) -> Self:
        """The Ingress as it was before cert-manager edited a challenge's path, or a rule for it, into it."""
        rules = []
        for rule in self.rules:
            paths = tree.rows(rule, "http", "paths")
            if own := [row for row in paths if "backend" not in row]:
                rules.append(rule | {"http": {"paths": own}})
            elif not paths:
                rules.append(rule)
        return self if rules == self.rules else replace(self, body=self.body | {"spec": self.spec | {"rules": rules}})


@dataclass(frozen=True)
class ConfigMap(KubeObject):
    """A declarative ConfigMap, or the one that holds the controller's configuration. No other is kept.

    `salvaged` stands in for its resources when some are in error. It has None in place of those that are left out.
    """

    API_VERSIONS = ("v1",)
    PLURAL = "configmaps"
    SHAPE = keep_only(data=keep_only(data=Text(), config=Text()))

    salvaged: list[Any] | None = field(default=None, compare=False)

    @classmethod
    def is_relevant(cls, raw: Record) -> bool:
        metadata, data = raw.get("metadata"), raw.get("data")
        labels = metadata.get("labels") if isinstance(metadata, dict) else None
        declarative = isinstance(labels, dict) and labels.get(DECLARATIVE_LABEL[0]) == DECLARATIVE_LABEL[1]
        return declarative or (isinstance(data, dict) and _is_configuration(data.get("config")))

    @property
    def is_declarative(self) -> bool:
        return self.labels.get(DECLARATIVE_LABEL[0]) == DECLARATIVE_LABEL[1]

    @property
    def is_configuration(self) -> bool:
        return _is_configuration(self.text("config"))

    def text(self, key: str) -> str:
        text: str = self.body.get("data", {}).get(key, "")
        return text


def _is_configuration(text: object) -> bool:
    return isinstance(text, str) and all(re.search(rf"\b{key}[\"']?\s*:", text) for key in ("controller-id", "plugins"))

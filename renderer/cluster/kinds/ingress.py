"""The Ingress: its class, hosts and paths."""

from dataclasses import dataclass, replace
from typing import Any, Self

from renderer.cluster.kinds.base import (
    REWRITE_TARGET,
    USE_REGEX,
    keep_only,
)
from renderer.cluster.kinds.load_balanced import BALANCER_STATUS, LoadBalanced
from renderer.errors import Where
from renderer.pfsense import tree
from renderer.shapes import Choice, ListOf, Record, Text

_GO_TRUE = ("true", "True", "TRUE", "t", "T", "1")
_SOLVER_PREFIX = "cm-acme-http-solver-"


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
        status=BALANCER_STATUS,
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

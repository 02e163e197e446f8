"""The routes of one object under one parent frontend. Ingress and Gateway API both come down to these."""

from dataclasses import dataclass, field
from typing import NamedTuple

from renderer.cluster.kinds.base import KubeObject
from renderer.plugins.model.matching import Hosts, Paths
from renderer.shapes import Record


class HostPath(NamedTuple):
    """What one rule matches. `number` is its place in the object, which names its ACL."""

    number: int
    hosts: Hosts
    paths: Paths


@dataclass(frozen=True, eq=False)
class ProxiedObject:
    """Becomes one shared frontend. `template` is what that starts from; its own ACLs and actions come first."""

    origin: KubeObject
    parent: str
    parent_type: str
    backend: str
    rules: list[HostPath]
    template: Record = field(default_factory=dict)
    certificate: str = ""
    compact: bool = False

    @property
    def may_fold(self) -> bool:
        """Whether its hosts may move to a frontend that they share with others."""
        return self.compact and not (self.template or self.certificate)

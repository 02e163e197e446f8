"""Narrowing the inputs to what the enabled plugins read, so that no other object or annotation has any effect."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from renderer.cluster.cluster import ON_DEMAND_TYPES, Cluster
from renderer.cluster.kinds.base import EXTERNAL_DNS_ANNOTATIONS, KubeObject
from renderer.cluster.kinds.unread import UnreadObject
from renderer.errors import Problem, Problems
from renderer.plugins.registry import PLUGINS, needed_kinds
from renderer.shapes import Record


@dataclass(frozen=True)
class Scope:
    """What the enabled plugins read of a cluster."""

    plugins: Mapping[str, Record]
    cluster: Cluster

    @property
    def kinds(self) -> set[type[KubeObject]]:
        """The kinds that the plugins need."""
        return needed_kinds(self.plugins, self.cluster)

    @property
    def _has_external_dns(self) -> bool:
        return any(options.get("externalDns") for options in self.plugins.values())

    def narrowed(self, cluster: Cluster, *, for_snapshot: bool = False) -> Cluster:
        """The objects without the annotations that are not read, and `for_snapshot` without such kinds either."""
        dropped = {UnreadObject, *ON_DEMAND_TYPES} - self.kinds if for_snapshot else set()
        annotations = () if self._has_external_dns else EXTERNAL_DNS_ANNOTATIONS
        kept = (found.without_annotations(annotations) for found in cluster if type(found) not in dropped)
        return replace(cluster, objects={found.subject: found for found in kept})

    def relevant(self, problems: list[Problem]) -> list[Problem]:
        """The problems, less those inside objects of an on-demand kind that is not needed."""
        unread = {kind.__name__ for kind in set(ON_DEMAND_TYPES) - self.kinds}
        return [problem for problem in problems if problem.subject.partition(" ")[0] not in unread]

    def report_unread(self, problems: Problems) -> None:
        """Say which objects and annotations are recognised but not read, for `--verbose` and `explain`."""
        readers: dict[type[KubeObject], list[str]] = defaultdict(list)
        needed, has_external_dns = self.kinds, self._has_external_dns
        for name in PLUGINS:
            for kind in needed_kinds([name], self.cluster) - needed:
                readers[kind].append(name)
        for found in self.cluster:
            if isinstance(found, UnreadObject):
                reason = found.reason
            elif names := readers.get(type(found)):
                reason = f"seen but not used: it needs {' or '.join(names)}, which {'are' if names[1:] else 'is'} off"
            elif not (has_external_dns or found.annotations.keys().isdisjoint(EXTERNAL_DNS_ANNOTATIONS)):
                reason = "its external-dns annotations need `externalDns: true` on a DNS plugin"
            else:
                continue
            found.where(problems).skip(reason, "unread")

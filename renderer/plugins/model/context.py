"""What plugins are given, and where they put what they make."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from renderer.cluster.cluster import Cluster
from renderer.cluster.conflicts import ConflictOrder
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.service import Service
from renderer.errors import Problems, Where
from renderer.pfsense.kinds import Entry, Kind
from renderer.pfsense.order import SeparatorSettings
from renderer.pfsense.records import Definition
from renderer.plugins.model.access import AccessRequest
from renderer.plugins.model.proxied import ProxiedObject
from renderer.plugins.model.templates import Draft, EntryTemplates
from renderer.services.haproxy.fields import is_primary
from renderer.services.haproxy.kinds import FRONTEND
from renderer.shapes import Record, Struct


@dataclass(frozen=True)
class EntryClaim:
    """An entry that an object asks for. Of several with one name, the first in `order` is rendered."""

    entry: Entry
    origin: KubeObject
    where: Where

    def order(self) -> ConflictOrder:
        """The key that sorts the winner of a conflict first."""
        return self.origin.conflict_order


@dataclass(frozen=True)
class DnsClaim:
    """A DNS name that an object claims: for addresses, or as an alias of a host override.

    If `cname` is a name that is published too, that name's answer replaces this one, and `followed` names the object
    at the end of the chain.
    """

    name: str
    resolvers: Sequence[str]
    origin: KubeObject
    where: Where
    addresses: tuple[str, ...] = ()
    alias_of: str = ""
    description: str = ""
    cname: str = ""
    followed: tuple[str, ...] = ()

    @property
    def answer(self) -> str:
        return self.alias_of or ", ".join(self.addresses)


@dataclass
class RenderContext:
    """One rendering. `plugins` holds the options of those that are enabled.

    Proxied objects, DNS names and rules become claims only after all plugins have run, since each depends on others.
    """

    cluster: Cluster
    owner: str
    plugins: Mapping[str, Record]
    external_frontends: Mapping[str, Record]
    problems: Problems
    policy: Record | None = None
    templates: EntryTemplates = field(kw_only=True)
    separators: SeparatorSettings = field(default_factory=dict, kw_only=True)
    claims: list[EntryClaim] = field(default_factory=list)
    proxied: list[ProxiedObject] = field(default_factory=list)
    names: list[DnsClaim] = field(default_factory=list)
    access: list[AccessRequest] = field(default_factory=list)
    _primaries: dict[str, EntryClaim] = field(default_factory=dict)

    @cached_property
    def service_names(self) -> list[str]:
        """Each Service as `namespace/name`."""
        return [f"{service.namespace}/{service.name}" for service in self.cluster.all(Service)]

    def where(self, origin: KubeObject) -> Where:
        return origin.where(self.problems)

    def objects(self, sources: Sequence[str]) -> list[Record]:
        """The objects behind an entry, as templates see them."""
        found = (self.cluster.objects[source] for source in sources)
        return [
            {
                "kind": origin.kind,
                "namespace": origin.namespace,
                "name": origin.name,
                "labels": origin.labels,
                "annotations": origin.annotations,
            }
            for origin in found
        ]

    def compose(
        self,
        draft: Draft,
        sources: Sequence[str],
        fields: Definition,
        check: Callable[[Record, Where], None] | None = None,
    ) -> Record:
        """The record that a draft's template writes. `fields` and `check` validate what a user's template wrote."""
        variables = draft.variables | {"sources": sources, "objects": self.objects(sources)}
        return self.templates.compose(draft.template, variables, draft.explicit, fields, check)

    def claim(
        self, kind: Kind, content: Record | Draft, origin: KubeObject, where: Where, also: tuple[str, ...] = ()
    ) -> None:
        """Ask for an entry on an object's behalf. `also` names the other objects that went into it."""
        sources = tuple(dict.fromkeys((origin.subject, *also)))
        record = self.compose(content, sources, kind.fields, kind.check) if isinstance(content, Draft) else content
        self.add(EntryClaim(Entry(kind, record, sources), origin, where))

    def add(self, claim: EntryClaim) -> None:
        self.claims.append(claim)
        if claim.entry.kind is FRONTEND and is_primary(claim.entry.record):
            rival = self._primaries.setdefault(claim.entry.key, claim)
            self._primaries[claim.entry.key] = min(rival, claim, key=EntryClaim.order)

    def settle(self, winners: Sequence[EntryClaim]) -> None:
        """Take the types of the parent frontends from the entries as they are rendered."""
        self._primaries = {
            claim.entry.key: claim
            for claim in winners
            if claim.entry.kind is FRONTEND and is_primary(claim.entry.record)
        }

    def known_type(self, frontend: str) -> str | None:
        """The type of a parent frontend, if it is rendered here or described in the settings."""
        if frontend in self._primaries:
            return str(self._primaries[frontend].entry.record.get("type", "http"))
        return self.external_frontends.get(frontend, {}).get("type")


@dataclass(frozen=True)
class Plugin:
    """A name in the settings, the shape of its options, and the function that does its work.

    `reads` gives the kinds beyond the core ones that it needs, in view of the objects read so far. The cluster must
    serve the first. Any other may be unserved, since it then has no objects, but none may be forbidden.
    `reads_if_allowed` gives those that it can do without; it then warns of what it had to leave out.
    """

    name: str
    options: Struct
    run: Callable[[Record, RenderContext], None]
    reads: Callable[[Cluster], Sequence[type[KubeObject]]] = lambda _: ()
    reads_if_allowed: Callable[[Cluster], Sequence[type[KubeObject]]] = lambda _: ()

    def check_access(self, context: RenderContext) -> None:
        """Report the needed kinds that a live read could not list: taking them for empty would delete entries."""
        cluster, where = context.cluster, Where(context.problems)
        kinds = self.reads(cluster)
        if kinds and kinds[0] in cluster.unserved:
            where.error(
                f"{self.name} is on, but the cluster does not serve {_resources(kinds[:1])}. "
                "Install the CRDs, or turn the plugin off."
            )
        if forbidden := [kind for kind in kinds if kind in cluster.forbidden]:
            where.error(
                f"{self.name} is on, but this user may not list {_resources(forbidden)}. "
                "Allow that, as the rbac.yaml of `pfgitops init` does, or turn the plugin off."
            )


def _resources(kinds: Collection[type[KubeObject]]) -> str:
    """The kinds as RBAC and kubectl name them."""
    return ", ".join(f"{kind.PLURAL}.{' or .'.join(kind.groups())}".rstrip(".") for kind in kinds)


@dataclass(frozen=True)
class ResourceType:
    """A `type` in a declarative ConfigMap. `run` gets the resource as its shape read it, and the ConfigMap."""

    shape: Struct
    run: Callable[[Record, KubeObject, RenderContext], None]

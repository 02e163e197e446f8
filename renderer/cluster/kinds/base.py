"""What every Kubernetes object has, and the trimming of an object to what rendering can read."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, ClassVar, Self

from renderer.cluster.conflicts import ConflictOrder
from renderer.errors import Problems, Where, quoted
from renderer.shapes import ListOf, MapOf, Parsed, Record, Shape, Struct, Text

SOURCE_RANGES_ANNOTATION = "service.beta.kubernetes.io/load-balancer-source-ranges"
EXTERNAL_DNS_PREFIXES = ("external-dns.kubernetes.io/", "external-dns.alpha.kubernetes.io/")
EXTERNAL_DNS_ANNOTATIONS = tuple(
    prefix + key
    for prefix in EXTERNAL_DNS_PREFIXES
    for key in ("controller", "hostname", "ingress-hostname-source", "target")
)
USE_REGEX = "nginx.ingress.kubernetes.io/use-regex"
REWRITE_TARGET = "nginx.ingress.kubernetes.io/rewrite-target"
_OUR_ANNOTATIONS = (SOURCE_RANGES_ANNOTATION, "pfsense.org/", "kubernetes.io/ingress.class", USE_REGEX, REWRITE_TARGET)


def keep_only(**fields: Shape) -> Struct:
    """A mapping of which only these fields are kept."""
    return Struct(fields, unknown="drop")


SELECTOR = keep_only(
    matchLabels=MapOf(Text()),
    matchExpressions=ListOf(keep_only(key=Text(required=True), operator=Text(required=True), values=ListOf(Text()))),
)


@dataclass(frozen=True)
class FilteredList(ListOf):
    """A list of which only the items with a certain field are kept."""

    having: tuple[str, str] = ("", "")

    def read(self, value: Any, where: Where) -> Any:
        name, wanted = self.having
        return [item for item in super().read(value, where) or [] if item.get(name) == wanted] or None


@dataclass(frozen=True)
class _Labels(MapOf):
    only: tuple[str, ...] = ()
    also: tuple[str, ...] = ()

    def read(self, value: Any, where: Where) -> Any:
        if isinstance(value, dict):
            value = {key: value[key] for key in sorted(filter(self._keeps, value) if self.only else value)}
        return super().read(value, where) or None

    def _keeps(self, key: str) -> bool:
        return key in self.also or any(part in key for part in self.only)


def _utc_time(text: str) -> str:
    """The time as the API server spells it, so that times sort as text. YAML tools often respell them."""
    try:
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).isoformat()[:19] + "Z"
    except (ValueError, OverflowError):
        raise ValueError(f"{quoted(text)} is not valid. Use a time such as 2026-01-31T12:00:00Z.") from None


_METADATA = keep_only(
    name=Text(r"[A-Za-z0-9][A-Za-z0-9._-]{0,252}", "letters, digits, '.' and '-'", required=True),
    namespace=Text(r"[a-z0-9][a-z0-9-]{0,62}", "lower-case letters, digits and '-'"),
    creationTimestamp=Parsed(_utc_time),
    deletionTimestamp=Text(),
    labels=_Labels(Text()),
    annotations=_Labels(Text(), only=_OUR_ANNOTATIONS, also=EXTERNAL_DNS_ANNOTATIONS),
)


@dataclass(frozen=True)
class KubeObject:
    """A trimmed object. `body` is what the snapshot holds, and is all that counts for equality."""

    API_VERSIONS: ClassVar[tuple[str, ...]]
    PLURAL: ClassVar[str]
    NAMESPACED: ClassVar[bool] = True
    SHAPE: ClassVar[Struct]

    body: Record
    file: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)
    annotation_lines: dict[str, int] = field(default_factory=dict, compare=False)
    lacks_namespace: bool = field(default=False, compare=False)
    is_cluster_only: bool = field(default=False, compare=False)
    is_tenant: bool = field(default=False, compare=False)

    @classmethod
    def groups(cls) -> list[str]:
        """The API groups that have this kind, the current one first. The core group's name is empty."""
        return list(dict.fromkeys(version.rpartition("/")[0] for version in cls.API_VERSIONS))

    @classmethod
    def is_relevant(cls, _raw: Record, /) -> bool:
        """Whether an object of this kind is of any use to us."""
        return True

    @classmethod
    def read(cls, raw: Record, problems: Problems, file: str = "", *, is_cluster_only: bool = False) -> Self | None:
        """Trim an object; None if what we read of it is malformed."""
        given = raw["metadata"] if isinstance(raw.get("metadata"), dict) else {}
        namespace = f"{given.get('namespace') or 'default'}/" if cls.NAMESPACED else ""
        where = Where(
            problems, file, getattr(raw, "line", 0), f"{cls.__name__} {namespace}{given.get('name') or '(unnamed)'}"
        )
        known = len(problems)
        metadata = _METADATA.read(raw.get("metadata") or {}, where.at("metadata", raw))
        rest = cls.SHAPE.read(raw, where)
        if len(problems) > known:
            return None
        metadata.pop("namespace", None)
        scope = {"namespace": namespace[:-1]} if namespace else {}
        head = {"apiVersion": cls.API_VERSIONS[0], "kind": cls.__name__, "metadata": {"name": "", **scope, **metadata}}
        lines = getattr(given.get("annotations"), "lines", {})
        lacks_namespace = cls.NAMESPACED and not given.get("namespace")
        return cls(head | _pruned(rest), file, where.line, lines, lacks_namespace, is_cluster_only)

    @property
    def kind(self) -> str:
        return type(self).__name__

    @cached_property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])

    @cached_property
    def namespace(self) -> str:
        return str(self.body["metadata"].get("namespace", ""))

    @property
    def labels(self) -> dict[str, str]:
        return self.body["metadata"].get("labels") or {}

    @cached_property
    def annotations(self) -> dict[str, str]:
        return self.body["metadata"].get("annotations") or {}

    @property
    def spec(self) -> Record:
        return self.body.get("spec") or {}

    @property
    def status(self) -> Record:
        return self.body.get("status") or {}

    @cached_property
    def subject(self) -> str:
        """How messages and fragments name the object: `Service apps/shop`."""
        return f"{self.kind} {self.namespace}/{self.name}" if self.NAMESPACED else f"{self.kind} {self.name}"

    @property
    def age_order(self) -> tuple[str, str, str, str]:
        """The sort key that puts the older object first. One with no creation time counts as the newest."""
        return self.body["metadata"].get("creationTimestamp", "~"), self.namespace, self.name, self.kind

    @cached_property
    def conflict_order(self) -> ConflictOrder:
        """The sort key that puts a conflict's winner first."""
        return ConflictOrder(self.is_tenant, self.is_cluster_only, *self.age_order)

    def as_winner_over(self, loser: "KubeObject") -> str:
        """How a message names this object as a conflict's winner: `Service apps/shop, which wins since it is older`."""
        return f"{self.subject}, which wins since {self.conflict_order.advantage_over(loser.conflict_order)}"

    def selectable(self) -> dict[str, str]:
        """The fields that the API server lets a field selector test."""
        return {"metadata.name": self.name} | ({"metadata.namespace": self.namespace} if self.NAMESPACED else {})

    def lacks_address(self) -> bool:
        """Whether the object should have an address in its status, and has none."""
        return False

    def as_cluster_only(self) -> Self:
        """The object as one that has no manifest in git."""
        return self if self.is_cluster_only else replace(self, is_cluster_only=True)

    def completed_by(self, observed: Self) -> Self:
        """A manifest's object, with what only the cluster knows of it."""
        times = {key: value for key, value in observed.body["metadata"].items() if key.endswith("Timestamp")}
        status = {"status": observed.status} if observed.status else {}
        return replace(self, body=self.body | status | {"metadata": self.body["metadata"] | times})

    def without_annotations(self, keys: tuple[str, ...]) -> Self:
        """The object as if it had been read without these annotations."""
        if self.annotations.keys().isdisjoint(keys):
            return self
        kept = {key: value for key, value in self.annotations.items() if key not in keys}
        metadata = self.body["metadata"] | {"annotations": kept}
        if not kept:
            del metadata["annotations"]
        return replace(self, body=self.body | {"metadata": metadata})

    def where(self, problems: Problems) -> Where:
        return Where(problems, self.file, self.line, self.subject)

    def annotation_where(self, key: str, problems: Problems) -> Where:
        return Where(problems, self.file, self.annotation_lines.get(key, self.line), self.subject, f"annotation {key}")


def _pruned(record: Record) -> Record:
    """The record without empty sections, which the API server adds and manifests leave out."""
    items = ((key, _pruned(value) if isinstance(value, dict) else value) for key, value in record.items())
    return {key: value for key, value in items if value or value not in ({}, [], False)}

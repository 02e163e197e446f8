"""Reading one object as its kind."""

from dataclasses import replace

from renderer.cluster.cluster import ON_DEMAND_TYPES, TYPES
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.config_map import DECLARATIVE_LABEL, ConfigMap
from renderer.cluster.kinds.unread import UnreadObject
from renderer.cluster.misspelling import meant_kind
from renderer.errors import Problems, Where, quoted
from renderer.pfsense import tree
from renderer.shapes import Record

KINDS = {kind.__name__: kind for kind in TYPES}


def read_object(raw: Record, file: str, problems: Problems) -> KubeObject | None:
    """The trimmed object, if it is one that we use or recognise."""
    if unread := UnreadObject.recognise(raw, file):
        return unread
    name, version = str(raw["kind"]), str(raw.get("apiVersion") or "")
    where = Where(problems, file, getattr(raw, "line", 0))
    kind = KINDS.get(name)
    if kind is None:
        if meant := meant_kind(name, version):
            where.at("kind", raw).error(f"{quoted(name)} is not a kind. Write {meant}.")
        return None
    if version.rpartition("/")[0] not in (known.rpartition("/")[0] for known in kind.API_VERSIONS) and "/" in version:
        return None  # another API's kind of the same name, such as Knative's Service
    # The fault may be what hides our label.
    if (fault := getattr(raw, "fault", None)) and (kind.is_relevant(raw) or tree.text(raw, "data", "data")):
        # An on-demand kind's fault counts only if a plugin needs the kind, which its subject is to tell.
        problems.append(replace(fault, subject=_subject(raw)) if kind in ON_DEMAND_TYPES else fault)
        return None
    if kind is ConfigMap:
        _check_label(raw, where)
    return kind.read(raw, problems, file) if kind.is_relevant(raw) else None


def _subject(raw: Record) -> str:
    namespace, name = (tree.text(raw, "metadata", key) for key in ("namespace", "name"))
    return f"{raw['kind']} {namespace or 'default'}/{name or '(unnamed)'}"


def _check_label(raw: Record, where: Where) -> None:
    """Warn of a ConfigMap with our label and another value, which was most likely meant for us."""
    key, wanted = DECLARATIVE_LABEL
    metadata = raw["metadata"] if isinstance(raw.get("metadata"), dict) else {}
    labels = metadata.get("labels")
    if isinstance(labels, dict) and labels.get(key, wanted) != wanted:
        replace(where.at(key, labels), subject=_subject(raw), field=f"label {key}").warn(
            f"is {quoted(labels[key] or '')}, so none of its resources is rendered. Write `{key}: {wanted}`."
        )

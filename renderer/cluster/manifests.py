"""Objects from files, folders and standard input."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from renderer import yaml_reader
from renderer.cluster.cluster import ON_DEMAND_TYPES, TYPES, Cluster
from renderer.cluster.kinds.base import EXTERNAL_DNS_ANNOTATIONS, KubeObject
from renderer.cluster.kinds.core import DECLARATIVE_LABEL, ConfigMap
from renderer.cluster.kinds.namespace import Namespace
from renderer.cluster.kinds.unread import UnreadObject
from renderer.cluster.misspelling import meant_kind
from renderer.errors import PfgitopsError, Problems, Where, quoted
from renderer.files import read_text
from renderer.pfsense import tree
from renderer.shapes import Record

_SUFFIXES = (".yaml", ".yml", ".json")
SNAPSHOT_FORMAT_KEY = "pfgitops/format"
_IN_SNAPSHOT = "pfgitops/in-snapshot"  # set on each item of a snapshot, which may be given like a manifest
_IDENTITY = {"apiVersion", "kind", "items"}
_SHORT_FILE_BYTES = 1024
_KINDS = {kind.__name__: kind for kind in TYPES}


def read_manifests(
    paths: Iterable[Path], problems: Problems, *, may_be_empty: bool = False, snapshot: Path | None = None
) -> Cluster:
    """The objects that we can use. Others, such as Secrets, are passed over without a word, and so is `snapshot`."""
    objects: dict[str, KubeObject] = {}
    for path in paths:
        known, seen = len(problems), False
        for raw, file in raw_objects(path, problems, snapshot):
            seen = True
            if found := read_object(raw, file, problems):
                found = replace(found, is_cluster_only=_IN_SNAPSHOT in raw)
                objects[found.subject] = _reconcile(objects.get(found.subject, found), found, problems)
        if not (seen or may_be_empty or len(problems) > known):
            # Most likely kubectl failed, and rendering nothing would delete everything.
            Where(problems, _label(path)).error("holds no Kubernetes objects. Check the command that made it.")
    return Cluster(objects)


def raw_objects(path: Path, problems: Problems, omitted: Path | None = None) -> Iterator[tuple[Record, str]]:
    """Every object in a file or under a folder, untrimmed, with the name of its file."""
    for file in _files(path):
        if omitted and os.path.realpath(file) == os.path.realpath(omitted):
            continue
        try:
            for document in yaml_reader.parse(read_text(file), _label(file), lenient=True):
                for raw in unpack(document, Where(problems, _label(file))):
                    yield raw, _label(file)
        except PfgitopsError as error:
            problems += error.problems


def blank_files(paths: Iterable[Path]) -> list[Path]:
    """The files that hold nothing, not even a comment, as a command that failed leaves its output."""
    files = (file for path in paths for file in _files(path) if file.is_file())
    return [file for file in files if file.stat().st_size < _SHORT_FILE_BYTES and not read_text(file).strip()]


def _label(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def _files(path: Path) -> list[Path]:
    if str(path) == "-" or not path.is_dir():
        return [path]
    # A mounted ConfigMap keeps its real files in a hidden folder, so hidden names are passed over.
    children = sorted(child for child in path.iterdir() if not child.name.startswith("."))
    wanted = (c for c in children if (c.is_dir() and not _loops(c)) or c.suffix.lower() in _SUFFIXES)
    return [file for child in wanted for file in _files(child)]


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and folder.resolve() in (parent.resolve() for parent in folder.absolute().parents)


def unpack(document: Any, where: Where) -> Iterator[Record]:
    """The objects in a document: itself, or the items of a list."""
    if isinstance(document, list):
        for item in document:
            if isinstance(item, dict):
                yield from unpack(item, where)
    elif not isinstance(document, dict):
        where.error("holds plain text where a Kubernetes object should be. Check the command that made it.")
    elif isinstance(document, yaml_reader.Map) and _hides_its_kind(document):
        where.problems.append(document.fault)
    elif _is_list(document):
        _mark_snapshot_items(document)
        yield from unpack(_items(document, where), where)
    elif document.get("kind") == "Status" and document.get("status") == "Failure":
        where.error(f"is an error from the API server ({quoted(document.get('reason'))}). Fetch the objects again.")
    elif tree.text(document, "kind").strip():
        yield document
    elif "apiVersion" in document and isinstance(document.get("metadata"), dict):
        where.at("apiVersion", document).error("this object has no `kind`. Add it, in lower case.")


def _mark_snapshot_items(document: Record) -> None:
    if tree.get(document, "metadata", "annotations", SNAPSHOT_FORMAT_KEY):
        for item in tree.rows(document, "items"):
            item[_IN_SNAPSHOT] = True


def _hides_its_kind(document: yaml_reader.Map) -> bool:
    """Whether a fault leaves it open what a document is, as with two objects that no `---` separates."""
    is_named = isinstance(document.get("kind"), str) and _IDENTITY.isdisjoint(getattr(document, "ambiguous", ()))
    return hasattr(document, "fault") and not is_named


def _is_list(document: Record) -> bool:
    """Whether a document is a list of objects, or is meant as one."""
    kind = tree.text(document, "kind")
    return (
        (kind.endswith("List") and "items" in document)
        or kind.lower() in (f"{name}list".lower() for name in ("", *_KINDS))
        or any(tree.text(item, "kind") in _KINDS for item in tree.rows(document, "items"))
    )


def _items(document: Record, where: Where) -> list[Any]:
    """The objects of a list; none, with an error, if it is at fault."""
    kind, items = tree.text(document, "kind"), document.get("items")
    if not kind.endswith("List"):
        where.at("kind", document).error(f"{quoted(kind)} is not the kind of a list. Write List.")
    elif "items" not in document or not isinstance(items, list | None):
        where.at("kind", document).error("this list has no `items`. Add that key, and start each object with '- '.")
    elif tree.get(document, "metadata", "continue"):
        where.error("is only one page of a list, and the rest would be deleted. Fetch the whole list.")
    else:
        for item in items or []:
            if isinstance(item, dict) and "kind" not in item:  # the API's own lists do not repeat the kind
                item["kind"] = kind.removesuffix("List")
                item.setdefault("apiVersion", document.get("apiVersion"))
        return items or []
    return []


def read_object(raw: Record, file: str, problems: Problems) -> KubeObject | None:
    """The trimmed object, if it is one that we use or recognise."""
    if unread := UnreadObject.recognise(raw, file):
        return unread
    name, version = str(raw["kind"]), str(raw.get("apiVersion") or "")
    where = Where(problems, file, getattr(raw, "line", 0))
    kind = _KINDS.get(name)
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


def warn_of_missing_namespaces(manifests: Cluster, observed: Cluster, problems: Problems) -> None:
    """Warn of each manifest with no namespace whose copy in the cluster seems to be in another than `default`.

    The namespace is not taken from that copy, since anyone can give an object the same name.
    """
    unplaced = {
        (found.kind, found.name): found
        for found in manifests
        if found.lacks_namespace and found.subject not in observed.objects
    }
    dumped = (found for found in manifests if "creationTimestamp" in found.body["metadata"] or found.status)
    for copy in (*observed, *dumped):
        manifest = unplaced.get((copy.kind, copy.name))
        if manifest and manifest.namespace != copy.namespace:
            manifest.where(problems).warn(
                f"has no namespace, so it does not replace the cluster's {copy.subject}, which is rendered too. If "
                f"they are the same, add `namespace: {copy.namespace}`, or render the output of `kustomize build`."
            )


def _reconcile(first: KubeObject, second: KubeObject, problems: Problems) -> KubeObject:
    """One object from two copies: a manifest and the cluster's view of it may be given together."""
    if first.without_annotations(EXTERNAL_DNS_ANNOTATIONS) == second.without_annotations(EXTERNAL_DNS_ANNOTATIONS):
        return second if first.is_cluster_only else first
    observed = [copy for copy in (first, second) if copy.status or "creationTimestamp" in copy.body["metadata"]]
    if isinstance(first, Namespace) and isinstance(second, Namespace):
        return second.completed_by(first)  # several applications often declare the one that they share
    if len(observed) == 1:
        return (second if observed[0] is first else first).completed_by(observed[0])
    position = f"{first.file}:{first.line}" if first.line else first.file
    second.where(problems).error(f"is also defined, differently, in {position}. Keep only one.")
    return first

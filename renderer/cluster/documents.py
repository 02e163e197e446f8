"""Finding the objects in a YAML or JSON document, which may be a list of them."""

from collections.abc import Iterator
from typing import Any

from renderer import yaml_reader
from renderer.cluster.objects import KINDS
from renderer.errors import Where, quoted
from renderer.pfsense import tree
from renderer.shapes import Record

SNAPSHOT_FORMAT_KEY = "pfgitops/format"
IN_SNAPSHOT = "pfgitops/in-snapshot"  # set on each item of a snapshot, which may be given like a manifest
_IDENTITY = {"apiVersion", "kind", "items"}
_LIST_KINDS = {f"{name}list".lower() for name in ("", *KINDS)}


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
            item[IN_SNAPSHOT] = True


def _hides_its_kind(document: yaml_reader.Map) -> bool:
    """Whether a fault leaves it open what a document is, as with two objects that no `---` separates."""
    is_named = isinstance(document.get("kind"), str) and _IDENTITY.isdisjoint(getattr(document, "ambiguous", ()))
    return hasattr(document, "fault") and not is_named


def _is_list(document: Record) -> bool:
    """Whether a document is a list of objects, or is meant as one."""
    kind = tree.text(document, "kind")
    return (
        (kind.endswith("List") and "items" in document)
        or kind.lower() in _LIST_KINDS
        or any(tree.text(item, "kind") in KINDS for item in tree.rows(document, "items"))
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

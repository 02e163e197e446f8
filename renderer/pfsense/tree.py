"""Walking a parsed config.xml, in which an empty section is the string `""`."""

import base64
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from renderer.shapes import Record


def get(node: Any, *path: str) -> Any:
    """The value at a path, or None. A list on the way stands for its first element, as in package settings."""
    for key in path:
        if isinstance(node, dict):
            node = node.get(key)
        elif isinstance(node, list) and node and isinstance(node[0], dict):
            node = node[0].get(key)
        else:
            return None
    return node


def text(node: Any, *path: str) -> str:
    """The text at a path; empty if there is none."""
    value = node.get(path[0]) if len(path) == 1 and type(node) is dict else get(node, *path)  # most are a row's field
    return value if isinstance(value, str) else ""


def section(node: Any, *path: str) -> Record:
    """The section at a path; empty if there is none, or if text stands in its place."""
    value = get(node, *path)
    return value if isinstance(value, dict) else {}


def decoded(node: Any, *path: str) -> str:
    """The base64 text at a path, decoded; empty if there is none or it is not base64."""
    try:
        return base64.b64decode(text(node, *path)).decode(errors="replace")
    except ValueError:
        return ""


def rows(node: Any, *path: str) -> list[Record]:
    """The records of the list at a path, whether it is absent, empty or filled."""
    value = get(node, *path)
    return [row for row in value if isinstance(row, dict)] if isinstance(value, list) else []


def make_section(node: Record, *path: str) -> Record:
    """The section at a path, made along with its parents if need be."""
    for key in path:
        if not isinstance(node.get(key), dict):
            node[key] = {}
        node = node[key]
    return node


def make_list(node: Record, *path: str) -> list[Any]:
    """The list at a path, made along with its parents if need be."""
    node = make_section(node, *path[:-1])
    if not isinstance(node.get(path[-1]), list):
        node[path[-1]] = []
    found: list[Any] = node[path[-1]]
    return found


def copied(node: Any) -> Any:
    """A tree that can be edited without changing this one. It is many times faster than `deepcopy`."""
    if isinstance(node, dict):
        return {key: value if type(value) is str else copied(value) for key, value in node.items()}
    return list(map(copied, node)) if isinstance(node, list) else node


def as_reloaded(node: Any) -> Any:
    """A tree as it reads back after a save: empty lists are gone, and empty sections are `""`."""
    if isinstance(node, dict):
        children = ((key, as_reloaded(value)) for key, value in node.items())
        return {key: value for key, value in children if value != []} or ""
    if isinstance(node, list):
        return [item for item in map(as_reloaded, node) if item != ""]
    return node


def leaves(node: Any, tag: str = "") -> Iterator[tuple[str, Any]]:
    """Every value that is not a container, with the name of its element."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from leaves(value, key)
    elif isinstance(node, list):
        for item in node:
            yield from leaves(item, tag)
    else:
        yield tag, node


def differing_runs(before: Sequence[Any], after: Sequence[Any]) -> list[tuple[range, range]]:
    """The stretches in which two lists differ, as ranges of positions in each."""
    head, tail, shorter = 0, 0, min(len(before), len(after))
    while head < shorter and before[head] == after[head]:
        head += 1
    while tail < shorter - head and before[-1 - tail] == after[-1 - tail]:
        tail += 1
    old, new = ([repr(item) for item in items[head : len(items) - tail]] for items in (before, after))
    return [
        (range(head + old_start, head + old_end), range(head + new_start, head + new_end))
        for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    ]

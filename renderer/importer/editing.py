"""Changing some values of one list item in a YAML file, and leaving its comments and all other lines as typed."""

import io
import textwrap
from itertools import takewhile
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from renderer import yaml_writer
from renderer.shapes import Record


def edited_item(text: str, line: int, old: Record, new: Record) -> str | None:
    """The text with the difference from `old` to `new` made in the item at this line; None if it cannot stand alone."""
    lines = text.split("\n")
    margin, dash, _ = lines[line - 1].partition("- ")
    if margin.strip() or not dash:
        return None
    inner = takewhile(lambda later: later.startswith(f"{margin} ") or not later.strip(), lines[line:])
    item = "\n".join([lines[line - 1], *inner]).rstrip()
    source = textwrap.dedent(item) + "\n"
    try:
        offset = next((offset for offset in (0, 2) if _dump(_load(source, offset), offset) == source), 2)
        result = _dump([_merged(_load(source, offset)[0], old, new)], offset)
    except YAMLError:  # it uses an anchor from elsewhere
        return None
    lines[line - 1 : line + item.count("\n")] = [textwrap.indent(result, margin).removesuffix("\n")]
    return "\n".join(lines)


def _merged(node: Any, old: Any, new: Any) -> Any:
    """A node that meant `old`, changed no more than it takes to mean `new`."""
    if isinstance(node, dict) and isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if key not in new:
                node.pop(key, None)
            elif old.get(key) != new[key]:
                node[key] = _merged(node.get(key), old.get(key), new[key])
        return node
    if isinstance(node, list) and isinstance(old, list) and isinstance(new, list) and len(node) == len(old):
        if len(old) == len(new):
            for index, (was, now) in enumerate(zip(old, new, strict=True)):
                if was != now:
                    node[index] = _merged(node[index], was, now)
            return node
        return [node[old.index(row)] if row in old else _merged(None, None, row) for row in new]
    return _yaml().load(yaml_writer.dump([new]))[0]


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1_000_000
    return yaml


def _load(source: str, offset: int) -> Any:
    """The items, read where `_dump` will write them, since comments remember their columns."""
    return _yaml().load(textwrap.indent(source, " " * offset))


def _dump(items: list[Any], offset: int) -> str:
    """YAML in which a list's dashes stand this far in from its key."""
    yaml, stream = _yaml(), io.StringIO()
    yaml.indent(mapping=2, sequence=offset + 2, offset=offset)
    yaml.dump(items, stream)
    return textwrap.dedent(stream.getvalue())

"""JSON Schema for the settings and for declarative resources, from the shapes that validate them."""

import json
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

from renderer.plugins.sources.declarative import DATA
from renderer.project.settings_shape import SETTINGS
from renderer.shapes import Record

_DRAFT = "http://json-schema.org/draft-07/schema#"  # the newest that every editor reads
_WORTH_SHARING = 150
_ONE_SCHEMA = ("items", "additionalProperties", "if", "then", "else", "not")


@cache
def schema_text(subject: str) -> str:
    """The schema of `settings` or `resources`, as a file holds it."""
    schema = (
        SETTINGS.schema() if subject == "settings" else DATA.schema() | {"type": "object", "required": ["resources"]}
    )
    return json.dumps({"$schema": _DRAFT, "title": f"pfgitops {subject}"} | _shared(schema), indent=2) + "\n"


def _shared(schema: Record) -> Record:
    """The schema with each large part that repeats written once. Lists have several spellings, and they nest."""
    counts: Counter[str] = Counter()
    names: dict[str, str] = {}
    definitions: Record = {}

    def count(part: Record) -> Record:
        key = json.dumps(part)
        counts[key] += 1
        return _with_parts(part, count) if counts[key] == 1 else part

    def share(part: Record) -> Record:
        key = json.dumps(part)
        if counts[key] == 1 or len(key) < _WORTH_SHARING:
            return _with_parts(part, share)
        if key not in names:
            names[key] = f"part{len(names) + 1}"
            definitions[names[key]] = _with_parts(part, share)
        return {"$ref": f"#/definitions/{names[key]}"}

    return share(count(schema)) | {"definitions": definitions}


def _with_parts(schema: Record, change: Callable[[Record], Record]) -> Record:
    def changed(keyword: str, value: Any) -> Any:
        if keyword == "properties":
            return {name: change(part) for name, part in value.items()}
        if keyword in ("allOf", "anyOf"):
            return [change(part) for part in value]
        return change(value) if keyword in _ONE_SCHEMA and isinstance(value, dict) else value

    return {keyword: changed(keyword, value) for keyword, value in schema.items()}

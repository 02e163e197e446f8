"""A fragment's XML as the plain data that a definition would be typed in.

xmltodict can read any fragment. Most hold only elements and text, and ElementTree reads those four times as fast.
"""

import re
from contextlib import suppress
from typing import Any, NamedTuple
from xml.etree import ElementTree as ET
from xml.parsers import expat

from renderer.errors import Where
from renderer.pfsense.dialect import LIST_TAGS, PORTABLE
from renderer.shapes import Record

MAX_TAGS = 500_000
_MAX_DEPTH = 20
_PROLOG = re.compile(r"\s*(?:<\?xml[^>]*\?>)?\s*(?:<!--(?:[^-]|-[^-])*+-->\s*)*+<(?![!?])")


class Document(NamedTuple):
    """What the root holds, and its attributes."""

    content: Record
    attributes: dict[str, str]


class _NotSimpleError(Exception):
    """Something other than elements and text."""


def parse_fragment(text: str, where: Where, fix: str) -> Document | None:
    """The document; None if it is at fault."""
    if not _PROLOG.match(text):
        where.error(f"must start with <pfsense>, and have no DOCTYPE. {fix}")
        return None
    if text.count("<") > MAX_TAGS:
        where.error(f"holds more than the limit of {MAX_TAGS:,} tags. Split its entry.")
        return None
    return simple_document(text) or any_document(text, where, fix)


def simple_document(text: str) -> Document | None:
    """The document, unless it has a namespace, an attribute below the root, a repeated field or stray text."""
    if "xmlns" not in text and "xml:" not in text:
        with suppress(ET.ParseError, _NotSimpleError):
            root = ET.fromstring(text)  # noqa: S314 - it has no DOCTYPE
            if root.tag == "pfsense" and len(root):
                return Document(_fields(root, 0), root.attrib)
    return None


def _fields(parent: ET.Element, depth: int) -> Record:
    if depth > _MAX_DEPTH or (parent.text or "").strip():
        raise _NotSimpleError
    record: Record = {}
    for child in parent:
        if child.keys() or (child.tail or "").strip():
            raise _NotSimpleError
        tag = child.tag
        value = _fields(child, depth + 1) if len(child) else _text(tag, (child.text or "").strip())
        if tag in LIST_TAGS:
            record.setdefault(tag, []).append(value)
        elif tag in record:
            raise _NotSimpleError
        else:
            record[tag] = value
    return record


def _text(tag: str, text: str) -> str | None:
    """An element's text. pfSense unescapes that in CDATA too."""
    return PORTABLE.unescape(text) if "&" in text and PORTABLE.in_cdata(tag) else text or None


def any_document(text: str, where: Where, fix: str) -> Document | None:
    """The document, with whatever validation must report; None if it is no fragment at all."""
    import xmltodict  # noqa: PLC0415 - slow to import

    try:
        root = xmltodict.parse(text, force_list=LIST_TAGS).get("pfsense")
    except expat.ExpatError as error:
        where.line = error.lineno
        where.error(f"is not well-formed XML: {expat.ErrorString(error.code)}. {fix}")
        return None
    if not isinstance(root, dict):
        where.error(f"holds no entry under a <pfsense> root. {fix}")
        return None
    return Document(_plain("pfsense", root, 0), {name[1:]: root[name] for name in root if name.startswith("@")})


def _plain(tag: str, node: Any, depth: int) -> Any:
    """What xmltodict gave, with references in place of attributes."""
    if isinstance(node, str):
        return _text(tag, node)
    if isinstance(node, list):
        return [_plain(tag, item, depth) for item in node]
    if node is None:
        return None
    if depth > _MAX_DEPTH:
        return [[]]  # fits no field, so it is reported with its place
    return {
        name.removeprefix("@"): _plain(name, child, depth + 1)
        for name, child in node.items()
        if not name.startswith("@") or (depth and name in ("@secret", "@certificate"))
    }

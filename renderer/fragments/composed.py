"""Reading the fields that a template in `entries/` wrote.

This runs for almost every entry, so it uses ElementTree, which is several times as fast as the fragments' reader.
"""

import re
from typing import Any
from xml.etree import ElementTree as ET

from renderer.pfsense.dialect import LIST_TAGS, PORTABLE
from renderer.shapes import Record

_CDATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>", re.DOTALL)


class StrayTextError(ValueError):
    """Text that stands between elements, where no field can hold it. The argument is its first line."""


def parse_fields(text: str) -> Record:
    """The record that a run of elements spells, without the empty ones. Raises ParseError or StrayTextError."""
    # pfSense unescapes the text in CDATA too, and `elements` writes it so.
    text = _CDATA.sub(lambda section: PORTABLE.escape(PORTABLE.unescape(section[1])), text)
    return _children(ET.fromstring(f"<entry>{text}</entry>"))  # noqa: S314 - no DOCTYPE can stand inside an element


def _children(parent: ET.Element) -> Record:
    """An element's children as fields. A repeated one becomes a list, so that validation reports it."""
    record: dict[str, Any] = {}
    stray = parent.text or ""
    for child in parent:
        tag, value = child.tag, _children(child) if len(child) else child.attrib or (child.text or "").strip()
        stray += child.tail or ""
        if not value:
            continue
        if tag in LIST_TAGS:
            record.setdefault(tag, []).append(value)
        else:
            record[tag] = [record[tag], value] if tag in record else value
    if stray.strip():
        raise StrayTextError(stray.strip().splitlines()[0])
    return record

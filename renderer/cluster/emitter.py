"""Plain values into YAML that every parser reads alike."""

import io
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import events
from ruamel.yaml.cyaml import CBaseDumper

# Text that YAML 1.1 or 1.2 could take for a number, a date, a boolean or null. An IPv4 address is none of them.
_AMBIGUOUS = re.compile(
    r"(?!\d+\.\d+\.\d+\.\d+$)[-+.]?[0-9][-+0-9a-fox_.:tz ]*|[-+]?\.(inf|nan)|y|n|yes|no|on|off|true|false|null|~|=|<<|",
    re.IGNORECASE,
)
# Parsers disagree on whether these end a line, unless they are escaped.
_ODD_BREAK = re.compile("[\r\x85\u2028\u2029]")


def dump(*documents: Any) -> str:
    """The documents as YAML, with keys in their order and text of several lines as `|` blocks."""
    stream = io.StringIO()
    emit = CBaseDumper(stream, allow_unicode=True, width=1_000_000).emit
    emit(events.StreamStartEvent())
    for document in documents:
        for event in (events.DocumentStartEvent(explicit=False), *_events(document), events.DocumentEndEvent()):
            emit(event)
    emit(events.StreamEndEvent())
    return stream.getvalue()


def _style(text: str) -> str | None:
    if _ODD_BREAK.search(text) or ("\n" in text and text.lstrip("\n").startswith("\t")):
        return '"'
    return "|" if "\n" in text else "'" if _AMBIGUOUS.fullmatch(text) else None


def _events(value: Any) -> Iterator[Any]:
    if isinstance(value, str):
        yield events.ScalarEvent(None, None, (True, True), str(value), style=_style(value))
    elif isinstance(value, dict):
        yield events.MappingStartEvent(None, None, implicit=True, flow_style=False)
        for key, item in value.items():
            yield from _events(key)
            yield from _events(item)
        yield events.MappingEndEvent()
    elif isinstance(value, list):
        yield events.SequenceStartEvent(None, None, implicit=True, flow_style=False)
        for item in value:
            yield from _events(item)
        yield events.SequenceEndEvent()
    else:
        yield events.ScalarEvent(None, None, (True, True), "null" if value is None else str(value).lower())

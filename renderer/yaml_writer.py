"""Plain values into YAML that every parser reads alike."""

import io
import re
from collections.abc import Callable
from functools import lru_cache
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
_MAPPING = events.MappingStartEvent(None, None, implicit=True, flow_style=False), events.MappingEndEvent()
_SEQUENCE = events.SequenceStartEvent(None, None, implicit=True, flow_style=False), events.SequenceEndEvent()


def dump(*documents: Any) -> str:
    """The documents as YAML, with keys in their order and text of several lines as `|` blocks."""
    stream = io.StringIO()
    emit = CBaseDumper(stream, allow_unicode=True, width=1_000_000).emit
    emit(events.StreamStartEvent())
    for document in documents:
        emit(events.DocumentStartEvent(explicit=False))
        _emit(document, emit)
        emit(events.DocumentEndEvent())
    emit(events.StreamEndEvent())
    return stream.getvalue()


def _style(text: str) -> str | None:
    if _ODD_BREAK.search(text) or ("\n" in text and text.lstrip("\n").startswith("\t")):
        return '"'
    return "|" if "\n" in text else "'" if _AMBIGUOUS.fullmatch(text) else None


@lru_cache(maxsize=1024)  # keys and labels recur in every object
def _text(text: str) -> Any:
    return events.ScalarEvent(None, None, (True, True), str(text), style=_style(text))


def _emit(value: Any, emit: Callable[[Any], None]) -> None:
    if isinstance(value, str):
        emit(_text(value))
    elif isinstance(value, dict):
        emit(_MAPPING[0])
        for key, item in value.items():
            _emit(key, emit)
            _emit(item, emit)
        emit(_MAPPING[1])
    elif isinstance(value, list):
        emit(_SEQUENCE[0])
        for item in value:
            _emit(item, emit)
        emit(_SEQUENCE[1])
    else:
        emit(events.ScalarEvent(None, None, (True, True), "null" if value is None else str(value).lower()))

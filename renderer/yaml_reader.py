"""YAML and JSON into plain values. Every scalar stays the text that was typed, and containers remember their lines.

The values are built straight from the parser's events, which is several times faster than a YAML loader, and is the
only way to keep `1.10` and `0755` as they are.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ruamel.yaml import events
from ruamel.yaml.cyaml import CBaseLoader
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from renderer import yaml_limits as limits
from renderer.errors import PfgitopsError, Problem, fatal, quoted

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_BREAKS = "\n\r\x85\u2028\u2029"
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_FENCE = re.compile("^```", re.MULTILINE)
_JSON_SPACE = re.compile(r"[ \t\r\n]*")
_JSON_START = re.compile(r"\s*+[\[{]")
_JSON_VALUE = re.compile(r""""(?:[^"\\]++|\\.)*+"?|[][{}]|[^][{}\s",:]++""")
_MASK = "\ufdd0"  # a noncharacter, which stands in for the colons inside scalars
_INDICATORS = (b": ", b":\n", b":\r", b":\t", b'":', b"':", b"]:", b"}:")
_HELM = "this looks like an unrendered Helm template. Run `helm template` first, or quote the value."


class Map(dict[str, Any]):
    """A mapping, with its own line and that of each key.

    A lenient parse sets `fault` to the first fault at any depth in it, and `ambiguous` to its keys with two values.
    """

    __slots__ = ("ambiguous", "fault", "line", "lines")
    ambiguous: set[str]
    fault: Problem
    line: int
    lines: dict[str, int]


class Seq(list[Any]):
    """A sequence, with the line of each item."""

    __slots__ = ("lines",)
    lines: dict[int, int]


class Block(str):  # noqa: SLOT000 - a subclass of str cannot have a slot
    """A `|` scalar, whose lines are the file's: `line` is the one before its first."""

    line: int


def parse(text: str, name: str, offset: int = 0, *, lenient: bool = False) -> list[Any]:
    """The documents of a file that are not empty. `offset` is added to line numbers.

    With `lenient`, a bad key is no error but a `Map.fault`, for the caller to raise if it reads that mapping.
    """
    return list(documents(text, name, offset, lenient=lenient))


def documents(text: str, name: str, offset: int = 0, *, lenient: bool = False) -> Iterator[Any]:
    """What `parse` gives, one document at a time, so that a long file need not be held whole."""

    def build(read_events: Callable[[str], Iterator[Any]]) -> Iterator[Any]:
        if limits.is_large(text):
            limits.check_limits(read_events(text), name, offset + 1)
        return _Builder(read_events(text), text, name, offset, lenient=lenient).documents()

    if _JSON_START.match(text):
        with suppress(ValueError, RecursionError):  # YAML's flow style, or a fault that the YAML parser will place
            yield from _parse_json(text, name)
            return
    given = 0
    try:
        try:
            for document in build(_events):
                yield document
                given += 1
        except MarkedYAMLError as error:
            if not _may_be_inner_colon(error, text):
                raise
            yield from islice(build(_events_despite_colons), given, None)
    except (YAMLError, ValueError, OverflowError) as error:
        raise _syntax_error(error, text, name, offset) from None


def _events(text: str) -> Iterator[Any]:
    return iter(CBaseLoader(text.encode()).get_event, None)


def _may_be_inner_colon(error: MarkedYAMLError, text: str) -> bool:
    """Whether the parser stopped at a colon, in a text that cannot spell the mask itself."""
    at_colon = _line(text, error.problem_mark.line).startswith(":", error.problem_mark.column)
    return at_colon and _MASK not in text and not re.search(r"\\(u|U0000)(?i:fdd0)", text)


def _events_despite_colons(text: str) -> Iterator[Any]:
    """The parser's events, with colons as in `[2001:db8::1]` hidden from it: the C parser rejects those.

    The pure Python parser accepts them, but is far slower.
    """
    mask = _MASK.encode()
    data = text.encode().replace(b":", mask)
    for indicator in _INDICATORS:
        data = data.replace(indicator.replace(b":", mask), indicator)
    if data.endswith(mask):
        data = data.removesuffix(mask) + b":"
    for event in iter(CBaseLoader(data).get_event, None):
        if type(event) is events.ScalarEvent:
            event.value = event.value.replace(_MASK, ":")
        yield event


def _line(text: str, number: int) -> str:
    """One line, counted from 0 as the parser does."""
    found = re.match(f"(?:[^{_BREAKS}]*+(?:\r\n|[{_BREAKS}])){{{number}}}+([^{_BREAKS}]*)", text)
    return found[1] if found else ""


def _has_too_many_values(json_text: str) -> bool:
    """Whether JSON has too many values, counted before any is built. Punctuation gives a quick upper bound."""
    most = sum(json_text.count(mark) * weight for mark, weight in ((",", 1), (":", 1), ("[", 3), ("{", 3)))
    return most > limits.MAX_VALUES and any(islice(_JSON_VALUE.finditer(json_text), limits.MAX_VALUES, None))


def _parse_json(text: str, name: str) -> list[Any]:
    """One JSON value, or several in a row, as `jq` and a series of `kubectl` commands print them."""

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result = dict(pairs)
        if len(result) < len(pairs):
            raise ValueError(name)  # a repeated key
        return result

    if _has_too_many_values(text):
        raise fatal(limits.TOO_MANY, name)
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=mapping)
    values, position = [], 0
    while (space := _JSON_SPACE.match(text, position)) and space.end() < len(text):
        if text[space.end()] not in "{[":
            raise ValueError(name)
        value, position = decoder.raw_decode(text, space.end())
        values.append(value)
    level, depth = values, 0
    while level:
        children = (node.values() if isinstance(node, dict) else node for node in level)
        level, depth = [item for items in children for item in items if isinstance(item, dict | list)], depth + 1
        if depth > limits.MAX_DEPTH:
            raise fatal(limits.TOO_DEEP, name)
    return values


def _syntax_error(error: Exception, text: str, name: str, offset: int) -> PfgitopsError:
    """The error for text that does not parse. It never quotes the line, which may hold a password."""
    for pattern, message in (
        (_CONFLICT, "a merge conflict. Resolve it"),
        (_FENCE, "the fence of a Markdown code block. Remove it and its pair"),
        (_FORBIDDEN, "a control character. Remove it"),
    ):
        if found := pattern.search(text):
            return fatal(f"holds {message}.", name, offset + text.count("\n", 0, found.start()) + 1)
    if not isinstance(error, MarkedYAMLError):
        return fatal("is not valid YAML: an escape names no character. Check the backslashes.", name)
    number = min(error.problem_mark.line, sum(map(text.count, _BREAKS)))
    opened = min(error.context_mark.line, number) if error.context_mark else number
    lines = {at: _line(text, at) for at in {opened, max(0, number - 1), number}}
    if "{{" in lines[number] or "{{" in lines[opened]:
        return fatal(_HELM, name, offset + (number if "{{" in lines[number] else opened) + 1)
    if "\t" in lines[number][: error.problem_mark.column + 1]:
        return fatal("YAML does not allow a tab here. Indent with spaces.", name, offset + number + 1)
    if any(":\xa0" in line or line.lstrip(" -").startswith("\xa0") for at, line in lines.items() if at >= number - 1):
        message = "this line or the one above has a no-break space, as text copied from a web page does. Use spaces."
        return fatal(message, name, offset + number + 1)
    context = f" {error.context} from line {offset + opened + 1}" if error.context and opened != number else ""
    message = f"is not valid YAML: {error.problem}{context}. Check the indentation and quotes."
    return fatal(message, name, offset + number + 1)


class _Builder:
    def __init__(self, source: Iterator[Any], text: str, name: str, offset: int, *, lenient: bool) -> None:
        self.next = islice(source, limits.MAX_VALUES).__next__  # raises StopIteration at the limit
        self.text, self.name, self.base = text, name, offset + 1
        self.anchors: dict[str, Any] = {}
        self.aliased = 0
        self.lenient, self.has_braces = lenient, "{{" in text
        self.faults: list[Problem] = []

    def documents(self) -> Iterator[Any]:
        try:
            while type(event := self.next()) is not events.StreamEndEvent:
                if type(event) is events.DocumentStartEvent:
                    self.anchors.clear()
                    if (document := self.value(self.next(), 1)) is not None:
                        yield document
        except StopIteration:
            raise fatal(limits.TOO_MANY, self.name) from None

    def refuse(self, message: str, event: Any) -> PfgitopsError:
        return fatal(message, self.name, event.start_mark.line + self.base)

    def note_fault(self, message: str, event: Any) -> None:
        """Report a fault after which the rest can still be read."""
        if not self.lenient:
            raise self.refuse(message, event)
        self.faults += self.refuse(message, event).problems

    def value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is events.ScalarEvent:
            result = event.value
            if event.style == "|":
                result = Block(result)
                result.line = event.start_mark.line + self.base
            elif result in _NULLS and not event.style:
                result = None
        elif kind is events.AliasEvent:
            return self.alias(event, depth)
        elif depth > limits.MAX_DEPTH:
            raise self.refuse(limits.TOO_DEEP, event)
        else:
            result = self.mapping(event, depth + 1) if kind is events.MappingStartEvent else self.sequence(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = result
        return result

    def sequence(self, depth: int) -> Seq:
        result = Seq()
        result.lines = {}
        while type(event := self.next()) is not events.SequenceEndEvent:
            result.lines[len(result)] = event.start_mark.line + self.base
            result.append(self.value(event, depth))
        return result

    def mapping(self, start: Any, depth: int) -> Map:
        result, next_event, base = Map(), self.next, self.base
        result.line = start.start_mark.line + base
        result.lines = {}
        lines, merges, known = result.lines, False, len(self.faults)
        while type(event := next_event()) is not events.MappingEndEvent:
            key = event.value if type(event) is events.ScalarEvent and not event.anchor else self.odd_key(event, depth)
            if key in lines:
                self.repeated_key(result, key, event, depth)
                continue
            lines[key] = event.start_mark.line + base
            item = next_event()
            if type(item) is events.ScalarEvent and not (item.anchor or item.style or item.value in _NULLS):
                result[key] = item.value  # as most are
            else:
                result[key] = self.value(item, depth)
            if key == "<<":
                merges = not getattr(event, "style", None)  # in quotes it is a key like any other
        if merges:
            self.merge(result, start)
        if len(self.faults) > known:
            result.fault = self.faults[known]
        return result

    def repeated_key(self, result: Map, key: str, event: Any, depth: int) -> None:
        self.note_fault(f"the key {quoted(key)} is already on line {result.lines[key]}. Keep only one.", event)
        if self.value(self.next(), depth) != result[key]:
            result.ambiguous = getattr(result, "ambiguous", set())
            result.ambiguous.add(key)

    def odd_key(self, event: Any, depth: int) -> str:
        key = self.value(event, depth)
        if not isinstance(key, str):
            templated = type(event) is events.MappingStartEvent and self.has_braces
            self.note_fault(_HELM if templated else "a key must be text. Quote it.", event)
            return ""
        return key

    def merge(self, result: Map, event: Any) -> None:
        sources = result.pop("<<")
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, Map):
                self.note_fault("'<<' can merge only mappings. Point it at the anchor of one.", event)
                continue
            for key in source:
                if key not in result:
                    result[key], result.lines[key] = source[key], source.lines[key]

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise self.refuse("this alias has no finished anchor above it. Define one, or quote the '*'.", event)
        for level, size in _sizes(self.anchors[event.anchor], depth):
            self.aliased += size
            if self.aliased > limits.MAX_ALIASED_VALUES or level > limits.MAX_DEPTH + 1:
                raise self.refuse(limits.TOO_ALIASED, event)
        if fault := getattr(self.anchors[event.anchor], "fault", None):
            self.faults.append(fault)
        return self.anchors[event.anchor]


def _sizes(value: Any, depth: int) -> Iterator[tuple[int, int]]:
    """The depth and weight of everything in a value. Long text weighs as much as many short ones."""
    pending = [(value, depth)]
    while pending:
        value, depth = pending.pop()
        yield depth, limits.text_size(value) if isinstance(value, str) else 1
        if isinstance(value, dict | list):
            pending += [(item, depth + 1) for item in (value.values() if isinstance(value, dict) else value)]

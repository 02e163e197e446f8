"""Shapes of input. One definition reads a value, reports what is wrong with it, and gives its JSON Schema."""

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from renderer.errors import Where, quoted, suggestion

Record = dict[str, Any]
TRUTH = {"yes": True, "true": True, "on": True, "1": True, "no": False, "false": False, "off": False, "0": False}
SCALAR = ["string", "number", "boolean", "null"]
_NO_VALUE = "has no value. Give one, or remove the key."
_ABSENT = {"enum": ["", None]}
# JSON can spell half of a UTF-16 pair, which no file can hold.
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, kw_only=True)
class Shape:  # not an ABC, which would make `isinstance` several times slower
    """What a value must look like. Null and blank text mean that it is absent."""

    doc: str = ""
    default: Any = None
    required: bool = False
    never_blank: bool = False
    """Whether a key with no value is an error, as it must be where absence means everything."""

    @abstractmethod
    def read(self, value: Any, where: Where) -> Any:
        """The value in its tidy form, or None where it is wrong or has no effect."""

    @abstractmethod
    def schema(self) -> Record:
        """JSON Schema for the value as people type it."""


@dataclass(frozen=True)
class Text(Shape):
    """A scalar, exactly as typed."""

    pattern: str | None = None
    expected: str = "text"

    def read(self, value: Any, where: Where) -> Any:
        if isinstance(value, dict | list):
            return where.error(f"expected {self.expected}, found {quoted(value)}. Give a single value.")
        text = value if isinstance(value, str) else str(value).lower()
        if not _is_encodable(text, where):
            return None
        if self.pattern and not re.fullmatch(self.pattern, text):
            return where.error(f"{quoted(text)} is not valid. Use {self.expected}.")
        return text

    def schema(self) -> Record:
        return {"type": SCALAR} | ({"pattern": f"^(?:{self.pattern})?$"} if self.pattern else {})


@dataclass(frozen=True)
class Parsed(Shape):
    """Text in a small language, whose parser raises ValueError with the message to show."""

    parse: Callable[[str], Any]

    def read(self, value: Any, where: Where) -> Any:
        text = Text().read(value, where)
        try:
            return None if text is None else self.parse(text)
        except ValueError as error:
            return where.error(str(error))

    def schema(self) -> Record:
        return {"type": SCALAR}


@dataclass(frozen=True)
class Choice(Shape):
    """One of a few words."""

    values: Sequence[str]

    def read(self, value: Any, where: Where) -> Any:
        if isinstance(value, str) and value in self.values:
            return value
        return where.error(_not_known(value, self.values))

    def schema(self) -> Record:
        return {"enum": [*self.values, "", None]}


@dataclass(frozen=True)
class Boolean(Shape):
    """On or off, however it is typed."""

    def read(self, value: Any, where: Where) -> Any:
        truth = TRUTH.get(str(value).strip().lower())
        return where.error(f"{quoted(value)} is neither on nor off. Use true or false.") if truth is None else truth

    def schema(self) -> Record:
        return {"enum": [*self.spellings(on=True)["enum"], *self.spellings(on=False)["enum"], "", None]}

    @staticmethod
    def spellings(*, on: bool) -> Record:
        """JSON Schema for one of the two values."""
        words = (case(word) for word, truth in TRUTH.items() if truth == on for case in (str, str.title, str.upper))
        return {"enum": [on, int(on), *dict.fromkeys(words)]}


@dataclass(frozen=True)
class Integer(Shape):
    """A whole number within bounds."""

    low: int
    high: int

    def read(self, value: Any, where: Where) -> Any:
        if re.fullmatch(r"[0-9]{1,18}", str(value)) and self.low <= int(value) <= self.high:
            return int(value)
        return where.error(f"{quoted(value)} is not valid. Use a whole number from {self.low} to {self.high}.")

    def schema(self) -> Record:
        return {"type": ["integer", "string", "null"], "minimum": self.low, "maximum": self.high, "pattern": "^[0-9]*$"}


@dataclass(frozen=True)
class ListOf(Shape):
    """A list. With `commas`, text such as `a, b` is a list too."""

    item: Shape
    commas: bool = False

    def read(self, value: Any, where: Where) -> Any:
        if self.commas and not isinstance(value, dict | list):
            value = [part.strip() for part in str(value).split(",")]
        if not isinstance(value, list):
            return where.error(f"expected a list, found {quoted(value)}. Start each item with '- '.")
        items = (self.item.read(item, where.at(i, value)) for i, item in enumerate(value) if item not in (None, ""))
        return [item for item in items if item is not None]

    def schema(self) -> Record:
        text = {"type": ["array", *SCALAR]} if self.commas else _or_absent("array")
        return text | {"items": self.item.schema()}


@dataclass(frozen=True)
class MapOf(Shape):
    """A mapping whose keys are the user's own."""

    value: Shape

    def read(self, value: Any, where: Where) -> Any:
        if not is_mapping(value, where):
            return None
        if all(key.isascii() and _is_plain_text(item, self.value) for key, item in value.items()):
            return dict(value)
        empty: Any = {} if isinstance(self.value, Struct) else ""
        keys = (key for key in value if _is_encodable(key, where))
        items = ((k, self.value.read(empty if value[k] is None else value[k], where.at(k, value))) for k in keys)
        return {key: item for key, item in items if item is not None}

    def schema(self) -> Record:
        return _or_absent("object") | {"additionalProperties": self.value.schema()}


@dataclass(frozen=True)
class Struct(Shape):
    """A mapping with known keys. The result has them in the order declared, and None if a required one is lacking."""

    fields: Mapping[str, Shape] = field(default_factory=dict)
    unknown: Literal["error", "drop"] = "error"

    @cached_property
    def _order(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.fields)}

    @cached_property
    def _needed(self) -> list[tuple[str, Shape]]:
        return [(name, shape) for name, shape in self.fields.items() if shape.required or shape.default is not None]

    def shape_of(self, name: str, _record: Record, /) -> Shape | None:
        """The shape of one field, which in a subclass may depend on the others."""
        return self.fields.get(name)

    def read(self, value: Any, where: Where) -> Any:
        if not is_mapping(value, where):
            return None
        found = {}
        for name, item in value.items():
            if (shape := self.shape_of(name, value)) is None:
                tidy = None if self.unknown == "drop" else self.read_unknown(name, item, where.at(name, value))
            elif _is_blank(item):
                tidy = where.at(name, value).error(_NO_VALUE) if shape.never_blank else None
            else:
                tidy = item if _is_plain_text(item, shape) else shape.read(item, where.at(name, value))
            if tidy is not None:
                found[name] = tidy
        return self.ordered(found) if self._complete(found, value, where) else None

    def ordered(self, record: Record) -> Record:
        """The record with its keys in the order declared, and unknown ones last."""
        if len(record) <= 1:
            return dict(record)
        order = self._order
        if record.keys() <= order.keys():
            return {name: record[name] for name in sorted(record, key=order.__getitem__)}
        return {name: record[name] for name in sorted(record, key=lambda name: (order.get(name, 1000), name))}

    def read_unknown(self, name: str, _value: Any, where: Where, /) -> Any:
        """What to keep of a key that is not declared."""
        return where.error("unknown key." + (suggestion(name, self.fields) or f" Known: {', '.join(self.fields)}."))

    def _complete(self, found: Record, given: Record, where: Where) -> bool:
        complete = True
        for name, shape in self._needed:
            if name not in found and shape.required:
                complete = False
                if _is_blank(given.get(name)):
                    where.error(f"{name!r} is missing. Add it.")
            elif name not in found:
                found[name] = shape.read(shape.default, where.at(name))
        return complete

    def schema(self) -> Record:
        properties = {
            name: shape.schema()
            | ({"not": _ABSENT} if shape.required or shape.never_blank else {})
            | ({"description": shape.doc} if shape.doc else {})
            | ({"default": shape.default} if shape.default not in (None, {}, []) else {})
            for name, shape in self.fields.items()
        }
        return _or_absent("object") | {
            "properties": properties,
            "required": [name for name, shape in self.fields.items() if shape.required],
            "additionalProperties": self.unknown == "drop",
        }


@dataclass(frozen=True)
class Tagged(Shape):
    """A mapping whose `type` key chooses its shape. The result also has `where`, for problems that are found later."""

    variants: Mapping[str, Struct]
    skip_unknown: bool = False

    def read(self, value: Any, where: Where) -> Any:
        if not is_mapping(value, where):
            return None
        tag = value.get("type") or ""
        if not isinstance(tag, str) or tag not in self.variants:
            message = _not_known(tag, list(self.variants))
            place = where.at("type", value)
            return place.warn(f"{message} It is skipped.") if self.skip_unknown else place.error(message)
        known = len(where.problems)
        record = self._shapes[tag].read(value, where)
        # What is half read would only give more errors that follow from the first.
        return None if any(p.severity == "error" for p in where.problems[known:]) else record | {"where": where}

    @cached_property
    def _shapes(self) -> dict[str, Struct]:
        return {
            tag: Struct({"type": Choice([tag], required=True, doc=variant.doc), **variant.fields})
            for tag, variant in self.variants.items()
        }

    def schema(self) -> Record:
        cases = [
            {"if": {"required": ["type"], "properties": {"type": {"const": tag}}}, "then": shape.schema()}
            for tag, shape in self._shapes.items()
        ]
        tags = {"type": {"examples" if self.skip_unknown else "enum": list(self.variants)}}
        required = [] if self.skip_unknown else ["type"]
        return _or_absent("object") | {"required": required, "properties": tags, "allOf": cases}


def _or_absent(kind: str) -> Record:
    return {"type": [kind, "null", "string"], "maxLength": 0}


def _is_plain_text(value: Any, shape: Shape) -> bool:
    """Whether the value is text that its shape would give back unchanged. Most is, and then needs no place."""
    return type(shape) is Text and not shape.pattern and type(value) is str and value.isascii()


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def is_mapping(value: Any, where: Where) -> bool:
    """Whether the value is a mapping; if not, that is reported."""
    if not isinstance(value, dict):
        where.error(f"expected a mapping, found {'a list' if isinstance(value, list) else 'text'}. Write 'key: value'.")
    return isinstance(value, dict)


def _is_encodable(text: str, where: Where) -> bool:
    if text.isascii() or not (half := _SURROGATE.search(text)):
        return True
    where.error(f"holds {half[0]!a}, which is only half of a character. Remove it.")
    return False


def _not_known(value: Any, known: Sequence[str]) -> str:
    return f"{quoted(value)} is not known." + (suggestion(str(value), known) or f" Use one of: {', '.join(known)}.")

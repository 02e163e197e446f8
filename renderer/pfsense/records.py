"""Records of fields: an entry's definition, and the lists of rows inside it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from renderer.errors import Where, closest, suggestion
from renderer.pfsense import tree
from renderer.pfsense.dialect import LIST_TAGS
from renderer.pfsense.fields import Field, Secret
from renderer.shapes import SCALAR, ListOf, Record, Shape, Struct

_TAG = re.compile(r"[a-z_][a-z0-9_.-]*")

# A record as `Definition.normalize` gives it. Its lists of rows are plain lists, with no `item` around them.
Normalized = Record


@dataclass(frozen=True)
class Definition(Struct):
    """A record of config.xml. Unknown fields pass through with a warning, since packages gain fields."""

    secret_names: ClassVar[set[str]] = set()
    """The names of every definition's secret fields. Such a name is refused on the wrong kind of entry too."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    switches: frozenset[str] = frozenset()
    """The elements, at any depth, that are on by being there, even if empty."""

    def __post_init__(self) -> None:
        self.secret_names.update(name for name, shape in self.fields.items() if isinstance(shape, Secret))

    def nested(self) -> Iterator["Definition"]:
        """The definition itself, and those of the rows inside it at any depth."""
        yield self
        for shape in self.fields.values():
            if isinstance(shape, Rows):
                yield from shape.row.nested()

    def read(self, value: Any, where: Where) -> Any:
        return super().read(self._with_renamed_fields(value), where)

    def read_unknown(self, name: str, value: Any, where: Where, /) -> Any:
        if value in (None, "", [], {}):
            return None
        if name in self.secret_names or closest(name, self.fields) in self.secret_names:
            return where.error(
                f"unknown field that may hold a password.{suggestion(name, self.fields) or ' Remove it.'}"
            )
        if not _TAG.fullmatch(name) or name in LIST_TAGS or not isinstance(value, str | bool):
            return where.error(
                f"unknown field that config.xml cannot hold.{suggestion(name, self.fields) or ' Remove it.'}"
            )
        where.warn(f"unknown field, passed through as it is.{suggestion(name, self.fields)}")
        return Field().read(value, where)

    def schema(self) -> Record:
        return super().schema() | {"additionalProperties": {"type": SCALAR}}

    def normalize(self, record: Record) -> Normalized:
        """Reduce a record to what it means to pfSense: no empty fields, no GUI additions, base64 decoded."""
        result = {}
        if self.switches:
            record = record | dict.fromkeys(self.switches & record.keys(), "yes")
        for name, value in self._with_renamed_fields(record).items():
            shape = self.shape_of(name, record)
            if value and isinstance(shape, Field):
                value = shape.normalize(value) if shape.when is None or shape.when(record) else None  # noqa: PLW2901
            if value:
                result[name] = value
        return result

    def _with_renamed_fields(self, record: Any) -> Any:
        if not isinstance(record, dict) or record.keys().isdisjoint(self.renamed):
            return record
        rest = {name: value for name, value in record.items() if name not in self.renamed}
        return rest | {new: record[old] for old, new in self.renamed.items() if record.get(old) and not rest.get(new)}


class Items(ListOf):
    """A list of mappings, typed with or without the `item:` that config.xml wraps it in."""

    def read(self, value: Any, where: Where) -> Any:
        if isinstance(value, dict) and list(value) == ["item"]:
            value = value["item"] or []
        return super().read([value] if isinstance(value, dict) else value, where)

    def schema(self) -> Record:
        one = self.item.schema()
        plain = {"anyOf": [{"type": "array", "items": one}, one, {"enum": ["", None]}]}
        return {"if": {"type": "object", "required": ["item"]}, "then": {"properties": {"item": plain}}, "else": plain}


@dataclass(frozen=True)
class Rows(Field):
    """A list of records inside an entry."""

    row: Definition
    wrapped: bool = True

    def read(self, value: Any, where: Where) -> Any:
        rows = [row for row in Items(self.row).read(value, where) or [] if row]
        return ({"item": rows} if self.wrapped else rows) if rows else None

    def schema(self) -> Record:
        return Items(self.row).schema()

    def rows(self, value: Any) -> list[Record]:
        """The records of a stored value."""
        return tree.rows(value, "item") if self.wrapped else tree.rows(value)

    def normalize(self, value: Any) -> Any:
        return [row for row in map(self.row.normalize, self.rows(value)) if row]


def same_shape(shape: Shape, names: str) -> dict[str, Shape]:
    """Several fields of one shape, named by the words of a text."""
    return dict.fromkeys(names.split(), shape)

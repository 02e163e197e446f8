"""An HAProxy entry as a person would declare it."""

import re
from dataclasses import dataclass, field
from typing import Any

from renderer.pfsense import tree
from renderer.pfsense.fields import Base64, Certificate, Flag, Secret, decoded
from renderer.pfsense.records import Definition, Rows
from renderer.shapes import Record

_MAX_SLUG = 45  # with a prefix and a digest, within the 63 characters that any Kubernetes name may have


def slug(key: str) -> str:
    """A spelling of a key that suits a Kubernetes name, a file and a variable."""
    return re.sub("[^a-z0-9]+", "-", key.lower())[:_MAX_SLUG].strip("-") or "unnamed"


@dataclass
class DefinitionBuilder:
    """Builds one entry's definition. Its secrets get names that start with `prefix`; `secrets` has those in use."""

    config: Record
    prefix: str
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    def definition(self, shape: Definition, row: Record) -> Record:
        """A stored row, normalized and spelt as a user would type it."""
        normalized = shape.normalize(row)
        for name in [name for name in normalized if isinstance(shape.fields.get(name), Base64)]:
            # Base64 that holds no text would be taken for text and encoded again. Without it, the rehearsal objects.
            if decoded(tree.text(row, name)) is None:
                del normalized[name]
        return self._record(shape, normalized)

    def _record(self, shape: Definition, normalized: Record) -> Record:
        return {name: self._value(shape, normalized, name) for name in shape.ordered(normalized)}

    def _value(self, record_shape: Definition, record: Record, name: str) -> Any:
        shape, value = record_shape.fields.get(name), record[name]
        if isinstance(shape, Secret):
            secret = f"{self.prefix}_{name}".upper().replace("-", "_")
            if shape.needed(record):
                self.secrets[secret] = value
            return {"secret": secret}
        if isinstance(shape, Rows):
            return [self._record(shape.row, row) for row in value]
        if isinstance(shape, Certificate):
            return self._certificate(shape.store, value)
        if isinstance(shape, Base64):
            return f"{value}\n"
        if isinstance(shape, Flag):
            return True
        return int(value) if re.fullmatch("0|[1-9][0-9]{0,8}", str(value)) else value

    def _certificate(self, store: str, refid: Any) -> Any:
        """A reference, if a description leads back to this refid and to no other."""
        rows = tree.rows(self.config, store)
        description = next((tree.text(row, "descr") for row in rows if row.get("refid") == refid), "")
        is_typable = description and description.isprintable() and description == description.strip()
        is_unique = sum(row.get("descr") == description for row in rows) == 1
        return {"certificate": description} if is_typable and is_unique else refid

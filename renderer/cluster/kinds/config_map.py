"""The ConfigMaps that hold resources or settings."""

import re
from dataclasses import dataclass, field
from typing import Any

from renderer.cluster.kinds.base import (
    KubeObject,
    keep_only,
)
from renderer.shapes import Record, Text

DECLARATIVE_LABEL = ("pfsense.org/type", "declarative")


@dataclass(frozen=True)
class ConfigMap(KubeObject):
    """A declarative ConfigMap, or the one that holds the controller's configuration. No other is kept.

    `salvaged` stands in for its resources when some are in error. It has None in place of those that are left out.
    """

    API_VERSIONS = ("v1",)
    PLURAL = "configmaps"
    SHAPE = keep_only(data=keep_only(data=Text(), config=Text()))

    salvaged: list[Any] | None = field(default=None, compare=False)

    @classmethod
    def is_relevant(cls, raw: Record) -> bool:
        metadata, data = raw.get("metadata"), raw.get("data")
        labels = metadata.get("labels") if isinstance(metadata, dict) else None
        declarative = isinstance(labels, dict) and labels.get(DECLARATIVE_LABEL[0]) == DECLARATIVE_LABEL[1]
        return declarative or (isinstance(data, dict) and _is_configuration(data.get("config")))

    @property
    def is_declarative(self) -> bool:
        return self.labels.get(DECLARATIVE_LABEL[0]) == DECLARATIVE_LABEL[1]

    @property
    def is_configuration(self) -> bool:
        return _is_configuration(self.text("config"))

    def text(self, key: str) -> str:
        text: str = self.body.get("data", {}).get(key, "")
        return text


def _is_configuration(text: object) -> bool:
    return isinstance(text, str) and all(re.search(rf"\b{key}[\"']?\s*:", text) for key in ("controller-id", "plugins"))

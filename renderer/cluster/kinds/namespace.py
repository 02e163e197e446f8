"""Namespaces, whose labels decide what a Gateway's selectors admit."""

from dataclasses import replace
from typing import Self

from renderer.cluster.kinds.base import KubeObject, keep_only
from renderer.errors import Problems
from renderer.shapes import Record

NAME_LABEL = "kubernetes.io/metadata.name"  # the API server puts it on every Namespace


class Namespace(KubeObject):
    """A Namespace."""

    API_VERSIONS = ("v1",)
    PLURAL = "namespaces"
    NAMESPACED = False
    SHAPE = keep_only()

    @classmethod
    def is_relevant(cls, raw: Record) -> bool:
        """Whether it is sound. Manifests hold placeholders such as `${APP}`, and few renderings need the labels."""
        return not hasattr(raw, "fault") and cls.read(raw, Problems()) is not None

    def completed_by(self, observed: Self) -> Self:
        """The Namespace with the labels of both copies, since several tools may each add their own."""
        merged = super().completed_by(observed)
        metadata = merged.body["metadata"] | {"labels": observed.labels | self.labels}
        return replace(merged, body=merged.body | {"metadata": metadata})

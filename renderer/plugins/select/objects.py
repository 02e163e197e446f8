"""Which objects and host names a plugin takes, with the reason for each that it leaves."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.ingress import Ingress
from renderer.cluster.selectors import field_selector, label_selector
from renderer.errors import Code
from renderer.plugins.model.context import RenderContext
from renderer.plugins.select.host_regex import php_pattern
from renderer.shapes import Boolean, ListOf, Parsed, Record, Shape, Text

T = TypeVar("T", bound=KubeObject)
_SOLVER_LABEL = "acme.cert-manager.io/http01-solver"
HOST_REGEX: dict[str, Shape] = {
    "allowedHostRegex": Parsed(php_pattern, doc="Only the names that match this PHP pattern, such as /\\.lan$/i.")
}
OPT_OUT: dict[str, Shape] = {"defaultEnabled": Boolean(default=True, doc="For objects with no `enabled` annotation.")}


def selector_options(noun: str, *fields: str) -> dict[str, Shape]:
    """The options `<noun>LabelSelector` and `<noun>FieldSelector`; the second may test the name and `fields`."""
    by_field = partial(field_selector, fields=("metadata.name", *fields))
    return {
        f"{noun}LabelSelector": Parsed(label_selector, doc="Only the objects that match this label selector."),
        f"{noun}FieldSelector": Parsed(by_field, doc="Only the objects that match this field selector."),
    }


INGRESS_CHOICE: dict[str, Shape] = {
    **selector_options("ingress", "metadata.namespace"),
    "ingressClassNames": ListOf(Text(), commas=True, doc="Only the Ingresses of these classes."),
    "ignoreAcmeSolvers": Boolean(default=True, doc="Leave out the short-lived Ingresses of cert-manager."),
    **OPT_OUT,
    **HOST_REGEX,
}


@dataclass(frozen=True)
class Selection:
    """One plugin's view of the cluster."""

    plugin: str
    options: Record
    context: RenderContext

    def skip(self, origin: KubeObject, reason: str, code: Code | None = None) -> None:
        self.context.where(origin).skip(f"not for {self.plugin}: {reason}", code)

    def annotation(self, origin: KubeObject, key: str, shape: Shape, default: Any = None) -> Any:
        """An annotation's value, or None if it is at fault. Charts emit empty ones, which count as absent."""
        text = origin.annotations.get(key, "").strip()
        return shape.read(text, origin.annotation_where(key, self.context.problems)) if text else default

    def selected(self, objects: Iterable[T], noun: str) -> Iterator[T]:
        """The objects that pass the plugin's selectors."""
        by_label, by_field = (self.options.get(f"{noun}{kind}Selector") for kind in ("Label", "Field"))
        for obj in objects:
            if by_label and not by_label.matches(obj.labels):
                self.skip(obj, f"its labels do not match {by_label.text!r}")
            elif by_field and not by_field.matches(obj.selectable()):
                self.skip(obj, f"its fields do not match {by_field.text!r}")
            else:
                yield obj

    def is_enabled(self, origin: KubeObject, key: str) -> bool:
        """Whether the annotation `key`, or else `defaultEnabled`, is on."""
        enabled = self.annotation(origin, key, Boolean(), self.options.get("defaultEnabled", True))
        if enabled is False:
            self.skip(origin, f"{key} is off" if origin.annotations.get(key) else f"it has no {key} annotation")
        return bool(enabled)

    def ingresses(self, switch: str) -> Iterator[Ingress]:
        """The Ingresses that the plugin takes. `switch` is its `enabled` annotation."""
        classes = self.options.get("ingressClassNames")
        for ingress in self.selected(self.context.cluster.all(Ingress), "ingress"):
            if ingress.labels.get(_SOLVER_LABEL) == "true" and self.options["ignoreAcmeSolvers"]:
                self.skip(ingress, "it is a cert-manager solver", "acme-solver")
            elif classes and ingress.class_name not in classes:
                self.skip(ingress, f"its class is not {' or '.join(classes)}")
            elif not ingress.rules:
                self.skip(ingress, "it has no rules")
            elif self.is_enabled(ingress, switch):
                yield ingress.without_solver_paths() if self.options["ignoreAcmeSolvers"] else ingress

    def allows(self, origin: KubeObject, name: str) -> bool:
        """Whether a tidy host name passes `allowedHostRegex`."""
        pattern = self.options.get("allowedHostRegex")
        try:
            if pattern is None or pattern.allows(name):
                return True
            self.skip(origin, f"{name or 'a rule with no host'} does not match allowedHostRegex")
        except ValueError as error:
            self.context.where(origin).error(str(error))
        return False


def tidy_name(name: str) -> str:
    """A host name as DNS and HTTP compare it."""
    return name.strip().lower().removesuffix(".")

"""The settings that travel with the fragments, for the pusher. One that does not know their file refuses the folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from renderer.errors import Problems, Where
from renderer.exposure.assertions import ASSERTIONS, Assertion
from renderer.fragments import layout
from renderer.fragments.probes import PROBES, ProbeSpec
from renderer.shapes import Shape

T = TypeVar("T")


@dataclass(frozen=True)
class Carried(Generic[T]):
    """A list in the settings, and the file that holds it under the same key. `typed` gives an item as it is typed."""

    path: str
    key: str
    noun: str
    shape: Shape
    typed: Callable[[T], object]

    def file(self, owner: str, items: Sequence[T]) -> dict[str, bytes]:
        """The file by its path; nothing if the list is empty."""
        content = {"format": layout.FORMAT, "owner": owner, self.key: list(map(self.typed, items))}
        return {self.path: layout.json_file(content)} if items else {}

    def read(self, files: Mapping[str, bytes], folder: str, problems: Problems) -> tuple[T, ...]:
        """The list among a folder's files, validated as the settings were."""
        if self.path not in files:
            return ()
        where = Where(problems, f"{folder}/{self.path}")
        items = layout.read_json_file(files[self.path], where.file).get(self.key)
        if not (isinstance(items, list) and items and all(items)):
            where.error(f"has no list of {self.noun}s under `{self.key}`. Run `pfgitops render` again.")
            return ()
        return tuple(self.shape.read(items, where.at(self.key)))


CARRIED_ASSERTIONS = Carried(layout.ASSERTIONS, "assert", "assertion", ASSERTIONS, Assertion.record)
CARRIED_PROBES: Carried[ProbeSpec] = Carried(layout.PROBES, "probes", "probe", PROBES, lambda probe: probe.text)

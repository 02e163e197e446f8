"""The assertions and probes that come and go. Each deserves a look."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from renderer.fragments.carried import CARRIED_ASSERTIONS, CARRIED_PROBES, Carried
from renderer.fragments.reader import Fragments
from renderer.pfsense.findings import Statement
from renderer.review.side import Side

T = TypeVar("T")


def carried_changes(old: Side, new: Side | Fragments) -> Iterator[Statement]:
    """One that is edited is removed and added, so that a reviewer sees both texts."""
    yield from _changes(CARRIED_ASSERTIONS, old.assertions, new.assertions)
    yield from _changes(CARRIED_PROBES, old.probes, new.probes)


def _changes(carried: Carried[T], before: Sequence[T], after: Sequence[T]) -> Iterator[Statement]:
    for verb, these, others in (("removed", before, set(after)), ("added", after, set(before))):
        for item in these:
            if item not in others:
                yield Statement(carried.noun, f"the {carried.noun} {{}} is {verb}", (str(item),), carried.path)

"""Sets of paths. A pattern is a `Check` with one path."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from renderer.services.haproxy.routing.conditions import Check
from renderer.services.haproxy.routing.requests import text_passes
from renderer.services.haproxy.routing.routes import path_labels

ROOT = Check("", "path", "starts_with", ("/",))
_REGULAR = ("matches", "starts_with")


class Part(NamedTuple):
    """The paths that fit a pattern and none of the narrower ones."""

    pattern: Check = ROOT
    narrower: tuple[Check, ...] = ()

    def takes(self, path: str) -> bool:
        return text_passes(path, self.pattern) is not False and not any(text_passes(path, c) for c in self.narrower)


class Paths(NamedTuple):
    """The paths in any of the parts."""

    parts: tuple[Part, ...] = (Part(),)

    @property
    def labels(self) -> list[str]:
        """The widest patterns in words, where `/a` is itself and all below it. The empty one is every path."""
        covered = {pattern for part in self.parts for pattern in part.narrower}
        holes = [pattern for pattern in self._left_out() if pattern.method == "starts_with"]
        own = (part.pattern for part in self.parts)
        labels = _labels(one for one in own if one not in covered or _fitting(one.patterns[0], holes))
        return [label or "/**" for label in labels] if labels[1:] else labels

    @property
    def excluded(self) -> tuple[str, ...]:
        """What those leave out."""
        return tuple(_labels(self._left_out()))

    def _left_out(self) -> list[Check]:
        own = {part.pattern for part in self.parts}
        return [pattern for part in self.parts for pattern in part.narrower if pattern not in own]

    def takes(self, path: str) -> bool:
        """Whether the path is one of them, or may be."""
        return any(part.takes(path) for part in self.parts)


class Case(NamedTuple):
    """Paths of a part that the rules cannot tell apart: the patterns that they fit, and those that they may."""

    part: Part
    fitting: frozenset[Check]
    unsure: frozenset[Check] = frozenset()


@lru_cache(maxsize=1024)
def cases(patterns: frozenset[Check]) -> list[Case]:
    """Split all paths by the patterns. A path belongs to the narrowest that it fits."""
    regular = sorted({ROOT, *(pattern for pattern in patterns if pattern.method in _REGULAR)})
    irregular = sorted(patterns.difference(regular))
    fits = {one: {text: _fitting(text, regular) for text in _samples(one)} for one in regular}
    wider = {one: frozenset.intersection(*found.values()) for one, found in fits.items()}
    result = []
    for one in regular:
        narrower = tuple(other for other in regular if one in wider[other] and other not in wider[one])
        for text, fitting in fits[one].items():
            if not fitting.isdisjoint(narrower):
                continue
            if one.method == "matches":
                unsure = frozenset(other for other in irregular if text_passes(text, other) is None)
                result.append(Case(Part(one, narrower), fitting | _fitting(text, irregular), unsure))
            else:
                result.append(Case(Part(one, (*narrower, *irregular)), fitting))
    exact = [one for one in regular if one.method == "matches"]
    for number, one in enumerate(irregular):
        known = (other for other in exact if text_passes(other.patterns[0], one))
        unsure = frozenset((*regular, *irregular[number + 1 :])).difference(exact, [ROOT])
        result.append(Case(Part(one, (*known, *irregular[:number])), frozenset((ROOT, one)), unsure))
    return result


def _fitting(text: str, patterns: list[Check]) -> frozenset[Check]:
    return frozenset(pattern for pattern in patterns if text_passes(text, pattern))


def _samples(pattern: Check) -> Iterator[str]:
    text = pattern.patterns[0] + ("" if pattern.method == "matches" else "\0")
    yield text
    if pattern.any_case:
        yield text.swapcase()


def _labels(patterns: Iterable[Check]) -> list[str]:
    unique = dict.fromkeys(patterns)
    regular = tuple(pattern for pattern in unique if pattern.method in _REGULAR)
    others = (pattern for pattern in unique if pattern.method not in _REGULAR)
    return [*path_labels(regular), *((path_labels((one,)) or [f"~{one.patterns[0]}"])[0] for one in others)]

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
    """The paths that fit a pattern and none of the narrower ones. One in any case may have to fit others `also`."""

    pattern: Check = ROOT
    narrower: tuple[Check, ...] = ()
    also: tuple[Check, ...] = ()

    def takes(self, path: str) -> bool:
        fits = all(text_passes(path, pattern) is not False for pattern in (self.pattern, *self.also))
        return fits and not any(text_passes(path, pattern) for pattern in self.narrower)


class Paths(NamedTuple):
    """The paths in any of the parts."""

    parts: tuple[Part, ...] = (Part(),)

    @property
    def labels(self) -> list[str]:
        """The widest patterns in words, where `/a` is itself and all below it. The empty one is every path."""
        covered = {one for part in self.parts for one in part.narrower if not _is_wider(one, part.pattern)}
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
    fits = {one: {text: _fitting(text, regular) for text in _samples(one, regular)} for one in regular}
    inside: dict[Check, list[Check]] = {one: [] for one in regular}
    for one, found in fits.items():
        for other in frozenset.union(*found.values()):
            if _is_wider(other, one):
                inside[other].append(one)
    result = [case for one in regular for case in _spellings(one, fits[one], inside[one], irregular)]
    exact = [one for one in regular if one.method == "matches"]
    for number, one in enumerate(irregular):
        known = (other for other in exact if text_passes(other.patterns[0], one))
        unsure = frozenset((*regular, *irregular[number + 1 :])).difference(exact, [ROOT])
        result.append(Case(Part(one, (*known, *irregular[:number])), frozenset((ROOT, one)), unsure))
    return result


def _fitting(text: str, patterns: list[Check]) -> frozenset[Check]:
    return frozenset(pattern for pattern in patterns if text_passes(text, pattern))


def _spellings(
    pattern: Check, samples: dict[str, frozenset[Check]], narrower: list[Check], irregular: list[Check]
) -> Iterator[Case]:
    """A pattern's cases: one, unless it is in any case and others are not."""
    is_exact = pattern.method == "matches"
    tried = irregular if is_exact else []
    found = {fitting | _fitting(text, tried): text for text, fitting in samples.items() if fitting.isdisjoint(narrower)}
    varying = sorted({one for fitting in found for other in found for one in fitting - other})
    for fitting, text in found.items():
        left_out = *narrower, *(one for one in varying if one not in fitting), *(() if is_exact else irregular)
        part = Part(pattern, left_out, tuple(one for one in varying if one in fitting))
        yield Case(part, fitting, frozenset(one for one in tried if text_passes(text, one) is None))


def _is_wider(pattern: Check, other: Check) -> bool:
    return pattern.method in _REGULAR and other.method in _REGULAR and _narrowness(pattern) < _narrowness(other)


def _narrowness(pattern: Check) -> tuple[int, bool, bool]:
    return len(pattern.patterns[0]), pattern.method == "matches", not pattern.any_case


def _samples(pattern: Check, others: list[Check]) -> list[str]:
    """Paths that fit a pattern. If its case is free, they begin as each of the others is spelled, and as none is."""
    text = pattern.patterns[0] + ("" if pattern.method == "matches" else "\0")
    if not pattern.any_case:
        return [text]
    starts = ["", *(one.patterns[0] for one in others if text.lower().startswith(one.patterns[0].lower()))]
    return [start + rest[len(start) :] for start in starts for rest in (text, text.swapcase())]


def _labels(patterns: Iterable[Check]) -> list[str]:
    unique = dict.fromkeys(patterns)
    regular = tuple(pattern for pattern in unique if pattern.method in _REGULAR)
    others = (pattern for pattern in unique if pattern.method not in _REGULAR)
    return [*path_labels(regular), *((path_labels((one,)) or [f"~{one.patterns[0]}"])[0] for one in others)]

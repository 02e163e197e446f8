"""Sets of host names. A label is a name, `*.a.com` (one level), `**.a.com` (any text), `~regex`, or `*` for all."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from renderer.services.haproxy.routing.conditions import Check
from renderer.services.haproxy.routing.requests import text_passes

ANY_NAME = "*"
_FRESH = "\0"  # stands in no pattern
_LITERAL_END = re.compile(r"[^|]*?(?<!\\)((?:[a-z-]|\\\.)(?:[\w-]|\\\.)*)(?:\(:\[0-9\]\+\)\?)?\$")


def is_exact(label: str) -> bool:
    """Whether a label is one name."""
    return "*" not in label and not label.startswith("~")


def is_irregular(label: str) -> bool:
    """Whether a label is neither a name nor an ending. Two such can overlap without one holding the other."""
    return label.startswith("~") or label.endswith("**")


def matches(label: str, name: str) -> bool | None:
    """Whether a name in lower case fits a label. None if Python cannot read the expression."""
    if label.startswith("~"):
        return text_passes(name, Check("", "host", "regex", (label[1:],), any_case=True))
    if label.endswith("**"):
        return label.strip("*") in name if label.startswith("**") else name.startswith(label[:-2])
    return label == ANY_NAME or label in _regular_labels(name)


def _regular_labels(name: str) -> list[str]:
    return [name, "*." + name.partition(".")[2], *("**" + name[start:] for start in range(len(name)))]


def _samples(label: str, filler: str) -> list[str]:
    """Names that fit a label: with one level in place of the stars, and with two."""
    fillers = (filler, f"{filler}.{filler}") if "**" in label else (filler,)
    return [re.sub(r"\*+", text, label) for text in fillers]


class Labels:
    """Many labels, in which those that fit a name are looked up."""

    def __init__(self, labels: Iterable[str]) -> None:
        self.all = dict.fromkeys(labels)
        self.irregular = [label for label in self.all if is_irregular(label)]
        self.wildcards = [label for label in self.all if "*" in label and not is_irregular(label)]

    def regular(self, name: str) -> list[str]:
        """The names and endings that fit."""
        return [label for label in (_regular_labels(name) if self.wildcards else [name]) if label in self.all]

    def fit(self, name: str) -> bool:
        return bool(self.regular(name)) or any(matches(label, name) for label in self.irregular)


@dataclass(frozen=True)
class Names:
    """The names that fit a label and none of the excluded ones."""

    label: str = ANY_NAME
    excluded: tuple[str, ...] = ()

    @cached_property
    def _excluded(self) -> Labels:
        return Labels(self.excluded)

    def takes(self, name: str) -> bool:
        """Whether the name is one of them, or may be."""
        name = name.lower()
        return matches(self.label, name) is not False and not (self.excluded and self._excluded.fit(name))

    def example(self, pattern: str) -> str | None:
        """One of these names that fits a pattern, whose `*` is any text. For an expression, one that may fit."""
        pattern = pattern.lower()
        if "*" not in pattern:
            return pattern if self.takes(pattern) else None
        fits = re.compile(".+".join(map(re.escape, re.split(r"\*+", pattern)))).fullmatch
        found = next((name for name in self._candidates(pattern) if fits(name) and self.takes(name)), None)
        if found or not self.label.startswith("~"):
            return found
        literal = _LITERAL_END.fullmatch(self.label[1:])
        mine, theirs = literal[1].replace("\\", "").lower() if literal else "", pattern.rpartition("*")[2]
        return _samples(pattern, "any")[0] if mine.endswith(theirs) or theirs.endswith(mine) else None

    def _candidates(self, pattern: str) -> Iterator[str]:
        if is_exact(self.label):
            yield self.label
            return
        for filler in ("any", "any-other-name"):
            theirs = _samples(pattern.replace("*", "**"), filler)
            yield from theirs
            if not self.label.startswith("~"):
                yield from _samples(self.label, filler)
                yield pattern.replace("*", self.label.strip("*") + filler)
                yield from _samples(self.label, pattern.partition("*")[0] + filler)


@dataclass(frozen=True)
class Region:
    """Names that the rules cannot tell apart: the labels that they all fit, and those that some of them may."""

    names: Names
    fitting: tuple[str, ...] = ()
    unsure: tuple[str, ...] = ()


def regions(labels: Labels) -> Iterator[Region]:
    """Split all names by the labels. A name belongs to the narrowest that it fits, and the last region is the rest."""
    inside: dict[str, list[str]] = defaultdict(list)
    fitting: dict[str, list[set[str]]] = {}
    for label in labels.all:
        if not is_irregular(label):
            samples = [label] if is_exact(label) else _samples(label, _FRESH)
            fitting[label] = [set(labels.regular(sample)) for sample in samples]
            for wider in set.intersection(*fitting[label]) - {label}:
                inside[wider].append(label)
    for label, found in fitting.items():
        if is_exact(label):
            answers = {other: matches(other, label) for other in labels.irregular}
            unsure = tuple(other for other, answer in answers.items() if answer is None)
            yield Region(Names(label), (*found[0], *filter(answers.get, answers)), unsure)
        else:
            always = set.intersection(*found)
            sometimes = set.union(*found) - always - set(inside[label])
            yield Region(Names(label, (*inside[label], *labels.irregular)), tuple(always), tuple(sometimes))
    for number, label in enumerate(labels.irregular):
        known = [name for name in fitting if is_exact(name) and matches(label, name)]
        names = Names(label, (*known, *labels.irregular[:number]))
        yield Region(names, (label,), (*labels.irregular[number + 1 :], *labels.wildcards))
    yield Region(Names(ANY_NAME, tuple(labels.all)))

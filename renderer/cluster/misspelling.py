"""Telling a misspelt kind from another project's. Passing over the first would delete its entries."""

import unicodedata

from renderer.cluster.cluster import CORE_TYPES, TYPES
from renderer.errors import closest


def meant_kind(name: str, version: str) -> str | None:
    """The kind of ours that an unknown kind of this `apiVersion` is a misspelling of."""
    plain = unicodedata.normalize("NFKC", name).lower()
    candidates = (
        kind.__name__
        for kind in TYPES
        # A kind of a similar length only: ServiceAccount and IngressClass are real.
        if version in ("", *kind.API_VERSIONS) and abs(len(kind.__name__) - len(plain)) <= 1
        # Other projects name their kinds alike, as TCPRoute and TLSRoute, and add more with each release.
        if kind in CORE_TYPES or _within_one_letter(plain) & _within_one_letter(kind.__name__.lower())
    )
    return closest(plain, candidates)


def _within_one_letter(word: str) -> set[str]:
    """The word, whole and with each letter in turn left out. Two words that are one slip apart share one of these."""
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}

"""What the facts hold."""

from dataclasses import dataclass

from renderer.facts.fields import ALLOWED
from renderer.pfsense import tree
from renderer.pfsense.kinds import Kind
from renderer.services.registry import KINDS
from renderer.shapes import Record

OURS = "ours"
# A placeholder's fields: the entry's key, its tab, the separator that its block was put under, and how it became ours.
PLACEHOLDER_FIELDS = (OURS, "interface", "under", "adopted")
# The kinds that the analysis reads. Of a resolver it reads only the settings, which are never ours.
ANALYSED = [kind for kind in KINDS.values() if not kind.parent and tree.get(ALLOWED, *kind.path)]
ORDERED = [kind for kind in ANALYSED if kind.block or kind.sorted_by_key]


@dataclass(frozen=True)
class FirewallFacts:
    """The allowed part of a config, without one owner's entries.

    Where such an entry does not stand in the place that a new one would get, a placeholder stands for it.
    """

    config: Record


def is_managed(kind: Kind, row: Record) -> bool:
    """Whether a row has some owner's mark."""
    return kind.unmarked(row) != row

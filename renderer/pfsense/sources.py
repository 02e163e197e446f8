"""What deserves a look when the objects behind an entry change."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from renderer.errors import first_few

if TYPE_CHECKING:
    from renderer.pfsense.findings import Sentence
    from renderer.pfsense.kinds import Entry

# Whether the policy limits a namespace.
TenantTest = Callable[[str], bool]


def changed_sources(before: "Entry", after: "Entry", _is_tenant: TenantTest, /) -> Iterator["Sentence"]:
    """Say which objects start or stop giving an entry. Nodes come and go, and one that only agrees changes nothing."""
    old, new = ([source for source in side.sources if not source.startswith("Node ")] for side in (before, after))
    gained, lost = missing_from(old, new), missing_from(new, old)
    if gained and lost:
        yield "source", "now comes from {}, not {}", first_few(gained), first_few(lost)
    elif lost:
        yield "source", "no longer comes from {}", first_few(lost)
    elif gained and old and before.record != after.record:
        yield "source", "now also comes from {}", first_few(gained)


def missing_from(known: Iterable[str], sources: Iterable[str]) -> list[str]:
    """Those of the sources that are not among the known ones, sorted."""
    return sorted(set(sources).difference(known))

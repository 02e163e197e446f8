"""A forward's linked rule also passes packets that are sent straight to its target, so those move with the target."""

from collections.abc import Iterable

from renderer.exposure.model import Reach
from renderer.pfsense.changes import Change
from renderer.services.filter.kinds import FIREWALL_RULE
from renderer.services.filter.rules.names import LINK


def without_moved_targets(
    gained: list[Reach], lost: list[Reach], changes: Iterable[Change]
) -> tuple[list[Reach], list[Reach]]:
    """Drop each gain and loss in which a linked rule only trades one target for another of the same size."""
    linked = {(it.name,) for it in changes if it.kind is FIREWALL_RULE and LINK in it.before and LINK in it.after}
    new, old = ({_shape(row) for row in rows if row.entries in linked} for rows in (gained, lost))
    moved = new & old
    gained, lost = ([row for row in rows if not moved or _shape(row) not in moved] for rows in (gained, lost))
    return gained, lost


def _shape(row: Reach) -> tuple[object, ...]:
    ports, destinations, sources, protocols = row.packets
    return row.interface, row.entries, row.service, row.doubts, sources, protocols, ports.size(), destinations.size()

"""FRR keeps neighbours and peer groups in one list, and tells them apart by whether `peer` is an address."""

from renderer.pfsense import tree
from renderer.pfsense.addresses import is_ip
from renderer.pfsense.storage import Path, SharedStorage, Storage
from renderer.shapes import Record


def is_group(row: Record) -> bool:
    """Whether a row of that list is a peer group. One with no `peer`, as the controller could leave, is a neighbour."""
    peer = tree.text(row, "peer")
    return bool(peer) and not is_ip(peer)


class Neighbors(Storage):
    """The rows that are neighbours."""

    def records(self, config: Record, path: Path) -> list[Record]:
        return [row for row in tree.rows(config, *path) if not is_group(row)]


class Groups(SharedStorage):
    """The rows that are groups. Each stands above its members, since bgpd refuses a member of a group yet to come."""

    def records(self, config: Record, path: Path) -> list[Record]:
        return [row for row in tree.rows(config, *path) if is_group(row)]

    def is_current(self, config: Record, path: Path, key: str, _record: Record, /) -> bool:
        rows = tree.rows(config, *path)
        return any(row.get("peer") == key for row in rows[: _place(rows, key) + 1])

    def write(self, config: Record, path: Path, key: str, record: Record | None) -> None:
        rows = tree.make_list(config, *path)
        place = _place(rows, key)
        rows[place:] = ([dict(record)] if record else []) + [row for row in rows[place:] if row.get("peer") != key]


def _place(rows: list[Record], group: str) -> int:
    """The position of a group or of its first member, whichever comes first; else the end."""
    return next((i for i, row in enumerate(rows) if group in (row.get("peer"), row.get("peergroup"))), len(rows))

"""Where a new entry goes in a list that is sorted by key. No entry that is already there ever moves.

The entries that an owner made stand in order of key, so that their order does not depend on when each was added. The
history settles what the keys cannot: the place of a restored entry among hand-made and adopted ones.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from itertools import accumulate

from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.kinds import Kind
from renderer.pusher.history import OwnerHistory, Place
from renderer.pusher.ledger import LedgerKey
from renderer.shapes import Record


@dataclass
class Placement:
    """One owner's changes to the list of one such kind. `owned` is what it holds after them."""

    kind: Kind
    changes: list[Change]
    owned: AbstractSet[LedgerKey]
    history: OwnerHistory

    def __post_init__(self) -> None:
        self.added, self.removed = (
            {change.key for change in self.changes if change.kind is self.kind and change.action == action}
            for action in ("add", "remove")
        )
        held = self.removed | {key for folder, key in self.owned if folder == self.kind.folder}
        pinned = self.added & {key for (_, key), place in self.history.places.items() if place.pinned}
        self.made = {key for key in held - pinned if (self.kind.folder, key) not in self.history.adopted}

    def remember_removed(self, config: Record) -> None:
        """Note where the entries to be removed stand, unless their keys alone would bring them back there."""
        keys = [key for key in map(self.kind.key, tree.rows(config, *self.kind.path)) if key not in self.added]
        made = [key for key in keys if key in self.made]
        in_order = made == sorted(made)
        keys_suffice = in_order and keys[len(keys) - len(made) :] == made
        for key, successor in zip(keys, [*keys[1:], ""], strict=False):
            if key in self.removed:
                self.history.places.pop((self.kind.folder, key), None)
                if not (keys_suffice and key in self.made):
                    self.history.places[self.kind.folder, key] = Place(successor, not (in_order and key in self.made))

    def place_added(self, config: Record) -> None:
        """Move the added entries from the end of the list to their places."""
        if not self.added:
            return
        rows = tree.make_list(config, *self.kind.path)
        waiting = {self.kind.key(row): row for row in rows[-len(self.added) :]}
        del rows[-len(self.added) :]
        keys = [self.kind.key(row) for row in rows]
        restored = [key for key in waiting if (self.kind.folder, key) in self.history.places]
        gaps = _Gaps(keys, self.made)
        for key in sorted(waiting.keys() - restored, reverse=True):  # from the end, so that the gaps stay true
            index = gaps.of(key)[1]
            keys.insert(index, key)
            rows.insert(index, waiting[key])
        for key in restored:
            index = self._former_index(key, keys)
            keys.insert(index, key)
            rows.insert(index, waiting[key])

    def _former_index(self, key: str, keys: list[str]) -> int:
        """Where a restored entry goes: to its former place, as far as the entries made since then allow."""
        first, last = _Gaps(keys, self.made).of(key)
        place = self.history.places[self.kind.folder, key]
        indexes = {name: index for index, name in enumerate([*keys, ""])}
        successor, tried = place.successor, {key}
        while successor not in indexes:  # deleted as well
            if successor in tried or (self.kind.folder, successor) not in self.history.places:
                return last
            tried.add(successor)
            successor = self.history.places[self.kind.folder, successor].successor
        return indexes[successor] if place.pinned else min(max(indexes[successor], first), last)


class _Gaps:
    """The gaps between the entries that an owner made, which need not be in order."""

    def __init__(self, keys: list[str], made: AbstractSet[str]) -> None:
        by_key = sorted((key, index) for index, key in enumerate(keys) if key in made)
        self._keys = [key for key, _ in by_key]
        self._furthest = list(accumulate((index for _, index in by_key), max, initial=-1))
        self._indexes = [*sorted(index for _, index in by_key), len(keys)]

    def of(self, key: str) -> tuple[int, int]:
        """The first and last index at which a key can be inserted: behind every smaller key, and ahead of the next."""
        previous = self._furthest[bisect_left(self._keys, key)]
        return previous + 1, self._indexes[bisect_right(self._indexes, previous)]

"""Where an owner's rows belong on one tab. No other row and no separator ever moves.

A row that is in order stays where it is, since passing a hand-made row can change which of them wins. The block as a
whole goes to its home, last or under its separator, only when it is new, has another home, or was pulled apart.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from itertools import pairwise

from renderer.errors import quoted
from renderer.pfsense import tree
from renderer.pfsense.changes import Move
from renderer.pfsense.kinds import Kind
from renderer.pfsense.order import staying
from renderer.pfsense.tabs import Line, Separator
from renderer.pusher.history import Standing
from renderer.shapes import Record


@dataclass
class Tab:
    """One tab's line, which lacks those of our rows that are new to it.

    `ours` is in the declared order, and `recorded` in that of the last apply. `hand_made` has the identities of rows.
    """

    kind: Kind
    line: Line
    ours: Mapping[str, Record]
    hand_made: AbstractSet[int]
    skipped: AbstractSet[str]
    adopted: AbstractSet[str]
    under: str
    recorded: Mapping[str, Standing]

    def __post_init__(self) -> None:
        self._keys = {id(row): key for key, row in self.ours.items()}
        self._current = [self._keys[id(item)] for item in self.line if id(item) in self._keys]
        self._active = [key for key in self._current if key not in self.skipped]
        self._has_new_home = self.under != next((standing.text for standing in self.recorded.values()), "")

    def arranged(self) -> tuple[Line, dict[str, Move]]:
        """The line with our rows in their places, and the moves that this takes, those of new rows too."""
        in_order = staying(self._current, list(self.ours), self.skipped)
        goes_home = self._has_new_home or self._above_separator(self._active) or self._is_pulled_apart(self._active)
        line = self._filled(set() if goes_home else in_order)
        before, after = self._others_above(self.line), self._others_above(line)
        moved = [key for key in self._active if key not in in_order or before[key] != after[key]]
        moved += sorted(self.ours.keys() - self._current)
        was, now = (self._places(side) if moved else {} for side in (self.line, line))
        return line, {key: Move(was.get(key), now[key]) for key in moved}

    def dragged(self, moved: Iterable[str]) -> set[str]:
        """Those of these rows whose move takes back what someone did on the firewall."""
        known = [key for key in self._active if key in self.recorded]
        if not self._has_new_home and (self._is_pulled_apart(known) or self._above_separator(known)):
            return set(known).intersection(moved)
        was, now, wanted = ({key: i for i, key in enumerate(keys)} for keys in (self.recorded, known, self.ours))
        return {
            key
            for key in set(known).intersection(moved)
            if any((was[key] < was[k]) == (wanted[key] < wanted[k]) != (now[key] < now[k]) for k in known)
        }

    def is_as_declared(self) -> bool:
        """Whether all our rows, the skipped ones too, are where they belong."""
        strays = self._has_new_home and self.skipped
        keys = self._current
        return keys == list(self.ours) and not (strays or self._above_separator(keys) or self._is_pulled_apart(keys))

    def is_redeclared(self) -> bool:
        """Whether the order or the home differs from that of the last apply."""
        common = [key for key in self.recorded if key in self.ours]
        return bool(common) and (self._has_new_home or common != [key for key in self.ours if key in self.recorded])

    def standings(self) -> dict[str, Standing]:
        """How our rows stand among the hand-made ones. A row that has a twin is no landmark."""
        names = {id(row): self.kind.key(row) for row in self._rows() if id(row) in self.hand_made}
        copies, found, below, passed = Counter(names.values()), {}, "", 0
        for row in self._rows():
            if id(row) in names:
                below, passed = names[id(row)] if copies[names[id(row)]] == 1 else below, passed + 1
            elif id(row) in self._keys:
                found[self._keys[id(row)]] = Standing(self.under, below, str(passed))
        return found

    def _rows(self) -> list[Record]:
        return [item for item in self.line if not isinstance(item, Separator)]

    def _is_pulled_apart(self, keys: Iterable[str]) -> bool:
        """Whether a hand-made row has come between rows that stood together, or is now below one that it was above."""
        passed, landmarks = 0, dict[str, int]()
        now = {}
        for row in self._rows():
            if id(row) in self.hand_made:
                passed += 1
                landmarks.setdefault(self.kind.key(row), passed)
            else:
                now[id(row)] = passed
        known = [(self.recorded[key], now[id(self.ours[key])]) for key in keys if key in self.recorded]
        return any(landmarks.get(was.below, 0) > above for was, above in known) or any(
            first.run == second.run and upper != lower for (first, upper), (second, lower) in pairwise(known)
        )

    def _separator(self, line: Line) -> int:
        return next(i for i, item in enumerate(line) if isinstance(item, Separator) and item.text == self.under)

    def _above_separator(self, keys: Iterable[str]) -> bool:
        above = self.line[: self._separator(self.line)] if self.under else []
        return not {self._keys.get(id(item)) for item in above}.isdisjoint(keys)

    def _home(self, line: Line) -> int:
        """The end of the tab, or the place under the separator and any other owners' rows that stand there."""
        if not self.under:
            return len(line)
        rest = range(self._separator(line) + 1, len(line))
        return next((i for i in rest if isinstance(line[i], Separator) or id(line[i]) in self.hand_made), len(line))

    def _filled(self, fixed: set[str]) -> Line:
        """The line with each of our other rows between the `fixed` ones that come before and after it."""
        rest: Line = []
        slots: dict[str, int] = {}
        for item in self.line:
            if key := self._keys.get(id(item)):
                slots[key] = len(rest)
            if not key or key in fixed or key in self.skipped:
                rest.append(item)
        limits = [slots[key] for key in reversed(list(self.ours)) if key in fixed]
        lowest, previous, inserted = 0 if fixed else self._home(rest), "", defaultdict(list)
        for key, row in self.ours.items():
            if key in fixed:
                lowest, previous = limits.pop() + 1, key
            elif key not in self.skipped:
                highest = limits[-1] if limits else len(rest)
                if fixed and key in slots:  # it passes as few rows as it can
                    lowest = min(max(slots[key], lowest), highest)
                elif fixed and self._goes_low(rest[lowest:highest], previous, is_last=not limits):
                    lowest = highest
                inserted[lowest].append(row)
        line: Line = []
        for index, item in enumerate(rest):
            line += [*inserted[index], item]
        return [*line, *inserted[len(rest)]]

    def _goes_low(self, gap: Line, previous: str, *, is_last: bool) -> bool:
        """Whether a new row takes the end of its gap. Following an adopted row must not put it above hand-made ones."""
        if is_last and (self.under or previous not in self.adopted):
            return False
        return not previous or any(id(item) in self.hand_made for item in gap)

    def _others_above(self, line: Line) -> dict[str, int]:
        found: dict[str, int] = {}
        for index, item in enumerate(line):
            if key := self._keys.get(id(item)):
                found[key] = index - len(found)
        return found

    def _places(self, line: Line) -> dict[str, str]:
        """Where each of our rows stands, in words."""
        pairs = pairwise([None, *line])
        return {self._keys[id(item)]: self._below(above) for above, item in pairs if id(item) in self._keys}

    def _below(self, above: Record | Separator | None) -> str:
        if above is None:
            return "first"
        if isinstance(above, Separator):
            return f"under the separator {quoted(above.text)}"
        if id(above) in self.hand_made:
            return f"below the hand-made {quoted(tree.text(above, 'descr') or self.kind.key(above))}"
        return f"below {self.kind.key(above)}"

"""A list in which the first match wins, as the GUI shows it: tabs of rows, with separators between them."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from renderer.pfsense import tree
from renderer.pfsense.storage import Path
from renderer.shapes import Record

SEPARATORS = "separator"


@dataclass(frozen=True, eq=False)
class Separator:
    """A heading between rows. `stored` is its record in the config, which counts the rows of its tab above it."""

    stored: Record

    @property
    def text(self) -> str:
        return " ".join(tree.text(self.stored, "text").split())

    @property
    def rows_above(self) -> int | None:
        found = re.fullmatch("fr([0-9]{1,9})", str(next(iter(self.stored.get("row") or []), "")))
        return int(found[1]) if found else None


# One tab from top to bottom.
Line = list[Record | Separator]


@dataclass(frozen=True, kw_only=True)
class OrderedBlock:
    """An owner's rows stand together on each tab, in their declared order. The separators lie beside the list.

    It is plain data, since the undo must find a row's tab on the firewall too.
    """

    tab_field: str = ""
    """The field that names a row's tab. Without one, the list is a single tab."""
    tab_flags: Mapping[str, str] = field(default_factory=dict)
    """The flags that put a row on another tab, with that tab's name."""

    def tab(self, row: Record) -> str:
        flagged = (tab for flag, tab in self.tab_flags.items() if flag in row)
        return next(flagged, tree.text(row, self.tab_field).lower())

    def lines(self, config: Record, path: Path) -> dict[str, Line]:
        """Each tab of the list at a path, made of the config's own records. Any other tab reads as empty."""
        lines: dict[str, Line] = defaultdict(list)
        for row in tree.rows(config, *path):
            lines[self.tab(row)].append(row)
        section = tree.get(config, *path[:-1], SEPARATORS)
        for tab, stored in _children(section if self.tab_field else {"": section}).items():
            lines[tab] = _woven(lines[tab], [Separator(record) for record in _children(stored).values()])
        return lines


def _children(node: object) -> dict[str, Record]:
    return {name: child for name, child in node.items() if isinstance(child, dict)} if isinstance(node, dict) else {}


def _woven(rows: Line, separators: list[Separator]) -> Line:
    """Rows with their separators. One that counts more rows than there are has no place, and is left out."""
    above = defaultdict(list)
    for separator in separators:
        above[separator.rows_above].append(separator)
    line: Line = []
    for count, row in enumerate(rows):
        line += [*above[count], row]
    return [*line, *above[len(rows)]]


def count_separators(line: Line) -> None:
    """Make each separator's record say where the line has it."""
    rows = 0
    for item in line:
        if not isinstance(item, Separator):
            rows += 1
        elif item.rows_above != rows:
            item.stored["row"] = [f"fr{rows}"]

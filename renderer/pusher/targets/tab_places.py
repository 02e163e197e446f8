"""Where rows stand on their tabs, in the terms by which `live/php/tabs.php` finds those places again."""

from collections import Counter
from collections.abc import Container
from itertools import chain, zip_longest

from renderer.pfsense import tree
from renderer.pfsense.tabs import SEPARATORS, Line, OrderedBlock, Separator
from renderer.pusher.targets.list_types import ListType
from renderer.shapes import Record

# How many rows or separators a row remembers on either side, to find its place again when some are gone or edited.
_NEIGHBOURS = 3
# A name, and 1 for what is above the row or 0 for what is below it.
_Neighbour = tuple[str, int]


class TabPlaces:
    """The tabs of the list with some name in a section. Rows are given by their identities."""

    def __init__(self, list_type: ListType, section: Record, name: str) -> None:
        self.type, self.block = list_type, list_type.block or OrderedBlock()
        self.separators = section.get(SEPARATORS)
        self._lines = self.block.lines(section, (name,))

    def sections(self) -> dict[int, tuple[str, int]]:
        """For each row, its tab and the number of separators above it."""
        found = {}
        for tab, line in self._lines.items():
            separators = 0
            for item in line:
                separators += isinstance(item, Separator)
                found[id(item)] = tab, separators
        return found

    def neighbours(self, leaving: Container[int]) -> dict[int, list[_Neighbour]]:
        """For each row that leaves its place, the names of what stays around it, the nearest first."""
        found = {}
        for line in (line for line in self._lines.values() if any(id(item) in leaving for item in line)):
            names, gap = [*self._names([item for item in line if id(item) not in leaving]), ["end"]], 0
            for item in line:
                if id(item) not in leaving:
                    gap += 1
                    continue
                above = [[(name, 1) for name in one] for one in reversed(names[max(0, gap - _NEIGHBOURS) : gap])]
                below = [[(name, 0) for name in one] for one in names[gap : gap + _NEIGHBOURS]]
                found[id(item)] = list(chain.from_iterable(filter(None, chain(*zip_longest(above, below)))))
        return found

    def _names(self, line: Line) -> list[list[str]]:
        """A row goes by its content, and in case that is edited, by a description that no other has."""
        descriptions = Counter(tree.text(item, "descr") for item in line if not isinstance(item, Separator))
        seen, result = Counter[str](), []
        for item in line:
            if isinstance(item, Separator):
                names = [f"={tree.text(item.stored, 'text')}"]
            else:
                text = tree.text(item, "descr")
                names = [self.type.hash(item), *([f"-{text}"] if descriptions[text] == 1 else [])]
            seen.update(names)
            result.append([f"{name}#{seen[name]}" for name in names])
        return result

"""Where a kind's entries are stored: as rows of a list, as single fields, or as marked blocks in a text."""

import base64
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from renderer.errors import PfgitopsError
from renderer.pfsense import tree
from renderer.shapes import Record

Path = tuple[str, ...]


class Storage:
    """The rows of the list at a kind's path. Subclasses store entries in other ways."""

    def records(self, config: Record, path: Path) -> list[Record]:
        """The stored entries, ours or not."""
        return tree.rows(config, *path)

    def reads(self, path: Path) -> Record:
        """The keys that a read must return of the section in which the path ends."""
        return {path[-1]: True}

    def from_fragment(self, node: Any) -> Any:
        """The record that a fragment holds at the path; None if it holds anything else."""
        return node


class SharedStorage(Storage, ABC):
    """A place that also holds what is no entry. Its records are copies, so each is written back by itself."""

    @abstractmethod
    def write(self, config: Record, path: Path, key: str, record: Record | None) -> None:
        """Store one entry, or remove it, and leave the rest of the place as it is."""

    def is_current(self, _config: Record, _path: Path, _key: str, _record: Record, /) -> bool:
        """Whether the stored entry fits the rest of the config."""
        return True


@dataclass(frozen=True)
class SectionFields(SharedStorage):
    """Fields of the settings section at the path. Each is an entry of its own, with a `name` and a `value`.

    A flag is on when its element exists, even if empty. Any other field counts only if it has text.
    With `one_row`, the section is the only row of a list, as the settings of most packages are.
    """

    names: tuple[str, ...]
    flags: tuple[str, ...] = ()
    one_row: bool = False

    def records(self, config: Record, path: Path) -> list[Record]:
        values = {name: tree.text(config, *path, name) for name in self.names}
        values |= {name: "yes" for name in self.flags if tree.get(config, *path, name) is not None}
        return [{"name": name, "value": value} for name, value in values.items() if value]

    def reads(self, path: Path) -> Record:
        return {path[-1]: dict.fromkeys(self.names, True)}

    def from_fragment(self, node: Any) -> Any:
        if not isinstance(node, dict) or len(node) != 1:
            return None
        ((name, value),) = node.items()
        return {"name": name, "value": value}

    def write(self, config: Record, path: Path, key: str, record: Record | None) -> None:
        section = dict(*tree.rows(config, *path)[:1]) if self.one_row else tree.make_section(config, *path)
        if record is None:
            section.pop(key, None)
        else:
            section[key] = "" if key in self.flags else record["value"]
        if self.one_row:
            tree.make_list(config, *path)[:1] = [section] if section else []


@dataclass(frozen=True, kw_only=True)
class MarkedBlocks(SharedStorage):
    """Blocks of lines in the base64 text at the path, one for each entry. A read returns no other part of the text.

    `begin` and `end` are the lines around a block, with `{}` for the entry's key.
    """

    begin: str
    end: str
    lines: Callable[[Record, Record], Iterable[str]]
    """The lines between them, given the record and the config."""
    parse: Callable[[str, list[str]], Record]
    """The record, given the key and those lines."""

    def pattern(self, key: str | None = None) -> str:
        """A regular expression for one block or for any, which PHP uses too. A block that lacks its end is none."""
        begin, end = (re.escape(line).replace("/", r"\/") for line in (self.begin, self.end))
        slot, any_key = re.escape("{}"), r"[^\s\/]+"
        first = begin.replace(slot, f"(?P<key>{re.escape(key) if key else any_key})")
        inner = rf"(?!{begin.replace(slot, any_key)}).*\n"
        return rf"(?m:^{first}[ \t\r]*\n(?:{inner})*?{end.replace(slot, '(?P=key)')}(?=[ \t\r]*$))"

    def blocks(self, encoded: Any) -> dict[str, str]:
        """The blocks of a stored text, by key. Copies of one block count as one that was edited."""
        found: dict[str, list[str]] = {}
        for match in re.finditer(self.pattern(), _decoded(encoded)):
            found.setdefault(match["key"], []).append(match[0])
        return {key: "\n".join(copies) for key, copies in found.items()}

    def others(self, config: Record, path: Path) -> str:
        """The text without the blocks, as far as it was read."""
        return re.sub(self.pattern(), "", _decoded(tree.get(config, *path)))

    def records(self, config: Record, path: Path) -> list[Record]:
        blocks = self.blocks(tree.get(config, *path))
        return [self.parse(key, [line.strip() for line in text.split("\n")[1:-1]]) for key, text in blocks.items()]

    def reads(self, path: Path) -> Record:
        return {path[-1]: self.pattern()}

    def is_current(self, config: Record, path: Path, key: str, record: Record, /) -> bool:
        return self.blocks(tree.get(config, *path)).get(key, "").split() == self._block(config, key, record).split()

    def write(self, config: Record, path: Path, key: str, record: Record | None) -> None:
        try:
            base64.b64decode("".join(tree.text(config, *path).split()), validate=True)
        except ValueError:
            raise PfgitopsError(f"{'/'.join(path)} is not base64, so it was left alone. Save it in the GUI.") from None
        block = self._block(config, key, record) if record else ""
        text = _with_block(_decoded(tree.get(config, *path)), self.pattern(key), block)
        tree.make_section(config, *path[:-1])[path[-1]] = base64.b64encode(text.encode("latin-1")).decode()

    def _block(self, config: Record, key: str, record: Record) -> str:
        return "\n".join([self.begin.format(key), *self.lines(record, config), self.end.format(key)])


def _decoded(encoded: Any) -> str:
    """A base64 text with one character for each byte, so that others' lines are written back as they were."""
    try:
        return base64.b64decode(encoded if isinstance(encoded, str) else "").decode("latin-1")
    except ValueError:
        return ""


def _with_block(text: str, pattern: str, block: str) -> str:
    """The text with a block replaced, added last, or removed if empty. `pfgitops_with_block` does the same."""
    first, *rest = re.split(rf"\n{pattern}", f"\n{text}" if text else "")[::2]
    return "".join([first, f"\n{block}" if block else "", *rest])[1:]

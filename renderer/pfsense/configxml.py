"""Reading config.xml as pfSense does, remembering which bytes each element came from.

This drives expat itself, because pfSense's result depends on where CDATA sections and entities break the text, and
because edits must leave all other bytes alone. xmltodict reports neither.
"""

import re
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

from renderer.errors import fatal
from renderer.pfsense.dialect import LIST_TAGS, PORTABLE, Dialect, dialect_of
from renderer.shapes import Record

MAX_DEPTH = 100
MAX_ELEMENTS = 1_000_000
_START_TAG = re.compile(rb"""<(?:[^>"']++|"[^"]*"|'[^']*')*+>""")
_VERSION = re.compile(rb"<version>\s*([0-9.]+)\s*</version>")
# libxml2 hands text to pfSense in pieces: a CDATA section, an entity, or a run of ASCII or of other text.
_PIECE = re.compile(
    r"<!\[CDATA\[(?P<cdata>.*?)\]\]>|<!--.*?-->|<\?.*?\?>|(?P<entity>&[^;]*;)"
    r"|(?P<text>[^<&\r\x80-\U0010ffff]+|[^<&\r]+)|\r",
    re.DOTALL,
)


@dataclass(slots=True)
class Element:
    """An element's value, and its offsets: `start<tag>inner_start … inner_end</tag>end`."""

    tag: str
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    value: Any = ""
    children: list["Element"] = field(default_factory=list)


@dataclass(frozen=True)
class ConfigXml:
    """A parsed config.xml."""

    data: bytes
    root: Element
    dialect: Dialect

    @property
    def config(self) -> Record:
        """What PHP sees as `$config`."""
        return self.root.value if isinstance(self.root.value, dict) else {}


def parse(data: bytes, name: object, dialect: Dialect | None = None) -> ConfigXml:
    """Read a config.xml in the dialect that its `<version>` implies; refuse what pfSense would refuse."""
    if b"---- BEGIN config.xml ----" in data[:200]:
        raise fatal("is an encrypted backup. Download it again with 'Encrypt this configuration file' off.", name)
    if b"\0" in data[:4]:
        raise fatal("is in an encoding that cannot be read. Save it as UTF-8.", name)
    version = _VERSION.search(data)
    reader = _Reader(data, name, dialect or dialect_of(version[1].decode() if version else ""))
    try:
        reader.parser.Parse(data, True)  # noqa: FBT003 - expat takes no keywords
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code)
        raise fatal(
            f"is not well-formed XML: {reason}. Use a backup as pfSense wrote it.", name, error.lineno
        ) from None
    root = reader.open[0].children[0]
    if root.tag != "pfsense":
        raise fatal(f"its root is <{root.tag}>, not <pfsense>. Use a full backup, not that of one area.", name)
    return ConfigXml(data, root, reader.dialect)


class _Reader:
    def __init__(self, data: bytes, name: object, dialect: Dialect) -> None:
        self.data, self.name, self.dialect = data, name, dialect
        self.open = [Element("", 0, 0)]
        self.count = 0
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.StartDoctypeDeclHandler = lambda *_: self._refuse("has a DOCTYPE. Remove it.")

    def _refuse(self, message: str, offset: int | None = None) -> None:
        line = self.parser.CurrentLineNumber if offset is None else self.data.count(b"\n", 0, offset) + 1
        raise fatal(message, self.name, line)

    def _start(self, tag: str, _attributes: object) -> None:
        self.count += 1
        if len(self.open) > MAX_DEPTH or self.count > MAX_ELEMENTS:
            self._refuse(f"is past the limit of {MAX_DEPTH} levels or {MAX_ELEMENTS:,} elements. Is it a config.xml?")
        start = self.parser.CurrentByteIndex
        start_tag = _START_TAG.match(self.data, start)
        element = Element(tag.lower(), start, start_tag.end() if start_tag else start)
        self.open[-1].children.append(element)
        self.open.append(element)

    def _end(self, _tag: str) -> None:
        element = self.open.pop()
        if self.data.endswith(b"/>", element.start, element.inner_start):
            element.inner_end = element.end = element.inner_start
        else:
            element.inner_end = self.parser.CurrentByteIndex
            element.end = self.data.index(b">", element.inner_end) + 1
        if element.children:
            element.value = self._gather(element)
        else:
            element.value = self._text(element.inner_start, element.inner_end)

    def _gather(self, parent: Element) -> Any:
        record: Record = {}
        offset = parent.inner_start
        for child in parent.children:
            if self._text(offset, child.start):
                self._refuse(f"<{parent.tag}> has text before <{child.tag}>, which pfSense refuses. Remove it.", offset)
            if child.tag in LIST_TAGS:
                record.setdefault(child.tag, []).extend([child.value] if child.value else [])
            elif child.tag in record:
                self._refuse(f"<{child.tag}> is repeated, which pfSense refuses. Remove one.", child.start)
            else:
                record[child.tag] = child.value
            offset = child.end
        return self._text(offset, parent.inner_end) or record

    def _text(self, start: int, end: int) -> str:
        raw = self.data[start:end]
        if not raw.strip():
            return ""
        text = ""
        for match in _PIECE.finditer(raw.decode()):
            piece = PORTABLE.unescape(match["entity"]) if match["entity"] else match["cdata"] or match["text"]
            piece = (piece or "").strip("\t\n\r")
            if text or piece.strip(" "):
                text += self.dialect.unescape(piece)
        return text

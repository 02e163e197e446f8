"""A config.xml file as the target. Bytes outside what changes stay as they were."""

import hashlib
import json
import logging
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from renderer.errors import PfgitopsError, StaleError, fatal
from renderer.files import decode_as, locked, read_bytes, replace_files
from renderer.pfsense import configxml, tree
from renderer.pfsense.configxml import ConfigXml, Element
from renderer.pusher.model import Applied, FirewallState, ServiceState, Transaction
from renderer.pusher.targets.edits import are_alike
from renderer.pusher.targets.storable import unstorable_text
from renderer.services.registry import SERVICES
from renderer.shapes import Record

# Replaces the bytes from one offset to another.
_Splice = tuple[int, int, bytes]
log = logging.getLogger(__name__)


class FileTarget:
    """A backup file, or the config.xml of a firewall that is not running."""

    is_live = False

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        self._document: ConfigXml | None = None

    def connection(self) -> list[tuple[str, str]]:
        return [("File", self.name)]

    def read_ahead(self) -> None:
        """Do nothing: parsing a file in a thread would be no faster."""

    def read(self) -> FirewallState:
        saved = read_bytes(self.path)
        document = self._parsed(saved)
        services = {name: ServiceState(service.is_listed(document.config)) for name, service in SERVICES.items()}
        return FirewallState(document.config, _digest(saved), services)

    def check(self, transaction: Transaction) -> None:
        """Do nothing: a file takes a change of any size."""

    def write(self, transaction: Transaction) -> Applied:
        document = self._parsed(self._unchanged(transaction))
        if not self.path.stat().st_mode & stat.S_IWUSR:  # replacing a file asks only the folder's permission
            raise fatal("is read-only, so it was left alone. Apply to a copy, or make it writable.", self.path)
        if problems := unstorable_text(transaction, document.dialect):
            raise PfgitopsError(*problems)
        data = patched(document, transaction.after)
        if tree.as_reloaded(configxml.parse(data, self.path, document.dialect).config) != tree.as_reloaded(
            transaction.after
        ):
            raise fatal("would not read back as it was written, so it was left alone. Use plainer text.", self.path)
        with locked(self.path.resolve().parent):
            if (encoding := _encoding(self._unchanged(transaction))) != "utf-8":
                data = data.decode().encode(encoding)
                log.warning("%s stays in %s. Save it as UTF-8 before pfSense restores it.", self.path, encoding.upper())
            replace_files({self.path.resolve(): data}, durable=True)
        return Applied(_digest(data), {})

    def _unchanged(self, transaction: Transaction) -> bytes:
        data = read_bytes(self.path)
        if _digest(data) != transaction.before.digest:
            message = "was saved by someone else since it was read; nothing was changed. Run this again."
            raise StaleError(*fatal(message, self.path).problems)
        return data

    def _parsed(self, saved: bytes) -> ConfigXml:
        encoding = _encoding(saved)
        data = saved if encoding == "utf-8" else decode_as(saved, encoding, self.path).encode()
        if self._document is None or self._document.data != data:
            self._document = configxml.parse(data, self.path)
        return self._document


def _encoding(data: bytes) -> str:
    """The codec that writes the file back as it was. Looking past any byte order mark gives one that keeps it."""
    return json.detect_encoding(data[4:8])


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def patched(document: ConfigXml, after: Record) -> bytes:
    """The document's bytes, with only the elements that differ from `after` rewritten."""
    pieces, offset = [], 0
    for start, end, text in sorted(_Patcher(document).element(document.root, after, 0), key=lambda splice: splice[:2]):
        pieces += [document.data[offset:start], text]
        offset = end
    return b"".join([*pieces, document.data[offset:]])


class _Patcher:
    """Computes the byte splices that turn config.xml into a new config, keeping its layout.

    Every element that it adds or removes takes the line break and indentation before it along.
    """

    def __init__(self, document: ConfigXml) -> None:
        self.data, self.dialect = document.data, document.dialect
        layout = re.match(rb"(\r?\n)([ \t]*)", self.data[document.root.inner_start :][:100])
        self.newline, self.indent = (layout[1].decode(), layout[2].decode() or "\t") if layout else ("\n", "\t")

    def element(self, element: Element, after: Any, depth: int) -> Iterator[_Splice]:
        if element.value == after:
            return
        if not (isinstance(element.value, dict) and isinstance(after, dict)):
            yield element.start, element.end, self._text(element.tag, [after], depth).lstrip()
            return
        for tag in element.value | after:
            children = [child for child in element.children if child.tag == tag]
            if tag not in after:
                yield from map(self._removal, children)
            elif isinstance(after[tag], list):
                yield from self._list(element, tag, after[tag], depth + 1)
            elif children:
                yield from self.element(children[0], after[tag], depth + 1)
            else:
                yield element.children[-1].end, element.children[-1].end, self._text(tag, [after[tag]], depth + 1)

    def _list(self, parent: Element, tag: str, after: list[Any], depth: int) -> Iterator[_Splice]:
        rows = [child for child in parent.children if child.tag == tag and child.value]
        for old, new in tree.differing_runs([row.value for row in rows], after):
            if len(old) == len(new) and all(are_alike(rows[i].value, after[j]) for i, j in zip(old, new, strict=True)):
                for i, j in zip(old, new, strict=True):
                    yield from self.element(rows[i], after[j], depth)
                continue
            yield from (self._removal(rows[i]) for i in old)
            if old.stop:
                offset = rows[old.stop - 1].end
            else:
                offset = self._removal(rows[0])[0] if rows else parent.children[-1].end
            yield offset, offset, self._text(tag, after[new.start : new.stop], depth)

    def _removal(self, element: Element) -> _Splice:
        start = element.start
        while self.data[start - 1] in b" \t\r\n":
            start -= 1
        return start, element.end, b""

    def _text(self, tag: str, values: list[Any], depth: int) -> bytes:
        lines = (line for value in values for line in self.dialect.element(tag, tree.as_reloaded(value), depth))
        return "".join(self.newline + self.indent * line.index("<") + line.lstrip("\t") for line in lines).encode()

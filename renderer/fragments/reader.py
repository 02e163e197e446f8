"""Fragments back into entries. Nothing is trusted: each file is validated as its definition was."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from xml.parsers import expat

import xmltodict

from renderer.errors import Problems, Where, fatal
from renderer.exposure.assertions import Assertion
from renderer.fragments import layout
from renderer.fragments.carried import CARRIED_ASSERTIONS, CARRIED_PROBES
from renderer.fragments.claims_file import read_claims
from renderer.fragments.probes import ProbeSpec
from renderer.pfsense.addresses import full_name
from renderer.pfsense.dialect import LIST_TAGS, PORTABLE
from renderer.pfsense.kinds import Entry, Kind
from renderer.services.registry import KINDS
from renderer.shapes import Record

_RENDER_AGAIN = "Run `pfgitops render` again."
_PROLOG = re.compile(r"\s*(<\?xml[^>]*\?>)?\s*(<!--([^-]|-[^-])*+-->\s*)*+<(?![!?])")
_MAX_DEPTH = 20
MAX_TAGS = 500_000


@dataclass(frozen=True)
class Fragments:
    """The entries that one owner wants, by name, its claims to the controller's, and its assertions and probes."""

    owner: str
    entries: dict[str, Entry]
    claims: frozenset[str] = frozenset()
    assertions: tuple[Assertion, ...] = ()
    probes: tuple[ProbeSpec, ...] = ()


def read_fragments(files: Mapping[str, bytes], folder: str) -> Fragments:
    """Read a folder's files, given by their paths within it. `folder` is how messages name it."""
    if layout.MARKER not in files:
        raise fatal(f"holds no {layout.MARKER}, so it is not a folder of fragments. Run `pfgitops render`.", folder)
    owner = layout.read_json_file(files[layout.MARKER], f"{folder}/{layout.MARKER}")["owner"]
    problems = Problems()
    entries, claims = {}, frozenset[str]()
    for path in sorted(files):
        if path == layout.CLAIMS:
            claims = read_claims(files[path], owner, Where(problems, f"{folder}/{path}"))
        elif path not in (layout.MARKER, *layout.CARRIED) and not layout.is_bystander(path):
            entry = _read_file(path, files[path], Where(problems, f"{folder}/{path}"))
            if entry:
                entries[path.removesuffix(".xml")] = entry
    assertions = CARRIED_ASSERTIONS.read(files, folder, problems)
    probes = CARRIED_PROBES.read(files, folder, problems)
    problems.stop_on_errors()
    return Fragments(owner, entries, claims, assertions, probes)


def _read_file(path: str, data: bytes, where: Where) -> Entry | None:
    kind = KINDS.get(path.rpartition("/")[0])
    if kind is None or not path.endswith(".xml"):
        where.error(f"is not a fragment of a known kind ({', '.join(KINDS)}). Move it out of this folder.")
        return None
    entry = read_fragment(kind, layout.text_of(data, where.file), where)
    if entry and f"{entry.name}.xml" != path:
        where.error(f"holds {entry.key!r}, which belongs in {entry.name}.xml. {_RENDER_AGAIN}")
    return entry


def read_fragment(kind: Kind, text: str, where: Where, fix: str = _RENDER_AGAIN) -> Entry | None:
    """The entry in one fragment; None if it is at fault."""
    known = len(where.problems)
    root = _parse(text, where, fix)
    raw = None if root is None else _descend(kind, _plain("pfsense", root, 0))
    if root is not None and raw is None:
        place = "/".join((*(kind.parent.path if kind.parent else ()), *kind.path))
        where.error(f"must hold one {kind.noun} at {place}, and nothing else. {fix}")
    record = None if raw is None else kind.fields.read(raw, where)
    if root is None or record is None or any(problem.severity == "error" for problem in where.problems[known:]):
        return None
    kind.check(record, where)
    notes = {name[1:]: " ".join(value.split()) for name, value in root.items() if name.startswith("@")}
    sources = tuple(source for source in notes.pop("sources", "").split(", ") if source)
    return Entry(kind, record, sources, notes)


def _parse(text: str, where: Where, fix: str) -> Record | None:
    if not _PROLOG.match(text):
        where.error(f"must start with <pfsense>, and have no DOCTYPE. {fix}")
        return None
    if text.count("<") > MAX_TAGS:
        where.error(f"holds more than the limit of {MAX_TAGS:,} tags. Split its entry.")
        return None
    try:
        root = xmltodict.parse(text, force_list=LIST_TAGS).get("pfsense")
    except expat.ExpatError as error:
        where.line = error.lineno
        where.error(f"is not well-formed XML: {expat.ErrorString(error.code)}. {fix}")
        return None
    if not isinstance(root, dict):
        where.error(f"holds no entry under a <pfsense> root. {fix}")
        return None
    return root


def _plain(tag: str, node: Any, depth: int) -> Any:
    """What xmltodict gave, as a definition would be typed: references in place of attributes, and CDATA unescaped."""
    if isinstance(node, str):
        return PORTABLE.unescape(node) if PORTABLE.in_cdata(tag) else node
    if isinstance(node, list):
        return [_plain(tag, item, depth) for item in node]
    if node is None:
        return None
    if depth > _MAX_DEPTH:
        return [[]]  # fits no field, so it is reported with its place
    return {
        name.removeprefix("@"): _plain(name, child, depth + 1)
        for name, child in node.items()
        if not name.startswith("@") or (depth and name in ("@secret", "@certificate"))
    }


def _descend(kind: Kind, node: Any) -> Any:
    """The entry's record, if the tree holds that alone. Around a nested entry, its parent's name may stand too."""
    parent = None
    if kind.parent:
        holder = _descend(kind.parent, node)
        if not isinstance(holder, dict):
            return None
        parent, node = full_name(holder), {tag: holder[tag] for tag in holder if tag not in ("host", "domain")}
    for tag in kind.path:
        node = node[tag] if isinstance(node, dict) and list(node) == [tag] else None
        if isinstance(node, list):
            node = node[0] if len(node) == 1 else None
    return node | {"parent": parent} if kind.parent and isinstance(node, dict) else kind.storage.from_fragment(node)

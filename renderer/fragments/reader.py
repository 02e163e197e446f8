"""Fragments back into entries. Nothing is trusted: each file is validated as its definition was."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from renderer.errors import Problems, Where, fatal
from renderer.exposure.assertions import Assertion
from renderer.fragments import layout
from renderer.fragments.carried import CARRIED_ASSERTIONS, CARRIED_PROBES
from renderer.fragments.claims_file import read_claims
from renderer.fragments.parsing import parse_fragment
from renderer.fragments.probes import ProbeSpec
from renderer.pfsense.addresses import full_name
from renderer.pfsense.kinds import Entry, Kind
from renderer.services.registry import KINDS

_RENDER_AGAIN = "Run `pfgitops render` again."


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
    document = parse_fragment(text, where, fix)
    if document is None:
        return None
    raw = _descend(kind, document.content)
    if raw is None:
        place = "/".join((*(kind.parent.path if kind.parent else ()), *kind.path))
        where.error(f"must hold one {kind.noun} at {place}, and nothing else. {fix}")
        return None
    record = kind.fields.read(raw, where)
    if record is None or any(problem.severity == "error" for problem in where.problems[known:]):
        return None
    kind.check(record, where)
    notes = {name: " ".join(value.split()) for name, value in document.attributes.items()}
    sources = tuple(source for source in notes.pop("sources", "").split(", ") if source)
    return Entry(kind, record, sources, notes)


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

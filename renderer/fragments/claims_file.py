"""The claims file: the entries that kubernetes-pfsense-controller made, which an owner's first apply takes over."""

import re
from collections.abc import Iterable

from renderer.errors import Where, quoted
from renderer.fragments import layout
from renderer.pfsense.kinds import Kind
from renderer.services.registry import KINDS
from renderer.shapes import Record

_CLAIM = re.compile(f"({'|'.join(KINDS)})/.*", re.DOTALL)


def claim_of(kind: Kind, record: Record) -> str:
    """How the file lists a record."""
    return f"{kind.folder}/{(kind.claim or kind.key)(record)}"


def claims_file(owner: str, claims: Iterable[str]) -> bytes:
    """The content of the file."""
    return layout.json_file({"format": layout.FORMAT, "owner": owner, "entries": sorted(set(claims))})


def read_claims(data: bytes, owner: str, where: Where) -> frozenset[str]:
    """The claims in the file, which must be this owner's."""
    content = layout.read_json_file(data, where.file)
    if content["owner"] != owner:
        where.error(
            f"is for the owner {content['owner']!r}, but the fragments are for {owner!r}. "
            "Correct its owner, or delete it if the migration is done."
        )
    entries = content.get("entries")
    if not isinstance(entries, list):
        where.error("has no list of `entries`. Restore it from git.")
        return frozenset()
    for index, entry in enumerate(entries):
        if not (isinstance(entry, str) and _CLAIM.fullmatch(entry)):
            where.at("entries").at(index).error(
                f"{quoted(entry)} is not an entry of a known kind. Write it like haproxy/backends/web, or remove it."
            )
    return frozenset(map(str, entries))

"""What a folder of fragments holds besides the fragments."""

import json
import re
from collections.abc import Sequence
from typing import Any

from renderer.errors import fatal
from renderer.files import MAX_FILE_BYTES, decode

FORMAT = 1
MAX_BYTES = 10_000_000
MARKER = "pfgitops.json"
CLAIMS = "claims.json"
ASSERTIONS = "assertions.json"
PROBES = "probes.json"
CARRIED = (ASSERTIONS, PROBES)
OWNER_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,52}"


def marker(owner: str, faults: Sequence[str] = ()) -> bytes:
    """The content of the marker file. `faults` are the errors that `--keep-going` passed over, for the review."""
    return json_file({"format": FORMAT, "owner": owner} | ({"faults": list(faults)} if faults else {}))


def json_file(content: dict[str, Any]) -> bytes:
    """A small JSON file that diffs well."""
    return (json.dumps(content, indent=2) + "\n").encode()


def text_of(data: bytes, name: object) -> str:
    """The text of one of the folder's files."""
    if len(data) > MAX_BYTES:
        raise fatal(f"is larger than the limit of {MAX_BYTES // 10**6} MB for a rendered file. Split its entry.", name)
    return decode(data, name)


def check_total(size: int, folder: object) -> None:
    """Refuse a folder whose files are too large together."""
    if size > MAX_FILE_BYTES:
        raise fatal(f"is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Is it the right folder?", folder)


def read_json_file(data: bytes, name: object) -> dict[str, Any]:
    """The content of one of our JSON files, checked for its format version and owner."""
    try:
        content = json.loads(text_of(data, name))
    except (ValueError, RecursionError) as error:
        raise fatal("is not valid JSON. Restore it from git.", name, getattr(error, "lineno", 0)) from None
    owner = content.get("owner") if isinstance(content, dict) else None
    if not (isinstance(owner, str) and re.fullmatch(OWNER_PATTERN, owner)):
        raise fatal("names no valid owner. Restore it from git.", name)
    if type(content.get("format")) is not int:
        raise fatal("has no format number. Restore it from git.", name)
    if content["format"] != FORMAT:
        raise fatal(f"has format {content['format']}; this pfgitops reads {FORMAT}. Upgrade pfgitops.", name)
    return dict(content)


def is_bystander(path: str) -> bool:
    """Whether a file may lie among the fragments without being one: a dotfile or a README."""
    return "/." in f"/{path}" or path.lower() in ("readme", "readme.md", "readme.txt")

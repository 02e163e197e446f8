"""What a folder of fragments holds besides the fragments."""

import json
import re
from typing import Any

from renderer.errors import fatal
from renderer.files import decode

FORMAT = 1
MARKER = "pfgitops.json"
CLAIMS = "claims.json"
OWNER_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,52}"


def marker(owner: str) -> bytes:
    """The content of the marker file."""
    return json_file({"format": FORMAT, "owner": owner})


def json_file(content: dict[str, Any]) -> bytes:
    """A small JSON file that diffs well."""
    return (json.dumps(content, indent=2) + "\n").encode()


def read_json_file(data: bytes, name: object) -> dict[str, Any]:
    """The content of one of our JSON files, checked for its format version and owner."""
    try:
        content = json.loads(decode(data, name))
    except (ValueError, RecursionError) as error:
        raise fatal("is not valid JSON. Restore it from git.", name, getattr(error, "lineno", 0)) from None
    if not isinstance(content, dict) or not re.fullmatch(OWNER_PATTERN, str(content.get("owner", ""))):
        raise fatal("names no valid owner. Restore it from git.", name)
    if content.get("format") != FORMAT:
        raise fatal(f"has format {content.get('format')!r}; this pfgitops reads {FORMAT}. Upgrade pfgitops.", name)
    return content | {"owner": str(content["owner"])}


def is_bystander(path: str) -> bool:
    """Whether a file may lie among the fragments without being one: a dotfile or a README."""
    return "/." in f"/{path}" or path.lower() in ("readme", "readme.md", "readme.txt")

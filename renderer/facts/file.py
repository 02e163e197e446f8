"""The facts as a file: JSON with sorted keys, a version and a checksum."""

import hashlib
import json
from typing import Any

from renderer.errors import Problems, Where, fatal, quoted
from renderer.facts.fields import ALLOWED
from renderer.facts.model import ORDERED, OURS, PLACEHOLDER_FIELDS, FirewallFacts
from renderer.files import decode
from renderer.pfsense.dialect import LIST_TAGS
from renderer.shapes import Record

VERSION = 1
MAX_BYTES = 20_000_000
WRITE_AGAIN = "Run `pfgitops facts`, and commit the result."
_PLACEHOLDER = dict.fromkeys(PLACEHOLDER_FIELDS, True)
_WITH_PLACEHOLDERS = {kind.path for kind in ORDERED}


def facts_file(facts: FirewallFacts) -> bytes:
    """The content of the file."""
    content = {"version": VERSION, "firewall": facts.config, "checksum": _checksum(facts.config)}
    return (json.dumps(content, indent=2, sort_keys=True, ensure_ascii=False) + "\n").encode()


def read_facts(data: bytes, name: object) -> FirewallFacts:
    """The facts in a file's content. Anything that `facts_file` could not have written is an error."""
    if len(data) > MAX_BYTES:
        raise fatal(f"is larger than the limit of {MAX_BYTES // 10**6} MB for facts. Is it the right file?", name)
    try:
        content = json.loads(decode(data, name))
    except (ValueError, RecursionError) as error:
        raise fatal(f"is not valid JSON. {WRITE_AGAIN}", name, getattr(error, "lineno", 0)) from None
    if not isinstance(content, dict) or type(version := content.get("version")) is not int:
        raise fatal(f"has no whole number as its `version`, so it is not a file of facts. {WRITE_AGAIN}", name)
    if version != VERSION:
        raise fatal(f"has version {version}; this pfgitops reads {VERSION}. Upgrade pfgitops.", name)
    where = Where(Problems(), str(name))
    _check(content.get("firewall"), ALLOWED, (), where.at("firewall"))
    if not where.problems and not content["firewall"].get("interfaces"):
        where.error(f"lists no interfaces. {WRITE_AGAIN}")
    where.problems.stop_on_errors()
    if content.get("checksum") != _checksum(content["firewall"]):
        raise fatal(f"does not match its `checksum`, as after an edit by hand or a merge. {WRITE_AGAIN}", name)
    return FirewallFacts(content["firewall"])


def _checksum(config: Record) -> str:
    """Of the values, whatever their layout.

    The analysis leaves out a rule that pfSense would not understand, so a slip such as `WAN` would close what is open.
    """
    return hashlib.sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()[:16]


def _check(node: Any, allowed: Any, path: tuple[str, ...], where: Where) -> None:
    if not isinstance(node, dict if isinstance(allowed, dict) else str):
        where.error(f"must be {'a mapping' if isinstance(allowed, dict) else 'text'}. {WRITE_AGAIN}")
        return
    if isinstance(node, str):
        return
    if path in _WITH_PLACEHOLDERS and OURS in node:
        allowed = _PLACEHOLDER
    for tag, value in node.items():
        if (rule := allowed.get(tag) or allowed.get("*")) is None:
            where.error(f"has the unknown field {quoted(tag)}. Upgrade pfgitops if a newer one wrote it. {WRITE_AGAIN}")
        elif tag not in LIST_TAGS:
            _check(value, rule, (*path, tag), where.at(tag))
        elif isinstance(value, list):
            for index, item in enumerate(value):
                _check(item, rule, (*path, tag), where.at(tag).at(index))
        else:
            where.at(tag).error(f"must be a list. {WRITE_AGAIN}")

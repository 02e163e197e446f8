"""Reads a configuration as PHP holds it, where an empty container is a string and a leaf may be of any type."""

import base64
import binascii
import ipaddress
import xml.etree.ElementTree as ET
from typing import Any

Tree = dict[str, Any]


def find(node: Any, path: str) -> Any:
    """Return the value at a path such as `frr/config/0/enable`, or None."""
    for step in path.split("/"):
        if isinstance(node, list):
            node = {str(index): child for index, child in enumerate(node)}
        node = node.get(step) if isinstance(node, dict) else None
    return node


def text(node: Any, path: str) -> str:
    """Return a leaf as PHP would put it in a string."""
    value = find(node, path)
    if isinstance(value, bool):
        return "1" if value else ""
    return str(value) if isinstance(value, str | int | float) else ""


def rows(node: Any, path: str) -> list[Tree]:
    """Return the records of a list; one with gaps in its keys arrives as a mapping."""
    value = find(node, path) or []
    return [row for row in (value.values() if isinstance(value, dict) else value) if isinstance(row, dict)]


def present(node: Any, path: str) -> bool:
    """Test a flag that is on whenever its element exists."""
    return find(node, path) is not None


def yes(node: Any, path: str) -> bool:
    """Test a flag that is on only for the text `yes`."""
    return text(node, path) == "yes"


def filled(node: Any, path: str) -> bool:
    """Test a flag as PHP's `!empty` does, so that `no` is on."""
    return text(node, path) not in {"", "0"}


def decoded(node: Any, path: str) -> str:
    """Return the text of a base64 field."""
    try:
        return base64.b64decode(text(node, path) + "==").decode(errors="replace")
    except (binascii.Error, ValueError):
        return ""


def xml(tag: str, value: Tree) -> str:
    """Return the element that PHP would read as this value."""
    return ET.tostring(_element(tag, value), encoding="unicode")


def _element(tag: str, value: Tree | str) -> ET.Element:
    element = ET.Element(tag)
    if isinstance(value, str):
        element.text = value
    else:
        element.extend(_element(k, row) for k, v in value.items() for row in (v if isinstance(v, list) else [v]))
    return element


def ip_version(value: str) -> int | None:
    """Return 4 or 6 for an IP address, and None for anything else."""
    try:
        return ipaddress.ip_address(value).version
    except ValueError:
        return None

"""The names of rules and forwards, which pfSense lacks, and the ids that follow from a name.

Ours stands at the start of the description, since the GUI keeps that and drops any element that it does not know.
A row without one is named after an id that it has, so that it can be imported and adopted.
"""

import hashlib
import re

from renderer.pfsense import tree
from renderer.shapes import Record

LINK = "associated-rule-id"
# The GUI cuts a linked rule's description to 62 bytes, and the name must survive that.
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,51}"
LINK_PATTERN = r"nat_([0-9a-f]{13,14})\.([0-9]{8})"
# Above pfSense's built-in trackers, below the GUI's (the time since 2014), and within a signed 32-bit number.
_TRACKERS = range(1_100_000_000, 1_380_000_000)
_NAMED = re.compile(rf"(?:NAT )?\[git:({NAME_PATTERN})\] *")


def described(name: str, text: str = "", *, is_linked: bool = False) -> str:
    """The description that gives a row this name. A forward's linked rule starts with NAT, as the GUI's do."""
    return f"{'NAT ' if is_linked else ''}[git:{name}] {text}".strip()


def given_name(row: Record) -> str:
    """The name at the start of a row's description; empty if there is none."""
    found = _NAMED.match(tree.text(row, "descr"))
    return found[1] if found else ""


def without_name(description: str) -> str:
    """What follows the name in a description."""
    found = _NAMED.match(description)
    return description[found.end() :] if found else description


def rule_key(rule: Record) -> str:
    """A rule's name. A hand-made one is named after its forward's link, its tracker, or what it matches."""
    tracker = tree.text(rule, "tracker")
    return given_name(rule) or _link_name(rule) or f"rule-{tracker if tracker.isdecimal() else _match_digest(rule)}"


def forward_key(forward: Record) -> str:
    """A forward's name, which is also that of its linked rule."""
    return given_name(forward) or _link_name(forward) or f"forward-{_match_digest(forward)}"


def tracker_for(name: str) -> str:
    """The tracker of a new rule of this name. A stored rule keeps the one that it has."""
    if found := re.fullmatch("rule-(1[4-9][0-9]{8})", name):
        return found[1]
    return str(_TRACKERS[int(_digest(name), 16) % len(_TRACKERS)])


def link_for(name: str) -> str:
    """The id that joins the forward of this name to its rule. An imported forward's name holds the id that it had."""
    if re.fullmatch(LINK_PATTERN, link := name.replace("nat-", "nat_", 1).replace("-", ".")):
        return link
    digest = _digest(name)
    return f"nat_{digest[:14]}.{int(digest[14:], 16) % 10**8:08}"


def _link_name(row: Record) -> str:
    found = re.fullmatch(LINK_PATTERN, tree.text(row, LINK))
    return f"nat-{found[1]}-{found[2]}" if found else ""


def _match_digest(row: Record) -> str:
    ends = [sorted(map(str, tree.leaves(row.get(end, "")))) for end in ("source", "destination")]
    return f"x{_digest(repr([tree.text(row, 'interface'), tree.text(row, 'protocol'), ends]))[:10]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

"""The connections that outlive a rule or forward: a reload ends none, and pf looks at its states before its rules."""

from renderer.errors import Problems, Where
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.services.filter.kinds import FIREWALL_RULE, PORT_FORWARD
from renderer.services.filter.rules.describe import DESCRIBED
from renderer.services.filter.rules.names import LINK
from renderer.services.filter.rules.renames import renamed_rules
from renderer.shapes import Record


def warn_of_open_connections(before: Record, changes: list[Change], problems: Problems) -> None:
    """Give the command that ends the connections of each pass rule or forward that goes, or may match less."""
    renamed = {old.name for old, _ in renamed_rules(changes)}
    ending = [change for change in changes if _lets_less_through(change) and change.name not in renamed]
    rules = FIREWALL_RULE.records(before)[::-1] if ending else []
    trackers = {FIREWALL_RULE.key(rule): tree.text(rule, "tracker") for rule in rules}
    for change in ending:
        tracker = trackers.get(change.key, "")
        command = f"run `pfctl -k label -k id:{tracker}` on the firewall (from pfSense 2.9: id={tracker})"
        event = "its removal" if change.action == "remove" else "this change"
        Where(problems, subject=change.name).warn(
            f"connections that it has let through outlive {event}. "
            f"To end them after the apply, {command if tracker.isdecimal() else 'use Diagnostics > States'}."
        )


def _lets_less_through(change: Change) -> bool:
    old, new = change.before, change.after
    passes = change.kind is PORT_FORWARD or (
        change.kind is FIREWALL_RULE and old.get("type") == "pass" and LINK not in old
    )
    if not (passes and change.action in ("change", "remove")) or "disabled" in old:
        return False
    widest = {"source": {"any": "yes"}, "destination": {"any": "yes"}, "protocol": "any", "ipprotocol": "inet46"}
    return any(
        name not in widest or new.get(name) != widest[name]
        for name in change.differing()
        if name in (*DESCRIBED, "disabled")
    )

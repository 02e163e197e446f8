"""A pass rule that gets another name, as those of `allowFrom` do with their frontend."""

from collections import defaultdict
from collections.abc import Iterator

from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import settings_of
from renderer.pfsense.records import Normalized
from renderer.services.filter.kinds import FIREWALL_RULE
from renderer.services.filter.rules.names import LINK, without_name


def renamed_rules(changes: list[Change]) -> Iterator[tuple[Change, Change]]:
    """Each removal, with the addition that differs only in name. A plan knows no objects of what it removes."""
    rules = [change for change in changes if change.kind is FIREWALL_RULE and not change.remark]
    gone = defaultdict(list)
    for old in rules:
        if old.action == "remove" and old.before.get("type") == "pass" and LINK not in old.before:
            gone[_nameless(old.before)].append(old)
    for new in (change for change in rules if change.action == "add"):
        alike = gone[_nameless(new.after)]
        if alike and alike[0].sources in ((), new.sources):
            yield alike.pop(0), new


def _nameless(rule: Normalized) -> str:
    return settings_of(rule | {"descr": without_name(tree.text(rule, "descr"))}, but=())

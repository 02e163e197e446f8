"""Which changes to rules and forwards deserve a look, and the one that is routine."""

from collections.abc import Iterator

from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import EntryLookup, Sentence, Statement
from renderer.pfsense.records import Normalized
from renderer.services.filter.rules.describe import DESCRIBED, forward_effect, traffic
from renderer.services.filter.rules.names import LINK

_EFFECTIVE = {*DESCRIBED, "disabled", "natreflection"}


def rule_risks(change: Change) -> Iterator[Sentence]:
    """A rule's risks: what it newly passes or blocks, or stops blocking. A forward speaks for its linked rule."""
    old, new = change.before, change.after
    if not _EFFECTIVE & set(change.differing()) or (LINK in new and (not old or LINK in old)):
        return
    if _blocks(old):
        yield "access", "may no longer block {}", traffic(old)
    if "disabled" not in new:
        yield "access", "blocks {}" if _blocks(new) else "passes {}", traffic(new)


def forward_risks(change: Change) -> Iterator[Sentence]:
    """A forward's risk: what it newly sends on, unless it only follows its Service."""
    if _EFFECTIVE & set(change.differing()) and "disabled" not in change.after and not _follows(change):
        yield "access", "forwards {}", forward_effect(change.after)


def lifted_blocks(changes: list[Change]) -> list[Statement]:
    """The block rules that are deleted. Unlike other deletions, these let more through."""
    words = "firewall rule {} no longer blocks {}"
    lifted = (change for change in changes if change.action == "remove" and _blocks(change.before))
    return [Statement("access", words, (c.key, traffic(c.before)), c.name, c.sources) for c in lifted]


def follows_service(changes: list[Change], _lookup: EntryLookup, /) -> bool:
    """Whether these forwards, or their linked rules, only follow a Service to another address or node port."""
    return all(map(_follows, changes))


def _follows(change: Change) -> bool:
    moving = {"target", "local-port"} if "target" in change.after else {"destination"}
    return (
        change.action == "change"
        and LINK in change.after
        and set() < set(change.differing()) <= moving
        and ("target" in change.after or set(change.after["destination"]) == {"address", "port"})
        and any(source.startswith("Service ") for source in change.sources)
    )


def _blocks(rule: Normalized) -> bool:
    return tree.text(rule, "type") in ("block", "reject") and "disabled" not in rule

"""Which changes to rules and forwards deserve a look, and the one that is routine."""

from collections.abc import Iterator

from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Sentence
from renderer.services.filter.rules.describe import DESCRIBED, forward_effect, traffic
from renderer.services.filter.rules.names import LINK

_EFFECTIVE = {*DESCRIBED, "disabled", "natreflection"}


def rule_risks(change: Change) -> Iterator[Sentence]:
    """A rule's risks: what it newly passes or blocks, or stops blocking. A forward speaks for its linked rule."""
    old, new = change.before, change.after
    if not _EFFECTIVE & set(change.differing()) or (LINK in new and (not old or LINK in old)):
        return
    if old and tree.text(old, "type") != "pass" and "disabled" not in old:
        yield "access", "may no longer block {}", traffic(old)
    if "disabled" not in new:
        yield "access", "passes {}" if new["type"] == "pass" else "blocks {}", traffic(new)


def forward_risks(change: Change) -> Iterator[Sentence]:
    """A forward's risk: what it newly sends on."""
    if _EFFECTIVE & set(change.differing()) and "disabled" not in change.after:
        yield "access", "forwards {}", forward_effect(change.after)

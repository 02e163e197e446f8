"""The review's sentences for host overrides, their aliases and wildcards."""

from collections.abc import Iterator

from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Sentence


def describe_host(change: Change) -> Iterator[Sentence]:
    """Say what a name resolves to."""
    return _describe(change, "ip", "now resolves to", "no longer resolves to")


def describe_alias(change: Change) -> Iterator[Sentence]:
    """Say which host a name is an alias of."""
    return _describe(change, "parent", "is now an alias of", "is no longer an alias of")


def describe_wildcard(change: Change) -> Iterator[Sentence]:
    """Say what the names below a domain resolve to."""
    if change.before == change.after:
        yield "name", "in {}, *.{} is rewritten to fit the names below it", change.kind.service, change.key
    yield from _describe(change, "ip", "now resolves to", "no longer resolves to")


def _describe(change: Change, field: str, gained: str, lost: str) -> Iterator[Sentence]:
    old, new = (tree.text(side, field).replace(",", ", ") for side in (change.before, change.after))
    subject = change.kind.service, tree.text(change.after or change.before, "name") or f"*.{change.key}"
    if not new:
        yield "name", f"in {{}}, {{}} {lost} {{}}", *subject, old
    elif not old:
        yield "name", f"in {{}}, {{}} {gained} {{}}", *subject, new
    elif old != new:
        yield "name", f"in {{}}, {{}} {gained} {{}}, not {{}}", *subject, new, old

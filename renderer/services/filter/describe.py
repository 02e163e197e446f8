"""The review's sentences for firewall aliases."""

from collections.abc import Iterator

from renderer.errors import first_few
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Sentence, describe_entry


def describe_alias(change: Change) -> Iterator[Sentence]:
    """Say which members come and go."""
    old, new = (dict.fromkeys(tree.text(side, "address").split()) for side in (change.before, change.after))
    yield from describe_entry(change)
    for verb, here, there in (("gains", new, old), ("loses", old, new)):
        if change.after and (members := [member for member in here if member not in there]):
            yield "member", f"firewall alias {{}} {verb} {{}}", change.key, first_few(members, 10)

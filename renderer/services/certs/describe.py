"""The review's sentences for certificates."""

from collections.abc import Iterator

from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Sentence, describe_entry


def describe_certificate(change: Change) -> Iterator[Sentence]:
    """Say which Secret it follows, between commits; or what it becomes, in a plan."""
    yield from describe_entry(change)
    for field, words in (("tlssecret", "follows the Secret"), ("crt", "is now for")):
        if field in change.after and field in change.differing():
            yield "certificate", f"certificate {{}} {words} {{}}", change.key, change.after[field]


def certificate_risks(change: Change) -> Iterator[Sentence]:
    """Whoever can write the Secret chooses what the firewall presents, with no further review."""
    if "tlssecret" in change.after and "tlssecret" in change.differing():
        yield "certificate", "takes its key, and every renewal, from the Secret {}", change.after["tlssecret"]

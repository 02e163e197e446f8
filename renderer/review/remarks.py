"""The pusher's remarks on an entry, as sentences. The remarks themselves are fixed: JSON and the digest hold them."""

from collections.abc import Iterator

from renderer.pfsense.findings import Sentence

_WORDS = {
    "made by hand": "was made by hand, and would become ours",
    "already so on the firewall": "was changed on the firewall in the same way as in git",
    "its block's order is already so on the firewall": "already stands in its new order on the firewall",
    "still in use": "stays on the firewall, since something else still uses it",
    "drift: edited on the firewall": "was edited on the firewall, and this would overwrite that",
    "drift: deleted on the firewall": "was deleted on the firewall, and this would bring it back",
    "drift: the order was changed on the firewall": "is out of place on the firewall, and this would move it",
}
_WITH_OWNER = {"belongs to ": "belongs to the owner {}", "taken over from ": "is taken over from {}"}


def remark_risks(remark: str) -> Iterator[Sentence]:
    """What a remark says, to follow the entry's noun and key."""
    if start := next(filter(remark.startswith, _WITH_OWNER), None):
        yield "remark", _WITH_OWNER[start], remark.removeprefix(start)
    elif remark:
        yield ("remark", _WORDS[remark]) if remark in _WORDS else ("remark", "needs care: {}", remark)

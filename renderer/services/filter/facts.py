"""The tables that pf has when it serves the firewall aliases."""

import hashlib
from collections.abc import Iterator
from ipaddress import ip_network

from renderer.pfsense import tree
from renderer.pfsense.addresses import pf_spelling
from renderer.pfsense.facts import Fact
from renderer.services.filter.kinds import FIREWALL_ALIAS
from renderer.shapes import Record

_MOST_LISTED = 8


def tables(config: Record) -> Iterator[Fact]:
    """The members of each alias of addresses. Port aliases are macros, and never tables."""
    for alias in tree.rows(config, *FIREWALL_ALIAS.path):
        if alias.get("type") in ("host", "network"):
            name = FIREWALL_ALIAS.key(alias)
            yield Fact(FIREWALL_ALIAS, name, f"table {name}", _summary(tree.text(alias, "address").split()))


def _summary(members: list[str]) -> str:
    """The members as service.php words them; or `*` if pfSense expands one, as it does a host name or another alias."""
    try:
        spelt = sorted(set(map(_spelling, members)))
    except ValueError:
        return "*"
    if len(spelt) > _MOST_LISTED:
        return f"{len(spelt)} members with the digest {hashlib.sha256(' '.join(spelt).encode()).hexdigest()[:12]}"
    return " ".join(spelt) or "empty"


def _spelling(member: str) -> str:
    return pf_spelling(ip_network(member.replace("%", " ")))

"""The records that a resolver has when it serves its host overrides, their aliases and its wildcards."""

from collections.abc import Iterator

from renderer.pfsense.addresses import c_spelling, parse_ip
from renderer.pfsense.facts import Fact
from renderer.services.dns.kinds import Override, overrides
from renderer.services.dns.wildcards import WILDCARDS
from renderer.shapes import Record


def records(service: str, config: Record) -> Iterator[Fact]:
    """One fact for each address of a name, so that a further address from elsewhere, such as DHCP, is no difference."""
    wildcards = (
        Override(WILDCARDS[service], row["domain"], f"*.{row['domain']}", row["ip"].split(","))
        for row in WILDCARDS[service].records(config)
    )
    for kind, key, name, addresses in (*overrides(service, config), *wildcards):
        for address in filter(None, map(parse_ip, addresses)):
            yield Fact(kind, key, f"record {name} {c_spelling(address)}", "present")

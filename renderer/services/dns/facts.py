"""What a resolver shows when it serves its host overrides, their aliases, its wildcards and its domain overrides."""

from collections.abc import Iterator

from renderer.pfsense.addresses import c_spelling, parse_ip
from renderer.pfsense.facts import Fact
from renderer.services.dns.kinds import Override, overrides
from renderer.services.dns.wildcards import WILDCARDS
from renderer.services.dns.zones import ZONES, domain_of, server_of
from renderer.shapes import Record


def served(service: str, config: Record) -> Iterator[Fact]:
    """The records, and the servers of each forwarded zone. Unbound does not show a server's port."""
    yield from _records(service, config)
    kind = ZONES[service]
    for override in kind.records(config):
        if server := parse_ip(server_of(override)):
            yield Fact(kind, kind.key(override), f"forward {domain_of(override)} {c_spelling(server)}", "present")


def _records(service: str, config: Record) -> Iterator[Fact]:
    """One fact for each address of a name, so that a further address from elsewhere, such as DHCP, is no difference."""
    wildcards = (
        Override(WILDCARDS[service], row["domain"], f"*.{row['domain']}", row["ip"].split(","))
        for row in WILDCARDS[service].records(config)
    )
    for kind, key, name, addresses in (*overrides(service, config), *wildcards):
        for address in filter(None, map(parse_ip, addresses)):
            yield Fact(kind, key, f"record {name} {c_spelling(address)}", "present")

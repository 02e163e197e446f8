"""How host overrides and their aliases depend on one another."""

from collections.abc import Iterator, Mapping

from renderer.errors import Problems, Where
from renderer.pfsense import tree
from renderer.pfsense.addresses import full_name
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Fault
from renderer.pfsense.kinds import Entry
from renderer.services.dns import clashes, wildcards, zones
from renderer.services.dns.kinds import HOST_ALIASES, HOSTS
from renderer.shapes import Record


def faults(service: str, config: Record, wanted: Mapping[str, Entry]) -> Iterator[Fault]:
    """What else on the firewall lays claim to our names."""
    yield from _hosts_that_are_aliases(service, config, wanted)
    yield from clashes.faults(service, config, wanted)
    yield from wildcards.faults(service, config, wanted)
    yield from zones.faults(service, config, wanted)


def _hosts_that_are_aliases(service: str, config: Record, wanted: Mapping[str, Entry]) -> Iterator[Fault]:
    """Our names that are both a host and an alias, and so would be answered with both addresses."""
    host_kind, aliases = HOSTS[service], _aliases(config, service)
    for host in tree.rows(config, *host_kind.path):
        if (name := full_name(host)) not in aliases:
            continue
        for kind, key in ((host_kind, host_kind.key(host)), (HOST_ALIASES[service], name)):
            if kind.entry_name(key) in wanted:
                problem = f"{name} would be both a host override and an alias of {aliases[name]}."
                yield Fault(kind, key, "", problem, "Remove the other one on the firewall, or use --skip.")


def refuse_lost_aliases(service: str, before: Record, after: Record, changes: list[Change], problems: Problems) -> None:
    """Refuse to remove a host override on which others have put aliases, since those would go with it."""
    if not any(change.kind is HOSTS[service] and change.action != "add" for change in changes):
        return
    ours, remaining = {change.name for change in changes}, _aliases(after, service)
    for name, parent in _aliases(before, service).items():
        if name not in remaining and HOST_ALIASES[service].entry_name(name) not in ours:
            Where(problems, subject=HOSTS[service].folder).error(
                f"removing {parent} would also remove its alias {name}, which is not ours to remove. "
                "Move it on the firewall, or use --skip."
            )


def _aliases(config: Record, service: str) -> dict[str, str]:
    """Each alias with the name of its host."""
    hosts = tree.rows(config, *HOSTS[service].path)
    return {
        full_name(alias): full_name(host) for host in hosts for alias in tree.rows(host, *HOST_ALIASES[service].path)
    }

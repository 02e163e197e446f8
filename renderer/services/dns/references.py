"""How host overrides and their aliases depend on one another."""

from collections.abc import Iterator

from renderer.errors import Problems, Where
from renderer.fragments.reader import Fragments
from renderer.pfsense import tree
from renderer.pfsense.addresses import full_name
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Fault
from renderer.pfsense.kinds import HOST_ALIASES, HOSTS
from renderer.shapes import Record


def faults(config: Record, wanted: Fragments) -> Iterator[Fault]:
    """Our names that are both a host and an alias, and so would be answered with both addresses."""
    for service, host_kind in HOSTS.items():
        alias_kind, aliases = HOST_ALIASES[service], _aliases(config, service)
        for host in tree.rows(config, *host_kind.path):
            name = full_name(host)
            for kind, key in ((host_kind, host_kind.key(host)), (alias_kind, name)) if name in aliases else ():
                if kind.entry_name(key) in wanted.entries:
                    problem = f"{name} would be both a host override and an alias of {aliases[name]}."
                    yield Fault(kind, key, "", problem, "Remove the other one on the firewall, or use --skip.")


def refuse_lost_aliases(before: Record, after: Record, changes: list[Change], problems: Problems) -> None:
    """Removing a host would take along the aliases that others have put on it."""
    ours = {change.name for change in changes}
    for service, host_kind in HOSTS.items():
        if any(change.kind is host_kind and change.action != "add" for change in changes):
            remaining = _aliases(after, service)
            for name, parent in _aliases(before, service).items():
                if name not in remaining and HOST_ALIASES[service].entry_name(name) not in ours:
                    message = f"removing {parent} would also remove its alias {name}, which is not ours to remove."
                    Where(problems, subject=host_kind.folder).error(
                        f"{message} Move it on the firewall, or use --skip."
                    )


def _aliases(config: Record, service: str) -> dict[str, str]:
    """Each alias with the name of its host."""
    hosts = tree.rows(config, *HOSTS[service].path)
    return {
        full_name(alias): full_name(host) for host in hosts for alias in tree.rows(host, *HOST_ALIASES[service].path)
    }

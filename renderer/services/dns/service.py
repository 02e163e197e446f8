"""The services `unbound` and `dnsmasq`."""

from functools import partial
from importlib.resources import files

from renderer.errors import Problems
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.service import FirewallService, off_unless_enabled, projection
from renderer.services.dns import clashes, facts, references, updates
from renderer.services.dns.kinds import HOST_ALIASES, HOSTS
from renderer.services.dns.wildcards import ADDRESS_OPTION, WILDCARDS
from renderer.services.dns.zones import ZONES
from renderer.shapes import Record

_SCRIPTS = ("observe.php", "observe_dnsmasq.php", "update.php", "update_unbound.php")


def _check_plan(name: str, before: Record, after: Record, changes: list[Change], problems: Problems) -> None:
    references.refuse_lost_aliases(name, before, after, changes, problems)
    if name == "unbound":
        updates.warn_of_reload(before, after, problems)


def _resolver(name: str, restart_order: int, *reads: Record) -> FirewallService:
    return FirewallService(
        name=name,
        kinds=(HOSTS[name], HOST_ALIASES[name], ZONES[name], WILDCARDS[name]),
        script=files(__package__) / "service.php",
        more_scripts=tuple(files(__package__) / script for script in _SCRIPTS),
        restart_order=restart_order,
        reads=(
            projection(name, "enable"),
            projection("hasync", "synchronizednsforwarder"),
            *clashes.reads(name),
            *reads,
        ),
        off=off_unless_enabled(name),
        synced=lambda config: bool(tree.text(config, "hasync", "synchronizednsforwarder")),
        references=partial(references.faults, name),
        can_update=partial(updates.can_update, name),
        facts=partial(facts.served, name),
        check_plan=partial(_check_plan, name),
    )


UNBOUND = _resolver("unbound", 20, projection("unbound", "regdhcp"), projection("", "dhcpbackend"))
DNSMASQ = _resolver("dnsmasq", 21, projection("dnsmasq", "custom_options", values=ADDRESS_OPTION))

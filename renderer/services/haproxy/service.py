"""The service `haproxy`."""

from collections.abc import Iterator
from functools import partial
from importlib.resources import files

from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import EntryLookup, Overview
from renderer.pfsense.service import FirewallService, off_unless_enabled, projection
from renderer.services.haproxy import references, risks
from renderer.services.haproxy.describe import servers_by_name
from renderer.services.haproxy.facts import facts
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.services.haproxy.renames import renamed_parents
from renderer.services.haproxy.routing.changes import Rerouting, route_statements
from renderer.services.haproxy.routing.diagram import draw_routes
from renderer.services.haproxy.settings import SETTING, guard_switching_off


def _overview(changes: list[Change], lookup: EntryLookup) -> Overview:
    rerouting = Rerouting(changes, lookup)
    routes = rerouting.routes
    statements = [statement for route in routes for statement in route_statements(route)]
    draw = partial(draw_routes, routes, changes, lookup)
    return Overview(rerouting.risks(), statements, draw, list(renamed_parents(changes)))


def _altered_servers(change: Change) -> Iterator[str]:
    """The servers that keep their name but not their port or status.

    They go into the note of a pending restart for the sake of the first release, which corrects only those.
    """
    old, new = servers_by_name(change.before), servers_by_name(change.after)
    for name in old.keys() & new.keys():
        if any(old[name].get(field) != new[name].get(field) for field in ("port", "status")):
            yield f"{change.key}/{name}"


HAPROXY = FirewallService(
    name="haproxy",
    kinds=(BACKEND, FRONTEND, SETTING),
    script=files(__package__) / "service.php",
    more_scripts=tuple(files(__package__) / name for name in ("observe.php", "stamp.php", "certificates.php")),
    restart_order=25,  # after the resolvers, since the package looks up its servers' names as it writes haproxy.cfg
    reads=(projection("installedpackages/haproxy", "enable enablesync carpdev"), *references.READS),
    packages=("haproxy", "haproxy-devel"),
    install="Install haproxy under System > Package Manager.",
    off=off_unless_enabled("installedpackages", "haproxy"),
    checked_when_off=True,  # an invalid configuration would stay hidden until it is switched on
    synced=lambda config: tree.get(config, "installedpackages", "haproxy", "enablesync") is not None,
    references=references.faults,
    guards=lambda change: (*risks.guard_last_server(change), *guard_switching_off(change)),
    restart_details=_altered_servers,
    facts=facts,
    overview=_overview,
)

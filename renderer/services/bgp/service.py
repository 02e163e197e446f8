"""The services `frr` and `openbgpd`."""

from collections.abc import Iterator
from importlib.resources import files

from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.service import FirewallService, projection
from renderer.services.bgp import facts, references
from renderer.services.bgp.fields import FRR_LISTS
from renderer.services.bgp.kinds import FRR_GROUP, FRR_NEIGHBOR, OPENBGPD_NEIGHBOR
from renderer.services.bgp.prefix_lists import PREFIX_LIST, guard_last_network
from renderer.services.bgp.risks import neighbors_overview
from renderer.services.bgp.sessions import session_lines
from renderer.services.bgp.settings import BGP_SETTING, FRR_SETTING, PROTOCOLS, is_on
from renderer.shapes import Record


def _frr_off(config: Record) -> str | None:
    packages = tree.get(config, "installedpackages")
    if not (is_on(config, "frr") and is_on(config, "frrbgp")):
        return "FRR or its BGP is switched off"
    if any(tree.text(packages, "frrglobalraw", "config", daemon) for daemon in ("frr", "bgpd")):
        return "FRR runs on a raw configuration"
    return None if tree.text(packages, "frrbgp", "config", "asnum") else "BGP has no local AS number"


def _guards(change: Change) -> Iterator[str]:
    yield from guard_last_network(change)
    if change.kind is FRR_GROUP and change.action == "remove":
        yield f"end the BGP peering {change.key}, and drop the routes that it learnt"


FRR = FirewallService(
    name="frr",
    kinds=(FRR_GROUP, FRR_NEIGHBOR, PREFIX_LIST, BGP_SETTING, FRR_SETTING),
    script=files(__package__) / "service.php",
    more_scripts=tuple(files(__package__) / name for name in ("observe.php", "sessions.php")),
    restart_order=30,
    reads=(
        projection("installedpackages/frr/config", "enable carpstatusvid"),
        projection("installedpackages/frr/config/row", "routevalue"),
        *(projection(f"installedpackages/{section}/config", "enable") for section in PROTOCOLS),
        projection("installedpackages/frrglobalroutemaps/config", "prefix_match nexthop_pl"),
        projection("installedpackages/frrglobalraw/config", "frr bgpd", values=False),
        *(projection(f"installedpackages/{section}/config", "name") for section in FRR_LISTS.values()),
    ),
    packages=("frr",),
    install="Install frr under System > Package Manager.",
    off=_frr_off,
    references=references.frr_faults,
    check_plan=references.check_frr_plan,
    guards=_guards,
    facts=facts.facts,
    running_lines=session_lines,
    overview=lambda changes, lookup: neighbors_overview([c for c in changes if c.kind is FRR_NEIGHBOR], lookup),
)
OPENBGPD = FirewallService(
    name="openbgpd",
    kinds=(OPENBGPD_NEIGHBOR,),
    script=files(__package__) / "service.php",
    restart_order=31,
    reads=(projection("installedpackages/openbgpdgroups/config", "name"),),
    packages=("openbgpd",),
    install="pfSense 2.5 dropped it. Install frr, and set `bgp-implementation: frr`.",
    references=references.openbgpd_faults,
    overview=neighbors_overview,
)

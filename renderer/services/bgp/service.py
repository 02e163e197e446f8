"""The services `frr` and `openbgpd`."""

from importlib.resources import files

from renderer.pfsense import tree
from renderer.pfsense.service import FirewallService, projection
from renderer.services.bgp import facts, references
from renderer.services.bgp.fields import FRR_LISTS
from renderer.services.bgp.kinds import FRR_NEIGHBOR, OPENBGPD_NEIGHBOR
from renderer.services.bgp.risks import neighbors_overview
from renderer.shapes import Record


def _frr_off(config: Record) -> str | None:
    packages = tree.get(config, "installedpackages")
    if any(tree.text(packages, section, "config", "enable") in ("", "0") for section in ("frr", "frrbgp")):
        return "FRR or its BGP is switched off"
    if any(tree.text(packages, "frrglobalraw", "config", daemon) for daemon in ("frr", "bgpd")):
        return "FRR runs on a raw configuration"
    return None if tree.text(packages, "frrbgp", "config", "asnum") else "BGP has no local AS number"


FRR = FirewallService(
    name="frr",
    kinds=(FRR_NEIGHBOR,),
    script=files(__package__) / "service.php",
    more_scripts=(files(__package__) / "observe.php",),
    restart_order=30,
    reads=(
        projection("installedpackages/frr/config", "enable carpstatusvid"),
        projection("installedpackages/frrbgp/config", "enable asnum"),
        projection("installedpackages/frrglobalraw/config", "frr bgpd", values=False),
        *(projection(f"installedpackages/{section}/config", "name") for section in FRR_LISTS.values()),
    ),
    packages=("frr",),
    install="Install frr under System > Package Manager.",
    off=_frr_off,
    references=references.frr_faults,
    facts=facts.neighbors,
    overview=neighbors_overview,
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

"""The service `filter`."""

from importlib.resources import files

from renderer.pfsense import tree
from renderer.pfsense.service import FirewallService, projection
from renderer.services.filter import effects, facts, references
from renderer.services.filter.kinds import FIREWALL_ALIAS, FIREWALL_RULE, PORT_FORWARD

FILTER = FirewallService(
    name="filter",
    kinds=(FIREWALL_ALIAS, FIREWALL_RULE, PORT_FORWARD),
    script=files(__package__) / "service.php",
    restart_order=40,
    reads=(
        projection("system", "disablefilter"),
        projection("hasync", "synchronizealiases"),
        *references.READS,
        *effects.READS,
    ),
    off=lambda config: None if tree.get(config, "system", "disablefilter") is None else "filtering is disabled",
    checked_when_off=True,
    can_lock_out=True,
    synced=lambda config: bool(tree.text(config, "hasync", "synchronizealiases")),
    references=lambda config, wanted: (*references.faults(config, wanted), *effects.shadowed(config, wanted)),
    exposures=effects.exposures,
    facts=facts.tables,
    check_plan=references.check_users,
)

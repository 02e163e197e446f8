"""The service `filter`."""

from importlib.resources import files

from renderer.pfsense import tree
from renderer.pfsense.service import FirewallService, projection
from renderer.services.filter import effects, facts, references
from renderer.services.filter.kinds import FIREWALL_ALIAS, FIREWALL_RULE, PORT_FORWARD
from renderer.services.filter.rules import facts as rule_facts
from renderer.services.filter.rules import references as rule_references
from renderer.services.filter.rules.overview import overview

FILTER = FirewallService(
    name="filter",
    kinds=(FIREWALL_ALIAS, FIREWALL_RULE, PORT_FORWARD),
    script=files(__package__) / "service.php",
    more_scripts=(files(__package__) / "rules" / "rules.php",),
    restart_order=40,
    reads=(
        projection("system", "disablefilter"),
        projection("hasync", "synchronizealiases synchronizerules synchronizenat"),
        *references.READS,
        *rule_references.READS,
        *effects.READS,
    ),
    off=lambda config: None if tree.get(config, "system", "disablefilter") is None else "filtering is disabled",
    checked_when_off=True,
    can_lock_out=True,
    synced=lambda config: bool(tree.text(config, "hasync", "synchronizealiases")),
    references=lambda config, wanted: (
        *references.faults(config, wanted),
        *rule_references.faults(config, wanted),
        *effects.shadowed(config, wanted),
    ),
    exposures=effects.exposures,
    facts=lambda config: (*facts.tables(config), *rule_facts.rules(config), *rule_facts.redirects(config)),
    overview=overview,
    check_plan=references.check_users,
)

"""All that `exposure` reports of one firewall."""

from collections.abc import Sequence
from typing import NamedTuple

from renderer.errors import Problems, Where, fatal, quoted
from renderer.exposure.analysis import findings_of, rows_of
from renderer.exposure.assertions import INTERNET, Assertion
from renderer.exposure.breaches import Breach, Inspection, breaches
from renderer.exposure.model import Finding, Reach
from renderer.services.filter.traffic.firewall import Firewall


class Survey(NamedTuple):
    """What can be reached on a firewall, and the entries of ours that do nothing there."""

    firewall: str
    interfaces: dict[str, str]
    """The heading of each interface that was asked about, by its key, the internet first."""
    rows: list[Reach]
    findings: list[Finding]
    breaches: Sequence[Breach] = ()


def survey(
    name: str, inspected: Inspection, assertions: Sequence[Assertion], origin: str | None, problems: Problems
) -> Survey:
    """Analyse a config, for connections from one place or from everywhere. Each assertion is checked either way."""
    join = inspected.join
    if not join.site.interfaces:
        Where(problems, name).warn("has no interfaces, so it does not show what is reachable. Use a full backup.")
    interfaces = chosen_interfaces(join.firewall, origin, name)
    rows = [row for row in inspected.rows if row.interface in interfaces] if assertions else rows_of(join, interfaces)
    return Survey(name, interfaces, rows, list(findings_of(join)), breaches(assertions, inspected))


def chosen_interfaces(firewall: Firewall, origin: str | None, name: str) -> dict[str, str]:
    """The interfaces that `--from` names, each in words."""
    site = firewall.site
    keys = sorted(firewall.interfaces, key=lambda key: key not in site.internet)
    labels = {key: site.label(key) for key in keys}
    words = {key: label if label.lower() == key.lower() else f"{label} ({key})" for key, label in labels.items()}
    if origin is not None:
        keys = [key for key in keys if key in site.origins(origin)]
        if not keys and origin.strip().lower() != INTERNET:
            choices = ", ".join([INTERNET, *words.values(), *site.groups])
            raise fatal(f"has no enabled interface {quoted(origin)}. Give --from one of: {choices}.", name)
    return {key: f"the internet, on {words[key]}" if key in site.internet else words[key] for key in keys}

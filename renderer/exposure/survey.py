"""All that `exposure` reports of one firewall."""

from collections.abc import Sequence
from typing import NamedTuple

from renderer.errors import Problems, Where, fatal, quoted
from renderer.exposure import analysis
from renderer.exposure.breaches import Breach
from renderer.exposure.model import Finding, Objects, Reach
from renderer.services.filter.traffic.firewall import Firewall
from renderer.shapes import Record


class Survey(NamedTuple):
    """What can be reached on a firewall, and the entries of ours that do nothing there."""

    firewall: str
    interfaces: dict[str, str]
    """The heading of each interface that was asked about, by its key, the internet first."""
    rows: list[Reach]
    findings: list[Finding]
    breaches: Sequence[Breach] = ()


def survey(name: str, config: Record, objects: Objects, origin: str | None, problems: Problems) -> Survey:
    """Analyse a config, for connections from one place or from everywhere."""
    firewall = Firewall(config)
    if not firewall.site.interfaces:
        Where(problems, name).warn("has no interfaces, so it does not show what is reachable. Use a full backup.")
    interfaces = chosen_interfaces(firewall, origin, name)
    return Survey(name, interfaces, *analysis.survey(config, objects, list(interfaces)))


def chosen_interfaces(firewall: Firewall, origin: str | None, name: str) -> dict[str, str]:
    """The interfaces that `--from` names, each in words. A key counts before another interface's description."""
    site = firewall.site
    keys = sorted(firewall.interfaces, key=lambda key: key not in site.internet)
    labels = {key: site.label(key) for key in keys}
    words = {key: label if label.lower() == key.lower() else f"{label} ({key})" for key, label in labels.items()}
    if origin is not None:
        wanted = origin.strip().lower()
        by_key = [key for key in keys if key.lower() == wanted]
        if wanted == "internet":
            keys = [key for key in keys if key in site.internet]
        elif not (keys := by_key or [key for key in keys if labels[key].lower() == wanted]):
            choices = ", ".join(["internet", *words.values()])
            raise fatal(f"has no enabled interface {quoted(origin)}. Give --from one of: {choices}.", name)
    return {key: f"the internet, on {words[key]}" if key in site.internet else words[key] for key in keys}

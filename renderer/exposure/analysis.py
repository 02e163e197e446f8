"""What can be reached on a firewall, what a change does to that, and which of our entries do nothing."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from renderer.exposure.compare import difference
from renderer.exposure.join import Join
from renderer.exposure.model import Finding, Objects, Reach
from renderer.pfsense import tree
from renderer.services.filter.traffic.firewall import Firewall
from renderer.services.filter.traffic.idle import idle_rules
from renderer.shapes import Record

_SECTIONS = ("filter", "nat", "aliases", "virtualip", "interfaces", "ifgroups", "system", "ipsec", "captiveportal")


@dataclass
class Analysis:
    """One config. It is analysed when that is first needed, and once for all who ask."""

    config: Record
    objects: Objects

    @cached_property
    def firewall(self) -> Firewall:
        return Firewall(self.config)

    @cached_property
    def join(self) -> Join:
        return Join(self.config, self.objects, self.firewall)

    @cached_property
    def rows(self) -> list[Reach]:
        return rows_of(self.join)


def reachable(config: Record, objects: Objects, interfaces: Collection[str] | None = None) -> list[Reach]:
    """All that gets through or may, the internet first. `interfaces` are keys, or `internet`."""
    return rows_of(Join(config, objects), interfaces)


def rows_of(join: Join, interfaces: Collection[str] | None = None) -> list[Reach]:
    """`reachable`, on a config that is also analysed for something else."""
    internet = join.site.internet
    return [
        row
        for key in sorted(join.firewall.interfaces, key=lambda key: key not in internet)
        if interfaces is None or key in interfaces or ("internet" in interfaces and key in internet)
        for row in join.rows(key)
    ]


def changed(before: Analysis, after: Analysis) -> tuple[list[Reach], list[Reach]]:
    """What becomes reachable and what stops being so, with no work on the parts that stay the same."""
    if all(before.config.get(section) == after.config.get(section) for section in _SECTIONS):
        if _daemons(before.config) == _daemons(after.config):
            return [], []
        before.firewall = after.firewall
    return difference(before.rows, after.rows)


def _daemons(config: Record) -> list[object]:
    packages = [tree.get(config, "installedpackages", name) for name in ("haproxy", "miniupnpd", "package")]
    names = ("hosts", "domainoverrides", "custom_options")
    resolvers = (tree.section(config, name) for name in ("unbound", "dnsmasq"))
    return [*packages, *({key: value for key, value in it.items() if key not in names} for it in resolvers)]


def findings_of(join: Join) -> Iterator[Finding]:
    """Our listeners that no rule lets anyone reach, and our rules that can never match."""
    ours = [bind for bind in join.proxy.binds if join.objects(bind.entry, None) is not None]
    for bind in ours:
        if not join.is_reached(bind):
            yield Finding(bind.entry, f"no rule lets anyone reach its listener on {join.where(bind)}")
    for rule, reason in idle_rules(
        join.config, join.firewall, lambda it: join.objects(join.name(it), None) is not None
    ):
        yield Finding(join.name(rule), f"it can never match: {reason}")

"""What can be reached on a firewall, what a change does to that, and which of our entries do nothing."""

from collections.abc import Collection, Iterator

from renderer.exposure.compare import difference
from renderer.exposure.join import Join
from renderer.exposure.model import Finding, Objects, Reach
from renderer.pfsense import tree
from renderer.services.filter.traffic.idle import idle_rules
from renderer.shapes import Record

_SECTIONS = ("filter", "nat", "aliases", "virtualip", "interfaces", "ifgroups", "system", "ipsec", "captiveportal")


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


def changed(
    before: Record, after: Record, objects_before: Objects, objects_after: Objects
) -> tuple[list[Reach], list[Reach]]:
    """What becomes reachable and what stops being so, with no work on the parts that stay the same."""
    same_filter = all(before.get(section) == after.get(section) for section in _SECTIONS)
    if same_filter and _daemons(before) == _daemons(after):
        return [], []
    old = Join(before, objects_before)
    return difference(rows_of(old), rows_of(Join(after, objects_after, old.firewall if same_filter else None)))


def _daemons(config: Record) -> list[object]:
    packages = [tree.get(config, "installedpackages", name) for name in ("haproxy", "miniupnpd", "package")]
    names = ("hosts", "domainoverrides", "custom_options")
    resolvers = (tree.section(config, name) for name in ("unbound", "dnsmasq"))
    return [*packages, *({key: value for key, value in it.items() if key not in names} for it in resolvers)]


def audit(config: Record, objects: Objects) -> list[Finding]:
    """Our listeners that no rule lets anyone reach, and our rules that can never match."""
    return list(findings_of(Join(config, objects)))


def findings_of(join: Join) -> Iterator[Finding]:
    """`audit`, on a config that is also analysed for something else."""
    ours = [bind for bind in join.proxy.binds if join.objects(bind.entry, None) is not None]
    for bind in ours:
        if not join.is_reached(bind):
            yield Finding(bind.entry, f"no rule lets anyone reach its listener on {join.where(bind)}")
    for rule, reason in idle_rules(
        join.config, join.firewall, lambda it: join.objects(join.name(it), None) is not None
    ):
        yield Finding(join.name(rule), f"it can never match: {reason}")

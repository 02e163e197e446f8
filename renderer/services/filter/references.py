"""What uses a firewall alias, and what its name must not collide with."""

from collections.abc import Iterator, Mapping

from renderer.errors import Problems, Where
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Fault
from renderer.pfsense.kinds import Entry
from renderer.pfsense.service import projection
from renderer.services.filter.fields import name_trouble
from renderer.services.filter.kinds import FIREWALL_ALIAS
from renderer.services.filter.rules.states import warn_of_open_connections
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.shapes import Record

# The lists whose rows can name an alias, and the fields in which they can.
_USERS = {
    "firewall rule": (("filter", "rule"), ("source", "destination")),
    "port forward": (("nat", "rule"), ("source", "destination", "target")),
    "outbound NAT rule": (("nat", "outbound", "rule"), ("source", "destination", "target")),
    "1:1 NAT rule": (("nat", "onetoone"), ("source", "destination", "external")),
    "static route": (("staticroutes", "route"), ("network",)),
    "alias": (FIREWALL_ALIAS.path, ("address",)),
    "HAProxy frontend": (FRONTEND.path, ("a_extaddr", "ha_acls")),
    "HAProxy backend": (BACKEND.path, ("a_acl",)),
}
_NAMING_TAGS = ("address", "network", "target", "external", "extaddr_custom", "value")
READS = (
    projection("interfaces/*", "descr"),
    projection("ifgroups/ifgroupentry", "ifname"),
    projection("installedpackages/package", "name"),
    *(projection("/".join(path), " ".join((*fields, "descr"))) for path, fields in _USERS.values()),
)


def faults(config: Record, wanted: Mapping[str, Entry]) -> Iterator[Fault]:
    """Our aliases whose names the firewall uses for something else."""
    interfaces = tree.section(config, "interfaces")
    taken = {name.lower(): "an interface" for key, row in interfaces.items() for name in (key, tree.text(row, "descr"))}
    groups = tree.rows(config, "ifgroups", "ifgroupentry")
    taken |= {tree.text(row, "ifname").lower(): "an interface group" for row in groups}
    taken |= {f"{tree.text(row, 'ifname').lower()}__network": "an interface group's table" for row in groups}
    packages = tree.rows(config, "installedpackages", "package")
    has_pfblocker = any(tree.text(row, "name").lower().startswith("pfblocker") for row in packages)
    for name in (FIREWALL_ALIAS.key(row) for row in tree.rows(config, *FIREWALL_ALIAS.path)):
        if FIREWALL_ALIAS.entry_name(name) not in wanted:
            continue
        if name.lower() in taken:
            problem = f"{name!r} is the name of {taken[name.lower()]}."
            yield Fault(FIREWALL_ALIAS, name, "name", problem, "Choose another.")
        elif trouble := name_trouble(name):
            works_today = name.startswith("pfB_") and not has_pfblocker
            yield Fault(FIREWALL_ALIAS, name, "name", trouble, "Choose another.", "warning" if works_today else "error")


def check_users(before: Record, after: Record, changes: list[Change], problems: Problems, /) -> None:
    """Report what a plan does to the rules and entries that use our aliases, and to open connections."""
    _refuse_emptying(after, changes, problems)
    _warn_of_stale_copies(after, changes, problems)
    warn_of_open_connections(before, changes, problems)


def _refuse_emptying(after: Record, changes: list[Change], problems: Problems) -> None:
    """Refuse to delete or empty an alias that is in use.

    A rule whose alias is gone is dropped. With an empty one it matches nothing, or if negated, everything.
    """
    for change in changes:
        if change.kind is FIREWALL_ALIAS and change.action in ("change", "remove") and "address" not in change.after:
            verb = "delete" if change.action == "remove" else "empty"
            for user in _users(after, change.key):
                fix = "Change that on the firewall first, or use --skip."
                Where(problems, subject=change.name).error(f"this would {verb} an alias that {user} uses. {fix}")


def _warn_of_stale_copies(after: Record, changes: list[Change], problems: Problems) -> None:
    """Warn when HAProxy keeps an alias's old members. It copies them only when it reloads."""
    if any(change.kind.service == "haproxy" for change in changes):
        return
    updates = (change for change in changes if change.kind is FIREWALL_ALIAS and change.action == "change")
    for change in updates:
        for user in _users(after, change.key, "HAProxy"):
            Where(problems, subject=change.name).warn(
                f"{user} keeps the old members until HAProxy reloads. Reload it under Status > Services afterwards."
            )


def _users(config: Record, alias: str, prefix: str = "") -> Iterator[str]:
    for noun, (path, fields) in _USERS.items():
        if not noun.startswith(prefix):
            continue
        rows = tree.get(config, *path)
        for number, row in enumerate(rows if isinstance(rows, list) else [], 1):
            values = tree.leaves({field: tree.get(row, field) or "" for field in fields})
            if any(tag in _NAMING_TAGS and alias in text.split() for tag, text in values):
                label = tree.text(row, "name") or tree.text(row, "descr")
                yield f"the {noun} {label!r}" if label else f"{noun} number {number}"

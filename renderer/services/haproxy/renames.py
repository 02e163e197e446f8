"""A parent frontend that gets another name. Its shared frontends are named after it, so they all come and go."""

from collections import defaultdict
from collections.abc import Iterator

from renderer.errors import counted
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Statement, Summary, settings_of
from renderer.pfsense.records import Normalized
from renderer.services.haproxy.fields import is_primary
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.haproxy.routing.routes import parent_of

# A frontend's changes before and after. They are the same one if it keeps its name.
Pair = tuple[Change, Change]


def renamed_parents(changes: list[Change]) -> Iterator[Summary]:
    """Each rename, with the shared frontends that change in nothing else."""
    frontends = [change for change in changes if change.kind is FRONTEND and not change.remark]
    gone = [change for change in frontends if change.action == "remove" and is_primary(change.before)]
    come = [change for change in frontends if change.action == "add" and is_primary(change.after)]
    for old, new in _pairs(gone, come):
        followers = list(_pairs(_under(old.key, frontends, "before"), _under(new.key, frontends, "after")))
        words = "frontend {} is renamed {}, with the same listeners and rules"
        words += f", and takes {counted(len(followers), 'shared frontend')} with it" if followers else ""
        entries = {change.name for pair in ((old, new), *followers) for change in pair}
        yield Summary(Statement("listener", words, (old.key, new.key), new.name, new.sources), entries)


def _under(parent: str, changes: list[Change], side: str) -> list[Change]:
    records = ((change, getattr(change, side)) for change in changes)
    return [change for change, record in records if not is_primary(record) and parent_of(record) == parent]


def _pairs(before: list[Change], after: list[Change]) -> Iterator[Pair]:
    """The frontends that differ only in names, and come from the same objects. A plan knows none of what it removes."""
    waiting = defaultdict(list)
    for change in before:
        waiting[_nameless(change.before)].append(change)
    for new in after:
        alike = waiting[_nameless(new.after)]
        fitting = (old for old in alike if old is new or (old.action, new.action) == ("remove", "add"))
        if old := next((old for old in fitting if old.sources in ((), new.sources)), None):
            alike.remove(old)
            yield old, new


def _nameless(frontend: Normalized) -> str:
    """A frontend without its own name and its parent's. The ACLs that are named after it lose that part."""
    name = tree.text(frontend, "name")

    def stripped(field: str, key: str) -> list[Normalized]:
        rows = tree.rows(frontend, field)
        return [row | {key: tree.text(row, key).replace(f"{name}-", "\0")} for row in rows]

    rules: Normalized = {"ha_acls": stripped("ha_acls", "name"), "a_actionitems": stripped("a_actionitems", "acl")}
    return settings_of(frontend | rules, but=("name", "primary_frontend"))

"""ACL names that frontends under one parent define differently. HAProxy joins them: any of the rows matches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from renderer.pfsense import tree
from renderer.pfsense.records import Normalized
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.haproxy.routing.conditions import Check, read_acls
from renderer.services.haproxy.routing.routes import is_active, parent_of
from renderer.shapes import Record


class JoinedAcl(NamedTuple):
    """One such name, with each frontend's definition of it."""

    parent: str
    name: str
    definitions: dict[str, tuple[Check, ...]]

    @property
    def checks(self) -> tuple[Check, ...]:
        return tuple(dict.fromkeys(check for checks in self.definitions.values() for check in checks))

    def rivals(self, frontend: str) -> list[str]:
        """The frontends whose definition differs from this one's."""
        return [other for other, checks in self.definitions.items() if set(checks) != set(self.definitions[frontend])]

    def problem(self, rival: str) -> str:
        """What to tell the owner of another frontend."""
        return (
            f"the frontend {rival!r} under {self.parent!r} defines the ACL {self.name!r} differently. "
            "HAProxy joins them, so the rules of each also match the other's requests."
        )


def joined_acls(frontends: Iterable[Normalized]) -> Iterator[JoinedAcl]:
    """The joined ACLs among normalized frontends."""
    found: dict[tuple[str, str], dict[str, tuple[Check, ...]]] = defaultdict(dict)
    for frontend in filter(is_active, frontends):
        for name, checks in read_acls([frontend]).items():
            found[parent_of(frontend), name][FRONTEND.key(frontend)] = checks
    for (parent, name), definitions in found.items():
        if len(set(map(frozenset, definitions.values()))) > 1:
            yield JoinedAcl(parent, name, definitions)


def joined_acls_in_records(frontends: Iterable[Record]) -> Iterator[JoinedAcl]:
    """The joined ACLs among frontends as config.xml holds them. Only those that share a name are normalized."""
    users: dict[tuple[str, str], dict[str, Record]] = defaultdict(dict)
    for frontend in frontends:
        for row in tree.rows(frontend, "ha_acls", "item"):
            users[parent_of(frontend), tree.text(row, "name")][FRONTEND.key(frontend)] = frontend
    sharing = {key: frontend for group in users.values() if len(group) > 1 for key, frontend in group.items()}
    return joined_acls(map(FRONTEND.fields.normalize, sharing.values()))

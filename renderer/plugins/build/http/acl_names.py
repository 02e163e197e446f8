"""Keeping apart the ACLs of templates. Under one parent, HAProxy ORs all rows that have the same name."""

import re
from collections import defaultdict
from collections.abc import Iterable

from renderer.errors import Problems
from renderer.pfsense import tree
from renderer.plugins.model.context import EntryClaim
from renderer.plugins.model.proxied import ProxiedObject
from renderer.services.haproxy.routing.joined import joined_acls_in_records
from renderer.shapes import Record

_NAMING_FIELDS = ("acl", "customcustomaction")


class AclNames:
    """What each ACL name means under one parent, and which frontend said so first."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str, list[Record]]] = {}

    def define(self, frontend: str, rows: Iterable[Record]) -> dict[str, str]:
        """Note a frontend's rows. Gives the names that already mean something else, each with who defined it."""
        by_name: dict[str, list[Record]] = defaultdict(list)
        for row in rows:
            by_name[row["name"]].append(row)
        known = {name: self._known.setdefault(name, (frontend, tests)) for name, tests in by_name.items()}
        return {name: owner for name, (owner, tests) in known.items() if owner != frontend and tests != by_name[name]}

    def own_template(self, proxied: ProxiedObject, frontend: str, problems: Problems) -> Record:
        """An object's template, with names of its own for the ACLs that others define differently."""
        rows, actions = (tree.rows(proxied.template, field, "item") for field in ("ha_acls", "a_actionitems"))
        taken = self.define(frontend, rows)
        if not taken:
            return proxied.template
        new = {name: f"{frontend}-{name}" for name in taken}
        for name, owner in taken.items():
            proxied.origin.where(problems).warn(
                f"the frontend {owner} defines the ACL {name!r} differently, so this template's is named {new[name]}. "
                "Give it a name of its own."
            )
        return proxied.template | {
            "ha_acls": {"item": [row | {"name": new.get(row["name"], row["name"])} for row in rows]},
            "a_actionitems": {"item": [_renamed(action, new) for action in actions]},
        }


def warn_of_joined_acls(frontends: list[EntryClaim]) -> None:
    """Warn each frontend that gives an ACL name another meaning than an earlier one under its parent."""
    claims = {claim.entry.key: claim for claim in frontends}
    ranks = {key: rank for rank, key in enumerate(claims)}
    for acl in joined_acls_in_records(claim.entry.record for claim in frontends):
        first = min(acl.definitions, key=ranks.__getitem__)
        for name in acl.rivals(first):
            claims[name].where.warn(f"{acl.problem(first)} Give it a name of its own.")


def _renamed(action: Record, new: dict[str, str]) -> Record:
    """The action with its ACLs renamed. In a custom one, only the words after `if` or `unless` can be names."""
    changed = {}
    for field in (field for field in _NAMING_FIELDS if field in action):
        *head, condition = (
            [action[field]] if field == "acl" else re.split(r"( if | unless |$)", action[field], maxsplit=1)
        )
        changed[field] = "".join(head) + re.sub(r"\{.*?\}|[^\s!]+", lambda word: new.get(word[0], word[0]), condition)
    return action | changed

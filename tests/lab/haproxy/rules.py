"""ACLs and actions, written from the syntax tables. As on pfSense, nothing is validated or escaped."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from tests.lab.pf.site import Site
from tests.lab.tree import Tree, rows, text, yes

FIELDS = json.loads((Path(__file__).parents[1] / "data" / "haproxy-fields.json").read_text())
_PLACEHOLDER = re.compile(r"\{([\w-]+)\}")


def alias_members(config: Tree, name: str) -> list[str]:
    """Return the members of a firewall alias at any depth, or nothing if there is none of that name."""
    return list(Site({"aliases": config.get("aliases")}, "").members(name))


@dataclass
class Rules:
    """The rules of one section, which may come from several frontends."""

    config: Tree
    mode: str
    suffix: str
    acls: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)
    routes: list[str] = field(default_factory=list)
    defaults: list[str] = field(default_factory=list)

    def add(self, owner: Tree, acl_list: str, also: str = "") -> None:
        """Take a frontend's or backend's rules; `also` is one more ACL that each action must meet."""
        acls = rows(owner, f"{acl_list}/item")
        for acl in acls:
            self.add_acl(acl)
        negated = {text(acl, "name") for acl in acls if yes(acl, "not")}
        for action in rows(owner, "a_actionitems/item"):
            words = [f"!{word}" if word in negated else word for word in text(action, "acl").split(" ") if word]
            self._add_action(action, " ".join([*words, also]).strip())
        if backend := text(owner, "backend_serverpool"):
            name = backend + self.suffix
            self.defaults.append(f"use_backend {name} if {also}" if also else f"default_backend {name}")

    def add_acl(self, acl: Tree) -> None:
        """Take one ACL; one of the wrong mode or with an unknown expression is dropped silently."""
        expression = FIELDS["acl_expressions"].get(text(acl, "expression"))
        if not expression or self.mode not in expression["modes"]:
            return
        values = {**acl, "ci": "" if yes(acl, "casesensitive") else " -i"}
        if acl["expression"] == "source_ip" and (members := alias_members(self.config, text(acl, "value"))):
            values["value"] = " ".join(members)
        self.acls.append(f"acl {text(acl, 'name')} {self._fill(expression['syntax'], values)}")
        self.added += [line for line in expression.get("adds", []) if line not in self.added]

    def lines(self) -> list[str]:
        """Return the lines in the package's order."""
        return [*self.acls, *self.added, *self.actions, *self.routes, *self.defaults]

    def _add_action(self, action: Tree, condition: str) -> None:
        kind = FIELDS["actions"].get(text(action, "action"))
        if not kind:
            return
        keywords = kind.get("keyword_before_value", {})
        values = {**action, **{k: f"{word} {text(action, k)}" for k, word in keywords.items() if text(action, k)}}
        line = self._fill(kind["syntax"], values)
        if action["action"] != "use_backend":
            self.actions.append(f"{line} if {condition}" if condition else line)
        elif condition:
            self.routes.append(f"{line} if {condition}")
        else:
            self.defaults.append(line.replace("use_backend", "default_backend", 1))

    def _fill(self, syntax: str, values: Tree) -> str:
        return _PLACEHOLDER.sub(lambda match: text(values, match[1]), syntax.replace("_ipvANY", self.suffix))

"""ACL rows and the conditions of actions, read as pfSense writes them and as HAProxy splits them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from renderer.pfsense import tree
from renderer.pfsense.records import Normalized
from renderer.services.haproxy.fields import ACTIONS
from renderer.shapes import Record

SET_HOST = "http-request set-var(txn.pfgitops_host) hdr(host),field(1,:),lower"
HOST_IS = "var(txn.pfgitops_host) -m str"

_COMPACT_ROW = re.compile(re.escape(HOST_IS) + r"((?: [a-z0-9_][a-z0-9_.-]*)+)")
_ANY_OF_HOSTS = re.compile(r"\^\(((?:[\w|-]|\\\.)+)\)(\(:\[0-9\]\+\)\?\$)")
_EXPRESSION = re.compile(r"(host|path|ssl_sni)_(matches|starts_with|ends_with|contains|regex|dir)")
_WORD = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s#])+|#.*""")
_QUOTING = re.compile(r"""\\([\\ #'"])|'([^']*)'|"((?:\\.|[^"\\])*)\"""")
_TERM = re.compile(r"!?\s*\{ .*? \}|!\s*\S+|\S+")


class Check(NamedTuple):
    """One ACL row. `part` is `host`, `bare host`, `ssl_sni` or `path`; it is empty for a row that we cannot read."""

    text: str
    part: str = ""
    method: str = ""
    patterns: tuple[str, ...] = ()
    any_case: bool = False


class Term(NamedTuple):
    """One word of a condition: any of its checks, or none of them if it is negated."""

    checks: tuple[Check, ...]
    negated: bool = False

    def __str__(self) -> str:
        text = " or ".join(check.text for check in self.checks)
        return ("not " if self.negated else "") + (f"({text})" if len(self.checks) > 1 else text)


Acls = Mapping[str, tuple[Check, ...]]
AclCondition = list[list[Term]]  # any of the lists, each with all of its terms


def read_check(row: Normalized) -> Check:
    """What an ACL row tests."""
    expression, value = tree.text(row, "expression"), tree.text(row, "value")
    subject = tree.text(row, "url_parameterparameter") or tree.text(row, "backendservercountbackend")
    text = " ".join(filter(None, (expression, subject, value)))
    if expression == "custom" and (names := _COMPACT_ROW.fullmatch(value)):
        return Check(text, "bare host", "matches", tuple(names[1].split()))
    known, patterns = _EXPRESSION.fullmatch(expression), _words(value)
    if expression == "host_regex":
        patterns = tuple(host for pattern in patterns for host in _alternatives(pattern))
    if known and patterns and not patterns[0].startswith("-"):
        return Check(text, known[1], known[2], patterns, any_case="casesensitive" not in row)
    return Check(text)


def _alternatives(pattern: str) -> list[str]:
    """An expression that lists host names, as one expression for each."""
    hosts = _ANY_OF_HOSTS.fullmatch(pattern)
    return [f"^{name}{hosts[2]}" for name in hosts[1].split("|")] if hosts else [pattern]


def is_compact(row: Record) -> bool:
    """Whether this ACL row or action is one of the fixed texts of a compact frontend."""
    return row.get("customcustomaction") == SET_HOST or read_check(row).part == "bare host"


def read_acls(frontends: Iterable[Normalized]) -> Acls:
    """The ACLs by name. The frontends of one parent share their names."""
    found: dict[str, list[Check]] = defaultdict(list)
    for frontend in frontends:
        for row in tree.rows(frontend, "ha_acls"):
            found[tree.text(row, "name")].append(read_check(row))
    return {name: tuple(checks) for name, checks in found.items()}


def read_actions(frontend: Normalized, acls: Acls) -> list[tuple[Normalized, AclCondition]]:
    """A frontend's actions, each with its condition. One `not` row negates its name in all of that frontend."""
    negated = {tree.text(row, "name") for row in tree.rows(frontend, "ha_acls") if "not" in row}
    actions = tree.rows(frontend, "a_actionitems")
    return [(action, _condition(tree.text(action, "acl"), acls, negated)) for action in actions]


def used_names(frontend: Normalized) -> set[str]:
    """The ACLs that a frontend's own actions name."""
    conditions = (tree.text(action, "acl") for action in tree.rows(frontend, "a_actionitems"))
    return {word.lstrip("! ") for text in conditions for word in _TERM.findall(text)}


def describe_condition(condition: AclCondition) -> str:
    """A condition in words."""
    return ", or ".join(" and ".join(map(str, terms)) for terms in condition)


def _condition(text: str, acls: Acls, negated: set[str]) -> AclCondition:
    condition: AclCondition = [[]]
    for word in _TERM.findall(text):
        name = word.lstrip("! ")
        if word in ("||", "or"):
            condition.append([])
        else:
            flips = word[: len(word) - len(name)].count("!") + (name in negated and not word.startswith("!" + name))
            condition[-1].append(Term(acls.get(name) or (Check(name),), flips % 2 == 1))
    return condition


def _words(value: str) -> tuple[str, ...]:
    words = (word for word in _WORD.findall(value) if not word.startswith("#"))
    return tuple(_QUOTING.sub(_unquoted, word) for word in words)


def _unquoted(match: re.Match[str]) -> str:
    return match[1] or match[2] or re.sub(r"""\\([\\ #'"])""", r"\1", match[3] or "")


def action_text(action: Normalized) -> str:
    """An action with its parameters."""
    name = tree.text(action, "action")
    return " ".join(filter(None, (name, *(tree.text(action, name + parameter) for parameter in ACTIONS.get(name, ())))))

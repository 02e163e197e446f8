"""A Traefik rule, of v2 or v3, as the hosts and paths that it may match.

The result never holds less than Traefik would serve. What is no plain test of the host or the path counts as true,
and so does every negated test. Traefik applies the whole rule again behind the firewall.
"""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, reduce
from itertools import product, takewhile
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from renderer.errors import quoted, suggestion
from renderer.plugins.model.matching import ALL_HOSTS, ALL_PATHS, Hosts, Paths
from renderer.plugins.select.objects import tidy_name
from renderer.services.haproxy.routing.requests import as_sent

if TYPE_CHECKING:
    from lark import Lark, Tree

T = TypeVar("T", Hosts, Paths)
MOST_ALTERNATIVES = 1000
MOST_LEVELS = 100
# A rule is an expression of Go, with Go's strings and comments.
_GRAMMAR = r"""
?either: both ("||" both)*
?both: term ("&&" term)*
?term: "!" term -> negation | "(" either ")" | NAME "(" STRING ("," STRING)* ","? ")" -> call
NAME: /[A-Za-z]+/
STRING: /`[^`]*`/ | /"(\\([abfnrtv\\"]|[0-3][0-7]{2}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})|[^"\\\x00\r\n])*"/
%ignore /\s+/ | /\/\/.*/ | /\/\*(.|\n)*?\*\//
"""
HTTP_MATCHERS = (
    *("Host", "HostHeader", "HostRegexp", "Path", "PathPrefix", "PathRegexp", "Method", "ClientIP"),
    *("Header", "Headers", "HeaderRegexp", "HeadersRegexp", "Query", "QueryRegexp"),
)
TCP_MATCHERS = ("HostSNI", "HostSNIRegexp", "ClientIP", "ALPN")
_TEMPLATE_VARIABLE = re.compile(r"(?<!\\[pPx])\{[A-Za-z_]\w*[:}]")


class DeadRuleError(ValueError):
    """A rule that Traefik refuses too, so that it serves nothing by it."""


class Requests(NamedTuple):
    """The requests for some hosts and paths."""

    hosts: Hosts = ALL_HOSTS
    paths: Paths = ALL_PATHS


def read_rule(rule: str, matchers: tuple[str, ...], syntax: str = "") -> list[Requests]:
    """What a rule may match. Without a `syntax` it may be of either version. Past a limit, raises ValueError."""
    from lark import UnexpectedInput  # noqa: PLC0415 - only Traefik's users should wait for it

    try:
        tree = _parser().parse(rule)
    except UnexpectedInput:
        raise DeadRuleError("is not a rule. Write it like Host(`a.example.com`) && PathPrefix(`/api`).") from None
    return _Reader(matchers, syntax).read(tree, negated=False, level=0)


@cache
def _parser() -> "Lark":
    from lark import Lark  # noqa: PLC0415

    return Lark(_GRAMMAR, start="either", parser="lalr")


@dataclass(frozen=True)
class _Reader:
    matchers: tuple[str, ...]
    syntax: str

    def read(self, node: "Tree[Any]", *, negated: bool, level: int) -> list[Requests]:
        """What a part of a rule, or its negation, may match."""
        if level > MOST_LEVELS:
            raise ValueError(f"is nested more than {MOST_LEVELS} levels deep. Simplify it.")
        if node.data == "call":
            name, *strings = map(str, node.children)
            found = self._call(name, [text[1:-1] if text[0] == "`" else ast.literal_eval(text) for text in strings])
            return [Requests()] if negated else _distinct(found)
        is_negation = node.data == "negation"
        parts = [self.read(child, negated=negated != is_negation, level=level + 1) for child in node.children]
        if (node.data == "both") != negated:
            return reduce(_intersection, sorted(parts, key=len))
        return _distinct(requests for part in parts for requests in part)

    def _call(self, name: str, values: list[str]) -> list[Requests]:
        matcher = name.lower()
        if matcher not in map(str.lower, self.matchers):
            hint = suggestion(name, self.matchers) or f" Use one of {', '.join(self.matchers)}."
            raise DeadRuleError(f"{quoted(name)} is not a matcher.{hint}")
        if not matcher.startswith(("host", "path")) or matcher == "pathregexp":
            return [Requests()]
        if "" in values:
            raise DeadRuleError(f"{name} has an empty value. Fill it in.")
        if len(values) > 1 and self.syntax == "v3":
            raise DeadRuleError(f"in v3, {name} takes one value. Join several with ||.")
        if matcher.startswith("path"):
            return [Requests(paths=_paths(value, exact=matcher == "path")) for value in values]
        return [Requests(_pattern_hosts(value) if matcher.endswith("regexp") else _hosts(value)) for value in values]


def _hosts(name: str) -> Hosts:
    return ALL_HOSTS if name == "*" else Hosts.of(tidy_name(name), "one label")


def _pattern_hosts(pattern: str) -> Hosts:
    """The domain that a v2 template or an anchored v3 pattern ends with, or else every host."""
    if _TEMPLATE_VARIABLE.search(pattern):
        tail = pattern.rpartition("}")[2]
    elif "|" in pattern or re.search(r"\\[\\Q]", pattern) or not pattern.endswith("$"):
        return ALL_HOSTS
    elif re.fullmatch(r"\^(\\\.|[a-zA-Z0-9-])+\$", pattern):
        return _hosts(pattern[1:-1].replace("\\", ""))
    else:
        labels = pattern[:-1].split("\\.")[1:]
        literal = list(takewhile(re.compile(r"[a-zA-Z0-9-]+").fullmatch, reversed(labels)))
        tail = "".join(f".{label}" for label in reversed(literal))
    domain = tidy_name(tail.partition(".")[2])
    return Hosts(domain, "any depth") if domain else ALL_HOSTS


def _paths(path: str, *, exact: bool) -> Paths:
    """A path or a string prefix. In v2 either may hold a `{variable}`, which then ends the prefix."""
    if not path.startswith("/"):
        raise DeadRuleError(f"the path {quoted(path)} can match nothing. Start it with '/'.")
    literal, variable, _ = path.partition("{")
    return Paths.of(as_sent(path), exact=True) if exact and not variable else Paths.starting_with(as_sent(literal))


def _intersection(firsts: list[Requests], seconds: list[Requests]) -> list[Requests]:
    _check_size(len(firsts) * len(seconds))
    pairs = (
        (_narrower(one.hosts, other.hosts), _narrower(one.paths, other.paths))
        for one, other in product(firsts, seconds)
    )
    return _distinct(Requests(hosts, paths) for hosts, paths in pairs if hosts and paths)


def _narrower(one: T, other: T) -> T | None:
    """What two patterns have in common: they are either apart, or one holds the other."""
    return other if one.covers(other) else one if other.covers(one) else None


def _distinct(alternatives: Iterable[Requests]) -> list[Requests]:
    distinct = list(dict.fromkeys(alternatives))
    _check_size(len(distinct))
    return distinct


def _check_size(alternatives: int) -> None:
    if alternatives > MOST_ALTERNATIVES:
        raise ValueError(f"has more than {MOST_ALTERNATIVES:,} pairs of host and path. Split it into several routes.")

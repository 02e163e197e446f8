"""Label and field selectors, evaluated as the API server does."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from renderer.errors import quoted, suggestion
from renderer.shapes import Record

_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_KEY = re.compile(rf"(?:(?=[^/]{{1,253}}/){_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_NAME}")
_VALUE = re.compile(f"(?:{_NAME})?")
_WORD = r"[^\s!=<>(),]"
_REQUIREMENT = re.compile(
    rf"""\s*+(?: !\s*+(?P<absent>{_WORD}++)
           | (?P<key>{_WORD}++)
             (?: \s++(?P<set>in|notin)\s*+\((?P<values>[^()]*+)\)
               | \s*+(?P<operator>==|=|!=|<|>)\s*+(?P<value>{_WORD}*+) )?
        )\s*+(?:,(?!\s*$)|\Z)""",
    re.VERBOSE | re.ASCII,
)
_FIELD_TERM = re.compile(r"(?P<key>.*?)(?P<operator>!=|==|=)(?P<value>(?:[^\\,=]|\\[\\,=])*)", re.DOTALL)
_INT64 = 2**63
_OPERATORS = {"In": "in", "NotIn": "notin", "Exists": "exists", "DoesNotExist": "absent"}


@dataclass(frozen=True)
class _Requirement:
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        if self.operator in ("<", ">"):
            if value is None or not _is_integer(value):
                return False
            return int(value) < int(self.values[0]) if self.operator == "<" else int(value) > int(self.values[0])
        if self.operator in ("exists", "absent"):
            return (value is not None) == (self.operator == "exists")
        return (value in self.values) != (self.operator in ("!=", "notin"))  # the negative forms match an absent key


@dataclass(frozen=True)
class Selector:
    """Requirements that must all hold. With none, everything matches."""

    text: str = ""
    requirements: tuple[_Requirement, ...] = ()

    def matches(self, values: Mapping[str, str]) -> bool:
        return all(requirement.matches(values) for requirement in self.requirements)


def label_selector(text: str) -> Selector:
    """Parse a label selector; ValueError says what is wrong with it."""
    requirements, position = [], 0
    while text[position:].strip():
        match = _REQUIREMENT.match(text, position)
        if match is None:
            forms = "key, !key, key=value, key!=value, key in (a,b), key notin (a,b), key>1 or key<1"
            raise ValueError(
                f"the selector is not valid from {quoted(text[position:])}. Join these by commas: {forms}."
            )
        requirements.append(_checked(_requirement(match)))
        position = match.end()
    return Selector(text, tuple(requirements))


def structured_selector(selector: Record) -> Selector:
    """A label selector as objects hold one, with `matchLabels` and `matchExpressions`."""
    labels = (_Requirement(key, "=", (value,)) for key, value in selector.get("matchLabels", {}).items())
    expressions = (
        _Requirement(row["key"], _OPERATORS[row["operator"]], tuple(row.get("values", ())))
        if row["operator"] in _OPERATORS
        else _Requirement(row["key"], "in")  # a custom resource may hold any word here; it then matches nothing
        for row in selector.get("matchExpressions", ())
    )
    return Selector(requirements=(*labels, *expressions))


def _requirement(match: re.Match[str]) -> _Requirement:
    if match["set"]:
        if re.search(r"(^|[^,])(,,)+$", "".join(match["values"].split())):  # the API server reads commas in pairs
            raise ValueError(f"{quoted(match['values'])} ends in stray commas. Remove them.")
        return _Requirement(match["key"], match["set"], tuple(value.strip() for value in match["values"].split(",")))
    if match["operator"]:
        return _Requirement(match["key"], match["operator"], (match["value"],))
    return _Requirement(match["absent"], "absent") if match["absent"] else _Requirement(match["key"], "exists")


def _checked(requirement: _Requirement) -> _Requirement:
    rule = "Use up to 63 letters, digits, '.', '_' and '-', starting and ending with a letter or digit."
    if not _KEY.fullmatch(requirement.key):
        raise ValueError(f"{quoted(requirement.key)} is not a label key. {rule}")
    for value in requirement.values:
        if not _VALUE.fullmatch(value):
            raise ValueError(f"{quoted(value)} is not a label value. {rule}")
        if requirement.operator in ("<", ">") and not _is_integer(value):
            raise ValueError(f"{quoted(value)} cannot be compared with {requirement.operator}. Use a whole number.")
    return requirement


def _is_integer(text: str) -> bool:
    return re.fullmatch("[0-9]+", text) is not None and int(text) < _INT64


def field_selector(text: str, fields: Iterable[str]) -> Selector:
    """Parse a field selector that may test `fields`; ValueError says what is wrong with it."""
    requirements, known = [], list(fields)
    for term in re.findall(r"(?:[^\\,]|\\.?)+", text, re.DOTALL):
        match = _FIELD_TERM.fullmatch(term)
        if match is None:
            raise ValueError(f"{quoted(term)} is not valid. Use field=value or field!=value, joined by commas.")
        if match["key"] not in known:
            fix = suggestion(match["key"], known) or f" Use one of: {', '.join(known)}."
            raise ValueError(f"the API server cannot select this kind by {quoted(match['key'])}.{fix}")
        requirements.append(_Requirement(match["key"], match["operator"], (re.sub(r"\\(.)", r"\1", match["value"]),)))
    return Selector(text, tuple(requirements))

"""The fields of rules and forwards. pfSense's generator checks almost none of them, so input is read strictly."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from renderer.errors import Where, quoted, suggestion
from renderer.pfsense import tree
from renderer.pfsense.addresses import LAST_PORT, port_span
from renderer.pfsense.fields import Description, Field, Ignored, Number, Select
from renderer.pfsense.records import Definition, Normalized, same_shape
from renderer.services.filter.fields import member
from renderer.services.filter.rules import names
from renderer.shapes import Record

WITH_PORTS = ("tcp", "udp", "tcp/udp")
PROTOCOLS = (*WITH_PORTS, "icmp", "esp", "ah", "gre", "igmp", "ospf", "carp", "pfsync", "pim", "any")
INTERFACE = "wan|lan|opt[0-9]+"
_ALIAS = re.compile("(?![0-9]+$|_+$)[A-Za-z0-9_]{1,31}")
# pfSense tests only whether these elements exist, and the GUI writes most of them empty.
_SWITCHES = frozenset(
    "any not disabled log nosync nordr floating quick allowopts disablereplyto nopfsync nottagged tcpflags_any".split()  # noqa: SIM905
)
# What a save in the GUI writes where nothing was chosen.
_GUI_DEFAULTS = {"statetype": "keep state", "icmptype": "any", "pflow": "default", "natreflection": "default"}


def is_alias(text: str) -> bool:
    """Whether an address or a port is given by an alias's name."""
    return bool(_ALIAS.fullmatch(text))


def port_range(text: str) -> range | None:
    """The ports that a number or a range stands for, even past the valid ones; None for anything else."""
    found = re.fullmatch("([0-9]{1,5})(?:[-:]([0-9]{1,5}))?", text)
    return range(int(found[1]), int(found[2] or found[1]) + 1) if found else None


def port_text(ports: range) -> str:
    """A port or a range, as config.xml spells it."""
    return str(ports[0]) if len(ports) == 1 else f"{ports[0]}-{ports[-1]}"


@dataclass(frozen=True, kw_only=True)
class _Switch(Field):
    """On whenever the element exists, whatever its text."""

    pattern: str | None = "yes|true|on"
    expected: str = "yes, or leave the element out: pfSense takes any text as on"

    def read(self, value: Any, where: Where) -> Any:
        return super().read(value, where) and "yes"


class _Port(Field):
    def read(self, value: Any, where: Where) -> Any:
        text = super().read(value, where)
        if not text or is_alias(text):
            return text
        if ports := port_span(text):
            return port_text(ports)
        return where.error(
            f"{quoted(text)} is not valid. Use one port from 1 to {LAST_PORT}, a rising range such as 8000-8010, "
            "or a port alias."
        )

    def normalize(self, value: Any) -> Any:
        return port_text(ports) if (ports := port_range(str(value))) else value


class _Address(Field):
    def read(self, value: Any, where: Where) -> Any:
        text = super().read(value, where)
        try:
            return member(text) if text and not is_alias(text) else text
        except ValueError as error:
            return where.error(str(error))

    def normalize(self, value: Any) -> Any:
        try:
            return member(str(value))
        except ValueError:
            return value


class _Tracker(Ignored):
    """Written with a new rule. A stored rule keeps its own, by which the firewall's log knows it."""

    def read(self, value: Any, where: Where, /) -> Any:
        return Number(low=1, strict=True).read(value, where)


class _NamedDescription(Description):
    def read(self, value: Any, where: Where) -> Any:
        text = super().read(value, where)
        if text and "\\" in text:
            return where.error(f"{quoted(text)} holds a backslash, which can break pf's ruleset. Remove it.")
        if text and not names.given_name({"descr": text}):
            return where.error(f"{quoted(text)} does not start with a name. Start it like {names.described('web')}.")
        return text


@dataclass(frozen=True)
class _Strict(Definition):
    """A record with switches. An unknown field is refused, since nothing here knows what it would let through."""

    switches: frozenset[str] = _SWITCHES

    def read(self, value: Any, where: Where) -> Any:
        if isinstance(value, dict):
            value = value | {name: "yes" for name in _SWITCHES & value.keys() if value[name] in (None, "")}
        return super().read(value, where)

    def read_unknown(self, name: str, value: Any, where: Where, /) -> Any:
        if value in (None, "", _GUI_DEFAULTS.get(name)):
            return None
        return where.error(f"is not supported in a rule or forward.{suggestion(name, self.fields) or ' Remove it.'}")

    def normalize(self, record: Record) -> Normalized:
        return super().normalize(dict(item for item in record.items() if item not in _GUI_DEFAULTS.items()))


END_FIELDS = _Strict(
    {
        "any": _Switch(),
        "network": Field(
            pattern=rf"\(self\)|({INTERFACE})(ip)?", expected="an interface such as lan, its address lanip, or (self)"
        ),
        "address": _Address(),
        "not": _Switch(),
        "port": _Port(),
    }
)


@dataclass(frozen=True, kw_only=True)
class _End(Field):
    """A source or a destination."""

    expected: str = "one of any, network and address; and perhaps not and port"

    def read(self, value: Any, where: Where) -> Any:
        return END_FIELDS.read(value, where)

    def schema(self) -> Record:
        return END_FIELDS.schema()

    def normalize(self, value: Any) -> Any:
        return END_FIELDS.normalize(value) if isinstance(value, dict) else value


@dataclass(frozen=True, kw_only=True)
class _Row(_Strict):
    key: Callable[[Record], str]

    def normalize(self, record: Record) -> Normalized:
        """The description always has the name. A linked rule's has no more, since the GUI rewrites and cuts it."""
        if not record:
            return {}
        is_rule = "type" in self.fields
        result = {"ipprotocol": "inet"} | super().normalize(record)
        if is_rule:
            result.setdefault("type", "pass")
            if not any(tree.text(result, end, "port") for end in ("source", "destination")):
                result.setdefault("protocol", "any")
        text = "" if is_rule and names.LINK in result else names.without_name(tree.text(result, "descr"))
        return self.ordered(result | {"descr": names.described(self.key(record), text)})


_INTERFACE = Field(
    required=True, pattern="[A-Za-z][A-Za-z0-9_]{0,31}", expected="one interface's key, such as wan, lan or opt1"
)
_LINK = Field(pattern=names.LINK_PATTERN, expected="a linked rule's id. `pass` would skip every filter rule")
_HISTORY = same_shape(Ignored(), "id created updated")

RULE_FIELDS = _Row(
    {
        "tracker": _Tracker(required=True),
        "type": Select(["pass", "block", "reject"], required=True),
        "interface": _INTERFACE,
        "ipprotocol": Select(["inet", "inet6", "inet46"], required=True),
        "protocol": Select(PROTOCOLS),
        **same_shape(_End(required=True), "source destination"),
        **same_shape(_Switch(), "disabled log nosync"),
        "descr": _NamedDescription(required=True),
        names.LINK: _LINK,
        **_HISTORY,
    },
    key=names.rule_key,
)
FORWARD_FIELDS = _Row(
    {
        "disabled": _Switch(),
        **same_shape(_End(required=True), "source destination"),
        "ipprotocol": Select(["inet", "inet6"], required=True),
        "protocol": Select(WITH_PORTS, required=True),
        "target": _Address(required=True),
        "local-port": _Port(required=True),
        "interface": _INTERFACE,
        "descr": _NamedDescription(required=True),
        names.LINK: Field(required=True, pattern=_LINK.pattern, expected=_LINK.expected),
        "nosync": _Switch(),
        "natreflection": Select(["disable", "purenat", "enable"]),
        "tracker": Ignored(),  # older configs have one, though a forward has no label in pf
        **_HISTORY,
    },
    key=names.forward_key,
)

"""The switches of FRR and its BGP, the AS number and the router ID. Each field is an entry of its own."""

from collections.abc import Iterator, Mapping
from functools import partial

from renderer.errors import Where
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.fields import Field, Select
from renderer.pfsense.findings import Sentence
from renderer.pfsense.kinds import Kind, by_name
from renderer.pfsense.records import Definition
from renderer.pfsense.storage import SectionFields
from renderer.services.bgp.fields import AS_NUMBER, ROUTER_ID
from renderer.services.bgp.kinds import FRR_NEIGHBOR
from renderer.shapes import Choice, Record, Shape

# The sections of FRR's other daemons.
PROTOCOLS = {"frrospfd": "OSPF", "frrospf6d": "OSPF6", "frrripd": "RIP", "frrbfd": "BFD"}
_SWITCH = Choice(["on"])
_WORDS = {"asnum": "AS number", "routerid": "router ID"}


def is_on(config: Record, section: str) -> bool:
    """Whether the switch in one of FRR's sections is on."""
    return tree.text(config, "installedpackages", section, "config", "enable") not in ("", "0")


def hand_made_neighbors(config: Record) -> list[str]:
    """The neighbours and groups that no owner has marked."""
    rows = tree.rows(config, *FRR_NEIGHBOR.path)
    return [tree.text(row, "peer") for row in rows if FRR_NEIGHBOR.unmarked(row) == row]


def other_uses(config: Record) -> list[str]:
    """What FRR does besides BGP while it is on."""
    routes = tree.rows(config, "installedpackages", "frr", "config", "row")
    static = ["static routes"] if any(route.get("routevalue") for route in routes) else []
    return [*(name for section, name in PROTOCOLS.items() if is_on(config, section)), *static]


def _bgp_needs(key: str, config: Record) -> bool:
    """Every neighbour needs BGP and its AS number. Without a router ID, FRR picks one."""
    return key != "routerid" and bool(tree.rows(config, *FRR_NEIGHBOR.path))


def _check(shapes: Mapping[str, Shape], setting: Record, where: Where) -> None:
    shapes[setting["name"]].read(setting["value"], where)


def _describe(what: str, change: Change) -> Iterator[Sentence]:
    old, new = change.before.get("value"), change.after.get("value")
    if change.key == "enable":
        yield "entry", f"{what} is switched {'on' if new else 'off, unless something else uses it'}"
    elif new and old:
        yield "entry", f"the firewall's {_WORDS[change.key]} is now {{}}, not {{}}", new, old
    elif new:
        yield "entry", f"the firewall's {_WORDS[change.key]} is {{}}", new
    else:
        unless = ", unless something else uses it" if change.key == "asnum" else ""
        yield "entry", f"the firewall's {_WORDS[change.key]} {{}} is unset{unless}", str(old)


def _risks(change: Change) -> Iterator[Sentence]:
    if change.action == "change":
        yield "route", "resets every BGP session, hand-made ones too"
    elif change.kind is BGP_SETTING and change.key == "enable":
        yield "listener", "makes FRR listen on TCP port 179"


def _settings(what: str, section: str, shapes: Mapping[str, Shape]) -> Record:
    """What the two kinds have in common."""
    return {
        "noun": f"{what} setting",
        "path": ("installedpackages", section, "config"),
        "storage": SectionFields(tuple(shapes), one_row=True),
        "fields": Definition({"name": Select(tuple(shapes), required=True), "value": Field(required=True)}),
        "key": by_name,
        "check": partial(_check, shapes),
        "describe": partial(_describe, what),
        "described_fields": ("value",),
        "risks": _risks,
    }


FRR_SETTING = Kind(
    folder="frr/settings",
    is_needed=lambda key, config: _bgp_needs(key, config) or bool(other_uses(config)),
    **_settings("FRR", "frr", {"enable": _SWITCH}),
)
BGP_SETTING = Kind(
    folder="frr/bgp",
    is_needed=_bgp_needs,
    **_settings("BGP", "frrbgp", {"enable": _SWITCH, "asnum": AS_NUMBER, "routerid": ROUTER_ID}),
)

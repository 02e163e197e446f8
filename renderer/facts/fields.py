"""The allow-list: the only fields of config.xml that reach the facts."""

from collections.abc import Callable
from typing import Any

from renderer.exposure.proxy import reads as haproxy
from renderer.pfsense import tree
from renderer.pfsense.dialect import LIST_TAGS
from renderer.pfsense.kinds import by_name
from renderer.services.filter.traffic.rules import CONDITIONS
from renderer.shapes import Record

# What is kept of a field, given its text and its record; None for nothing.
Keep = Callable[[str, Record], str | None]


def _text(text: str, _row: Record) -> str | None:
    return text or None


def _flag(text: str, _row: Record) -> str:
    return text and "yes"


def _members(text: str, alias: Record) -> str | None:
    return None if tree.text(alias, "type").startswith("url") else text or None


def _fields(texts: str, flags: str = "", **others: Any) -> Record:
    return dict.fromkeys(texts.split(), _text) | dict.fromkeys(flags.split(), _flag) | others


def _texts(fields: Record) -> Record:
    return {name: _texts(inner) if isinstance(inner, dict) else _text for name, inner in fields.items()}


_END = _fields("network address port", "any not")
_MATCH = _fields("interface ipprotocol descr", "disabled", source=_END, destination=_END)
_SEPARATORS = {"*": _fields("row text")}
# A tree of keys, in which `*` is every key.
ALLOWED: Record = {
    "system": _fields(
        "",
        "disablefilter ipv6allow no_apipa_block disablenatreflection enablenatreflectionpurenat",
        webgui=_fields("protocol port", "disablehttpredirect noantilockout"),
        ssh=_fields("port", "enable"),
    ),
    "interfaces": {
        "*": _fields("descr if ipaddr subnet gateway ipaddrv6 subnetv6 gatewayv6", "enable blockpriv blockbogons")
    },
    "ifgroups": {"ifgroupentry": _fields("ifname members")},
    "virtualip": {"vip": _fields("mode interface uniqid subnet subnet_bits")},
    "aliases": {"alias": _fields("name type", address=_members)},
    "filter": {
        "rule": _MATCH
        | _fields(f"tracker type protocol direction associated-rule-id {' '.join(CONDITIONS)}", "floating quick"),
        "separator": {"*": _SEPARATORS},
    },
    "nat": {
        "rule": _MATCH | _fields("protocol target local-port associated-rule-id natreflection", "nordr"),
        "onetoone": _MATCH | _fields("external", "nobinat"),
        "separator": _SEPARATORS,
    },
    "unbound": _fields(
        "port active_interface tlsport",
        "enable enablessl disable_auto_added_access_control",
        acls=_fields("aclaction", row=_fields("acl_network mask")),
    ),
    "ipsec": {"phase1": _fields("interface", "disabled")},
    "captiveportal": {"*": _fields("interface", "enable")},
    "dnsmasq": _fields("port interface", "enable"),
    "installedpackages": {
        "haproxy": _texts(haproxy.FIELDS) | _fields("", "enable"),
        "miniupnpd": {"config": _fields("enable ext_iface")},
        "package": _fields("name filter_rule_function"),
    },
}


def allowed_part(config: Record) -> Record:
    """A copy of what the allow-list keeps of a config. Empty fields, which a GUI save adds, are left out."""
    section = tree.section(config, "installedpackages")
    packages = sorted((row for row in tree.rows(section, "package") if row.get("filter_rule_function")), key=by_name)
    section = section | {"package": packages, "haproxy": haproxy.for_facts(section.get("haproxy"))}
    return _picked(config | {"installedpackages": section}, ALLOWED)


def _picked(node: Record, allowed: Record) -> Record:
    kept = {}
    for tag, value in node.items():
        if (rule := allowed.get(tag) or allowed.get("*")) is None:
            continue
        part: Any
        if tag in LIST_TAGS and isinstance(value, list):
            part = [item for item in (_kept(item, rule, node) for item in value) if item is not None]
        else:
            part = _kept(value, rule, node)
        if part not in (None, [], {}):
            kept[tag] = part
    return kept


def _kept(value: Any, rule: Record | Keep, record: Record) -> Any:
    if isinstance(rule, dict):
        return _picked(value, rule) if isinstance(value, dict) else None
    return rule(value, record) if isinstance(value, str) else None

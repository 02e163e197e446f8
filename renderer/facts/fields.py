"""The allow-list: the only fields of config.xml that reach the facts."""

import base64
import re
from collections.abc import Callable
from typing import Any

from renderer.pfsense import tree
from renderer.pfsense.dialect import LIST_TAGS
from renderer.pfsense.fields import WITHHELD
from renderer.services.filter.traffic.rules import CONDITIONS
from renderer.services.haproxy.routing.conditions import is_compact
from renderer.shapes import Record

# What is kept of a field, given its text and its record; None for nothing.
Keep = Callable[[str, Record], str | None]
_READ_ACLS = ("host_", "path_", "ssl_sni_", "source_ip")


def _text(text: str, _row: Record) -> str | None:
    return text or None


def _flag(text: str, _row: Record) -> str:
    return text and "yes"


def _withheld(text: str, _row: Record) -> str | None:
    return WITHHELD if text.strip() else None


def _raw_text(text: str, _row: Record) -> str | None:
    return base64.b64encode(WITHHELD.encode()).decode() if text.strip() else None


def _members(text: str, alias: Record) -> str | None:
    return None if tree.text(alias, "type").startswith("url") else text or None


def _argument(text: str, row: Record) -> str | None:
    """An ACL's value or a custom action, if the analysis reads it. Others may test for a token, or set one."""
    is_read = tree.text(row, "expression").startswith(_READ_ACLS) or is_compact(row)
    return (_text if is_read else _withheld)(text, row)


def _condition(text: str, _row: Record) -> str | None:
    """The names of an action's ACLs, without the text of any inline test."""
    return re.sub(r"\{.*(\}|$)", f"{{ {WITHHELD} }}", text) or None


def _fields(texts: str, flags: str = "", **others: Any) -> Record:
    return dict.fromkeys(texts.split(), _text) | dict.fromkeys(flags.split(), _flag) | others


def _items(texts: str, **others: Any) -> Record:
    return {"item": _fields(texts, **others)}


_END = _fields("network address port", "any not")
_MATCH = _fields("interface ipprotocol descr", "disabled", source=_END, destination=_END)
_SEPARATORS = {"*": _fields("row text")}
_ACLS = _items("name expression not casesensitive backendservercountbackend", value=_argument)
_ACTIONS = _items("action use_backendbackend use_serverserver", acl=_condition, customcustomaction=_argument)
_FRONTEND = _fields(
    "name status secondary primary_frontend type backend_serverpool extaddr port ssloffload "
    "ssloffloadacl ssloffloadacl_an ssloffloadacladditional ssloffloadacladditional_an sslclientcert-none",
    a_extaddr=_items("extaddr extaddr_custom extaddr_port extaddr_ssl", extaddr_advanced=_withheld),
    clientcert_ca=_items("", cert_ca=_withheld),
    ha_acls=_ACLS,
    a_actionitems=_ACTIONS,
    advanced=_raw_text,
    advanced_bind=_withheld,
    dcertadv=_withheld,
)
_BACKEND = _fields(
    "name stats_enabled",
    ha_servers=_items("name status address port forwardto"),
    a_acl=_ACLS,
    a_actionitems=_ACTIONS,
    advanced_backend=_raw_text,
)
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
        "haproxy": _fields("", "enable", ha_backends={"item": _FRONTEND}, ha_pools={"item": _BACKEND}),
        "miniupnpd": {"config": _fields("enable ext_iface")},
        "package": _fields("name filter_rule_function"),
    },
}


def allowed_part(node: Record, allowed: Record = ALLOWED) -> Record:
    """A copy of what the allow-list keeps of a config. Empty fields, which a GUI save adds, are left out."""
    kept = {}
    for tag, value in node.items():
        if (rule := allowed.get(tag) or allowed.get("*")) is None:
            continue
        if tag in LIST_TAGS and isinstance(value, list):
            part = [item for item in (_kept(item, rule, node) for item in value) if item is not None]
        else:
            part = _kept(value, rule, node)
        if part or part == "":
            kept[tag] = part
    return kept


def _kept(value: Any, rule: Record | Keep, record: Record) -> Any:
    if isinstance(rule, dict):
        return allowed_part(value, rule) if isinstance(value, dict) else None
    return rule(value, record) if isinstance(value, str) else None

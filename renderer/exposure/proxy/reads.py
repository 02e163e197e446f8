"""The fields of HAProxy's section that the analysis reads. It sees them only as `for_facts` gives them."""

import base64
import re
from collections.abc import Callable
from typing import Any

from renderer.exposure.proxy import raw
from renderer.pfsense import tree
from renderer.services.haproxy.routing.conditions import is_compact
from renderer.services.haproxy.routing.simulate import BY_CERTIFICATE
from renderer.shapes import Record


def _fields(names: str, **lists: Record) -> Record:
    return {**dict.fromkeys(names.split(), True), **{name: {"item": row} for name, row in lists.items()}}


_ACL = _fields("name expression value not casesensitive")
_ACTION = _fields("action acl use_backendbackend customcustomaction")
_FRONTEND = _fields(
    "name status secondary primary_frontend type backend_serverpool advanced advanced_bind dcertadv ssloffload "
    "sslclientcert-none " + " ".join(BY_CERTIFICATE),
    a_extaddr=_fields("extaddr extaddr_custom extaddr_port extaddr_ssl extaddr_advanced"),
    clientcert_ca=_fields("cert_ca"),
    ha_acls=_ACL,
    a_actionitems=_ACTION,
)
_BACKEND = _fields(
    "name advanced advanced_backend stats_enabled stats_uri",
    ha_servers=_fields("status address port forwardto advanced"),
    a_acl=_ACL,
    a_actionitems=_ACTION,
)
FIELDS = _fields("enable advanced localstatsport", ha_backends=_FRONTEND, ha_pools=_BACKEND)

_FLAGS = frozenset(("not", "casesensitive", "secondary", "extaddr_ssl", "stats_enabled", "ssloffload", *BY_CERTIFICATE))
_READABLE = ("host_", "path_", "ssl_sni_", "source_ip")
_INLINE_TEST = re.compile(r"\{.*?(?: \}|$)", re.DOTALL)


def _in_base64(reduce: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: base64.b64encode(reduce(tree.decoded({"text": text}, "text")).encode()).decode()


_REDUCERS: dict[tuple[str, str], Callable[[str], str]] = {
    ("", "advanced"): _in_base64(raw.of_global),
    ("ha_backends", "advanced"): _in_base64(raw.of_lines),
    ("ha_backends", "advanced_bind"): raw.of_bind,
    ("ha_backends", "dcertadv"): raw.of_bind,
    ("a_extaddr", "extaddr_advanced"): raw.of_bind,
    ("ha_pools", "advanced"): _in_base64(raw.of_server),
    ("ha_pools", "advanced_backend"): _in_base64(raw.of_lines),
    ("ha_servers", "advanced"): raw.of_server,
    ("a_actionitems", "customcustomaction"): raw.of_action,
    ("a_actionitems", "acl"): lambda text: _INLINE_TEST.sub("{ unknown }", text),
}


def for_facts(section: object) -> Record:
    """HAProxy's section with only the fields above, and a fixed word in place of each raw text."""
    enable = {} if tree.get(section, "enable") is None else {"enable": ""}
    return _reduced(section, FIELDS, "") | enable if isinstance(section, dict) else {}


def _reduced(record: Record, fields: Record, tag: str) -> Record:
    kept: dict[str, Any] = {}
    for name, value in record.items():
        if not value or not (shape := fields.get(name)):
            continue
        if shape is not True:
            if rows := [_reduced(row, shape["item"], name) for row in tree.rows(value, "item")]:
                kept[name] = {"item": rows}
        elif isinstance(value, str) and (value == "yes" or name not in _FLAGS):
            reduce = _REDUCERS.get((tag, name))
            if text := reduce(value) if reduce else value:
                kept[name] = text
    if "value" in kept and not (kept.get("expression", "").startswith(_READABLE) or is_compact(kept)):
        del kept["value"]
    return kept

"""Checks of a whole frontend or backend.

They find what the HAProxy package would silently ignore or misread, though each field is valid.
"""

import re
from collections import Counter
from collections.abc import Iterator

from renderer.errors import Where
from renderer.pfsense import tree
from renderer.pfsense.addresses import is_host_name, is_ip, port_numbers
from renderer.services.haproxy.fields import ACL_TYPES, ACTIONS, is_primary, offloads_tls
from renderer.shapes import Record

_PRIMARY_ONLY = (
    *("a_extaddr", "a_errorfiles", "max_connections", "client_timeout", "forwardfor", "advanced_bind", "advanced"),
    *("sslclientcert-invalid", "dcertadv", "socket-stats", "dontlognull", "dontlog-normal", "log-separate-errors"),
    "log-detailed",
)
_VALUELESS_ACLS = ("ssl_c_verify", "traffic_is_http", "traffic_is_ssl")
_OPTIONAL_PARAMETERS = ("deny_status", "realm", "reason")
_BIND_KEY = re.compile(r"custom|\w+_ipv[46]|[0-9.]+_ipv4")


def check_frontend(frontend: Record, where: Where) -> None:
    """Report what pfSense would ignore or misread in a frontend. `where` is the place of its definition."""
    if "status" not in frontend:
        where.warn("has no status, so pfSense leaves it out of haproxy.cfg. Add `status: active`.")
    if is_primary(frontend):
        _check_primary(frontend, where)
    else:
        _check_secondary(frontend, where)
    if offloads_tls(frontend) and "ssloffloadcert" not in frontend and is_primary(frontend):
        where.warn(
            "offloads TLS but has no certificate, which HAProxy refuses. Add `ssloffloadcert: {certificate: NAME}`."
        )
    if "ssloffloadcert" in frontend and not offloads_tls(frontend):
        switch = "`extaddr_ssl: yes` on a bind" if is_primary(frontend) else "`ssloffload: yes`"
        where.at("ssloffloadcert").warn(f"has no effect without {switch}.")
    _check_rules(frontend, "ha_acls", where)


def _check_primary(frontend: Record, where: Where) -> None:
    binds = tree.rows(frontend, "a_extaddr", "item")
    if not binds:
        where.warn("has no a_extaddr, so it listens nowhere. Add a row with extaddr and extaddr_port.")
    for index, bind in enumerate(binds):
        _check_bind(bind, where.at("a_extaddr").at(index))
    kind = frontend.get("type", "http")
    if frontend.get("httpclose") in ("http-tunnel", "forceclose") and kind == "http":
        where.at("httpclose").error(f"HAProxy refuses {frontend['httpclose']!r}. Use httpclose or http-server-close.")
    if "forwardfor" in frontend and kind != "http":
        where.at("forwardfor").warn(f"has no effect on a frontend of type {kind}. Use `type: http`, or remove it.")
    for field, problem in rules_invalid_for_type(frontend, kind):
        where.at(field).error(problem)


def _check_secondary(frontend: Record, where: Where) -> None:
    if "primary_frontend" not in frontend:
        where.error("is a secondary with no primary_frontend, which breaks all of haproxy.cfg. Name its parent.")
    for name in _PRIMARY_ONLY:
        if name in frontend:
            where.at(name).warn("is ignored on a secondary frontend. Set it on the parent.")


def _check_bind(bind: Record, where: Where) -> None:
    address = bind.get("extaddr", "custom")
    if not (_BIND_KEY.fullmatch(address) or is_ip(address)):
        where.at("extaddr").error(
            f"pfSense would turn {address!r} into all addresses. Use a key such as wan_ipv4, a virtual IP, or custom."
        )
    if address == "custom" and "extaddr_custom" not in bind:
        where.error("has no address, so pfSense would not bind it. Add extaddr, or extaddr_custom with an IP address.")
    port = bind.get("extaddr_port", "")
    if port_numbers(port) is None and not re.fullmatch(r"\w*[A-Za-z]\w*", port):
        where.at("extaddr_port").error(f"{port!r} would give no bind. Use ports from 1 to 65535, or a port alias.")


def rules_invalid_for_type(frontend: Record, kind: str) -> Iterator[tuple[str, str]]:
    """The rules that cannot work in a frontend of this type, as fields with their problems."""
    for index, acl in enumerate(tree.rows(frontend, "ha_acls", "item")):
        expression = tree.text(acl, "expression")
        if kind not in ACL_TYPES.get(expression, (kind,)):
            fix = f"Use it in a frontend of type {ACL_TYPES[expression][0]}."
            yield f"ha_acls[{index}].expression", f"pfSense drops {expression!r} in a frontend of type {kind}. {fix}"
    for index, action in enumerate(tree.rows(frontend, "a_actionitems", "item")):
        if kind != "http" and tree.text(action, "action").startswith("http-"):
            problem = f"{action['action']!r} does nothing in a frontend of type {kind}. Use `type: http`, or remove it."
            yield f"a_actionitems[{index}].action", problem


def _check_rules(record: Record, acl_field: str, where: Where) -> None:
    for index, acl in enumerate(tree.rows(record, acl_field, "item")):
        needed = [] if acl["expression"] in _VALUELESS_ACLS else ["value"]
        needed += {
            "url_parameter": ["url_parameterparameter"],
            "backendservercount": ["backendservercountbackend"],
        }.get(acl["expression"], [])
        for name in needed:
            if name not in acl:
                where.at(acl_field).at(index).error(f"{acl['expression']} needs {name!r}. Add it.")
    for index, action in enumerate(tree.rows(record, "a_actionitems", "item")):
        # The package offers three parameters for replace-path, of which HAProxy takes two.
        if action["action"] == "http-request_replace-path":
            continue
        for parameter in ACTIONS[action["action"]]:
            if parameter not in _OPTIONAL_PARAMETERS and action["action"] + parameter not in action:
                message = f"{action['action']} needs {action['action'] + parameter!r}. Add it."
                where.at("a_actionitems").at(index).error(message)


def check_backend(backend: Record, where: Where) -> None:
    """Report what pfSense would ignore or misread in a backend. `where` is the place of its definition."""
    if backend["check_type"] == "HTTP" and "httpcheck_method" not in backend:
        where.error("an HTTP check with no httpcheck_method fails HAProxy's check. Add `httpcheck_method: GET`.")
    if backend["check_type"] != "HTTP" and "monitor_uri" in backend:
        where.at("monitor_uri").warn("has no effect without `check_type: HTTP`; only the connection is checked.")
    servers = tree.rows(backend, "ha_servers", "item")
    for name, count in Counter(server.get("name", server.get("address")) for server in servers).items():
        if name and count > 1:
            where.error(f"{count} of its servers are named {name!r}. Give each a name of its own.")
    for server in servers:
        _check_server(server, where, checked=backend["check_type"] != "none")
    _check_rules(backend, "a_acl", where)


def _check_server(server: Record, where: Where, *, checked: bool) -> None:
    if "forwardto" in server:
        return
    address = server.get("address", "")
    label = f"server {server.get('name', address)!r}"
    if not (is_ip(address) or is_host_name(address.lower().removesuffix("."))):
        where.error(
            f"pfSense would drop {label} for its address {address!r}. Use a host name or an IP, without brackets."
        )
    elif "port" not in server and (checked or ":" in address):
        where.error(f"{label} has no port, which health checks and IPv6 addresses need. Add `port`.")
    elif "name" not in server and ":" in address:
        where.error(f"{label} has no name, and an IPv6 address cannot serve as one. Add `name`.")

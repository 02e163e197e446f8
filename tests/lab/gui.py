"""What pfSense's forms do to entries that are opened and saved without an edit."""

import base64
import itertools
import re

from tests.lab.haproxy.rules import FIELDS
from tests.lab.tree import Tree, decoded, find, rows, text

_BACKEND_DROP_DOWNS = {
    "check_type": "none",
    "httpcheck_method": "OPTIONS",
    "transparent_interface": "lan",
    "persist_sticky_type": "none",
    "persist_cookie_mode": "passive",
}
_FIRST_ID = 100


def resave(config: Tree) -> None:
    """Save every HAProxy frontend and backend and every host override, in place."""
    frontends = rows(config, "installedpackages/haproxy/ha_backends/item")
    backends = rows(config, "installedpackages/haproxy/ha_pools/item")
    first_backend = min((text(backend, "name") for backend in backends), default="")
    shown = {
        "primary_frontend": min((text(f, "name") for f in frontends if not text(f, "secondary")), default=""),
        "type": "http",
        "httpclose": "http-keep-alive",
        "ssloffloadcert": text(config, "cert/0/refid"),
    }
    for frontend in frontends:
        _save_form(frontend, FIELDS["frontend"], shown, first_backend)
    for backend in backends:
        shown = {**_BACKEND_DROP_DOWNS, "monitor_agentport": text(backend, "name")}
        _save_form(backend, FIELDS["backend"], shown, first_backend)
    _assign_ids([row for backend in backends for row in (backend, *rows(backend, "ha_servers/item"))])
    for service in ("unbound", "dnsmasq"):
        if hosts := [_host_override(host) for host in rows(config, f"{service}/hosts")]:
            by_host = sorted(hosts, key=lambda host: host["host"].lower())
            config[service]["hosts"] = by_host if service == "unbound" else hosts


def _save_form(entry: Tree, fields: Tree, shown: dict[str, str], first_backend: str) -> None:
    """Store every field of the form; children that it does not know are kept."""
    for name, field in fields.items():
        if field.get("legacy") or name == "id":
            continue
        if field["kind"] == "list":
            entry[name] = {"item": [_row(r, field["item_fields"], first_backend) for r in rows(entry, f"{name}/item")]}
        elif field["kind"] == "base64":  # Browsers send a text area's line ends as CR LF.
            entry[name] = base64.b64encode(re.sub(r"\r?\n", "\r\n", decoded(entry, name)).encode()).decode()
        else:
            entry[name] = text(entry, name) or shown.get(name, "")


def _row(row: Tree, fields: Tree, first_backend: str) -> Tree:
    """Rebuild a row from its columns, without empty values or unknown children."""
    shown = {"backendservercountbackend": first_backend, "use_backendbackend": first_backend, "status": "active"}
    values = {name: text(row, name) or shown.get(name, "") for name in fields}
    return {**{name: value for name, value in values.items() if value}, "_index": ""}


def _assign_ids(entries: list[Tree]) -> None:
    taken = {text(entry, "id") for entry in entries}
    free = (str(number) for number in itertools.count(_FIRST_ID) if str(number) not in taken)
    for entry in entries:
        entry["id"] = text(entry, "id") or next(free)


def _host_override(host: Tree) -> Tree:
    aliases = [{key: text(a, key) for key in ("host", "domain", "description")} for a in rows(host, "aliases/item")]
    saved: Tree = {key: text(host, key) for key in ("host", "domain", "ip", "descr")}
    return {**saved, "aliases": {"item": aliases} if find(host, "aliases/item") else ""}

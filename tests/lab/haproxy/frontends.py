"""Frontend sections: a primary together with the secondaries that share it."""

import re
from dataclasses import dataclass

from tests.lab.haproxy.binds import binds
from tests.lab.haproxy.files import Files
from tests.lab.haproxy.rules import Rules
from tests.lab.tree import Tree, decoded, filled, rows, text, yes

_OPTIONS = ("socket-stats", "dontlognull", "dontlog-normal", "log-separate-errors")


@dataclass
class Group:
    """The active frontends of one section, in list order. The primary is empty if it does not exist."""

    primary: Tree
    members: list[Tree]

    @property
    def mode(self) -> str:
        """The primary's `type`."""
        return text(self.primary, "type")

    def backend_names(self) -> list[str]:
        """Return the backends that the members name; only these are generated."""
        names = []
        for member in self.members:
            actions = rows(member, "a_actionitems/item")
            names += [text(a, "use_backendbackend") for a in actions if text(a, "action") == "use_backend"]
            names.append(text(member, "backend_serverpool"))
        return [name for name in names if name]


def groups(config: Tree) -> list[Group]:
    """Group the active frontends under their primaries."""
    frontends = rows(config, "installedpackages/haproxy/ha_backends/item")
    by_name = {text(frontend, "name"): frontend for frontend in reversed(frontends)}
    found: dict[str, Group] = {}
    for frontend in frontends:
        if text(frontend, "status") == "active":
            name = text(frontend, "primary_frontend" if yes(frontend, "secondary") else "name")
            found.setdefault(name, Group(by_name.get(name, {}), [])).members.append(frontend)
    return list(found.values())


def section(group: Group, files: Files, suffix: str) -> list[str]:
    """Return the heading and the lines of one section."""
    primary = group.primary
    addresses = rows(primary, "a_extaddr/item")
    secure = text(primary, "status") == "active" and any(yes(row, "extaddr_ssl") for row in addresses)
    rules = Rules(files.config, group.mode, suffix)
    for member in group.members:
        offloads = secure and (member is primary or yes(member, "ssloffload"))
        rules.add(member, "ha_acls", also=_certificate_acl(member, files, rules) if offloads else "")
    return [
        f"frontend {text(primary, 'name')}{'-merged' if primary and len(group.members) > 1 else ''}",
        *_bind_lines(group, files, _tls_options(group, files) if secure else ""),
        *_options(primary),
        *files.error_pages(primary, "a_errorfiles"),
        *decoded(primary, "advanced").splitlines(),
        *rules.lines(),
    ]


def _tls_options(group: Group, files: Files) -> str:
    lenient = " crt-ignore-err all" if filled(group.primary, "sslclientcert-invalid") else ""
    return f"ssl {text(group.primary, 'dcertadv')} crt-list {files.crt_list(group.primary, group.members)}{lenient}"


def _bind_lines(group: Group, files: Files, tls_options: str) -> list[str]:
    lines = []
    for row in rows(group.primary, "a_extaddr/item"):
        options = [tls_options * yes(row, "extaddr_ssl"), text(group.primary, "advanced_bind")]
        extra = " ".join(filter(None, [*options, text(row, "extaddr_advanced")]))
        lines += [f"bind {host}:{port} name {host}:{port} {extra}" for host, port in binds(files.config, row)]
    pools = rows(files.config, "installedpackages/haproxy/ha_pools/item")
    name = text(group.primary, "name")
    if name and any(text(server, "forwardto") == name for pool in pools for server in rows(pool, "ha_servers/item")):
        lines.append(f"bind /{name}.socket name unixsocket accept-proxy {tls_options}")
    return lines


def _options(primary: Tree) -> list[str]:
    mode = text(primary, "type")
    lines = [f"mode {'tcp' if mode == 'https' else mode}"]
    lines += [f"option {option}" for option in _OPTIONS if yes(primary, option)]
    if mode == "http" and text(primary, "httpclose"):
        lines.append(f"option {text(primary, 'httpclose')}")
    if mode == "http" and filled(primary, "forwardfor"):
        lines += [
            "option forwardfor",
            "acl https ssl_fc",
            "http-request set-header X-Forwarded-Proto http if !https",
            "http-request set-header X-Forwarded-Proto https if https",
        ]
    if filled(primary, "max_connections"):
        lines.append(f"maxconn {text(primary, 'max_connections')}")
    return [*lines, f"timeout client {text(primary, 'client_timeout') or 30000}"]


def _certificate_acl(frontend: Tree, files: Files, rules: Rules) -> str:
    name = f"aclcrt_{text(frontend, 'name')}"
    hosts = files.required_hosts(frontend) if rules.mode == "http" else []
    for host in hosts:
        pattern = re.escape(host).replace(r"\*", "[^.]*")
        rules.add_acl({"name": name, "expression": "host_regex", "value": f"^{pattern}(:[0-9]+)?$"})
    return name if hosts else ""

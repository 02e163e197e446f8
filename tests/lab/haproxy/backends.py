"""Backend sections and their servers."""

import re
from collections.abc import Callable, Iterator

from tests.lab.haproxy.files import Files
from tests.lab.haproxy.rules import Rules
from tests.lab.tree import Tree, decoded, filled, ip_version, rows, text, yes

Lookup = Callable[[str], list[str]]

_CHECKS = {
    "HTTP": "option httpchk",
    "LDAP": "option ldap-check",
    "MySQL": "option mysql-check user {monitor_username}",
    "PostgreSQL": "option pgsql-check user {monitor_username}",
    "Redis": "option redis-check",
    "SMTP": "option smtpchk HELO {monitor_domain}",
    "ESMTP": "option smtpchk EHLO {monitor_domain}",
    "SSL": "option ssl-hello-chk",
}
_COOKIE_MODES = {
    "passive": "",
    "passive-silent": "indirect",
    "reset": "rewrite",
    "set": "insert",
    "set-silent": "insert indirect",
    "insert-only": "insert preserve",
    "insert-only-silent": "insert preserve indirect",
    "session-prefix": "prefix",
    "passive-session-prefix": "prefix preserve indirect",
}
_STICKY = {
    "stick_sourceipv4": ("ip", "src"),
    "stick_sourceipv6": ("ipv6", "src"),
    "stick_cookie_value": ("string", "req.cook({persist_stick_cookiename})"),
    "stick_rdp_cookie": ("binary", "req.rdp_cookie(mstshash)"),
    "stick_sslsessionid": ("binary", "req.payload_lv(43,1)"),
}


def section(backend: Tree, mode: str, files: Files, suffix: str, lookup: Lookup) -> list[str]:
    """Return the heading and the lines of a backend, in the mode of the first frontend that names it."""
    rules = Rules(files.config, mode, suffix)
    rules.add(backend, "a_acl")
    servers = [_server(backend, server, mode, files) for server in _resolved(backend, lookup)]
    return [
        f"backend {text(backend, 'name')}{suffix}",
        f"mode {'tcp' if mode == 'https' else mode}",
        *_numbers(backend, "id"),
        *([*_stats(backend), *_cookies(backend), *files.error_pages(backend, "errorfiles")] if mode == "http" else []),
        *_balance(backend),
        f"timeout connect {text(backend, 'connection_timeout') or 30000}",
        f"timeout server {text(backend, 'server_timeout') or 30000}",
        f"retries {text(backend, 'retries') or 3}",
        "load-server-state-from-file global",
        *_health_check(backend),
        *decoded(backend, "advanced_backend").splitlines(),
        *(line for line in rules.lines() if not line.startswith("tcp-request inspect-delay")),
        *filter(None, servers),
    ]


def _fill(template: str, row: Tree) -> str:
    return re.sub(r"\{(\w+)\}", lambda match: text(row, match[1]), template)


def _given(row: Tree, **keywords: str) -> list[str]:
    """Return `keyword value` for each field that has a value."""
    return [f"{keyword} {text(row, field)}" for field, keyword in keywords.items() if text(row, field)]


def _numbers(row: Tree, *fields: str) -> list[str]:
    return [f"{field} {text(row, field)}" for field in fields if text(row, field).isdigit()]


def _balance(backend: Tree) -> list[str]:
    lines = _given(backend, balance="balance")
    if text(backend, "balance") == "uri":
        options = _given(backend, balance_urilen="len", balance_uridepth="depth")
        lines = [" ".join([*lines, *options, "whole" * yes(backend, "balance_uriwhole")])]
    if sticky := _STICKY.get(text(backend, "persist_sticky_type")):
        sizes = f"size {text(backend, 'persist_stick_tablesize')} expire {text(backend, 'persist_stick_expire')}"
        lines += [f"stick-table type {sticky[0]} {sizes}", f"stick on {_fill(sticky[1], backend)}"]
    return lines


def _health_check(backend: Tree) -> list[str]:
    kind = text(backend, "check_type")
    lines = [_fill(_CHECKS[kind], backend)] if kind in _CHECKS else []
    if kind == "HTTP":
        target = " ".join(_given(backend, monitor_uri="uri", monitor_httpversion="ver"))
        lines.append(f"http-check send meth {text(backend, 'httpcheck_method')} {target}")
    return lines + ["option log-health-checks"] * yes(backend, "log-health-checks")


def _stats(backend: Tree) -> list[str]:
    if not yes(backend, "stats_enabled"):
        return []
    escaped = {name: re.sub(r"([\\ #])", r"\\\1", text(backend, name)) for name in backend}
    options = _given(backend, stats_uri="uri", stats_refresh="refresh", stats_node="show-node")
    options += _given(escaped, stats_realm="realm", stats_desc="show-desc")
    options += [f"scope {scope}" for scope in text(backend, "stats_scope").split(",") if scope]
    options += ["admin if TRUE"] * yes(backend, "stats_admin")
    if text(backend, "stats_username") and text(backend, "stats_password"):
        options.append(_fill("auth {stats_username}:{stats_password}", escaped))
    return [f"stats {option}" for option in ("enable", *options)]


def _cookies(backend: Tree) -> list[str]:
    lines = []
    if text(backend, "strict_transport_security").isdigit():
        lines.append(
            _fill("http-response set-header Strict-Transport-Security max-age={strict_transport_security};", backend)
        )
    if yes(backend, "cookie_attribute_secure"):
        lines.append(r'http-response replace-header Set-Cookie "^((?:(?!; [Ss]ecure\b).)*)\$" "\1; secure"')
    if yes(backend, "persist_cookie_enabled"):
        key = _given(backend, haproxy_cookie_dynamic_cookie_key="dynamic-cookie-key")
        words = [text(backend, "persist_cookie_name"), _COOKIE_MODES.get(text(backend, "persist_cookie_mode"), "")]
        words += [flag for flag in ("postonly", "httponly", "secure") if yes(backend, f"persist_cookie_{flag}")]
        words += _given(backend, haproxy_cookie_maxidle="maxidle", haproxy_cookie_maxlife="maxlife")
        words += [f"domain {domain}" for domain in text(backend, "haproxy_cookie_domains").split()]
        lines += [" ".join(["cookie", *words, "dynamic" * bool(key)]), *key]
    return lines


def _resolved(backend: Tree, lookup: Lookup) -> Iterator[Tree]:
    """Yield the servers with their host names looked up: none for no answer, and numbered ones for several."""
    for server in rows(backend, "ha_servers/item"):
        address = text(server, "address")
        name = text(server, "name") or address
        answers = [address] if ip_version(address) or text(server, "forwardto") else lookup(address)
        for number, answer in enumerate(answers):
            yield (
                server
                | {"address": answer}
                | ({"name": f"{name}_{number}", "id": ""} if answers[1:] else {"name": name})
            )


def _server(backend: Tree, server: Tree, mode: str, files: Files) -> str:
    address, status = text(server, "address"), text(server, "status")
    if status == "inactive":
        return ""
    if text(server, "forwardto"):
        target = f"/{text(server, 'forwardto')}.socket send-proxy-v2-ssl-cn"
    elif ip_version(address) or re.fullmatch(r"[\w.-]*[A-Za-z][\w.-]*", address):
        target = f"{address}:{text(server, 'port')}" if text(server, "port") else address
    else:
        return ""
    name = text(server, "name") or address
    template = text(server, "istemplate")
    words = [f"server-template {name} {template}" if template.isdigit() else f"server {name}", target]
    words += _numbers(server, "id", "weight", "maxconn") + _tls(server, files)
    words += _given(server, cookie="cookie") if mode == "http" else []
    if text(backend, "check_type") != "none":
        words.append(f"check inter {text(backend, 'checkinter') or 1000}")
    if filled(backend, "agent_check"):
        words.append(f"agent-check agent-inter {text(backend, 'agent_inter')} agent-port {text(backend, 'agent_port')}")
    words += ["" if status == "active" else status, decoded(backend, "advanced"), text(server, "advanced")]
    return " ".join(filter(None, words))


def _tls(server: Tree, files: Files) -> list[str]:
    words = ["ssl"] * yes(server, "ssl") + ["check-ssl"] * yes(server, "checkssl")
    if not words:
        return []
    for field, keyword, kind in (("ca", "ca-file", "ca"), ("crl", "crl-file", "crl"), ("clientcert", "crt", "cert")):
        if refid := text(server, f"ssl-server-{field}"):
            words.append(f"{keyword} {files.pem(kind, refid)}")
    return words + (_given(server, verifyhost="verifyhost") if yes(server, "sslserververify") else ["verify none"])

"""The fields of the HAProxy package's frontends and backends."""

import re
from collections.abc import Callable
from typing import Any

from renderer.errors import Where, quoted
from renderer.pfsense import tree
from renderer.pfsense.fields import Base64, Certificate, Description, Field, Flag, Ignored, Number, Secret, Select, Word
from renderer.pfsense.records import Definition, Rows, same_shape
from renderer.shapes import Record, Shape

NAME_PATTERN = r"[A-Za-z0-9._-]+"
NAME_RULE = "letters, digits, '.', '_' and '-'"
FRONTEND_TYPES = ("http", "https", "tcp")
_MATCHES = ("matches", "starts_with", "ends_with", "contains", "regex")
# Each ACL expression, with the frontend types in which pfSense writes it. In any other it is dropped silently.
ACL_TYPES: dict[str, tuple[str, ...]] = {
    **{f"{part}_{match}": ("http",) for part in ("host", "path") for match in _MATCHES},
    **dict.fromkeys(
        ("path_dir", "url_parameter", "ssl_c_verify", "ssl_c_verify_code", "ssl_c_ca_commonname"), ("http",)
    ),
    **{f"ssl_sni_{match}": ("https",) for match in _MATCHES},
    **dict.fromkeys(("traffic_is_http", "traffic_is_ssl"), ("tcp",)),
    **dict.fromkeys(("source_ip", "backendservercount", "custom"), FRONTEND_TYPES),
}
_HEADER_ACTIONS = {
    "add-header": ("name", "fmt"),
    "set-header": ("name", "fmt"),
    "del-header": ("name",),
    "replace-header": ("name", "find", "replace"),
    "replace-value": ("name", "find", "replace"),
}
# Each action with its parameters. A parameter's element is named by the action followed directly by the parameter.
ACTIONS: dict[str, tuple[str, ...]] = {
    "use_backend": ("backend",),
    "use_server": ("server",),
    "custom": ("customaction",),
    **{
        f"http-{stage}_{action}": parameters
        for stage in ("request", "response", "after-response")
        for action, parameters in _HEADER_ACTIONS.items()
    },
    **dict.fromkeys(("http-request_allow", "http-response_allow", "http-response_deny"), ()),
    **dict.fromkeys(("http-request_deny", "http-request_tarpit"), ("deny_status",)),
    "http-request_auth": ("realm",),
    "http-request_redirect": ("rule",),
    "http-request_replace-path": ("find", "path", "replace"),
    **{f"http-request_set-{part}": ("fmt",) for part in ("method", "path", "query", "uri")},
    **dict.fromkeys(("http-response_set-status", "http-after-response_set-status"), ("status", "reason")),
    **{
        f"tcp-{stage}_{verdict}": ()
        for stage in ("request_connection", "request_content", "response_content")
        for verdict in ("accept", "reject")
    },
    "tcp-response_content_close": (),
    **{
        f"{stage}_lua": ("lua-function",)
        for stage in ("http-request", "http-response", "tcp-request_content", "tcp-response_content")
    },
    **{f"{stage}_use-service": ("lua-function",) for stage in ("http-request", "tcp-request_content")},
}
_MAX_WORDS = 60  # HAProxy reads 64 on a line, and pfSense adds some
_SPECIAL = re.compile("[ '\"#]")


class Arguments(Field):
    """Words that are copied into a line of haproxy.cfg."""

    def read(self, value: Any, where: Where) -> Any:
        text = super().read(value, where)
        if not text or not _SPECIAL.search(text):
            return text
        words, quote, characters = 1, "", iter(text)
        for character in characters:
            if character == "\\" and quote != "'":
                next(characters, None)
            elif character in "'\"" and quote in ("", character):
                quote = "" if quote else character
            elif not quote and character == "#":
                where.warn(f"HAProxy ignores the rest of the line from the '#' in {quoted(text)}. Write '\\#'.")
                break
            elif not quote and character == " ":
                words += 1
        if quote:
            return where.error(f"{quoted(text)} has an unclosed {quote}, which HAProxy refuses. Close or escape it.")
        if words > _MAX_WORDS and len(text.split()) > _MAX_WORDS:
            return where.error(f"has over {_MAX_WORDS} words, too many for one HAProxy line. Split it into rows.")
        return text


def is_primary(frontend: Record) -> bool:
    """Whether a frontend has listeners of its own, rather than sharing its parent's."""
    return frontend.get("secondary") != "yes"


def offloads_tls(frontend: Record) -> bool:
    """Whether a frontend's certificates are loaded."""
    if not is_primary(frontend):
        return frontend.get("ssloffload") == "yes"
    return any(bind.get("extaddr_ssl") == "yes" for bind in tree.rows(frontend, "a_extaddr", "item"))


def backends_used(frontend: Record) -> list[str]:
    """The backends that a frontend names."""
    actions, acls = tree.rows(frontend, "a_actionitems", "item"), tree.rows(frontend, "ha_acls", "item")
    names = [
        tree.text(frontend, "backend_serverpool"),
        *(tree.text(row, "use_backendbackend") for row in actions if row.get("action") == "use_backend"),
        *(tree.text(row, "backendservercountbackend") for row in acls if row.get("expression") == "backendservercount"),
    ]
    return [name for name in dict.fromkeys(names) if name]


def _is(name: str, *values: str | None) -> Callable[[Record], bool]:
    return lambda record: (record.get(name) or None) in values


def _name(**options: Any) -> Field:
    return Field(pattern=NAME_PATTERN, expected=NAME_RULE, **options)


def _rows(fields: dict[str, Shape], **options: Any) -> Rows:
    return Rows(Definition(fields | {"_index": Ignored()}), **options)


def _actions(*foreign: str) -> Rows:
    parameters: dict[str, Shape] = {
        action + parameter: (_name if action.startswith("use_") else Arguments)(when=_is("action", action))
        for action, names in ACTIONS.items()
        for parameter in names
    }
    actions = Select([action for action in ACTIONS if action not in foreign], required=True)
    return _rows({"action": actions, "acl": Arguments(), **parameters})


_ACLS = _rows(
    {
        "name": _name(required=True),
        "expression": Select(list(ACL_TYPES), required=True),
        "value": Arguments(),
        **same_shape(Flag(), "casesensitive not"),
        "url_parameterparameter": Word(),
        "backendservercountbackend": _name(when=_is("expression", "backendservercount")),
    }
)
_ERROR_FILES = _rows(
    {
        "errorcode": Field(pattern=r"[0-9]{3}(,[0-9]{3})*", expected="status codes joined by commas", required=True),
        "errorfile": Word(required=True),
    }
)
_BIND = {
    "extaddr": Word(usual="custom"),
    "extaddr_custom": Word(when=_is("extaddr", "custom", None)),
    "extaddr_port": Field(pattern=r"[\w:,]+", expected="a port, a list such as 80,443, low:high, or a port alias"),
    "extaddr_ssl": Flag(),
    "extaddr_advanced": Arguments(),
}
FRONTEND_FIELDS = Definition(
    {
        "name": _name(required=True),
        "descr": Description(),
        "status": Select(["active", "disabled", "disable"]),
        "secondary": Flag(),
        "primary_frontend": _name(when=_is("secondary", "yes")),
        "type": Select(FRONTEND_TYPES, when=is_primary),
        "a_extaddr": _rows(dict(_BIND), when=is_primary),
        "backend_serverpool": _name(),
        "ha_acls": _ACLS,
        "a_actionitems": _actions("use_server", "tcp-response_content_lua"),
        "a_errorfiles": _ERROR_FILES,
        **same_shape(Number(), "max_connections client_timeout"),
        "forwardfor": Flag(any_text=True),
        "httpclose": Select(
            ["http-keep-alive", "httpclose", "http-server-close", "http-tunnel", "forceclose"],
            usual="http-keep-alive",
            when=is_primary,
        ),
        "advanced_bind": Arguments(),
        "advanced": Base64(),
        "ssloffload": Flag(),
        "ssloffloadcert": Certificate(when=offloads_tls),
        "ha_certificates": _rows({"ssl_certificate": Certificate()}),
        **same_shape(
            Flag(when=offloads_tls), "ssloffloadacl ssloffloadacl_an ssloffloadacladditional ssloffloadacladditional_an"
        ),
        **same_shape(Flag(), "sslocsp sslclientcert-none"),
        "sslclientcert-invalid": Flag(any_text=True),
        **same_shape(Arguments(), "sslsnifilter ssl_crtlist_advanced dcertadv"),
        "clientcert_ca": _rows({"cert_ca": Certificate("ca")}),
        "clientcert_crl": _rows({"cert_crl": Certificate("crl")}),
        **same_shape(Flag(), "socket-stats dontlognull dontlog-normal log-separate-errors log-detailed"),
        **same_shape(Word(), "extaddr port"),
    },
    renamed={"desc": "descr"},
)
SERVER_FIELDS = Definition(
    {
        "name": _name(),
        "status": Select(["active", "backup", "disabled", "inactive"], usual="active"),
        "address": Field(pattern=r"[A-Za-z0-9._:-]+|\[[0-9A-Fa-f:.]+\]", expected="an IP address or a host name"),
        "port": Number(low=1, high=65535, strict=True),
        "forwardto": _name(),
        **same_shape(Flag(), "ssl checkssl sslserververify"),
        "verifyhost": Word(),
        "ssl-server-ca": Certificate("ca"),
        "ssl-server-crl": Certificate("crl"),
        "ssl-server-clientcert": Certificate(),
        "weight": Number(high=256),
        **same_shape(Number(), "maxconn istemplate"),
        "cookie": Word(),
        "advanced": Arguments(),
        **same_shape(Ignored(), "id _index"),
    }
)
_CHECKS = ("none", "Basic", "HTTP", "Agent", "LDAP", "MySQL", "PostgreSQL", "Redis", "SMTP", "ESMTP", "SSL")
_STICKY = ("sslsessionid", "sourceipv4", "sourceipv6", "cookie_value", "rdp_cookie")
_COOKIE_MODES = "passive passive-silent reset set set-silent insert-only insert-only-silent session-prefix"
BACKEND_FIELDS = Definition(
    {
        "name": _name(required=True),
        "id": Ignored(),
        "balance": Select(["roundrobin", "static-rr", "leastconn", "source", "uri"]),
        **same_shape(Number(), "balance_urilen balance_uridepth"),
        **same_shape(Flag(), "balance_uriwhole transparent_clientip"),
        "transparent_interface": Word(when=_is("transparent_clientip", "yes")),
        # Written out because the GUI would show, and then save, `none` for a backend that lacks it.
        "check_type": Select(_CHECKS, usual="Basic", default="Basic"),
        "checkinter": Number(),
        "log-health-checks": Flag(),
        "httpcheck_method": Select(
            ["OPTIONS", "HEAD", "GET", "POST", "PUT", "DELETE", "TRACE"], when=_is("check_type", "HTTP")
        ),
        **same_shape(Arguments(), "monitor_uri monitor_httpversion"),
        **same_shape(Word(), "monitor_username monitor_domain"),
        "monitor_agentport": Arguments(when=_is("check_type", "Agent")),
        "agent_check": Flag(any_text=True),
        **same_shape(Number(), "agent_port agent_inter connection_timeout server_timeout retries"),
        **same_shape(Flag(), "stats_enabled stats_admin"),
        **same_shape(Field(pattern="[^\"']+", expected="text without quotes"), "stats_username stats_realm stats_desc"),
        "stats_password": Secret(
            pattern="[^\\x00-\\x1f\\x7f\"']+", expected="one line without quotes", needed=_is("stats_enabled", "yes")
        ),
        **same_shape(Word(), "stats_uri stats_refresh"),
        "stats_scope": Arguments(),
        "stats_node": Field(pattern=r"[A-Za-z0-9_-]+", expected="letters, digits, '_' and '-'"),
        "persist_sticky_type": Select(["none", *(f"stick_{key}" for key in _STICKY)], usual="none"),
        **same_shape(
            Word(), "persist_stick_expire persist_stick_tablesize persist_stick_length persist_stick_cookiename"
        ),
        "persist_cookie_enabled": Flag(),
        "persist_cookie_name": Word(),
        "persist_cookie_mode": Select(
            [*_COOKIE_MODES.split(), "passive-session-prefix"], when=_is("persist_cookie_enabled", "yes")
        ),
        **same_shape(
            Flag(), "persist_cookie_cachable persist_cookie_postonly persist_cookie_httponly persist_cookie_secure"
        ),
        **same_shape(Word(), "haproxy_cookie_maxidle haproxy_cookie_maxlife"),
        "haproxy_cookie_domains": Arguments(),
        "haproxy_cookie_dynamic_cookie_key": Secret(needed=_is("persist_cookie_enabled", "yes")),
        "strict_transport_security": Number(),
        "cookie_attribute_secure": Flag(),
        "email_level": Select(["dontlog", "emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"]),
        "email_to": Word(),
        "advanced": Base64(one_line=True),
        "advanced_backend": Base64(),
        "a_acl": _ACLS,
        "a_actionitems": _actions("use_backend"),
        "errorfiles": _ERROR_FILES,
        "ha_servers": Rows(SERVER_FIELDS),
    }
)

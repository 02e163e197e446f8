"""Raw HAProxy text, reduced to what it can do to a request's way. The result holds nothing of the text itself."""

import re

from renderer.services.haproxy.routing.conditions import SET_HOST

REFUSES, BINDS, ANYTHING = "http-request deny", "bind", "unknown"
SENDS_PROXY, ACCEPTS_PROXY = "send-proxy", "accept-proxy"

_HARMLESS = re.compile(
    r"#.*|(?:timeout|(?:no )?option|no log|log|log-format|log-tag|maxconn|fullconn|backlog|compression|capture"
    r"|description|balance|hash-type|cookie|retries|retry-on|http-reuse|http-check|tcp-check|errorfile|errorloc"
    r"|stick|stick-table|default-server|unique-id-\w+|http-response|http-after-response|tcp-request inspect-delay"
    r"|http-request (?:capture|set-log-level|track-sc\d)"
    r"|http-request (?:add|set|del|replace)-(?:header|value) (?!host\b)\S+)(?: |$)",
    re.IGNORECASE,
)
_REFUSAL = re.compile(r"(?:http-request|tcp-request \w+) (?:deny|reject|tarpit|silent-drop|auth)\b")
_SECTION = re.compile(r"^\s*(?:bind|listen|frontend)\b", re.MULTILINE)
_HARMLESS_ON_BIND = re.compile(
    r"(?<!\S)(?:(?:alpn|npn|ciphers|ciphersuites|curves|ssl-m..-ver|maxconn|backlog|name|mss) \S+"
    r"|no-(?:ssl|tls)\S+|force-tls\S+|tfo|defer-accept|allow-0rtt|prefer-client-ciphers|accept-proxy)(?!\S)"
)


def of_lines(text: str) -> str:
    """Lines of a frontend or a backend: empty if they leave every way as it is."""
    if _SECTION.search(text):
        return BINDS
    lines = (" ".join(line.split()) for line in text.splitlines())
    telling = [line for line in lines if line and not _HARMLESS.match(line)]
    return "" if not telling else REFUSES if all(map(_REFUSAL.match, telling)) else ANYTHING


def of_action(text: str) -> str:
    """A custom action."""
    return text if text == SET_HOST else of_lines(text)


def of_global(text: str) -> str:
    """The global settings' text, which can hold whole frontends."""
    return BINDS if _SECTION.search(text) else ""


def of_bind(text: str) -> str:
    """A listener's options."""
    words = text.split()
    unknown = _HARMLESS_ON_BIND.sub("", " ".join(words)).strip()
    return " ".join([ACCEPTS_PROXY] * (ACCEPTS_PROXY in words) + [ANYTHING] * bool(unknown))


def of_server(text: str) -> str:
    """A server's options, of which only the PROXY protocol matters."""
    return SENDS_PROXY if any(word.startswith(SENDS_PROXY) for word in text.split()) else ""

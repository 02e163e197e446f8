"""Rewrites haproxy.cfg so that HAProxy binds and dials only loopback, raw `advanced` text included."""

import re
from collections.abc import Iterator
from pathlib import Path

from tests.lab.loopback import AddressMap, canonical
from tests.lab.tree import ip_version

_KEPT_SECTIONS = {"global", "defaults", "frontend", "backend", "listen", "userlist", "cache", "http-errors"}
_DROPPED_SECTIONS = {"resolvers", "peers", "mailers", "ring", "log-forward", "program", "fcgi-app", "acme", "traces"}
_DROPPED_LINES = re.compile(
    r"(log|source|dispatch|transparent|email-alert|external-check|filter spoe|stats socket"
    r"|option (transparent|http_proxy|external-check)|\S+ (content )?(do-resolve|set-dst)\S*)( |$)"
)
_KEPT_GLOBALS = ("tune.", "ssl-default-")
_ADDRESS_OPTIONS = {"addr", "agent-addr"}
_DROPPED_OPTIONS = {"resolvers", "source", "usesrc", "socks4", "init-addr", "interface", "namespace"}
_TARGET_WORD = {"server": 2, "server-template": 3}
_WORD = re.compile(r"(?:\\.|\"[^\"]*\"|'[^']*'|\S)+")


class Confinement:
    """One rewritten file, and the addresses that it would have bound."""

    def __init__(self, text: str, addresses: AddressMap, sockets: Path) -> None:
        self._addresses, self._sockets = addresses, sockets
        self.bound: set[tuple[str, int]] = set()
        self.text = "\n".join(self._lines(text)) + "\n"

    def _lines(self, text: str) -> Iterator[str]:
        """Yield one line for each line, so that HAProxy's messages point at the right one."""
        section = "global"
        for line in text.split("\n"):
            words = _WORD.findall(line)
            plain = [re.sub(r"[\\\"']", "", word) for word in words] or [""]
            if plain[0] in _KEPT_SECTIONS | _DROPPED_SECTIONS:
                section = plain[0]
                yield line if section in _KEPT_SECTIONS else ""
            elif section == "global":
                yield line if plain[0].startswith(_KEPT_GLOBALS) else ""
            elif section in _DROPPED_SECTIONS or _DROPPED_LINES.match(" ".join(plain)):
                yield ""
            elif plain[0] in {"bind", "default-server", *_TARGET_WORD} or plain[1:2] == ["connect"]:
                yield "\t" + " ".join(self._rewrite(words, plain))
            else:
                yield line

    def _rewrite(self, words: list[str], plain: list[str]) -> Iterator[str]:
        target = 1 if plain[0] == "bind" else _TARGET_WORD.get(plain[0], 0)
        yield from words[:target]
        if target >= len(words):
            return
        if plain[0] == "bind":
            yield ",".join(self._bind(part) for part in plain[target].split(","))
        else:
            yield self._server(plain[target]) if target else words[0]
        options = iter(zip(words[target + 1 :], plain[target + 1 :], strict=True))
        for word, keyword in options:
            if keyword in _DROPPED_OPTIONS:
                next(options, None)
            elif keyword in _ADDRESS_OPTIONS:
                yield f"{keyword} {self._addresses.host(next(options, ('', ''))[1])}"
            else:
                yield word

    def _bind(self, target: str) -> str:
        if target.startswith("/"):
            return self._socket(target)
        address, _, port = target.rpartition(":")
        if not port.isdigit():
            return "127.0.0.1:invalid"
        key = (canonical("0.0.0.0" if address in {"", "*"} else address.strip("[]")), int(port))
        self.bound.add(key)
        return "{}:{}".format(*self._addresses.bind(*key))

    def _server(self, target: str) -> str:
        if target.startswith("/"):
            return self._socket(target)
        address, colon, port = target.rpartition(":")
        if not colon or (ip_version(target) and not ip_version(address)):
            return self._addresses.host(target)
        if not port.isdigit():
            return f"{self._addresses.host(address)}:{port if port.isalnum() else 'invalid'}"
        return "{}:{}".format(*self._addresses.server(address.strip("[]"), int(port)))

    def _socket(self, path: str) -> str:
        return str(self._sockets / f"to-{Path(path).name}")

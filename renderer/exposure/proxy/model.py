"""Where HAProxy listens, and what it does with the requests that it does not refuse."""

from typing import Literal, NamedTuple

from renderer.exposure.proxy.names import Names
from renderer.exposure.proxy.paths import Paths
from renderer.services.filter.traffic.sets import Spans

Outcome = Literal["backend", "stats", "redirect", "answer", "unknown"]


class Bind(NamedTuple):
    """TCP addresses and ports of a parent frontend. With `accepts_proxy`, the client states its own address."""

    parent: str
    entry: str
    addresses: Spans
    ports: Spans
    tls: bool = False
    doubts: tuple[str, ...] = ()
    accepts_proxy: bool = False
    is_wildcard: bool = False
    """Whether it binds every address, and so gets only what no bind to one address takes."""


class Way(NamedTuple):
    """Requests that end alike. `host` is None where HAProxy sees no names, and an empty `path` is every path."""

    host: str | None
    hosts: Names
    path: str
    paths: Paths
    sources: Spans
    outcome: Outcome
    backend: str
    target: str
    doubts: tuple[str, ...]
    entries: tuple[str, ...]
    is_passthrough: bool = False
    """Whether TLS goes on to the backend, so that only the SNI name was tested."""

    @property
    def certain(self) -> bool:
        return not self.doubts

    def takes(self, host: str, path: str = "/") -> bool:
        """Whether a request for this host and path goes this way."""
        return self.hosts.takes(host) and self.paths.takes(path)

    def example(self, pattern: str) -> str | None:
        """A name that goes this way and fits a pattern such as `*.lan.example.com`."""
        return self.hosts.example(pattern)

"""A lab firewall with parents and backends to route between."""

import pytest

from tests.objects import backend, declared, frontend
from tests.plugins.routes import BACKENDS

WAN = "203.0.113.1"
_SERVERS = {name: f"198.51.100.{number}" for number, name in enumerate(BACKENDS, 1)}


class Edge:
    """The parents `web` (http, port 80) and `sni` (TLS passthrough, port 443). Backends answer with their names."""

    def __init__(self, repo, firewall):
        self.repo, self.firewall = repo, firewall
        for name, address in _SERVERS.items():
            firewall.origin(address, 8080, name)
            firewall.origin(address, 8443, name, tls=True)

    def route(self, *objects, parent="web", plugin="haproxy-ingress-proxy", resources=(), **options):
        port = 8443 if parent == "sni" else 8080
        edge = declared(
            frontend("web"),
            frontend("sni", port=443, type="https"),
            *(backend(name, f"{address}:{port}", check_type="none") for name, address in _SERVERS.items()),
            *resources,
        )
        proxy = {"enabled": True, "defaultFrontend": parent, "defaultBackend": "one", **options}
        self.repo.publish(
            edge, *objects, settings={"plugins": {"haproxy-declarative": {"enabled": True}, plugin: proxy}}
        )
        return self.repo.apply("--allow-deletes")

    def http(self, host, path="/"):
        """The backend that answers, if any."""
        reply = self.firewall.get(WAN, 80, host=host, path=path)
        return reply.text if reply.status == 200 else None

    def tls(self, name):
        try:
            reply = self.firewall.get(WAN, 443, sni=name)
        except OSError:
            return None
        return reply.text if reply.status == 200 else None


@pytest.fixture
def edge(repo, firewall):
    """See `Edge`."""
    return Edge(repo, firewall)

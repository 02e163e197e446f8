"""What really becomes of a connection, in the lab's nftables and HAProxy."""

import contextlib
from typing import NamedTuple

from tests.differential.firewalls import INTERFACES
from tests.differential.frontends import BACKENDS, ORIGINS, SERVER_PORT
from tests.lab import traffic
from tests.lab.haproxy.daemon import HAProxy
from tests.lab.machine import Machine
from tests.lab.pf.ruleset import Packet
from tests.lab.pf.site import Site
from tests.lab.tree import rows


class Connection(NamedTuple):
    interface: str
    protocol: str
    source: str
    address: str
    port: int

    @property
    def packet(self):
        return Packet(INTERFACES[self.interface]["if"], *self[1:])


class Wire:
    """One firewall in namespaces, with a server for each backend, that takes one config after another."""

    def __init__(self, network, folder):
        self._network, self._machine = network, Machine(folder, network)
        self.listeners = {}
        self._haproxy = HAProxy(self._machine)
        network.plug_in(Site({"interfaces": {k: row | {"enable": ""} for k, row in INTERFACES.items()}}, ""))
        servers = network.host("lan", *ORIGINS.values())
        for name, address in ORIGINS.items():
            servers.origin(address, SERVER_PORT, name, tls=name in BACKENDS["https"])

    def close(self):
        self._haproxy.stop()
        self._machine.close()

    def install(self, config, flavour):
        self._haproxy.stop()
        self._network.install(config, flavour)
        status, output = self._haproxy.restart(config, fail=False)
        assert status == 0, output
        self.listeners = {}
        for line in self._haproxy.text.splitlines():
            match line.split():
                case ["frontend", name]:
                    passes_tls_on = _type(config, name.removesuffix("-merged")) == "https"
                case ["bind", _, "name", endpoint, *options] if endpoint != "unixsocket":
                    address, _, port = endpoint.rpartition(":")
                    self.listeners[address or "0.0.0.0", int(port)] = passes_tls_on or "ssl" in options

    def speaks_tls(self, address, port):
        """Whether HAProxy expects TLS there, or None if it does not listen."""
        return self.listeners.get((address, port), self.listeners.get(("::" if ":" in address else "0.0.0.0", port)))

    def probe(self, connection):
        """Where the first packet arrives, or None."""
        return self._network.probe(connection.packet)

    def request(self, connection, host, path, sni):
        """The backend that answers, or None. With an `sni` it uses TLS. The packet filter must pass the connection."""
        with contextlib.suppress(ConnectionError):
            response = traffic.get(self._network.connect(connection.packet), host, path, sni, {})
            return response.text if response.status == 200 else None
        return None


def _type(config, name):
    return next(
        row["type"] for row in rows(config, "installedpackages/haproxy/ha_backends/item") if row["name"] == name
    )

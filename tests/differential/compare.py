"""One random firewall: what is listed, against what gets through."""

import json
from collections import Counter

from tests.differential import firewalls, probes
from tests.differential.frontends import HOSTS, PATHS
from tests.differential.listing import Row
from tests.differential.wire import Connection
from tests.lab.firewall import FLAVOURS
from tests.lab.tree import present, text, xml

_NAMES = [
    *HOSTS,
    "SHOP.example.com",
    "new.example.com",
    "a.b.example.com",
    "x.lan.example.com",
    "api.test",
    "other.test",
]
_REQUESTS = [(host, path) for host in _NAMES for path in PATHS]


class Trial:
    """`counts` has the connections and requests by what became of them, and `faults` each disagreement."""

    def __init__(self, seed, wire, repo):
        self.counts, self.faults = Counter(), []
        self._wire, self._dice = wire, firewalls.Dice(seed)
        shown, self._config = firewalls.generate(seed)
        backup = repo.write("config.xml", xml("pfsense", shown))
        listed = repo.run("exposure", "--config-xml", backup, "--format", "json").out
        self._rows = [row for row in map(Row, json.loads(listed)["reachable"]) if row.protocols]
        self._own = {*firewalls.PRIMARY, *(vip["subnet"] for vip in shown["virtualip"]["vip"])}
        flavour = FLAVOURS[seed % len(FLAVOURS)]
        wire.install(self._config, flavour)
        boxes = [*probes.of_rules(self._config, flavour), *probes.of_listeners(wire.listeners)]
        tries = {connection: None for box in boxes for connection in probes.around(self._dice, box)}
        tries |= {connection: row for row in self._rows for connection in probes.around(self._dice, row.box)}
        for connection, row in tries.items():
            self._try(connection, row)

    def _try(self, connection: Connection, aim):
        rows = [row for row in self._rows if row.has(connection, is_for_firewall=connection.address in self._own)]
        arrival = self._wire.probe(connection)
        self.counts["packets passed" if arrival else "packets stopped"] += 1
        if arrival is None:
            self._judge(connection, None, rows, [])
        elif arrival.device:
            is_forwarded = arrival[1:] != (connection.address, connection.port)
            agreeing = [
                row
                for row in rows
                if (row.service == "routed" and not is_forwarded)
                or (row.service == "forward" and row.forwards_to(*arrival[1:]))
            ]
            if not is_forwarded:
                agreeing += (row for row in self._rows if row.stands_for(connection))
            self._judge(connection, arrival, rows, agreeing)
        elif connection.protocol == "tcp" and (tls := self._wire.speaks_tls(*arrival[1:])) is not None:
            for host, path in self._requests(aim if aim in rows else None):
                self._request(connection, rows, host, path, host if tls else None)
            if tls and self._dice.chance(0.2):
                self._request(connection, rows, *self._dice.choice(_REQUESTS), self._dice.choice(HOSTS))
        else:
            service = self._service(connection.protocol, arrival.port)
            self._judge(connection, service, rows, [row for row in rows if row.service == service])

    def _request(self, connection, rows, host, path, sni):
        """A request with two names must be listed under one of them, and no row promises it."""
        backend = self._wire.request(connection, host, path, sni)
        self.counts["requests passed" if backend else "requests stopped"] += 1
        taking = [row for row in rows if row.takes(host, path) or (sni and row.takes(sni, path))]
        agreeing = [row for row in taking if backend and row.leads_to(backend)]
        self._judge(connection, backend, taking if sni in (None, host) else [], agreeing, f"{host}{path} (SNI {sni})")

    def _requests(self, aim):
        """One at random, and one inside the row at which the connection is aimed."""
        requests = self._dice.sample(_REQUESTS, len(_REQUESTS))
        inside = next((request for request in requests if aim.takes(*request)), None) if aim else None
        return dict.fromkeys([requests[0], inside or requests[0]])

    def _service(self, protocol, port):
        """The lab runs no GUI and no SSH, so this goes by the port at which the packet arrived."""
        if port == 53 and present(self._config, "unbound/enable"):
            return "resolver"
        if protocol == "tcp" and port == 22 and present(self._config, "system/ssh/enable"):
            return "ssh"
        return "gui" if (protocol, str(port)) == ("tcp", text(self._config, "system/webgui/port")) else "firewall"

    def _judge(self, connection, end, rows, agreeing, request=""):
        if end and not agreeing:
            self.faults.append(f"not listed: {connection} {request} reached {end}")
        promising = [row for row in rows if row.promises(connection)]
        self.counts["promised"] += bool(promising)
        self.faults += (
            f"listed as certain: {connection} {request} reached {end}, against {json.dumps(row.record)}"
            for row in promising
            if row not in agreeing
        )

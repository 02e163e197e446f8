"""HAProxy's sections, and which leads to which."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from renderer.exposure.proxy import raw
from renderer.exposure.proxy.binds import Binder
from renderer.exposure.proxy.conditions import NOBODY, Client
from renderer.exposure.proxy.reads import for_facts
from renderer.exposure.proxy.rules import Section
from renderer.pfsense import tree
from renderer.services.filter.traffic import numbers
from renderer.services.filter.traffic.site import Site
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.services.haproxy.routing.routes import is_active, parent_of
from renderer.shapes import Record


class Frontend(NamedTuple):
    """A parent frontend, as one kind of client meets it."""

    name: str
    client: Client


class Backend(NamedTuple):
    """A backend's rules, its servers, and those of the firewall's own frontends that it leads to."""

    section: Section
    servers: list[str]
    relays: list[Frontend]
    passes_on: bool


class Layout:
    """The listeners of a config, and its sections, each read when it is first needed."""

    def __init__(self, config: Record, site: Site) -> None:
        self._site = site
        package = for_facts(tree.get(config, "installedpackages", "haproxy"))
        frontends = tree.rows(package, "ha_backends", "item")
        self._records = {tree.text(row, "name"): row for row in reversed(frontends)}
        self._pools = {tree.text(row, "name"): row for row in tree.rows(package, "ha_pools", "item")}
        self._members: dict[str, list[Record]] = defaultdict(list)
        for frontend in filter(is_active, frontends):
            self._members[parent_of(frontend)].append(frontend)
        binder = Binder(config, site)
        binds = (bind for name in self._members for bind in binder.of_frontend(self._records.get(name, {})))
        self.binds = [*binds, *binder.of_settings(package)] if "enable" in package else []
        self._frontends: dict[Frontend, Section] = {}
        self._backends: dict[tuple[str, str, Client], Backend] = {}

    def frontend(self, key: Frontend) -> Section:
        if key not in self._frontends:
            primary, members = self._records.get(key.name, {}), self._members.get(key.name, [])
            if not is_active(primary):  # its options are written all the same
                members = [{field: primary[field] for field in ("name", "advanced") if field in primary}, *members]
            self._frontends[key] = Section(FRONTEND, members, primary.get("type", "http"), self._site, key.client)
        return self._frontends[key]

    def backend(self, name: str, user: Frontend) -> Backend:
        """A backend that the config lacks is taken to pass everything on: it may be one made by hand."""
        mode, client = self.frontend(user).mode, user.client
        if (name, mode, client) not in self._backends:
            record = self._pools.get(name, {"name": name})
            rows = tree.rows(record, "ha_servers", "item")
            live = [row for row in rows if row.get("status") not in ("disabled", "inactive")]
            leads = [list(self._relays(row, record, client)) for row in live]
            servers = [_place(row) for row, relays in zip(live, leads, strict=True) if not relays]
            section = Section(BACKEND, [record], mode, self._site, client)
            passes_on = bool(servers) or name not in self._pools or any(rule.effect == "raw" for rule in section.rules)
            relays = list(dict.fromkeys(relay for relays in leads for relay in relays))
            self._backends[name, mode, client] = Backend(section, servers, relays, passes_on)
        return self._backends[name, mode, client]

    def behind(self, start: Frontend) -> Iterator[Section]:
        """A frontend's section, and all to which it can lead."""
        pending = [start]
        for key in pending:
            yield (section := self.frontend(key))
            for name in dict.fromkeys(rule.backend for rule in section.rules if rule.effect == "route"):
                backend = self.backend(name, key)
                yield backend.section
                pending += [relay for relay in backend.relays if relay not in pending]

    def _relays(self, server: Record, backend: Record, client: Client) -> Iterator[Frontend]:
        if "forwardto" in server:
            yield Frontend(server["forwardto"], client._replace(peer=client.peer if _is_hidden(client) else NOBODY))
            return
        address = numbers.addresses(tree.text(server, "address").replace("localhost", "127.0.0.1"))
        port = numbers.ports(tree.text(server, "port"))
        tells = raw.SENDS_PROXY in (server.get("advanced"), tree.decoded(backend, "advanced"))
        for bind in self.binds:
            if bind.addresses & address and bind.ports & port and bind.parent in self._members:
                yield Frontend(bind.parent, Client(client.address if tells else "hidden", address))


def _is_hidden(client: Client) -> bool:
    return client.address == "hidden"


def _place(server: Record) -> str:
    address, port = tree.text(server, "address"), tree.text(server, "port")
    return (f"[{address}]" if ":" in address else address) + (f":{port}" if port else "")

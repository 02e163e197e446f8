"""What the controller's state says: the entries that it made, its id, and the types of its parent frontends."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from renderer.errors import PfgitopsError
from renderer.migration.inputs import ControllerDocument
from renderer.pfsense import tree
from renderer.pfsense.addresses import full_name
from renderer.pfsense.kinds import Kind
from renderer.services.bgp.kinds import NEIGHBORS
from renderer.services.dns.kinds import HOST_ALIASES, HOSTS
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.shapes import Record


@dataclass(frozen=True)
class ControllerState:
    """Each plugin's part of the state."""

    plugins: Record = field(default_factory=dict)

    def entries(self) -> Iterator[tuple[Kind, Record]]:
        """The listed entries, each as the fields that identify it. A DNS name stands for one in either service."""
        for name in self._listed("haproxy-declarative", "managed_backends"):
            yield BACKEND, {"name": name}
        for name in self._listed("haproxy-declarative", "managed_frontends") | self._shared_frontends():
            yield FRONTEND, {"name": name}
        for plugin in ("pfsense-dns-services", "pfsense-dns-ingresses"):
            for name in self._listed(plugin, "managed_hosts"):
                yield from ((kind, {"host": name}) for kind in HOSTS.values())
        for host, aliases in self._listed("pfsense-dns-haproxy-ingress-proxy", "managed_hosts").items():
            for alias in aliases.values() if isinstance(aliases, dict) else aliases or ():
                record = {"host": alias, "parent": full_name({"host": host})}
                yield from ((kind, record) for kind in HOST_ALIASES.values())
        for implementation, (kind, address_field) in NEIGHBORS.items():
            for name in self._listed("metallb", implementation, "managed_neighbors"):
                yield kind, {address_field: name.removeprefix("kpc-")}

    def controller_id(self) -> str:
        """The id that ends the name of every shared frontend; empty unless exactly one fits."""
        options = [{owner for _, owner in _splits(*frontend)} for frontend in self._shared_frontends().items()]
        fitting = set.intersection(*options) if options else set()
        return fitting.pop() if len(fitting) == 1 else ""

    def sni_parents(self, owner: str) -> set[str]:
        """The parents under which the controller routed by SNI, as it does only under one of type `https`."""
        parents = set()
        for name, frontend in self._shared_frontends().items():
            own = (acl for acl in tree.rows(frontend, "acls") if tree.text(acl, "name").startswith(f"{name}-rule-"))
            if any(tree.text(acl, "value").startswith("req_ssl_sni") for acl in own):
                splits = sorted(_splits(name, frontend), key=lambda split: split[1] != owner)
                parents |= {parent for parent, _ in splits[:1]}
        return parents

    def _shared_frontends(self) -> Record:
        return self._listed("haproxy-ingress-proxy", "managed_frontends")

    def _listed(self, *path: str) -> Record:
        """The mapping at a path of the state, or an empty one. PHP writes an empty mapping as a list."""
        found = tree.get(self.plugins, *path)
        return found if isinstance(found, dict) else {}


def _splits(name: str, frontend: Record) -> list[tuple[str, str]]:
    """Each way to read a name as `<parent>-<namespace>-<ingress>-<id>`: the parent and the id."""
    middle = "-{}-{}-".format(*(tree.text(frontend, "resource", key) for key in ("namespace", "name")))
    starts = (match.start() for match in re.finditer(f"(?={re.escape(middle)})", name))
    return [(name[:start], name[start + len(middle) :]) for start in starts]


def read_state(store: ControllerDocument | None) -> ControllerState:
    """The state in the controller's ConfigMap; an empty one if there is none."""
    return ControllerState({plugin: _decoded(store, plugin) for plugin in store.data}) if store else ControllerState()


def _decoded(store: ControllerDocument, plugin: str) -> Any:
    try:
        found = json.loads(tree.text(store.data, plugin))
    except (ValueError, RecursionError):
        found = False
    if found is not None and not (isinstance(found, dict | list) and _has_alias_lists(plugin, found)):
        raise PfgitopsError(f"{store}: data.{plugin}: is not JSON as the controller writes it. Export it again.")
    return found


def _has_alias_lists(plugin: str, state: Any) -> bool:
    hosts = tree.get(state, "managed_hosts") if plugin.startswith("pfsense-dns-") else None
    return not isinstance(hosts, dict) or all(isinstance(host, dict | list | None) for host in hosts.values())

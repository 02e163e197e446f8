"""The kinds of entry that pfgitops manages, each declared once."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from renderer.errors import Where
from renderer.pfsense import tree
from renderer.pfsense.addresses import full_name
from renderer.pfsense.fields import Description
from renderer.pfsense.records import Definition
from renderer.services.bgp.fields import FRR_NEIGHBOR_FIELDS, OPENBGPD_NEIGHBOR_FIELDS, check_frr_neighbor, peer_key
from renderer.services.dns.fields import ALIAS_FIELDS, HOST_FIELDS, check_name, check_single_address, name_and_family
from renderer.services.filter.aliases import FIREWALL_ALIAS_FIELDS, check_members
from renderer.services.haproxy.checks import check_backend, check_frontend
from renderer.services.haproxy.fields import BACKEND_FIELDS, FRONTEND_FIELDS
from renderer.shapes import Record

_PLAIN_KEY = re.compile(r"(?!(?:con|prn|aux|nul|com[0-9]|lpt[0-9])(?:\.|$))[a-z0-9_][a-z0-9._-]{0,119}")


@dataclass(frozen=True, eq=False)
class Kind:
    """One list of config.xml, and how its entries are told apart.

    A kind with a `parent` is nested: its `path` starts in an entry of that kind, which it does not own, and its records
    carry that entry's name as `parent`.
    """

    folder: str
    noun: str
    template: str
    service: str
    path: tuple[str, ...]
    fields: Definition
    key: Callable[[Record], str]
    check: Callable[[Record, Where], None] = lambda _record, _where: None
    parent: "Kind | None" = None

    @cached_property
    def description(self) -> tuple[str, Description] | None:
        """The field that says who manages an entry, where the kind has one."""
        return next(((n, shape) for n, shape in self.fields.fields.items() if isinstance(shape, Description)), None)

    def marked(self, record: Record, owner: str) -> Record:
        """The record with its owner named in its description."""
        if self.description is None:
            return record
        name, shape = self.description
        return record | {name: shape.marked(tree.text(record, name), owner)}

    def entry_name(self, key: str) -> str:
        """An entry's name: its file's path without `.xml`, spelt so that Linux, macOS and Windows all keep it apart."""
        if not _PLAIN_KEY.fullmatch(key):
            slug = re.sub(r"[^a-z0-9_-]+", "-", key.lower()).strip("-")[:80]
            key = f"{slug}~{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        return f"{self.folder}/{key}"


@dataclass(frozen=True, slots=True)
class Entry:
    """One wanted entry. `sources` are the objects that it came from; `notes` are what else its fragment's root says."""

    kind: Kind
    record: Record
    sources: tuple[str, ...] = ()
    notes: Mapping[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return self.kind.key(self.record)

    @property
    def name(self) -> str:
        return self.kind.entry_name(self.key)


def _by_name(record: Record) -> str:
    return tree.text(record, "name")


BACKEND = Kind(
    folder="haproxy/backends",
    noun="backend",
    template="backend.xml.j2",
    service="haproxy",
    path=("installedpackages", "haproxy", "ha_pools", "item"),
    fields=BACKEND_FIELDS,
    key=_by_name,
    check=check_backend,
)
FRONTEND = Kind(
    folder="haproxy/frontends",
    noun="frontend",
    template="frontend.xml.j2",
    service="haproxy",
    path=("installedpackages", "haproxy", "ha_backends", "item"),  # sic: the package's name for its frontends
    fields=FRONTEND_FIELDS,
    key=_by_name,
    check=check_frontend,
)
HOSTS = {
    service: Kind(
        folder=f"{service}/hosts",
        noun="host override",
        template=f"{service}-host.xml.j2",
        service=service,
        path=(service, "hosts"),
        fields=HOST_FIELDS,
        key=key,
        check=check,
    )
    for service, key, check in (
        ("unbound", full_name, check_name),
        ("dnsmasq", name_and_family, check_single_address),
    )
}
HOST_ALIASES = {
    service: Kind(
        folder=f"{service}/aliases",
        noun="DNS alias",
        template=f"{service}-alias.xml.j2",
        service=service,
        path=("aliases", "item"),
        fields=ALIAS_FIELDS,
        key=full_name,
        check=check_name,
        parent=host,
    )
    for service, host in HOSTS.items()
}
FRR_NEIGHBOR = Kind(
    folder="frr/neighbors",
    noun="BGP neighbour",
    template="frr-neighbor.xml.j2",
    service="frr",
    path=("installedpackages", "frrbgpneighbors", "config"),
    fields=FRR_NEIGHBOR_FIELDS,
    key=peer_key("peer"),
    check=check_frr_neighbor,
)
OPENBGPD_NEIGHBOR = Kind(
    folder="openbgpd/neighbors",
    noun="BGP neighbour",
    template="openbgpd-neighbor.xml.j2",
    service="openbgpd",
    path=("installedpackages", "openbgpdneighbors", "config"),
    fields=OPENBGPD_NEIGHBOR_FIELDS,
    key=peer_key("neighbor"),
)
# By the name that the setting `bgp-implementation` takes: the kind of entry, and its field for the address.
NEIGHBORS = {"frr": (FRR_NEIGHBOR, "peer"), "openbgp": (OPENBGPD_NEIGHBOR, "neighbor")}
FIREWALL_ALIAS = Kind(
    folder="filter/aliases",
    noun="firewall alias",
    template="firewall-alias.xml.j2",
    service="filter",
    path=("aliases", "alias"),
    fields=FIREWALL_ALIAS_FIELDS,
    key=_by_name,
    check=check_members,
)
# A parent comes before the kinds that are nested in it.
KINDS = {
    kind.folder: kind
    for kind in (
        BACKEND,
        FRONTEND,
        *HOSTS.values(),
        *HOST_ALIASES.values(),
        FRR_NEIGHBOR,
        OPENBGPD_NEIGHBOR,
        FIREWALL_ALIAS,
    )
}

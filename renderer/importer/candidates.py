"""The entries that no owner holds, each as a declarative resource."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from renderer.importer.definitions import DefinitionBuilder, slug
from renderer.pfsense import tree
from renderer.pfsense.addresses import full_name
from renderer.pfsense.kinds import Kind
from renderer.pusher.ledger import OwnerLedger, read_ledger
from renderer.pusher.planning.inventory import Inventory
from renderer.services.dns.kinds import HOSTS
from renderer.services.haproxy.fields import is_primary
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.shapes import Record

IMPORTED_KINDS = (BACKEND, FRONTEND, *HOSTS.values())


@dataclass
class Candidate:
    """The hand-made rows that one resource stands for. `objections` say why it is left out."""

    kind: Kind
    rows: list[Record] = field(repr=False)
    config_map_name: str
    resource: Record
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    objections: list[str] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        return [self.kind.key(row) for row in self.rows]

    @property
    def names(self) -> list[str]:
        """The names of its entries: two for a dnsmasq name with both address families, otherwise one."""
        return sorted(set(map(self.kind.entry_name, self.keys)))


def find_candidates(config: Record) -> list[Candidate]:
    """The hand-made backends, frontends and host overrides."""
    held = {key for ledger in read_ledger(config).values() for key in ledger.entries}
    candidates = []
    for candidate in (*_haproxy(BACKEND, config), *_haproxy(FRONTEND, config), *_hosts(config)):
        owned = [(candidate.kind.folder, key) in held for key in candidate.keys]
        if all(owned):
            continue
        if any(owned):
            candidate.objections.append("its other address family has an owner. Add the address to that declaration.")
        if len(candidate.rows) > len(candidate.names):
            candidate.objections.append(f"the firewall has {len(candidate.rows)} entries of this name. Merge them.")
        candidates.append(candidate)
    return candidates


def drifted_entries(config: Record, owner: str) -> list[str]:
    """The names of an owner's entries that were edited on the firewall, among the kinds that can be imported."""
    applied = read_ledger(config).get(owner, OwnerLedger()).entries
    return [
        kind.entry_name(key)
        for kind in IMPORTED_KINDS
        for key, rows in Inventory(kind, config).found.items()
        if (digest := applied.get((kind.folder, key))) and not any(digest.matches(row.normalized) for row in rows)
    ]


def lacks_type(kind: Kind, row: Record) -> bool:
    """Whether this is a primary frontend with no type. It is imported as http, which a GUI save would make it."""
    return kind is FRONTEND and is_primary(row) and not row.get("type")


def resource_of(kind: Kind, rows: list[Record], builder: DefinitionBuilder) -> Record:
    """The resource that declares these rows of one name."""
    if kind in HOSTS.values():
        return _host_resource(kind, rows)
    definition = builder.definition(kind.fields, rows[0])
    if lacks_type(kind, rows[0]):
        definition = kind.fields.ordered(definition | {"type": "http"})
    resource: Record = {"type": kind.noun, "definition": definition}
    if kind is BACKEND and (servers := definition.pop("ha_servers", None)):
        resource["ha_servers"] = [{"type": "node-static", "definition": server} for server in servers]
    return resource


def _host_resource(kind: Kind, rows: list[Record]) -> Record:
    records = [kind.fields.normalize(row) for row in rows]
    addresses = [address for record in records for address in tree.text(record, "ip").split(",") if address]
    resource = {
        "type": "dns-host",
        "hostname": full_name(rows[0]),
        "addresses": sorted(addresses, key=lambda ip: ":" in ip),
    }
    if description := records[0].get("descr"):
        resource["description"] = description
    return resource | {"dnsBackends": {kind.service: {"enabled": True}}}


def _haproxy(kind: Kind, config: Record) -> Iterator[Candidate]:
    groups = defaultdict(list)
    for row in tree.rows(config, *kind.path):
        groups[kind.key(row)].append(row)
    for key, name in _slugs(groups).items():
        builder = DefinitionBuilder(config, name)
        resource = resource_of(kind, groups[key], builder)
        yield Candidate(kind, groups[key], f"{kind.noun}-{name}", resource, builder.secrets)


def _hosts(config: Record) -> Iterator[Candidate]:
    groups = defaultdict(list)
    for kind in HOSTS.values():
        for row in tree.rows(config, *kind.path):
            groups[full_name(row), kind].append(row)
    slugs = _slugs({name for name, _ in groups})
    for (name, kind), rows in groups.items():
        yield Candidate(kind, rows, f"host-{slugs[name]}", _host_resource(kind, rows))


def _slugs(keys: Iterable[str]) -> dict[str, str]:
    """For each key, a spelling of its own that suits a Kubernetes name, a file and a variable."""
    plain = {key: slug(key) for key in keys}
    uses = Counter(plain.values())
    return {
        key: name if uses[name] == 1 or name == key else f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        for key, name in plain.items()
    }

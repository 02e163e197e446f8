"""The entries that no owner holds, each as a declarative resource."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from renderer.importer.definitions import DefinitionBuilder
from renderer.pfsense import tree
from renderer.pfsense.addresses import full_name
from renderer.pfsense.kinds import Kind
from renderer.pusher.ledger import read_ledger
from renderer.services.dns.kinds import HOSTS
from renderer.services.haproxy.fields import is_primary
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.shapes import Record

_MAX_SLUG = 45  # with a prefix and a digest, within the 63 characters that any Kubernetes name may have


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


def lacks_type(kind: Kind, row: Record) -> bool:
    """Whether this is a primary frontend with no type. It is imported as http, which a GUI save would make it."""
    return kind is FRONTEND and is_primary(row) and not row.get("type")


def _haproxy(kind: Kind, config: Record) -> Iterator[Candidate]:
    groups = defaultdict(list)
    for row in tree.rows(config, *kind.path):
        groups[kind.key(row)].append(row)
    for key, slug in _slugs(groups).items():
        builder = DefinitionBuilder(config, slug)
        definition = builder.definition(kind.fields, groups[key][0])
        if lacks_type(kind, groups[key][0]):
            definition = kind.fields.ordered(definition | {"type": "http"})
        resource: Record = {"type": kind.noun, "definition": definition}
        if kind is BACKEND and (servers := definition.pop("ha_servers", None)):
            resource["ha_servers"] = [{"type": "node-static", "definition": server} for server in servers]
        yield Candidate(kind, groups[key], f"{kind.noun}-{slug}", resource, builder.secrets)


def _hosts(config: Record) -> Iterator[Candidate]:
    groups = defaultdict(list)
    for kind in HOSTS.values():
        for row in tree.rows(config, *kind.path):
            groups[full_name(row), kind].append(row)
    slugs = _slugs({name for name, _ in groups})
    for (name, kind), rows in groups.items():
        normalized_records = [kind.fields.normalize(row) for row in rows]
        addresses = [
            address
            for normalized in normalized_records
            for address in tree.text(normalized, "ip").split(",")
            if address
        ]
        resource = {"type": "dns-host", "hostname": name, "addresses": sorted(addresses, key=lambda ip: ":" in ip)}
        if description := normalized_records[0].get("descr"):
            resource["description"] = description
        yield Candidate(
            kind, rows, f"host-{slugs[name]}", resource | {"dnsBackends": {kind.service: {"enabled": True}}}
        )


def _slugs(keys: Iterable[str]) -> dict[str, str]:
    """For each key, a spelling of its own that suits a Kubernetes name, a file and a variable."""
    plain = {key: re.sub("[^a-z0-9]+", "-", key.lower())[:_MAX_SLUG].strip("-") or "unnamed" for key in keys}
    uses = Counter(plain.values())
    return {
        key: slug if uses[slug] == 1 or slug == key else f"{slug}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        for key, slug in plain.items()
    }

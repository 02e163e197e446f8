"""The entries that no owner holds, each as a declarative resource."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress, islice

from renderer.importer.definitions import DefinitionBuilder, slug
from renderer.importer.rules import StoredRule, stored_rules
from renderer.pfsense import tree
from renderer.pfsense.addresses import full_name
from renderer.pfsense.kinds import Kind
from renderer.pusher.ledger import OwnerLedger, read_ledger
from renderer.pusher.planning.inventory import Inventory
from renderer.services.dns.kinds import HOSTS
from renderer.services.filter.kinds import FIREWALL_RULE
from renderer.services.haproxy.fields import is_primary
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.services.vip.kinds import VIRTUAL_IP
from renderer.shapes import Record

IMPORTED_KINDS = (BACKEND, FRONTEND, *HOSTS.values())
_RULES_PER_FILE = 1000
_VIP_KEYS = {tag: tag for tag in ("interface", "mode", "vhid", "advskew", "advbase", "password")} | {
    "descr": "description"
}


@dataclass
class Candidate:
    """The hand-made rows that one resource stands for. `objections` say why it is left out."""

    kind: Kind
    rows: list[Record] = field(repr=False)
    config_map_name: str
    resource: Record
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    objections: list[str] = field(default_factory=list)
    linked: list[Record] = field(default_factory=list, repr=False)
    """A forward's filter rule."""

    @property
    def keys(self) -> list[str]:
        return [self.kind.key(row) for row in self.rows]

    @property
    def names(self) -> list[str]:
        """The names of its entries: two for a forward or a dnsmasq name with both address families, otherwise one."""
        linked = (FIREWALL_RULE.entry_name(FIREWALL_RULE.key(row)) for row in self.linked)
        return sorted({*map(self.kind.entry_name, self.keys), *linked})


def find_candidates(config: Record) -> list[Candidate]:
    """The hand-made backends, frontends, host overrides, virtual IPs, rules and forwards."""
    held = {key for ledger in read_ledger(config).values() for key in ledger.entries}
    candidates = []
    for candidate in (*_haproxy(BACKEND, config), *_haproxy(FRONTEND, config), *_hosts(config), *_virtual_ips(config)):
        owned = [(candidate.kind.folder, key) in held for key in candidate.keys]
        if all(owned):
            continue
        if any(owned):
            candidate.objections.append("its other address family has an owner. Add the address to that declaration.")
        if len(candidate.rows) > len(candidate.names):
            candidate.objections.append(f"the firewall has {len(candidate.rows)} entries of this name. Merge them.")
        candidates.append(candidate)
    return [*candidates, *_rules(config, held)]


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


def _virtual_ips(config: Record) -> Iterator[Candidate]:
    groups = defaultdict(list)
    for row in VIRTUAL_IP.records(config):
        groups[VIRTUAL_IP.key(row)].append(row)
    for key, name in _slugs(groups).items():
        builder = DefinitionBuilder(config, f"vip-{name}")
        fields = builder.definition(VIRTUAL_IP.fields, groups[key][0])
        resource = {"type": "virtual-ip", "address": f"{key}/{fields.get('subnet_bits')}"}
        resource |= {_VIP_KEYS[tag]: value for tag, value in fields.items() if tag in _VIP_KEYS}
        yield Candidate(VIRTUAL_IP, groups[key], builder.prefix, resource, builder.secrets)


def _rules(config: Record, held: set[tuple[str, str]]) -> Iterator[Candidate]:
    """These share ConfigMaps whose names sort, since their order counts."""
    stored = stored_rules(config)
    owned = [(rule.kind.folder, rule.kind.key(rule.rows[0])) in held for rule in stored]
    # Their place among an owner's rules would follow from the ConfigMaps' names, so some might move.
    taken = {tab for rule in compress(stored, owned) for tab in _tabs(rule)}
    for index, rule in enumerate(rule for rule, is_owned in zip(stored, owned, strict=True) if not is_owned):
        objections = list(islice(rule.objections(), 1))
        if not objections and taken & _tabs(rule):
            objections.append("git already has entries of its list. Declare it by hand, in its place among those.")
        name = "firewall-rules" + (f"-{index // _RULES_PER_FILE:02}" if index >= _RULES_PER_FILE else "")
        yield Candidate(rule.kind, rule.rows, name, rule.resource(), objections=objections, linked=rule.linked)


def _tabs(rule: StoredRule) -> set[str]:
    """The ordered lists in which a rule or forward has a place."""
    return {tree.text(rule.rows[0], "interface"), *([rule.kind.folder] if rule.linked else [])}


def _slugs(keys: Iterable[str]) -> dict[str, str]:
    """For each key, a spelling of its own that suits a Kubernetes name, a file and a variable."""
    plain = {key: slug(key) for key in keys}
    uses = Counter(plain.values())
    return {
        key: name if uses[name] == 1 or name == key else f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        for key, name in plain.items()
    }

"""Hand-made rules and forwards as resources, in an order that keeps the firewall's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from renderer.pfsense import tree
from renderer.pfsense.addresses import is_ip
from renderer.pfsense.kinds import Kind
from renderer.pfsense.order import staying
from renderer.pfsense.records import Normalized
from renderer.services.filter.kinds import FIREWALL_RULE, PORT_FORWARD
from renderer.services.filter.rules.fields import INTERFACE, is_alias, port_range
from renderer.services.filter.rules.names import LINK, without_name
from renderer.shapes import Record

_FAMILIES = {"inet": "IPv4", "inet6": "IPv6", "inet46": "both"}
_BY_HAND = "No resource can say that."


@dataclass
class StoredRule:
    """The rules of one name, or the forwards of one name with their linked rules."""

    kind: Kind
    rows: list[Record]
    linked: list[Record] = field(default_factory=list)
    is_out_of_order: bool = False

    @property
    def record(self) -> Normalized:
        return self.kind.fields.normalize(self.rows[0])

    def resource(self) -> Record:
        """The resource that comes nearest. It is exact unless there are objections."""
        record = self.record
        is_rule = self.kind is FIREWALL_RULE
        keys = _rule_keys(record) if is_rule else _forward_keys(record)
        keys |= {
            "log": any("log" in row for row in (self.rows if is_rule else self.linked)),
            "disabled": "disabled" in record,
            "description": without_name(record["descr"]),
        }
        head = {"type": "firewall-rule" if is_rule else "port-forward", "name": self.kind.key(self.rows[0])}
        return head | {key: value for key, value in keys.items() if value}

    def objections(self) -> Iterator[str]:
        """Why no resource can stand for it, the weightiest reason first."""
        record = self.record
        if max(len(self.rows), len(self.linked)) > 1:
            yield "several rows have its id. Make the copies anew in the GUI."
        if "floating" in record:
            yield f"it is a floating rule. {_BY_HAND}"
        if not re.fullmatch(INTERFACE, tab := tree.text(record, "interface")):
            yield f"it is on {tab!r}, which is a group or a VPN tab. {_BY_HAND}"
        if tree.text(self.rows[0], "descr").startswith("pfB"):
            yield "it is pfBlockerNG's, which rewrites it."
        if self.kind is PORT_FORWARD:
            yield from self._forward_objections()
        elif LINK in record:
            yield "it is linked to a forward that does not exist. Make it anew as a plain rule."
        yield from self._option_objections()

    def _option_objections(self) -> Iterator[str]:
        record = self.record
        for row in (record, *map(FIREWALL_RULE.fields.normalize, self.linked)):
            known = (self.kind if row is record else FIREWALL_RULE).fields.fields.keys() - {"nosync"}
            if options := ", ".join(name for name in row if name not in known):
                yield f"{'it' if row is record else 'its linked rule'} sets {options}. {_BY_HAND}"
        if any(tree.get(record, end, "not") for end in ("source", "destination")):
            yield f"it negates an address. {_BY_HAND}"
        if tree.text(record, "source", "port"):
            yield f"it has a source port. {_BY_HAND}"

    def _forward_objections(self) -> Iterator[str]:
        record = self.record
        if not self.linked:
            yield "it has no linked filter rule. In the GUI, choose `Create new associated filter rule`."
        if not port_range(tree.text(record, "destination", "port")) or is_alias(tree.text(record, "local-port")):
            yield f"its ports are an alias, or all ports. {_BY_HAND}"
        if not _listen(record):
            yield f"its destination is not one address of the firewall. {_BY_HAND}"
        if self.is_out_of_order:
            yield "the forwards and their linked rules stand in different orders. Move its rule to match, in the GUI."


def stored_rules(config: Record) -> list[StoredRule]:
    """All rules and forwards, in one order that keeps both that of the forwards and that of each interface's rules."""
    rules, forwards = (_by_key(kind, config) for kind in (FIREWALL_RULE, PORT_FORWARD))
    waiting: dict[str, list[str]] = defaultdict(list)
    for key, rows in rules.items():
        waiting[tree.text(rows[0], "interface")].append(key)
    stored = {key: StoredRule(PORT_FORWARD, rows, rules.get(key, [])) for key, rows in forwards.items()}
    sound = [key for key, forward in stored.items() if not any(forward.objections())]
    in_order = {key for queue in waiting.values() for key in staying(queue, sound)}
    found = []
    for key, forward in stored.items():
        forward.is_out_of_order = key in sound and key not in in_order
        if key in in_order:
            queue = waiting[tree.text(forward.linked, "interface")]
            place = queue.index(key)
            found += [StoredRule(FIREWALL_RULE, rules[above]) for above in queue[:place] if above not in forwards]
            del queue[: place + 1]
        found.append(forward)
    rest = (key for queue in waiting.values() for key in queue if key not in forwards)
    return found + [StoredRule(FIREWALL_RULE, rules[key]) for key in rest]


def _by_key(kind: Kind, config: Record) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for row in kind.records(config):
        groups[kind.key(row)].append(row)
    return groups


def _rule_keys(rule: Normalized) -> Record:
    family = _FAMILIES.get(rule["ipprotocol"]) or str(rule["ipprotocol"])
    return {
        "interface": rule.get("interface"),
        "action": rule["type"],
        "ipFamily": family,
        "protocol": rule.get("protocol"),
        "from": _spelt(rule.get("source"), family),
        "to": _spelt(rule.get("destination"), family),
        "port": _number(tree.text(rule, "destination", "port")),
    }


def _forward_keys(forward: Normalized) -> Record:
    listen, interface = _listen(forward), tree.text(forward, "interface")
    return {
        "listen": listen,
        "protocol": forward.get("protocol"),
        "port": _number(tree.text(forward, "destination", "port")),
        "target": forward.get("target"),
        "targetPort": _number(tree.text(forward, "local-port")),
        "allowFrom": [_spelt(forward.get("source"), _FAMILIES.get(forward["ipprotocol"], ""))],
        "allowOn": None if listen.startswith(f"{interface}_") else [interface],
        "reflection": forward.get("natreflection", "system"),
    }


def _listen(forward: Normalized) -> str:
    """A forward's destination as `listen` spells it; empty if that cannot."""
    family = _FAMILIES.get(forward["ipprotocol"], "")
    spelt = _spelt(forward.get("destination"), family)
    if spelt == "self":
        return f"any_{family.lower()}"
    is_key = tree.text(forward, "destination", "network") and "_ipv" in spelt
    return spelt if is_key or is_ip(spelt) else ""


def _spelt(end: object, family: str) -> str:
    """A source or destination as `from` and `to` spell it."""
    network = tree.text(end, "network")
    if network == "(self)":
        return "self"
    if network.endswith("ip"):
        return network[:-2] + (":address" if family == "both" else f"_{family.lower()}")
    return f"{network}:network" if network else tree.text(end, "address") or "any"


def _number(port: str) -> int | str:
    return int(port) if re.fullmatch("[0-9]{1,5}", port) and int(port) else port

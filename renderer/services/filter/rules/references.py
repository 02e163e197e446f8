"""What our rules and forwards need of the firewall. Without it, pfSense leaves one out or widens it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from renderer.errors import suggestion
from renderer.pfsense import tree
from renderer.pfsense.addresses import parse_ip
from renderer.pfsense.findings import Fault
from renderer.pfsense.kinds import Entry
from renderer.pfsense.service import projection
from renderer.services.filter.kinds import FIREWALL_ALIAS, FIREWALL_RULE, PORT_FORWARD
from renderer.services.filter.rules.checks import ENDS, FAMILIES
from renderer.services.filter.rules.describe import linked_rule, rule_effect
from renderer.services.filter.rules.fields import is_alias
from renderer.services.filter.rules.names import LINK
from renderer.shapes import Record

READS = (
    projection("interfaces/*", "enable descr ipaddr ipaddrv6"),
    projection("ifgroups/ifgroupentry", "ifname"),
    projection("virtualip/vip", "subnet"),
)
_VPN_TABS = ("openvpn", "enc0")
_ADDRESS_FIELDS = {"IPv4": "ipaddr", "IPv6": "ipaddrv6"}
# A field, the problem and the fix.
_Trouble = tuple[str, str, str]


def faults(config: Record, wanted: Mapping[str, Entry]) -> Iterator[Fault]:
    """The faults of our rules and forwards. Hand-made ones are never judged."""
    ours = {(entry.kind, entry.key) for entry in wanted.values() if entry.kind in (FIREWALL_RULE, PORT_FORWARD)}
    if not ours:
        return
    aliases = {FIREWALL_ALIAS.key(row): row for row in FIREWALL_ALIAS.records(config)}
    rules, forwards = FIREWALL_RULE.records(config), PORT_FORWARD.records(config)
    trackers, linked, linking = _index(rules, "tracker"), _index(rules, LINK), _index(forwards, LINK)
    for kind, rows in ((FIREWALL_RULE, rules), (PORT_FORWARD, forwards)):
        for row in rows:
            if (kind, key := kind.key(row)) not in ours:
                continue
            link = tree.text(row, LINK)
            missing = list(left_out(row, config))
            if _passes_nobody(row, missing, config):
                yield Fault(kind, key, *missing.pop(), "notice")
            troubles = [*missing, *_alias_troubles(row, aliases)]
            if kind is PORT_FORWARD:
                troubles += _link_troubles(row, linked[link])
                yield from (Fault(kind, key, *trouble, "warning") for trouble in _foreign_address(row, config))
            else:
                troubles += _collisions(row, trackers[tree.text(row, "tracker")])
                if link and not linking[link]:
                    troubles.append((LINK, "its port forward is missing.", "Apply or remove the two together."))
            yield from (Fault(kind, key, *trouble) for trouble in troubles)


def left_out(row: Record, config: Record) -> Iterator[_Trouble]:
    """The interfaces and their addresses for lack of which pfSense writes no line for a row."""
    name = tree.text(row, "interface")
    groups = [tree.text(group, "ifname") for group in tree.rows(config, "ifgroups", "ifgroupentry")]
    if name not in (*groups, *_VPN_TABS):
        yield from _interface_troubles("interface", name, config)
    families = FAMILIES.get(tree.text(row, "ipprotocol"), FAMILIES["inet"])
    for end in ENDS:
        name = tree.text(row, end, "network").removesuffix("ip")
        if name in ("", "(self)", *groups):
            continue
        lacking = [family for family in families if not tree.text(config, "interfaces", name, _ADDRESS_FIELDS[family])]
        if troubles := list(_interface_troubles(end, name, config)):
            yield from troubles
        elif len(lacking) == len(families) or (lacking and tree.get(row, end, "not") is not None):
            problem = f"{name} has no {' or '.join(lacking)} address, so pfSense would leave this out."
            yield end, problem, "Give it one under Interfaces, or use the other family."


def _passes_nobody(row: Record, missing: list[_Trouble], config: Record) -> bool:
    """Whether a pass lacks only the subnet that it is for, as the default IPv6 rule does on a LAN without IPv6."""
    name = tree.text(row, "interface")
    return (
        (row.get("type"), row.get("source")) == ("pass", {"network": name})
        and [field for field, _, _ in missing] == ["source"]
        and not any(_interface_troubles("source", name, config))
    )


def _index(rows: list[Record], field: str) -> dict[str, list[Record]]:
    found = defaultdict(list)
    for row in rows:
        if value := tree.text(row, field):
            found[value].append(row)
    return found


def _interface_troubles(field: str, name: str, config: Record) -> Iterator[_Trouble]:
    interfaces = tree.section(config, "interfaces")
    if name not in interfaces:
        known = (f"{key} ({tree.text(row, 'descr') or key.upper()})" for key, row in interfaces.items())
        yield (
            field,
            f"the firewall has no interface {name!r}.",
            f"Use one of: {', '.join(known)}." if interfaces else "Use a full backup of config.xml.",
        )
    elif tree.get(interfaces, name, "enable") is None:
        yield field, f"{name} is disabled, so pfSense would leave this out.", "Enable it under Interfaces."


def _alias_troubles(row: Record, aliases: Mapping[str, Record]) -> Iterator[_Trouble]:
    for path in (*((end, tag) for end in ENDS for tag in ("address", "port")), ("target",), ("local-port",)):
        name, field, needs_ports = tree.text(row, *path), ".".join(path), path[-1].endswith("port")
        if not is_alias(name):
            continue
        if name not in aliases:
            hint = suggestion(name, aliases).strip()
            yield field, f"the firewall has no alias {name!r}.", hint or "Declare it, or add it there first."
        elif ("port" in tree.text(aliases[name], "type")) != needs_ports:
            wrong, right = ("addresses", "ports") if needs_ports else ("ports", "addresses")
            yield field, f"the alias {name!r} holds {wrong}.", f"Use one of {right}."
        elif aliases[name].get("type") == "port" and not tree.text(aliases[name], "address"):
            yield field, f"the alias {name!r} holds no port.", "Give it one."


def _collisions(rule: Record, same_tracker: list[Record]) -> Iterator[_Trouble]:
    for other in (row for row in same_tracker if row is not rule):
        problem = f"the rule {tree.text(other, 'descr')!r} on {tree.text(other, 'interface')} has the same tracker."
        yield "tracker", problem, "Give ours another name, or delete that one if it is a copy."


def _link_troubles(forward: Record, rules: list[Record]) -> Iterator[_Trouble]:
    needed = rule_effect(linked_rule(PORT_FORWARD.fields.normalize(forward)))
    found = [rule_effect(FIREWALL_RULE.fields.normalize(rule)) for rule in rules]
    if needed not in found:
        state = f"reads `{found[0]}`, not `{needed}`" if found else "is missing, so nothing would pass"
        yield LINK, f"its linked rule {state}.", "Run `pfgitops render`, and apply the two together."


def _foreign_address(forward: Record, config: Record) -> Iterator[_Trouble]:
    held = [tree.text(vip, "subnet") for vip in tree.rows(config, "virtualip", "vip")]
    interfaces = tree.section(config, "interfaces").values()
    held += [tree.text(interface, field) for interface in interfaces for field in _ADDRESS_FIELDS.values()]
    if (address := parse_ip(tree.text(forward, "destination", "address"))) and address not in map(parse_ip, held):
        problem = f"{address} is neither an interface's fixed address nor a virtual IP."
        yield "destination", problem, "Unless it is routed here, declare it as a virtual-ip, or listen on wan_ipv4."

"""Translates loaded pf rules into commands for nftables."""

import ipaddress
from collections.abc import Iterator

from tests.lab.network import probes
from tests.lab.pf.ruleset import End, Rule, Ruleset

_HEADERS = {4: "ip", 6: "ip6"}
_PROTOCOLS = {"icmp": 1, "tcp": 6, "udp": 17, "ipv6-icmp": 58, "carp": 112, "sctp": 132}
_VERDICTS = {"pass": "accept", "block drop": "goto dropped", "block return": "goto returned"}
_MARKS = {"rdr pass": 1, "PFREFLECT": 2}
_OTHER_TAG = 3
# pf translates before it filters, in both directions. A packet that it forwards is filtered twice.
_CHAINS = {
    "rdr": "{ type nat hook prerouting priority -100; }",
    "pf_in": "{ type filter hook prerouting priority 0; }",
    "nat": "{ type nat hook postrouting priority 100; }",
    "pf_out": "{ type filter hook postrouting priority 200; }",
    "delivered": "{ type filter hook input priority 300; }",
    "forwarded": "{ type filter hook postrouting priority 300; }",
    "dropped": "",
    "returned": "",
}
_FIXED = (
    "pf_in ct status confirmed accept",  # A state wins over every rule.
    "pf_out ct status confirmed accept",
    f"pf_in ct mark {_MARKS['rdr pass']} accept",
    *(f"{chain} {report}" for chain in ("delivered", "forwarded") for report in probes.reports(probes.PASSED)),
    *(f"{chain} {report}" for chain in ("dropped", "returned") for report in probes.reports(probes.BLOCKED)),
    "dropped drop",
    "returned meta l4proto 6 reject with tcp reset",
    "returned meta l4proto 17 reject",
    "returned drop",
)


def translate(ruleset: Ruleset) -> Iterator[str]:
    """Yield commands that replace all rules. Connections that are open stay so."""
    yield from ("flush ruleset", "add table inet pf")
    yield from (f"add chain inet pf {name} {hook}" for name, hook in _CHAINS.items())
    yield from (f"add rule inet pf {rule}" for rule in (*_FIXED, *_translations(ruleset), *_filters(ruleset)))


def _translations(ruleset: Ruleset) -> Iterator[str]:
    for rule in ruleset.translations:
        chain = "rdr" if "rdr" in rule.action else "nat"
        for version, match in _matches(ruleset, rule, "in" if chain == "rdr" else "out"):
            if not rule.target:
                yield f"{chain} {match} accept"
            elif chain == "nat":
                yield f"nat {match} snat {_HEADERS[version]} to {ipaddress.ip_interface(rule.target).ip}"
            else:
                yield f"rdr {match} {_redirect(ruleset, rule, version)}"


def _redirect(ruleset: Ruleset, rule: Rule, version: int) -> str:
    pool = [address for network in ruleset.networks(rule.target, version) for address in network]
    if not pool:
        return "accept"
    turns = ", ".join(f"{turn}: {address}" for turn, address in enumerate(pool))
    target = (
        f"numgen inc mod {len(pool)} map {{ {turns} }}" if pool[1:] else f"[{pool[0]}]" if version == 6 else pool[0]
    )
    base, _, end = rule.target_ports.partition(":")
    port = f": {base}" if base else ""
    if end:  # A range maps port by port.
        first, last = rule.destination.span
        shifted = ", ".join(f"{number}: {int(base) + number - first}" for number in range(first, last + 1))
        port = "" if int(base) == first else f": th dport map {{ {shifted} }}"
    mark = _MARKS.get(rule.option("tag") or rule.action, 0)
    return f"ct mark set {mark} dnat {_HEADERS[version]} to {target} {port}"


def _filters(ruleset: Ruleset) -> Iterator[str]:
    if any(rule.option("tag") for rule in ruleset.filters):
        raise NotImplementedError("the lab cannot translate a filter rule that sets a tag")
    for direction in ("in", "out"):
        for rule in ruleset.deciding_order(direction):
            for _, match in _matches(ruleset, rule, direction):
                # Linux can send no refusal for a packet that is on its way out.
                action = rule.action.replace("return", "drop") if direction == "out" else rule.action
                yield f"pf_{direction} {match} {_VERDICTS[action]}"


def _matches(ruleset: Ruleset, rule: Rule, direction: str) -> Iterator[tuple[int, str]]:
    """Yield the rule's conditions for each IP version in which it can match."""
    for version in [rule.version] if rule.version else _HEADERS:
        ends = [_end(ruleset, rule.source, version, "s"), _end(ruleset, rule.destination, version, "d")]
        devices = [f'"{"lo" if device == "lo0" else device}"' for device in ruleset.devices(rule)]
        if None in ends or not devices:
            continue
        words = [f"meta nfproto ipv{version}"]
        if rule.device:
            words.append(f"{direction[0]}ifname {'!= ' * rule.device.startswith('!')}{_set(devices)}")
        if rule.protocol:
            words.append(f"meta l4proto {_PROTOCOLS.get(rule.protocol, rule.protocol)}")
        if rule.option("flags"):
            words.append("tcp flags & (syn | ack) == syn")
        if types := rule.option("icmp6-type"):
            words.append(f"icmpv6 type {{ {types} }}")
        if tag := rule.option("tagged"):
            words.append(f"ct mark {_MARKS.get(tag, _OTHER_TAG)}")
        yield version, " ".join([*words, *ends])


def _end(ruleset: Ruleset, end: End, version: int, side: str) -> str | None:
    """Return the conditions for one end, or None if nothing meets them. An empty table, negated, has everything."""
    networks = list(ipaddress.collapse_addresses(ruleset.networks(end.host, version)))
    if not networks and not end.is_negated:
        return None
    words = []
    if networks and end.host != "any":
        words.append(f"{_HEADERS[version]} {side}addr {'!= ' * end.is_negated}{_set(list(map(str, networks)))}")
    if end.ports:
        first, last = end.span
        words.append(f"th {side}port >= {first} th {side}port <= {last}")
    return " ".join(words)


def _set(members: list[str]) -> str:
    return f"{{ {', '.join(members)} }}" if members[1:] else members[0]

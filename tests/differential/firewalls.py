"""Seeded random firewalls. Their few addresses and ports overlap, so that entries get in each other's way."""

import copy
import random

from tests.differential import frontends

INTERFACES = {
    "wan": {"if": "em0", "ipaddr": "5.5.5.2", "subnet": "28", "ipaddrv6": "2a00:5::2", "gateway": "UPLINK"},
    "lan": {"if": "em1", "ipaddr": "10.0.1.1", "subnet": "24", "ipaddrv6": "2a00:1::1"},
    "opt1": {"if": "em2", "ipaddr": "10.0.2.1", "subnet": "24", "ipaddrv6": "2a00:2::1", "descr": "DMZ"},
}
PRIMARY = [row[field] for row in INTERFACES.values() for field in ("ipaddr", "ipaddrv6")]
VIRTUAL = {"5.5.5.3": ("ipalias", "wan", "28"), "5.5.5.4": ("carp", "wan", "28"), "10.0.1.9": ("ipalias", "lan", "32")}
CLIENTS = {
    "inet": ["9.9.9.0/24", "9.9.9.128/25", "9.9.9.9", "9.0.0.0/8", "10.0.1.64/26", "10.0.0.0/16", "192.168.7.0/24"],
    "inet6": ["2620:fe::/48", "2620:fe::9", "2620::/16", "2a00:1::/80", "fd00:7::/64"],
}
SERVERS = {"inet": ["10.0.1.50", "10.0.1.51", "10.0.2.50"], "inet6": ["2a00:1::50", "2a00:2::50"]}
PORTS = ["22", "53", "80", "80", "443", "443", "8080", "8443", "80-443", "440-450", "8000-8100", "1-1023", "8080-65535"]
_NETWORKS = ("wan", "lan", "opt1", "wanip", "lanip", "opt1ip", "(self)")
_ALIASES = ["near", "far", "nested", "nobody", "feed", "named"]


class Dice(random.Random):
    def chance(self, share):
        return self.random() < share

    def flags(self, **shares):
        return {name: "yes" for name, share in shares.items() if self.chance(share)}

    def some(self, choices, most):
        return self.sample(list(choices), self.randint(1, most))


def generate(seed):
    """A config as its backup shows it, and the same with a value for everything that a backup does not tell."""
    dice = Dice(seed)
    virtual = [address for address in VIRTUAL if dice.chance(0.6)]
    forwards = [_forward(dice, number, virtual) for number in range(dice.randint(0, 5))]
    rules = [_rule(dice, virtual) for _ in range(dice.randint(2, 14))]
    rules += [_linked(row) for row in forwards if row["associated-rule-id"].startswith("nat_")]
    rules += [_opening(dice, key) for key in INTERFACES if dice.chance(0.7)]
    dice.shuffle(rules)
    gui = {"protocol": "https", "port": "4443" if dice.chance(0.8) else "450"}
    config = {
        "version": "23.3",
        "system": {
            "webgui": gui | {"disablehttpredirect": ""} | dice.flags(noantilockout=0.3),
            "ssh": dice.flags(enable=0.6),
            "disablenatreflection": "yes",
            **dice.flags(ipv6allow=0.85),
        },
        "interfaces": {key: row | {"enable": "", "subnetv6": "64"} for key, row in INTERFACES.items()},
        "gateways": {"gateway_item": [{"interface": "wan", "gateway": "5.5.5.1", "name": "UPLINK"}]},
        "ifgroups": {"ifgroupentry": [{"ifname": "several", "members": " ".join(dice.sample(list(INTERFACES), 2))}]},
        "virtualip": {"vip": [_virtual(address) for address in virtual]},
        "aliases": {"alias": _aliases(dice)},
        "filter": {"rule": [row | {"tracker": str(1700000000 + number)} for number, row in enumerate(rules)]},
        "nat": {"rule": forwards},
        "unbound": dice.flags(enable=0.7),
        **frontends.generate(dice, virtual, [*CLIENTS["inet"], *CLIENTS["inet6"], "near", "nested"]),
    }
    config["interfaces"]["wan"] |= dice.flags(blockpriv=0.4, blockbogons=0.2)
    return config, _settled(dice, copy.deepcopy(config))


def _settled(dice, config):
    for alias in config["aliases"]["alias"]:
        if alias["name"] in ("feed", "named"):
            found = dice.some([*CLIENTS["inet"], *CLIENTS["inet6"], *SERVERS["inet"]], 3)
            alias |= {"type": "network", "address": " ".join([*alias.get("address", "").split()[1:], *found])}
    for rule in config["filter"]["rule"]:
        if "sched" in rule:
            rule.update(dice.flags(disabled=0.5))
    return config


def _virtual(address):
    mode, interface, bits = VIRTUAL[address]
    return {"mode": mode, "interface": interface, "uniqid": address[-1] * 13, "subnet": address, "subnet_bits": bits}


def _aliases(dice):
    networks = [*CLIENTS["inet"], *CLIENTS["inet6"], *SERVERS["inet"]]
    members = {
        "near": dice.some(networks, 3),
        "far": [*dice.some([*networks, "5.5.5.2", "nested"], 3), "9.9.9.100-9.9.9.140"],
        "nested": ["near", dice.choice(networks)],
        "nobody": [],
        "named": ["office.example.net", dice.choice(networks)],
        "pool": SERVERS["inet"][:2],
        "web": dice.some(["80", "443", "8080", "440:450"], 3),
        "more": ["web", dice.choice(["22", "53", "8000:8443"])],
    }
    return [
        {"name": name, "type": "port" if name in ("web", "more") else "network", "address": " ".join(found)}
        for name, found in members.items()
    ] + [{"name": "feed", "type": "urltable", "url": "https://feed.example.net/list"}]


def _side(dice, choices, negated=0.15):
    name = dice.choice(choices)
    if name == "any":
        return {"any": ""}
    return {"network" if name in _NETWORKS else "address": name} | dice.flags(**{"not": negated})


def _source(dice, family):
    return _side(dice, ["any"] * 8 + CLIENTS.get(family, []) + _ALIASES + ["lan", "opt1"])


def _rule(dice, virtual):
    family = dice.choice(["inet", "inet", "inet", "inet6", "inet46"])
    places = ["any", "any", "any", "(self)", *_NETWORKS, *SERVERS.get(family, []), "pool", dice.choice(_ALIASES)]
    row = {
        "type": dice.choice(["pass", "pass", "pass", "block", "block", "reject"]),
        "interface": dice.choice(["wan", "wan", "wan", "lan", "opt1", "several"]),
        "ipprotocol": family,
        "source": _source(dice, family),
        "destination": _side(dice, places + virtual * (family == "inet")),
    } | dice.flags(disabled=0.08, sched=0.05, tagged=0.03)
    if dice.chance(0.85):
        row["protocol"] = dice.choice(["tcp", "tcp", "tcp", "udp", "tcp/udp", "icmp"])
    if row.get("protocol", "icmp") != "icmp":
        row["destination"] |= {"port": dice.choice([*PORTS, "web", "more"])} if dice.chance(0.8) else {}
        row["source"] |= {"port": dice.choice(["1-1023", "1024-65535"])} if dice.chance(0.04) else {}
    if dice.chance(0.25):
        direction = dice.choice(["in", "in", "in", "any", "out"])
        # What HAProxy sends to its servers, on the LAN, is not filtered.
        on = [*INTERFACES, "several"] if direction == "in" else ["wan", "opt1"]
        row |= {"floating": "yes", "direction": direction, "interface": ",".join(dice.some(on, 2))}
        row |= dice.flags(quick=0.5) | ({"type": "match"} if dice.chance(0.1) else {})
    return row


def _opening(dice, interface):
    """Lets clients reach the frontends, which random rules seldom do."""
    row = {"type": "pass", "interface": interface, "ipprotocol": "inet46", "protocol": "tcp"}
    return row | {"source": _side(dice, ["any", "any", "any", "far"]), "destination": {"network": "(self)"}}


def _forward(dice, number, virtual):
    family, interface = dice.choice(["inet"] * 4 + ["inet6"]), dice.choice(["wan", "wan", "wan", "lan", "opt1"])
    itself = ["127.0.0.1", "10.0.1.1", "pool"] if family == "inet" else ["2a00:1::1"]
    places = [f"{interface}ip"] * 4 + ["any", interface] + virtual * (family == "inet")
    port = dice.choice([*PORTS[:-2], "web"])
    return {
        "interface": interface,
        "ipprotocol": family,
        "protocol": dice.choice(["tcp", "tcp", "udp", "tcp/udp"]),
        "source": _source(dice, family),
        "destination": _side(dice, places, negated=0.05) | {"port": port},
        "target": dice.choice(SERVERS[family] + itself),
        "local-port": port if port == "web" else dice.choice([port.partition("-")[0], "80", "443", "8080", "22"]),
        "associated-rule-id": dice.choice(["", "pass", f"nat_{number}", f"nat_{number}"]),
        "natreflection": "purenat" if family == "inet" and dice.chance(0.2) else "default",
    } | dice.flags(disabled=0.08, nordr=0.06)


def _linked(forward):
    first, _, last = forward["destination"]["port"].partition("-")
    port = forward["local-port"]
    if last:
        port += f"-{int(port) + int(last) - int(first)}"
    shared = ("interface", "ipprotocol", "protocol", "source", "associated-rule-id")
    return {name: forward[name] for name in shared} | {"destination": {"address": forward["target"], "port": port}}

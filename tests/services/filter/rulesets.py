"""Configs with rules and forwards, as plain data. A row whose description starts with `our` counts as ours."""

from renderer.services.filter.traffic.numbers import PROTOCOLS, addresses, ports
from renderer.services.filter.traffic.sets import Packets

NETWORKS = ("wan", "lan", "opt1", "opt2", "wanip", "lanip", "opt1ip", "opt2ip", "opt3ip", "(self)", "uplinks")
ALIASES = {
    "admins": "198.51.100.7 offices",
    "offices": "9.9.9.0/24 9.9.10.1-9.9.10.9 2620:fe::/48 admins",
    "names": "office.example.com",
    "nothing": "",
}


def side(text, port=""):
    name = text.removeprefix("!")
    found = {"any": ""} if name == "any" else {"network" if name in NETWORKS else "address": name}
    return found | ({"not": ""} if name != text else {}) | ({"port": port} if port else {})


def rule(text, descr="", **fields):
    """From `TYPE INTERFACE PROTOCOL SOURCE DESTINATION [PORT]`, in which `-` leaves a field out."""
    action, interface, protocol, source, *destination = text.split()
    row = {"type": action, "interface": interface, "protocol": protocol, "descr": descr}
    row = {name: value for name, value in row.items() if value != "-"}
    return row | {"source": side(source), "destination": side(*destination)} | fields


def forward(text, to, descr="", *, passes=False, **fields):
    """From a rule's text without its type, and `TARGET [PORT]`."""
    target, _, port = to.partition(" ")
    linked = {"associated-rule-id": "pass"} if passes else {}
    return rule(f"- {text}", descr, target=target, **{"local-port": port}, **linked, **fields)


def config(*rows, wan=None, system=None, aliases=None, **sections):
    """A static WAN with a virtual IP, a LAN, a second uplink by DHCP, a DMZ, and a group of the uplinks."""
    members = [{"name": name, "type": "network", "address": text} for name, text in (ALIASES | (aliases or {})).items()]
    members += [{"name": "web", "type": "port", "address": "8080 440:450"}, {"name": "feed", "type": "urltable"}]
    members += [{"name": "feed_ports", "type": "urltable_ports"}]
    interfaces = {
        "wan": {"ipaddr": "5.5.5.2", "subnet": "29", "ipaddrv6": "2a00::2", "subnetv6": "64"} | (wan or {}),
        "lan": {"ipaddr": "10.0.0.1", "subnet": "24"},
        "opt1": {"ipaddr": "dhcp", "descr": "LTE"},
        "opt2": {"ipaddr": "10.0.2.1", "subnet": "24", "descr": "DMZ"},
    }
    usual = {"webgui": {"protocol": "https"}, "ssh": {"enable": ""}, "ipv6allow": "", "disablenatreflection": ""}
    return {
        "system": {name: value for name, value in (usual | (system or {})).items() if value is not None},
        "interfaces": {key: row | {"enable": ""} for key, row in interfaces.items()},
        "ifgroups": {"ifgroupentry": [{"ifname": "uplinks", "members": "wan opt1"}]},
        "virtualip": {"vip": [{"mode": "ipalias", "interface": "wan", "subnet": "5.5.5.3", "subnet_bits": "29"}]},
        "aliases": {"alias": members},
        "filter": {"rule": [row for row in rows if "source" in row and "target" not in row and "external" not in row]},
        "nat": {"rule": [row for row in rows if "target" in row], "onetoone": [r for r in rows if "external" in r]},
    } | sections


def ours(item):
    descr = item.row.get("descr", "")
    return descr if descr.startswith("our") else ""


def packet(protocol, source, destination, port):
    return Packets(ports(str(port)), addresses(destination), addresses(source), PROTOCOLS[protocol])

"""The firewall that is assumed where there are no facts. What is unknown about it is taken for open."""

import re
from collections.abc import Iterator
from ipaddress import ip_network

from renderer.facts.model import FirewallFacts
from renderer.pfsense import tree
from renderer.pfsense.addresses import parse_ip, port_numbers
from renderer.services.filter.kinds import FIREWALL_ALIAS, FIREWALL_RULE, PORT_FORWARD
from renderer.services.filter.rules.fields import INTERFACE, is_alias, port_text
from renderer.services.haproxy.fields import backends_used, is_primary
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.services.haproxy.reach import listeners
from renderer.services.vip.kinds import VIRTUAL_IP
from renderer.shapes import Record

ASSUMPTION = "The settings name no facts, so this assumes that listeners on wan are public. See `pfgitops facts`."
_PRIVATE = tuple(map(ip_network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")))
# Text that is no address gets a stand-in in the analysis, as `dhcp` does.
_INTERFACE = {"enable": "", "ipaddr": "unknown", "ipaddrv6": "unknown"}


def assumed_facts() -> FirewallFacts:
    """A WAN and a LAN whose addresses are not known, with HAProxy on and no rules."""
    gui = {"protocol": "https", "disablehttpredirect": "", "noantilockout": ""}
    return FirewallFacts(
        {
            "system": {"ipv6allow": "", "disablenatreflection": "", "webgui": gui},
            "interfaces": {"wan": _INTERFACE, "lan": _INTERFACE},
            "installedpackages": {"haproxy": {"enable": ""}},
        }
    )


def assume_the_rest(config: Record) -> None:
    """Add what the owner's entries refer to, and below its own rules one that lets each listener be reached."""
    _add_parents_and_backends(config)
    binds = (bind for row in FRONTEND.records(config) for bind in listeners(row))
    if any("443" in bind.ports.split(",") for bind in binds):  # the GUI must have been moved out of its way
        config["system"]["webgui"]["port"] = "10443"
    for frontend in FRONTEND.records(config):
        if frontend.get("status") == "active":
            for listener in listeners(frontend):
                rules = list(_passes(listener.address, listener.ports, config))
                tree.make_list(config, *FIREWALL_RULE.path).extend(rules)
    aliases = {FIREWALL_ALIAS.key(row) for row in FIREWALL_ALIAS.records(config)}
    rows = [row for kind in (FIREWALL_RULE, PORT_FORWARD, VIRTUAL_IP) for row in kind.records(config)]
    for tag, text in dict.fromkeys(tree.leaves(rows)):
        if tag in ("interface", "network") and (key := re.match(INTERFACE, text)):
            config["interfaces"].setdefault(key[0], dict(_INTERFACE))
        elif tag in ("address", "target", "port", "local-port") and is_alias(text) and text not in aliases:
            aliases.add(text)
            downloaded = {"name": text, "type": "url_ports" if "port" in tag else "url"}
            tree.make_list(config, *FIREWALL_ALIAS.path).append(downloaded)


def assume_one_site(before: Record, after: Record) -> None:
    """What only one side reveals of the firewall was no doing of the change: a virtual IP's subnet, a moved GUI."""
    before["system"]["webgui"] |= after["system"]["webgui"]
    subnets = [row | {"mode": "other"} for config in (before, after) for row in VIRTUAL_IP.records(config)]
    for config in (before, after):  # in that mode, the firewall does not answer at the address
        tree.make_list(config, *VIRTUAL_IP.path).extend(subnets)


def _add_parents_and_backends(config: Record) -> None:
    """A hand-made parent may listen anywhere, so it is put on port 443 of wan."""
    frontends = FRONTEND.records(config)
    backends = {name for row in frontends for name in backends_used(row)}
    for name in sorted(backends - set(map(BACKEND.key, BACKEND.records(config)))):
        server = {"name": name, "status": "active", "address": name}
        tree.make_list(config, *BACKEND.path).append({"name": name, "ha_servers": {"item": [server]}})
    children: dict[str, list[Record]] = {}
    for row in frontends:
        if not is_primary(row):
            children.setdefault(tree.text(row, "primary_frontend"), []).append(row)
    for name in sorted(children.keys() - set(map(FRONTEND.key, frontends))):
        by_sni = any(tag == "expression" and text.startswith("ssl_sni") for tag, text in tree.leaves(children[name]))
        bind = {"extaddr": "wan_ipv4", "extaddr_port": "443", "extaddr_ssl": "" if by_sni else "yes"}
        parent = {"name": name, "status": "active", "type": "https" if by_sni else "http"}
        tree.make_list(config, *FRONTEND.path).insert(0, parent | {"a_extaddr": {"item": [bind]}})


def _passes(address: str, ports: str, config: Record) -> Iterator[Record]:
    """The rules that let a listener be reached from the interface that it is on."""
    key, _, family = address.rpartition("_")
    if ip := parse_ip(address):
        vips = {VIRTUAL_IP.key(row): row["interface"] for row in VIRTUAL_IP.records(config)}
        key = "lan" if any(ip in network for network in _PRIVATE) else "wan"
        key, family = vips[address] if re.fullmatch(INTERFACE, vips.get(address, "")) else key, f"ipv{ip.version}"
        if ip.is_loopback:
            return
        if address not in vips:
            bits = str(ip.max_prefixlen)
            vip = {"mode": "ipalias", "interface": key, "subnet": address, "subnet_bits": bits}
            tree.make_list(config, *VIRTUAL_IP.path).append(vip)
    spans = port_numbers(ports)
    for interface in ("wan", "lan") if key == "any" else re.findall(f"^(?:{INTERFACE})$", key):
        for port in [port_text(span) for span in spans if span] if spans else [ports]:
            yield {
                "type": "pass",
                "interface": interface,
                "ipprotocol": "inet6" if family == "ipv6" else "inet",
                "protocol": "tcp",
                "source": {"any": ""},
                "destination": ({"address": address} if ip else {"network": f"{interface}ip"}) | {"port": port},
                "descr": "assumed, for lack of facts",
            }

"""From a frontend's `a_extaddr` rows to the addresses and ports that it listens on."""

import re

from tests.lab.haproxy.rules import alias_members
from tests.lab.tree import Tree, find, ip_version, present, rows, text

_HIGHEST_PORT = 65535


def binds(config: Tree, row: Tree) -> list[tuple[str, int]]:
    """Return what one row binds. An unknown key gives the empty address, which means every IPv4 address."""
    key = text(row, "extaddr")
    if key in {"", "custom"}:
        custom = text(row, "extaddr_custom")
        addresses = [address for address in alias_members(config, custom) or [custom] if ip_version(address)]
    else:
        addresses = [_known_addresses(config).get(key, "")]
    return [(address, port) for address in addresses for port in _ports(config, text(row, "extaddr_port"))]


def _known_addresses(config: Tree) -> dict[str, str]:
    known = {"any_ipv4": "0.0.0.0", "localhost_ipv4": "127.0.0.1", "any_ipv6": "::", "localhost_ipv6": "::1"}
    for name, interface in (find(config, "interfaces") or {}).items():
        for suffix, field in (("ipv4", "ipaddr"), ("ipv6", "ipaddrv6")):
            if present(interface, "enable") and ip_version(text(interface, field)):
                known[f"{name}_{suffix}"] = text(interface, field)
    for vip in rows(config, "virtualip/vip"):
        address, mode = text(vip, "subnet"), text(vip, "mode")
        if mode in {"carp", "ipalias"}:
            known[address if mode == "carp" or ":" in address else f"{address}_ipv4"] = address
    ipv6 = present(config, "system/ipv6allow")
    return {key: address for key, address in known.items() if ipv6 or ":" not in address}


def _ports(config: Tree, value: str) -> list[int]:
    ports: list[int] = []
    for part in value.split(","):
        for member in alias_members(config, part) or [part]:
            if match := re.fullmatch(r"(\d{1,5})(?::(\d{1,5}))?", member.strip()):
                ports += range(int(match[1]), int(match[2] or match[1]) + 1)
    return [port for port in ports if 0 < port <= _HIGHEST_PORT]

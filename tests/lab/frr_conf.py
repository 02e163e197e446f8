"""frr.conf as the FRR package writes it, for the common BGP fields and the prefix lists."""

import re
from itertools import product

from tests.lab.tree import Tree, filled, ip_version, rows, text

_HIGHEST_AS = 4294967295
_FLAGS = {
    "shutdown": "shutdown",
    "passive": "passive",
    "bfdenable": "bfd",
    "solo": "solo",
    "disableconnectedcheck": "disable-connected-check",
}
_NUMBERS = {
    "ttlsecurityhops": "ttl-security hops",
    "ebgpmultihop": "ebgp-multihop",
    "localas_num": "local-as",
    "timers_connect": "timers connect",
}
_FAMILY_NUMBERS = {"maximumprefix_num": "maximum-prefix", "weight": "weight"}
_FILTERS = {
    "routemap": "route-map",
    "prefixfilter": "prefix-list",
    "distribute": "distribute-list",
    "aspathfilter": "filter-list",
}
_FAMILY_FLAGS = {
    "softreconfigurationinbound": "soft-reconfiguration inbound",
    "routeclient_reflector": "route-reflector-client",
    "routeclient_server": "route-server-client",
    "asoverride": "as-override",
}


def generate(packages: Tree) -> str:
    """Return the file. The prefix lists come after the router that uses them."""
    return "\n".join(["frr defaults traditional", *_router(packages), *_prefix_lists(packages), ""])


def _is_as_number(value: str) -> bool:
    return value.isdigit() and 0 < int(value) <= _HIGHEST_AS


def _router(packages: Tree) -> list[str]:
    number = text(packages, "frrbgp/config/0/asnum")
    if not (filled(packages, "frrbgp/config/0/enable") and _is_as_number(number)):
        return []
    listed = rows(packages, "frrbgpneighbors/config")
    groups = {peer for row in listed if re.fullmatch(r"[\w.-]+", peer := text(row, "peer")) and not ip_version(peer)}
    neighbours = [row for row in listed if text(row, "peer") in groups or ip_version(text(row, "peer"))]
    lines = [f"router bgp {number}"]
    if router_id := text(packages, "frrbgp/config/0/routerid") or text(packages, "frr/config/0/routerid"):
        lines.append(f" bgp router-id {router_id}")
    lines.append(" no bgp network import-check")
    lines += [f" neighbor {row['peer']} {setting}" for row in neighbours for setting in _settings(row, groups)]
    for version in (4, 6):
        addressed = (row for row in neighbours if row["peer"] not in groups)
        active = [row for row in addressed if filled(row, "bothaf") or ip_version(row["peer"]) == version]
        if active:  # or not even the groups' filters are written
            lines.append(f" address-family ipv{version} unicast")
            lines += [f"  neighbor {row['peer']} activate" for row in active]
            lines += [
                line for row in neighbours if row in active or row["peer"] in groups for line in _family_lines(row)
            ]
            lines.append(" exit-address-family")
    return [*lines, "!"]


def _prefix_lists(packages: Tree) -> list[str]:
    lines = []
    for prefix_list in rows(packages, "frrglobalprefixes/config"):
        if word := {"ipv4": "ip", "ipv6": "ipv6"}.get(text(prefix_list, "iptype").lower()):
            statements = [_rule(row) for row in rows(prefix_list, "row") if text(row, "action") in {"permit", "deny"}]
            statements += [f"description {text(prefix_list, 'descr')[:80]}"] * filled(prefix_list, "descr")
            lines += [f"{word} prefix-list {text(prefix_list, 'name')} {statement}" for statement in statements]
    return lines


def _rule(row: Tree) -> str:
    lengths = "".join(f"{end} {row[end]} " for end in ("ge", "le") if filled(row, end))
    matched = "any " if filled(row, "any") else f"{text(row, 'source')} {lengths}"
    return f"seq {text(row, 'seq')} " * filled(row, "seq") + f"{row['action']} {matched}"


def _settings(row: Tree, groups: set[str]) -> list[str]:
    settings = ["peer-group"] if text(row, "peer") in groups else []
    if _is_as_number(number := text(row, "asnum")) or number in {"internal", "external"}:
        settings.append(f"remote-as {number}")
    if text(row, "peergroup") in groups and text(row, "peer") not in groups:
        settings.append(f"peer-group {text(row, 'peergroup')}")
    if description := text(row, "descr").encode()[:80].decode(errors="ignore"):
        settings.append(f"description {description}")
    if text(row, "password") and text(row, "password_type").startswith(("frr", "both")):
        settings.append(f"password {text(row, 'password')}")
    if text(row, "timers_keepalive").isdigit():
        settings.append(f"timers {text(row, 'timers_keepalive')} {text(row, 'timers_holdtime')}")
    settings += [f"{word} {text(row, name)}" for name, word in _NUMBERS.items() if text(row, name).isdigit()]
    return settings + [word for name, word in _FLAGS.items() if filled(row, name)]


def _family_lines(row: Tree) -> list[str]:
    settings = [word for name, word in _FAMILY_FLAGS.items() if filled(row, name)]
    settings += [f"{word} {text(row, name)}" for name, word in _FAMILY_NUMBERS.items() if text(row, name).isdigit()]
    for (name, word), direction in product(_FILTERS.items(), ("in", "out")):
        if text(row, f"{name}_{direction}") not in {"", "none"}:
            settings.append(f"{word} {text(row, f'{name}_{direction}')} {direction}")
    if text(row, "nexthopself") in {"enabled", "force"}:
        settings.append("next-hop-self force" if text(row, "nexthopself") == "force" else "next-hop-self")
    community = text(row, "sendcommunity")
    if community in {"enabled", "standard", "extended", "both"}:
        settings.append("send-community" if community == "enabled" else f"send-community {community}")
    lines = [f"  neighbor {row['peer']} {setting}" for setting in settings]
    return lines + [f"  no neighbor {row['peer']} send-community"] * (community == "disabled")

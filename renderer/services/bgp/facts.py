"""The router, groups, neighbours and prefix lists that FRR's running configuration has when it serves its entries.

FRR leaves out or rewords many lines when it shows that configuration. Only those that it shows reliably are compared.
"""

from collections.abc import Iterator

from renderer.pfsense import tree
from renderer.pfsense.addresses import c_spelling, parse_ip
from renderer.pfsense.facts import Fact
from renderer.services.bgp.fields import FRR_LISTS
from renderer.services.bgp.kinds import FRR_GROUP, FRR_NEIGHBOR
from renderer.services.bgp.prefix_lists import PREFIX_LIST, rule_texts
from renderer.services.bgp.settings import BGP_SETTING
from renderer.shapes import Record

_HIGHEST = 2**32 - 1
# Each field with FRR's word for it.
_FLAGS = {
    "shutdown": "shutdown",
    "passive": "passive",
    "disableconnectedcheck": "disable-connected-check",
    "softreconfigurationinbound": "soft-reconfiguration",
    "asoverride": "as-override",
    "routeclient_reflector": "route-reflector-client",
    "routeclient_server": "route-server-client",
}
# With the numbers that the package writes and FRR then shows.
_NUMBERS = {
    "asnum": ("remote-as", range(1, _HIGHEST + 1)),
    "localas_num": ("local-as", range(1, _HIGHEST + 1)),
    "ttlsecurityhops": ("ttl-security", range(1, 255)),
    "maximumprefix_num": ("maximum-prefix", range(1, _HIGHEST + 1)),
    "weight": ("weight", range(1, 65536)),
}
_FILTERS = {
    f"{field}_{direction}": f"{word} {direction}"
    for field, word in (
        ("routemap", "route-map"),
        ("prefixfilter", "prefix-list"),
        ("distribute", "distribute-list"),
        ("aspathfilter", "filter-list"),
    )
    for direction in ("in", "out")
}
# What a neighbour must not have unless it is saved. A shutdown by hand is left alone.
_NEVER_UNASKED = ("peer-group", "password", "passive", *_FILTERS.values())


def facts(config: Record) -> Iterator[Fact]:
    """All that FRR shows of a config. A group's other settings show in the facts of its members."""
    for key, subject in (("asnum", "local AS"), ("routerid", "router ID")):
        if value := tree.text(config, *BGP_SETTING.path, key):
            yield Fact(BGP_SETTING, key, subject, value)
    for key in map(FRR_GROUP.key, FRR_GROUP.records(config)):
        yield Fact(FRR_GROUP, key, f"peer group {key}", "configured")
    for row in PREFIX_LIST.records(config):
        yield Fact(PREFIX_LIST, PREFIX_LIST.key(row), f"prefix list {PREFIX_LIST.key(row)}", ", ".join(rule_texts(row)))
    yield from _neighbors(config)


def _neighbors(config: Record) -> Iterator[Fact]:
    """Each neighbour, with its own settings and those that it has from its group."""
    rows = tree.rows(config, *FRR_NEIGHBOR.path)
    groups = {tree.text(row, "peer"): row for row in FRR_GROUP.records(config)}
    for row in rows:
        if not (address := parse_ip(tree.text(row, "peer"))):
            continue
        settings: dict[str, str | None] = dict.fromkeys(_NEVER_UNASKED)
        if (group := tree.text(row, "peergroup")) in groups:
            settings |= {"peer-group": group, **dict(_settings(groups[group], config))}
        own = dict(_settings(row, config))
        if "remote-as" in own and "remote-as" in settings:
            own["remote-as"] = "*"  # FRR takes it, but shows only the group's
        settings |= own
        if not (settings["peer-group"] or "remote-as" in settings):  # then FRR knows no such neighbour
            continue
        if settings.get("remote-as") in (
            "internal",
            tree.text(config, "installedpackages", "frrbgp", "config", "asnum"),
        ):
            settings.pop("ebgp-multihop", None)
        key, subject = FRR_NEIGHBOR.key(row), f"neighbour {c_spelling(address)}"
        yield Fact(FRR_NEIGHBOR, key, subject, "configured")
        yield from (Fact(FRR_NEIGHBOR, key, f"{word} of {subject}", text) for word, text in settings.items())


def _settings(row: Record, config: Record) -> Iterator[tuple[str, str]]:
    """What the package writes for one neighbour or group, as service.php words it."""
    yield from ((word, "set") for field, word in _FLAGS.items() if tree.text(row, field) not in ("", "0"))
    for field, (word, written) in _NUMBERS.items():
        if (number := _number(row, field)) in written:
            yield word, str(number)
    if row.get("asnum") in ("internal", "external"):
        yield "remote-as", row["asnum"]
    if _number(row, "ebgpmultihop") in (0, *range(2, 256)):
        yield "ebgp-multihop", "set"
    if all(_number(row, field) in range(65536) for field in ("timers_keepalive", "timers_holdtime")):
        yield "hold time", str(_number(row, "timers_holdtime"))  # FRR cuts the keepalive to a third of it
    if tree.text(row, "password") and tree.text(row, "password_type").startswith(("frr", "both")):
        yield "password", "the saved one"
    for field, word in _FILTERS.items():
        lists = tree.rows(config, "installedpackages", FRR_LISTS[field], "config")
        if (name := tree.text(row, field)) and any(known.get("name") == name for known in lists):
            yield word, name


def _number(row: Record, field: str) -> int:
    """A field's number; -1 if it has none."""
    text = tree.text(row, field)
    return int(text) if text.isdecimal() else -1

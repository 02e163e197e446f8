"""FRR's prefix lists, which decide the routes that a peer group takes and gives."""

import zlib
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Network, IPv6Network, ip_network

from renderer.errors import Where, first_few, quoted
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.fields import Description, Field, Flag, Number, Select
from renderer.pfsense.findings import Sentence
from renderer.pfsense.kinds import Kind
from renderer.pfsense.records import Definition, Rows
from renderer.shapes import Record

Network = IPv4Network | IPv6Network
MOST_NETWORKS = 1000
# The sequence number of the closing `deny`.
LAST = 999_999
_LENGTH = Number(low=1, high=128, strict=True)
_RULE = Definition(
    {
        "seq": Number(low=1, strict=True, required=True),
        "action": Select(["permit", "deny"], required=True),
        "source": Field(),
        "any": Flag(on="on", any_text=True),
        "ge": _LENGTH,
        "le": _LENGTH,
    }
)


def numbered(networks: Iterable[Network]) -> dict[int, Network]:
    """Each network under a sequence number of its own, which stays as others come and go.

    A reload removes a renumbered rule before it adds it again, and its routes would be lost in between.
    """
    rules: dict[int, Network] = {}
    for network in sorted(set(networks), key=str):
        number = zlib.crc32(str(network).encode()) % (LAST - MOST_NETWORKS - 1) + 1
        while number in rules:
            number += 1
        rules[number] = network
    return dict(sorted(rules.items()))


def rule_texts(prefix_list: Record) -> list[str]:
    """A list's rules in their order, as FRR shows them but without their numbers."""
    rules = sorted(tree.rows(prefix_list, "row"), key=lambda rule: tree.text(rule, "seq").zfill(10))
    return [f"{tree.text(rule, 'action')} {_matched(rule)}" for rule in rules]


def _matched(rule: Record) -> str:
    if rule.get("any"):
        return "any"
    return " ".join([tree.text(rule, "source"), *(f"{end} {rule[end]}" for end in ("ge", "le") if rule.get(end))])


def _permitted(prefix_list: Record) -> list[str]:
    return sorted(text.removeprefix("permit ") for text in rule_texts(prefix_list) if text.startswith("permit "))


def _check(prefix_list: Record, where: Where) -> None:
    rules = tree.rows(prefix_list, "row")
    if not rules:
        where.error("has no rules, and FRR lets every route through such a list. Add one, if only to deny any.")
    if len({int(rule["seq"]) for rule in rules}) < len(rules):
        where.at("row").error("two rules have one seq, so the later would replace the earlier. Renumber one.")
    for source in (tree.text(rule, "source") for rule in rules if not rule.get("any")):
        if not _is_network(source, prefix_list["iptype"]):
            where.at("row").error(
                f"{quoted(source)} is not an {prefix_list['iptype']} network. Write one in CIDR form."
            )


def _is_network(text: str, family: str) -> bool:
    try:
        network = ip_network(text)
    except ValueError:
        return False
    return (str(network), f"IPv{network.version}") == (text, family) and "%" not in text


def _describe(change: Change) -> Iterator[Sentence]:
    old, new = _permitted(change.before), _permitted(change.after)
    if change.action == "remove":
        yield "entry", "prefix list {} is deleted", change.key
    elif change.action == "add":
        yield "entry", "prefix list {} is added, and permits {}", change.key, first_few(new) or "nothing"
    elif old != new:
        yield "entry", "prefix list {} now permits {}", change.key, first_few(new) or "nothing"
    elif "row" in change.differing():
        yield "entry", "prefix list {} changes in its other rules or their order", change.key


def _risks(change: Change) -> Iterator[Sentence]:
    old, new = _permitted(change.before), _permitted(change.after)
    if gained := [rule for rule in new if rule not in old]:
        yield "route", "lets through the routes of {}", first_few(gained, 10)
    if lost := [rule for rule in old if rule not in new]:
        yield "route", "no longer permits {}", first_few(lost, 10)


def guard_last_network(change: Change) -> Iterator[str]:
    """A list that loses its last network is what a snapshot without the pools would give."""
    emptied = change.action == "change" and _permitted(change.before) and not _permitted(change.after)
    if change.kind is PREFIX_LIST and emptied:
        yield f"make the prefix list {change.key} refuse every route"


PREFIX_LIST = Kind(
    folder="frr/prefix-lists",
    noun="prefix list",
    path=("installedpackages", "frrglobalprefixes", "config"),
    fields=Definition(
        {
            "iptype": Select(["IPv4", "IPv6"], required=True),
            "name": Field(pattern="[A-Za-z0-9_-]{1,64}", expected="letters, digits, '-' and '_'", required=True),
            "descr": Description(max_bytes=80),
            "row": Rows(_RULE, wrapped=False),
        }
    ),
    # A group names one list for both families, and FRR keeps a list of that name for each.
    key=lambda row: f"{tree.text(row, 'name')}.{tree.text(row, 'iptype').lower()}",
    check=_check,
    describe=_describe,
    described_fields=("row",),
    risks=_risks,
)

"""The rules that can never match."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

from renderer.errors import first_few
from renderer.pfsense import tree
from renderer.services.filter.traffic.firewall import Firewall
from renderer.services.filter.traffic.forwards import Forward
from renderer.services.filter.traffic.numbers import REAL_ADDRESSES
from renderer.services.filter.traffic.rules import Rule, written_rules
from renderer.services.filter.traffic.sets import Chain, Link, Packets
from renderer.shapes import Record

_MOST_PIECES = 50
_Item = TypeVar("_Item", Rule, Forward)


def idle_rules(config: Record, firewall: Firewall, counts: Callable[[Rule], bool]) -> Iterator[tuple[Rule, str]]:
    """Those of some enabled inbound rules at which no packet arrives, each with the reason."""
    rivals: dict[int, dict[str, None]] = defaultdict(dict)
    busy = set()
    for interface in firewall.interfaces:
        chain = firewall.rules(interface)
        redirects = firewall.forwards(interface)
        translated = Chain(it._replace(packets=it.item.translate(it.packets)) for it in redirects.links)
        for position, link in enumerate(chain.links):
            if not link.item.row or id(link.item.row) in busy or not counts(link.item):
                continue
            if not link.named and _is_for_dynamic(link, firewall):
                continue  # for the case that its address is the one from DHCP, which its named link settles
            takers = _takers(chain, link.packets, (1 << position) - 1)
            if not takers and not any(translated.overlapping(link.packets)):
                takers = _takers(redirects, link.packets, -1)
            if takers:
                rivals[id(link.item.row)] |= dict.fromkeys(takers)
            else:
                busy.add(id(link.item.row))
    for rule in (rule for _, _, rule in written_rules(config, firewall.site)):
        if id(rule.row) in busy or rule.row.get("direction") == "out" or not counts(rule):
            continue
        if titles := rivals.get(id(rule.row)):
            yield rule, f"all its traffic is taken first by {first_few(list(titles))}"
        else:
            yield rule, "it names an empty alias, or an interface or address that is not in use"


def _is_for_dynamic(link: Link[Rule], firewall: Firewall) -> bool:
    is_dynamic = not link.packets.destinations - (firewall.site.itself - REAL_ADDRESSES)
    return is_dynamic and bool(tree.text(link.item.row, "destination", "address"))


def _takers(chain: Chain[_Item], packets: Packets, among: int) -> list[str]:
    """The titles of the first few links that take these packets, if the links take them all."""
    if not chain.covers(packets, among):
        return []
    return [hit.link.item.title for hit in islice(chain.follow(packets, among & chain.final), _MOST_PIECES) if hit.link]

"""The rules that can never match."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

from renderer.errors import first_few
from renderer.services.filter.traffic.firewall import Firewall
from renderer.services.filter.traffic.rules import Rule, written_rules
from renderer.shapes import Record

_MOST_PIECES = 50


def idle_rules(config: Record, firewall: Firewall, counts: Callable[[Rule], bool]) -> Iterator[tuple[Rule, str]]:
    """Those of some enabled inbound rules at which no packet arrives, each with the reason."""
    rivals: dict[int, dict[str, None]] = defaultdict(dict)
    busy = set()
    for interface in firewall.interfaces:
        chain = firewall.rules(interface)
        for position, link in enumerate(chain.links):
            if not link.item.row or id(link.item.row) in busy or not counts(link.item):
                continue
            above = (1 << position) - 1
            if chain.covers(link.packets, above):
                takers = (hit.link.item for hit in chain.follow(link.packets, above & chain.final) if hit.link)
                rivals[id(link.item.row)] |= dict.fromkeys(rule.title for rule in islice(takers, _MOST_PIECES))
            else:
                busy.add(id(link.item.row))
    for rule in (rule for _, _, rule in written_rules(config, firewall.site)):
        if id(rule.row) in busy or rule.row.get("direction") == "out" or not counts(rule):
            continue
        if titles := rivals.get(id(rule.row)):
            yield rule, f"all its traffic is decided first by {first_few(list(titles))}"
        else:
            yield rule, "it names an empty alias, or an interface or address that is not in use"

"""What becomes of the first packet of a connection: the forwards first, then the filter rules."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from renderer.pfsense import tree
from renderer.services.filter.traffic.builtin import DEFAULT_DENY, EVERYTHING, builtin_rules
from renderer.services.filter.traffic.forwards import Forward, forwards
from renderer.services.filter.traffic.rules import Rule, interfaces_of, user_rules
from renderer.services.filter.traffic.sets import Chain, Hit, Link, Packets, T
from renderer.services.filter.traffic.site import VPN_TABS, Site
from renderer.shapes import Record

# The name of the entry of ours that a rule or forward is; empty if it is not ours.
Namer = Callable[[Rule | Forward], str]
UNFILTERED = Rule("the forward's own Pass", passes=True)
_UNFILTERED = Link(EVERYTHING, UNFILTERED)
_DENIED = Link(EVERYTHING, DEFAULT_DENY)


class Flow(NamedTuple):
    """Packets that can meet the same forward and rule. Flows that are not `certain` overlap others."""

    packets: Packets
    """As they arrive."""
    delivered: Packets
    """After the forward, if there is one."""
    forward: Forward | None
    rule: Rule
    named: bool
    """False if the forward or the rule matches only where an unknown address or port happens to be theirs."""
    certain: bool
    """Whether they pass, or are blocked, whatever config.xml leaves unknown."""


class Firewall:
    """The forwards and rules of one config, for each interface on which packets can arrive."""

    def __init__(self, config: Record) -> None:
        self.site = site = Site(config)
        rules = cache(lambda: _by_interface(user_rules(config, site)))
        redirects = _by_interface(forwards(config, site))
        self.interfaces = [key for key, row in site.interfaces.items() if "enable" in row]
        tabs = {tab for row in tree.rows(config, "filter", "rule") for tab in interfaces_of(row, site)}
        self.interfaces += (tab for tab in VPN_TABS if (tab in tabs and rules()[tab]) or redirects[tab])
        self.rules: Callable[[str], Chain[Rule]] = cache(
            lambda on: Chain([*builtin_rules(config, site, on), *rules()[on]])
        )
        self.forwards: Callable[[str], Chain[Forward]] = cache(lambda on: Chain(redirects[on]))

    def flows(self, interface: str, packets: Packets = EVERYTHING, among: int = -1) -> Iterator[Flow]:
        """Split packets that arrive on an interface by what happens to them. `among` selects the rules that count."""
        for hit in self.forwards(interface).follow(packets):
            yield from self.filtered(interface, hit, among)

    def filtered(self, interface: str, hit: Hit[Forward], among: int = -1) -> Iterator[Flow]:
        """The flows of packets that have been through the forwards."""
        forward = hit.link.item if hit.link else None
        seen = forward.translate(hit.packets) if forward else hit.packets
        is_settled = not hit.earlier and (not hit.link or hit.link.final)
        if forward and forward.skips_filter:
            verdicts: Iterator[Hit[Rule]] = iter([Hit(seen, _UNFILTERED, ())])
        else:
            verdicts = self.rules(interface).follow(seen, among)
        for part, found, earlier in verdicts:
            link = found or _DENIED
            certain = is_settled and link.final and all(rule.passes == link.item.passes for rule in earlier)
            yield Flow(
                forward.origin(hit.packets, part) if forward else part,
                part,
                forward,
                link.item,
                link.named and (not hit.link or hit.link.named),
                certain and (not forward or not forward.target or part.destinations == forward.target),
            )


def _by_interface(links: Iterator[tuple[list[str], Link[T]]]) -> dict[str, list[Link[T]]]:
    grouped = defaultdict(list)
    for interfaces, link in links:
        for interface in interfaces:
            grouped[interface].append(link)
    return grouped

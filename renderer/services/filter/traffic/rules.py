"""Filter rules as pf gets them from pfSense's generator, with the generator's mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

from renderer.errors import quoted
from renderer.pfsense import tree
from renderer.services.filter.traffic.numbers import ANY_PORT, ANY_PROTOCOL, FAMILIES, PROTOCOLS, WITH_PORTS, Values
from renderer.services.filter.traffic.sets import Link, Packets, T
from renderer.services.filter.traffic.site import VPN_TABS, Site
from renderer.shapes import Record

# The fields that make a match depend on more than the addresses, the protocol and the destination port.
CONDITIONS = {
    "sched": "its schedule",
    "tagged": "a tag",
    "os": "the client's operating system",
    "dscp": "the DSCP value",
    "vlanprio": "the VLAN priority",
    "tcpflags2": "TCP flags",
    "icmptype": "the ICMP type",
}
_FAMILIES = {"inet6": ("inet6",), "inet46": ("inet", "inet6")}
_OTHER_PROTOCOLS = ANY_PROTOCOL - PROTOCOLS["tcp/udp"]


@dataclass(frozen=True, eq=False)
class Rule:
    """A filter rule, or without a `row` a built-in one. `title` names it as the GUI shows it."""

    title: str
    passes: bool
    row: Record = field(default_factory=dict)
    condition: str = ""
    """What else its match depends on, which config.xml cannot tell."""
    outbound: bool = False
    """Whether it blocks on the way out too, where a forward's own Pass does not reach."""


def written_rules(config: Record, site: Site) -> Iterator[tuple[int, str, Rule]]:
    """The enabled rules that pass or block, each with its position in `filter/rule` and its tab."""
    counts: dict[str, int] = {}
    for position, row in enumerate(tree.rows(config, "filter", "rule")):
        tab = "Floating" if "floating" in row else tree.text(row, "interface")
        counts[tab] = counts.get(tab, 0) + 1
        if "disabled" not in row and row.get("type") != "match":
            passes = row.get("type") not in ("block", "reject")
            yield position, tab, Rule(title(f"{site.label(tab)} rule {counts[tab]}", row), passes, row, condition(row))


def user_rules(config: Record, site: Site) -> Iterator[tuple[list[str], Link[Rule]]]:
    """The links of the rules in `filter/rule`, each with its interfaces, in the order in which they decide."""
    ranked: list[tuple[tuple[int, int], list[str], Link[Rule]]] = []
    for position, tab, rule in written_rules(config, site):
        row = rule.row
        links = [link for family in families(row) for link in matches(rule, row, site, family, rule.condition)]
        interfaces = interfaces_of(row, site)
        if "floating" not in row:
            rank = (2 if tab in site.groups or tab in VPN_TABS else 3), position
        else:
            rank = (1, position) if "quick" in row else (4, -position)  # without `quick`, the last match decides
            direction = tree.text(row, "direction")
            if direction != "in" and not rule.passes:
                ranked += (((0, position), *found) for found in _outbound(rule, links, interfaces, site))
            if direction == "out":
                continue
        ranked += ((rank, interfaces, link) for link in links)
    return ((interfaces, link) for _, interfaces, link in sorted(ranked, key=lambda entry: entry[0]))


def _outbound(
    rule: Rule, links: list[Link[Rule]], exits: list[str], site: Site
) -> Iterator[tuple[list[str], Link[Rule]]]:
    """A block on the way out. Routes are not known, so it may stop whatever is not for the firewall itself."""
    leaving = Rule(rule.title, passes=False, row=rule.row, condition="the route out", outbound=True)
    entrances = [key for key in (*site.interfaces, *VPN_TABS) if [key] != exits]
    for link in links:
        if routed := link.packets.destinations - site.itself:
            yield entrances, Link(link.packets._replace(destinations=routed), leaving, final=False, named=False)
        for key, family in product(exits if len(exits) == 1 else (), FAMILIES):  # back out, to the sender's own subnet
            if (subnet := site.named(key, family)) and (back := routed & subnet.known):
                yield [key], Link(link.packets._replace(destinations=back), leaving, final=False, named=False)


def interfaces_of(row: Record, site: Site) -> list[str]:
    """The interfaces to which a rule applies."""
    text = tree.text(row, "interface")
    if "floating" in row and text in ("", "any"):
        return [*site.interfaces, *VPN_TABS]
    return list(dict.fromkeys(key for tab in text.split(",") for key in site.members(tab)))


def families(row: Record) -> tuple[str, ...]:
    """The families for which a rule is written."""
    return _FAMILIES.get(tree.text(row, "ipprotocol"), ("inet",))


def title(place: str, row: Record) -> str:
    """A row's place in the GUI's list, with its description or else its tracking ID."""
    if text := tree.text(row, "descr"):
        return f"{place} ({quoted(text)})"
    return f"{place} (tracking ID {quoted(tracker)})" if (tracker := tree.text(row, "tracker")) else place


def condition(row: Record) -> str:
    """What a row's match depends on besides what `Packets` holds; empty if nothing."""
    found = [words for name, words in CONDITIONS.items() if tree.text(row, name) not in ("", "any", "none")]
    if tree.text(row, "protocol").lower() in WITH_PORTS and tree.text(row, "source", "port") not in (
        "",
        "0",
        "1-65535",
    ):
        found.append("the source port")
    return " and ".join(found)


def matches(item: T, row: Record, site: Site, family: str, depends_on: str) -> Iterator[Link[T]]:
    """What a rule or forward matches in one family: nothing if pfSense leaves it out."""
    source, destination = row.get("source"), row.get("destination")
    protocol, port = tree.text(row, "protocol").lower(), tree.text(destination, "port")
    has_ports = protocol in WITH_PORTS
    if has_ports and site.ports(tree.text(source, "port")) is None:
        return
    if not protocol:
        protocol = "tcp" if port or tree.text(source, "port") else "any"  # and the port is dropped
    elif (protocol, family) == ("icmp", "inet6"):
        protocol = "ipv6-icmp"
    ports = site.ports(port) if has_ports else Values(ANY_PORT)
    sources, destinations = site.addresses(source, family), site.addresses(destination, family)
    if ports is None or sources is None or destinations is None:
        return
    is_linked = "target" not in row and tree.text(row, "associated-rule-id")  # its destination is a forward's target
    if tree.text(destination, "address") and not is_linked:
        destinations = site.or_dynamic(destinations, family)
    protocols = Values(PROTOCOLS[protocol]) if protocol in PROTOCOLS else Values(maybe=_OTHER_PROTOCOLS)
    sides = [
        [(spans, spans is side.known) for spans in side if spans] for side in (ports, destinations, sources, protocols)
    ]
    for choice in product(*sides):
        named = all(is_known for _, is_known in choice)
        yield Link(Packets(*(spans for spans, _ in choice)), item, named and not depends_on, named)

"""What a change does to the ports on which the firewall is administered."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from renderer.errors import first_few
from renderer.pfsense import tree
from renderer.pfsense.addresses import port_numbers
from renderer.services.filter.traffic import builtin, numbers
from renderer.services.filter.traffic.firewall import Firewall, Namer
from renderer.services.filter.traffic.forwards import Forward
from renderer.services.filter.traffic.numbers import ANY_ADDRESS, FAMILIES, PROTOCOLS
from renderer.services.filter.traffic.rules import Rule
from renderer.services.filter.traffic.sets import Chain, Link, Packets, Spans
from renderer.services.filter.traffic.site import LOOPBACK
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.haproxy.reach import listeners
from renderer.shapes import Record


class _Finding(NamedTuple):
    cause: Rule | Forward
    interface: str
    packets: Packets
    named: bool


def exposures(before: Record, after: Record, ours: Namer) -> Iterator[str]:
    """The ways in which a change opens the GUI or SSH to the internet, or forwards their ports elsewhere.

    A hand-made rule that has opened them already does not excuse ours, which would stay when that one goes.
    """
    old, new = Firewall(before), Firewall(after)
    rules = {link.item for interface in new.site.internet for link in new.rules(interface).links}
    hand_made = {repr(rule.row) for rule in rules if rule.passes and rule.row and not ours(rule)}
    ssh = "SSH" if builtin.has_ssh(after) else "SSH, once it is switched on"
    for holder, port in (builtin.gui_ports(after) | {ssh: builtin.ssh_port(after)}).items():
        what = f"TCP port {port.edges[0]} ({holder})"
        opened = [
            finding
            for ignored in (set(), hand_made)
            for finding in _added(_passed(old, port, ignored), _passed(new, port, ignored))
        ]
        for cause, details in _summaries(opened, new, ours):
            yield f"open {what} to the internet, through {cause} {details}.{_listener_advice(after, port, holder)}"
        for cause, details in _summaries(list(_added(_taken(old, port), _taken(new, port))), new, ours):
            yield f"redirect {what} with {cause} {details}. The anti-lockout rule does not protect against that."


def _to(addresses: Spans, port: Spans) -> Packets:
    return Packets(port, addresses, ANY_ADDRESS, PROTOCOLS["tcp"])


def _passed(firewall: Firewall, port: Spans, ignored: set[str]) -> Iterator[_Finding]:
    """The packets from the internet that may arrive at this port of the firewall, directly or through a forward."""
    goal = _to(firewall.site.itself | LOOPBACK, port)

    def counts(link: Link[Rule]) -> bool:
        return not (ignored and repr(link.item.row) in ignored) if link.item.passes else link.final

    for interface in firewall.site.internet:
        among = firewall.rules(interface).select(counts)
        candidates = [_to(firewall.site.itself, port)]
        candidates += (
            link.item.origin(link.packets, part)
            for link in firewall.forwards(interface).links
            if link.item.target and (part := link.item.translate(link.packets).common(goal))
        )
        for flow in (flow for packets in candidates for flow in firewall.flows(interface, packets, among)):
            if flow.rule.passes and flow.delivered.common(goal):
                cause = flow.forward if flow.forward and flow.forward.target else flow.rule
                yield _Finding(cause, interface, flow.packets, flow.named)


def _taken(firewall: Firewall, port: Spans) -> Iterator[_Finding]:
    """The packets for this port of the firewall that a forward may take, on any interface."""
    for interface in firewall.site.interfaces:
        for packets, link, _ in firewall.forwards(interface).follow(_to(firewall.site.itself, port)):
            if link and link.item.target:
                yield _Finding(link.item, interface, packets, link.named)


def _added(before: Iterator[_Finding], after: Iterator[_Finding]) -> Iterator[_Finding]:
    """What is new. Packets that an alias only might have matched before are new once a rule names them."""
    if not (found := list(after)):
        return
    links = defaultdict(list)
    for finding in before:
        links[finding.interface].append(Link(finding.packets, finding, named=finding.named))
    for interface in dict.fromkeys(finding.interface for finding in found):
        chain = Chain(links[interface])
        for finding in (finding for finding in found if finding.interface == interface):
            for packets in chain.unmatched(finding.packets, chain.named if finding.named else -1):
                yield finding._replace(packets=packets)


def _summaries(findings: list[_Finding], firewall: Firewall, ours: Namer) -> Iterator[tuple[str, str]]:
    grouped = defaultdict(list)
    for finding in findings:
        grouped[ours(finding.cause) or finding.cause.title].append(finding)
    for cause, group in grouped.items():
        interfaces = dict.fromkeys(firewall.site.label(finding.interface) for finding in group)
        details = f"on {first_few(list(interfaces))}"
        if named := [finding.packets.sources for finding in group if finding.named]:
            yield cause, f"{details}, {_sources(Spans.union(named))}"
        else:
            yield cause, f"{details}, if an address or port that config.xml does not hold turns out to match"


def _sources(sources: Spans) -> str:
    if any(sources & numbers.ANYONE & family for family in FAMILIES.values()):
        return "from anyone"
    return f"from {first_few(numbers.cidrs(sources)) or 'addresses that config.xml does not hold'}"


def _listener_advice(config: Record, port: Spans, holder: str) -> str:
    """How to publish HAProxy on a port of the GUI, if that is what the change is after."""
    for frontend in tree.rows(config, *FRONTEND.path):
        spans = (span for listener in listeners(frontend) for span in port_numbers(listener.ports) or ())
        if "GUI" in holder and frontend.get("status") == "active" and any(port.edges[0] in span for span in spans):
            fix = (
                "disable the redirect"
                if holder.endswith("redirect")
                else "give the GUI another TCP port, such as 8443,"
            )
            return (
                f" The frontend {FRONTEND.key(frontend)!r} is a listener on the GUI's port, and the GUI answers there "
                f"whenever HAProxy is down. First {fix} under System > Advanced > Admin Access."
            )
    return ""

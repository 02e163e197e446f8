"""The review's sentences for rules and forwards."""

from collections.abc import Callable, Iterator

from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Sentence
from renderer.pfsense.records import Normalized
from renderer.services.filter.rules.fields import port_range, port_text
from renderer.services.filter.rules.names import LINK

DESCRIBED = ("type", "interface", "ipprotocol", "protocol", "source", "destination", "target", "local-port")
_FAMILIES = {"inet6": "IPv6 ", "inet46": "IPv4 and IPv6 "}


def describe_rule(change: Change) -> Iterator[Sentence]:
    """Say what a rule does to which traffic."""
    return _describe(change, rule_effect)


def describe_forward(change: Change) -> Iterator[Sentence]:
    """Say which traffic a forward sends where."""
    return _describe(change, forward_effect)


def _describe(change: Change, effect: Callable[[Normalized], str]) -> Iterator[Sentence]:
    is_linked = "target" not in (row := change.after or change.before) and LINK in row
    subject = "the linked rule of port forward {}" if is_linked else f"{change.kind.noun} {{}}"
    if change.action == "add":
        yield "entry", f"{subject} is added: {{}}", change.key, effect(change.after)
    elif change.action == "remove":
        yield "entry", f"{subject} is deleted: {{}}", change.key, effect(change.before)
    elif set(change.differing()) & set(DESCRIBED):
        yield "entry", f"{subject} now reads {{}}, not {{}}", change.key, effect(change.after), effect(change.before)


def rule_effect(rule: Normalized) -> str:
    """A rule in one line, such as `pass TCP on wan from any to wan address port 443`."""
    return f"{tree.text(rule, 'type')} {traffic(rule)}"


def forward_effect(forward: Normalized) -> str:
    """A forward in one line, such as `UDP on wan from any to wan address port 53 -> 192.0.2.5 port 53`."""
    return f"{traffic(forward)} -> {tree.text(forward, 'target')} port {local_ports(forward)}"


def linked_rule(forward: Normalized) -> Normalized:
    """The rule that a forward needs. Redirects come first, so it passes traffic to the target."""
    shared = {
        name: forward[name] for name in ("interface", "ipprotocol", "protocol", "source", "disabled") if name in forward
    }
    return shared | {
        "type": "pass",
        "destination": {"address": tree.text(forward, "target"), "port": local_ports(forward)},
    }


def traffic(row: Normalized) -> str:
    """What a rule or forward matches."""
    protocol, families = tree.text(row, "protocol"), _FAMILIES.get(tree.text(row, "ipprotocol"), "")
    what = f"all {families}traffic" if protocol in ("", "any") else families + protocol.upper()
    ends = f"from {_end(row.get('source'))} to {_end(row.get('destination'))}"
    return f"{what} on {tree.text(row, 'interface')} {ends}{' (disabled)' if 'disabled' in row else ''}"


def local_ports(forward: Normalized) -> str:
    """The ports at a forward's target. config.xml holds only the first."""
    local = tree.text(forward, "local-port")
    ports, first = port_range(tree.text(forward, "destination", "port")), port_range(local)
    return port_text(range(first[0], first[0] + len(ports))) if ports and first else local


def _end(end: object) -> str:
    place = tree.text(end, "address") or "any"
    if network := tree.text(end, "network"):
        named = f"{network.removesuffix('ip')} {'address' if network.endswith('ip') else 'subnets'}"
        place = "this firewall" if network == "(self)" else named
    port = tree.text(end, "port")
    return ("not " if tree.get(end, "not") is not None else "") + place + (f" port {port}" if port else "")

"""The rules and redirects that pf has when it serves our rules and forwards, in the words of rules.php."""

from collections import defaultdict
from collections.abc import Iterator
from ipaddress import ip_network
from itertools import takewhile

from renderer.pfsense import tree
from renderer.pfsense.addresses import LAST_PORT, pf_spelling
from renderer.pfsense.facts import Fact
from renderer.pfsense.kinds import Kind
from renderer.services.filter.kinds import FIREWALL_RULE, PORT_FORWARD
from renderer.services.filter.rules.fields import WITH_PORTS, is_alias, port_range, port_text
from renderer.services.filter.rules.references import left_out
from renderer.shapes import Record


def rules(config: Record) -> Iterator[Fact]:
    """Each rule by its tracker. The text ends in `*` at the first thing that only the firewall can expand."""
    for rule in _written(FIREWALL_RULE, config):
        if (tracker := tree.text(rule, "tracker")).isdecimal():
            protocol = tree.text(rule, "protocol") or "any"
            parts = {
                "": tree.text(rule, "type") or "pass",
                "proto ": protocol if protocol in (*WITH_PORTS, "any") else "",
                "port ": _ports(tree.text(rule, "destination", "port")),
                "from ": _end(rule.get("source")),
                "to ": _end(rule.get("destination")),
            }
            known = [word + value for word, value in takewhile(lambda part: part[1], parts.items())]
            text = " ".join(known if len(known) == len(parts) else [*known, "*"])
            key = FIREWALL_RULE.key(rule)
            yield Fact(FIREWALL_RULE, key, f"rule {int(tracker)}", text, f"rule {key} (tracking ID {tracker})")


def redirects(config: Record) -> Iterator[Fact]:
    """Each forward by its protocol, ports and target, since pf gives a redirect no label. The text is its sources."""
    sharing = defaultdict(list)
    for forward in _written(PORT_FORWARD, config):
        ports, local = (port_range(tree.text(forward, *path)) for path in (("destination", "port"), ("local-port",)))
        if ports and local and (target := _address(tree.text(forward, "target"))):
            for protocol in tree.text(forward, "protocol").split("/"):
                sharing[f"redirect of {protocol} port {_ports(port_text(ports))} to {target} port {local[0]}"].append(
                    forward
                )
    for subject, forwards in sharing.items():
        sources = {_end(forward.get("source")) for forward in forwards}
        text = f"from {', '.join(sorted(sources))}" if all(sources) else "*"
        yield from (Fact(PORT_FORWARD, PORT_FORWARD.key(forward), subject, text) for forward in forwards)


def _written(kind: Kind, config: Record) -> Iterator[Record]:
    """The rows whose lines are certain. A schedule or a gateway, which ours never have, can take a rule out."""
    plain = (row for row in kind.records(config) if not (row.get("sched") or row.get("gateway") or "disabled" in row))
    return (row for row in plain if not any(left_out(row, config)))


def _ports(text: str) -> str:
    """Ports as rules.php words them; empty for an alias. pfSense writes no port for a range of them all."""
    ports = port_range(text)
    if not text or ports == range(1, LAST_PORT + 1):
        return "any"
    return port_text(ports) if ports else ""


def _end(end: object) -> str:
    if tree.get(end, "any") is not None:
        return "any"
    address = _address(tree.text(end, "address"))
    return f"! {address}" if address and tree.get(end, "not") is not None else address


def _address(text: str) -> str:
    """An address or alias as pfctl prints it; empty if that is not known. pfSense completes one that starts with ::."""
    if is_alias(text):
        return f"<{text}>"
    try:
        network = ip_network(text)
    except ValueError:
        return ""
    if text.startswith("::") or not network.prefixlen:
        return ""
    return pf_spelling(network)

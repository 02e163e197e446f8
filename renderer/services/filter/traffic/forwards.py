"""Port forwards and 1:1 NAT, which change a packet's destination before any filter rule sees it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from renderer.pfsense import tree
from renderer.services.filter.traffic import numbers
from renderer.services.filter.traffic.numbers import ANY_PORT, WITH_PORTS
from renderer.services.filter.traffic.rules import condition, matches, title
from renderer.services.filter.traffic.sets import Link, Packets, Spans
from renderer.services.filter.traffic.site import Site
from renderer.shapes import Record


@dataclass(frozen=True, eq=False)
class Forward:
    """A redirect. Without a `target` it is a "No RDR" entry, which keeps packets from the forwards below it."""

    title: str
    row: Record
    target: Spans = field(default_factory=Spans)
    port: Spans = field(default_factory=Spans)
    """The one port that all packets get. Without it, `offset` is added to theirs."""
    offset: int = 0
    skips_filter: bool = False
    condition: str = ""

    def translate(self, packets: Packets) -> Packets:
        """Packets as the filter and the target see them."""
        if not self.target:
            return packets
        return packets._replace(destinations=self.target, ports=self.port or packets.ports.shifted(self.offset))

    def origin(self, packets: Packets, part: Packets) -> Packets:
        """Those of some packets that become this part of their translation."""
        if not self.target:
            return part
        ports = packets.ports if self.port else part.ports.shifted(-self.offset)
        return part._replace(destinations=packets.destinations, ports=ports)


def forwards(config: Record, site: Site) -> Iterator[tuple[list[str], Link[Forward]]]:
    """The links of all redirects, each with its interfaces, in the order in which pf tries them."""
    inside = [key for key in site.interfaces if key not in site.internet]
    for number, row in enumerate(tree.rows(config, "nat", "rule"), 1):
        interfaces = site.members(tree.text(row, "interface") or "wan")
        for link in _port_forward(title(f"port forward {number}", row), row, site):
            yield interfaces, link
            if reflected := _reflected(link, config, site):
                yield [key for key in inside if key not in interfaces], reflected
    for number, row in enumerate(tree.rows(config, "nat", "onetoone"), 1):
        for link in _one_to_one(title(f"1:1 NAT entry {number}", row), row, site):
            yield site.members(tree.text(row, "interface") or "wan"), link


def _family(row: Record) -> str:
    return "inet6" if row.get("ipprotocol") == "inet6" else "inet"


def _port_forward(name: str, row: Record, site: Site) -> Iterator[Link[Forward]]:
    target = site.named(tree.text(row, "target"), _family(row))
    if "disabled" in row or not ("nordr" in row or (target and target.known)):
        return
    port, local = tree.text(row, "destination", "port"), tree.text(row, "local-port")
    matched = row
    if site.ports(port) is None:  # an unknown alias: every port is forwarded
        matched, port = row | {"destination": row["destination"] | {"port": ""}}, ""
    forward = Forward(name, row, condition=condition(row))
    if target and "nordr" not in row:
        forward = replace(forward, target=target.known, skips_filter=row.get("associated-rule-id") == "pass")
        if local != port and tree.text(row, "protocol").lower() in WITH_PORTS and (first := site.first_port(local)):
            if (span := numbers.ports(port)) and numbers.ports(local):
                forward = replace(forward, offset=first.edges[0] - span.edges[0])
            else:
                forward = replace(forward, port=first)
    for link in matches(forward, matched, site, _family(row), forward.condition):
        if ports := link.packets.ports & ANY_PORT.shifted(-forward.offset):
            yield link._replace(packets=link.packets._replace(ports=ports))


def _reflected(link: Link[Forward], config: Record, site: Site) -> Link[Forward] | None:
    """A forward as NAT reflection repeats it on the interfaces that have no gateway."""
    row, system = link.item.row, tree.get(config, "system")
    mode = tree.text(row, "natreflection")
    if mode not in ("enable", "purenat", "disable") and tree.get(system, "disablenatreflection") is None:
        mode = "enable" if tree.get(system, "enablenatreflectionpurenat") is None else "purenat"
    if mode not in ("enable", "purenat"):
        return None
    if tree.get(row, "destination", "any") is not None:
        subnet = site.named(tree.text(row, "interface") or "wan", _family(row))
        if not subnet or not subnet.known:
            return None
        link = link._replace(packets=link.packets._replace(destinations=subnet.known))
    if mode == "purenat" or not link.item.target:
        return link
    return link._replace(item=replace(link.item, skips_filter=True, condition="NAT reflection's proxy"), final=False)


def _one_to_one(name: str, row: Record, site: Site) -> Iterator[Link[Forward]]:
    """The entry's `source` is the inner host or network, and its `destination` is who may reach it."""
    family, external = _family(row), tree.text(row, "external")
    inner = site.addresses(row.get("source"), family)
    if "disabled" in row or "nobinat" in row or not inner or not inner.known:
        return
    _, slash, bits = tree.text(row, "source", "address").partition("/")
    is_single = inner.known == Spans.of(inner.known.edges[0])
    forward = Forward(name, row, inner.known, condition="" if is_single else "the address within the network")
    matched = {"source": row.get("destination"), "destination": {"address": external + slash + bits}}
    yield from matches(forward, matched, site, family, forward.condition)

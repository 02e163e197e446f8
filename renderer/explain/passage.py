"""A request's way through the forwards and the rules, in words."""

from collections import defaultdict
from collections.abc import Iterator

from renderer.errors import first_few
from renderer.exposure.join import Join
from renderer.exposure.model import ANY_HOST, Reach
from renderer.exposure.table import DEFAULT_BACKEND, ports_in_words, sources_in_words
from renderer.services.filter.traffic import numbers
from renderer.services.filter.traffic.builtin import DEFAULT_DENY, PUBLIC
from renderer.services.filter.traffic.firewall import Flow
from renderer.services.filter.traffic.forwards import Forward
from renderer.services.filter.traffic.numbers import ANY_ADDRESS, ANY_PORT, FAMILIES, PROTOCOLS
from renderer.services.filter.traffic.rules import Rule
from renderer.services.filter.traffic.sets import Packets, Spans
from renderer.services.haproxy.routing.requests import HttpRequest


def passage_lines(request: HttpRequest, join: Join, interface: str) -> Iterator[str]:
    """What lets a request in from an interface, or else what stops it."""
    ports = Spans.of(request.port) if request.port else ANY_PORT
    asked = Packets(ports, numbers.addresses(request.host) or ANY_ADDRESS, ANY_ADDRESS, PROTOCOLS["tcp"])
    rows = [
        row._replace(packets=part)
        for row in join.rows(interface)
        if (part := row.packets.common(asked)) and _takes(row, request)
    ]
    for row in rows:
        yield from _let_in(row)
    if not rows:
        yield from _stops(request, asked, join, interface)


def _takes(row: Reach, request: HttpRequest) -> bool:
    if row.way:
        return _speaks(request, tls=row.tls, by_name=bool(row.host)) and row.way.takes(request.host, request.path)
    return bool(numbers.addresses(request.host) or (request.port and row.service == "forward"))


def _speaks(request: HttpRequest, *, tls: bool, by_name: bool) -> bool:
    """Whether the URL's scheme suits a listener. One that only passes bytes on takes both."""
    return not request.scheme or tls == (request.scheme == "https") or not (tls or by_name)


def _let_in(row: Reach) -> Iterator[str]:
    rules = [entry for entry in row.entries if not entry.lower().startswith(("haproxy/", "haproxy "))]
    yield f"{'it gets' if row.certain else '? it may get'} in at {row.address} {ports_in_words(row)}"
    yield from (f"  through {rule}" for rule in rules)
    yield f"  from {first_few(sources_in_words(row), 10)}"
    yield f"  to {row.target}" + (f"  ({first_few(row.objects)})" if row.objects else "")
    yield from (f"  ? {doubt}" for doubt in row.doubts)
    if row.host == ANY_HOST and row.way and row.way.backend:
        yield f"  {DEFAULT_BACKEND}"


def _stops(request: HttpRequest, asked: Packets, join: Join, interface: str) -> Iterator[str]:
    """What becomes of the request at each listener that could take it or, with none, at the interface's address."""
    asked = asked._replace(sources=_clients(join, interface))
    places = {
        f"frontend {bind.parent} on {join.where(bind)}": part
        for bind in join.proxy.binds
        if (part := asked.common(asked._replace(ports=bind.ports, destinations=bind.addresses)))
        and _speaks(request, tls=bind.tls, by_name=any(way.host for way in join.proxy.ways(bind)))
    }
    ending = "but the request is denied or has no route" if places else "to the firewall itself"
    if not places:
        yield "no listener of HAProxy takes it"
        addresses = numbers.addresses(request.host) or join.site.own.get(interface, Spans())
        if request.port and addresses:
            places = {f"{join.words(addresses)} port {request.port}": asked._replace(destinations=addresses)}
    for place, packets in places.items():
        families = Spans.union(family for family in FAMILIES.values() if family & packets.destinations)
        part = packets._replace(sources=packets.sources & families or families)
        flows = [flow for flow in join.firewall.flows(interface, part) if flow.named]
        yield from (f"at {place}, {outcome}" for outcome in _outcomes(flows, join, ending))


def _clients(join: Join, interface: str) -> Spans:
    """The sources to expect on an interface."""
    if interface in join.site.internet:
        return PUBLIC
    networks = (join.site.named(interface, family) for family in FAMILIES)
    return Spans.union(found.known for found in networks if found) or ANY_ADDRESS


def _outcomes(flows: list[Flow], join: Join, ending: str) -> Iterator[str]:
    """What the forwards and the rules do. `ending` tells what becomes of a connection that passes."""

    def name(item: Rule | Forward) -> str:
        return join.name(item) if item.row and join.objects(join.name(item), None) is not None else item.title

    found: dict[str, dict[str, None]] = defaultdict(dict)
    for flow in flows:
        if flow.forward and flow.forward.target:
            found["{} sends it elsewhere first"][name(flow.forward)] = None
        elif flow.rule.passes:
            found["{} lets the connection in, " + ending][name(flow.rule)] = None
        elif flow.rule is not DEFAULT_DENY:
            found["it is blocked by {}"][name(flow.rule)] = None
    yield from (words.format(first_few(list(names))) for words, names in found.items())
    if any(flow.rule is DEFAULT_DENY for flow in flows):
        yield f"no rule lets {'the rest' if found else 'it'} in, so the default deny rule blocks it"

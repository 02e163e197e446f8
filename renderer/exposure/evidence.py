"""Why an assertion does not hold, with one connection as an example."""

from collections.abc import Sequence
from dataclasses import dataclass

from renderer.errors import first_few
from renderer.exposure.assertions import WEB_PORTS, Assertion, Traffic
from renderer.exposure.matching import example_host, example_path
from renderer.exposure.model import ANY_HOST, Reach
from renderer.services.filter.traffic import numbers
from renderer.services.filter.traffic.builtin import PUBLIC
from renderer.services.filter.traffic.numbers import FAMILIES, PROTOCOLS, REAL_ADDRESSES, WITH_PORTS
from renderer.services.filter.traffic.sets import Spans
from renderer.services.filter.traffic.site import Site

_DEFAULT_BACKEND = (
    " A default backend passes on any host name. To close it, remove the default backend, or deny these names in the"
    " frontend with a `host_contains` test."
)
_STRANGERS = numbers.networks("198.51.100.7 2001:db8::7")


@dataclass(frozen=True)
class Evidence:
    """Sentences of ours, with `{}` for each of the `values`, which are outside text."""

    words: str = ""
    values: tuple[str, ...] = ()

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.words + other.words, self.values + other.values)


def offence(assertion: Assertion, rows: Sequence[Reach], site: Site) -> Evidence:
    """One connection by the first of the rows that a `never` or an `only` forbids."""
    row = rows[0]
    traffic = assertion.traffic[0] if assertion.verb == "never" else Traffic("")
    connection = _connection(row, traffic, site)
    said = Evidence(f"{{}} {'reaches' if row.certain else 'may reach'} {{}}", (connection, row.target))
    if row.entries:
        said += Evidence(", through {}", (first_few(row.entries, 5),))
    if row.objects:
        said += Evidence(" (from {})", (first_few(row.objects),))
    said += Evidence(".")
    if not row.certain:
        said += Evidence(" It is uncertain, which is never taken for closed: {}.", (first_few(row.doubts),))
    if traffic.host and any(_is_default_backend(each) for each in rows):
        said += Evidence(_DEFAULT_BACKEND)
    others = dict.fromkeys(map(_subject, rows))
    if len(others) > 1:
        said += Evidence(" It is also breached by {}.", (first_few(list(others)[1:], 5),))
    if assertion.verb == "only" and any(each.protocol in ("icmp", "ipv6-icmp") for each in rows):
        said += Evidence(" To allow pings, add icmp to the list.")
    return said


def shortfall(traffic: Traffic, rows: Sequence[Reach], interfaces: str) -> Evidence:
    """Why these rows, which are all that serve it, do not satisfy a `reaches`."""
    said = Evidence("a connection to {} on {} ", (traffic.text, interfaces))
    if doubts := [doubt for row in rows for doubt in row.doubts]:
        words = "may get through, but what is uncertain does not satisfy `reaches`: {}."
        return said + Evidence(words, (first_few(list(dict.fromkeys(doubts))),))
    if not rows:
        return said + Evidence("is blocked or denied, or nothing serves it.")
    sources = numbers.cidrs(Spans.union(row.packets.sources for row in rows))
    return said + Evidence("gets through only from {}, and most sources must.", (first_few(sources) or "the firewall",))


def _is_default_backend(row: Reach) -> bool:
    return row.host == ANY_HOST and row.way is not None and row.way.outcome == "backend"


def _subject(row: Reach) -> str:
    ports = row.protocol if row.ports == "any" else f"{row.protocol}/{row.ports}"
    return f"{'any name' if row.host == ANY_HOST else row.host} on {ports}" if row.host else ports


def _connection(row: Reach, traffic: Traffic, site: Site) -> str:
    """Such as `https://shop.example.com/ (tcp from 198.51.100.7 on wan to 203.0.113.1 port 443)`."""
    ports, destinations, sources, protocols = row.packets
    family = next((one for one in FAMILIES.values() if one & sources and one & destinations), sources)
    preferred = ("tcp", "udp", *PROTOCOLS)
    protocol = next((name for name in preferred if name != "any" and PROTOCOLS[name] & protocols), row.protocol)
    subnets = [found.known for name in FAMILIES if (found := site.named(row.interface, name))]
    likely = [_STRANGERS - row.bogons, PUBLIC] if row.internet else [Spans.union(subnets) - site.itself]
    source = _one(sources & family, likely) or "an unknown address"
    text = f"{protocol} from {source} on {row.interface} to {_one(destinations & family, []) or row.address}"
    port = ports.edges[0]
    text += f" port {port}" if protocol in WITH_PORTS else ""
    if not (traffic.host or row.host):
        return text
    host = example_host(row, traffic.host or ANY_HOST) or str(row.host)
    scheme = traffic.scheme or ("https" if row.tls or (not row.host and port == WEB_PORTS["https"]) else "http")
    place = host if port == WEB_PORTS[scheme] else f"{host}:{port}"
    return f"{scheme}://{place}{example_path(row, traffic) or traffic.path or '/'} ({text})"


def _one(addresses: Spans, likely: Sequence[Spans]) -> str:
    """A real address of a set, from the first of the likely sets that has one."""
    for among in (*likely, REAL_ADDRESSES):
        if found := addresses & among & REAL_ADDRESSES:
            hosts = found - Spans.of(found.edges[0]) or found  # the first of a network is seldom a host
            return numbers.cidrs(Spans.of(hosts.edges[0]))[0]
    return ""

"""Which of the reachable connections an assertion is about."""

from collections.abc import Iterable, Iterator, Sequence

from renderer.exposure.assertions import WEB_PORTS, Assertion, Traffic
from renderer.exposure.model import Reach
from renderer.exposure.proxy.names import Names
from renderer.pfsense.addresses import is_ip
from renderer.services.filter.traffic import numbers
from renderer.services.filter.traffic.builtin import PUBLIC
from renderer.services.filter.traffic.holes import subtract
from renderer.services.filter.traffic.numbers import ANY_ADDRESS, ANY_PORT, FAMILIES, PROTOCOLS, REAL_ADDRESSES
from renderer.services.filter.traffic.sets import Packets, Spans
from renderer.services.filter.traffic.site import Site

_UNNAMED = "nothing on the way tests the host name, and what that server answers is not known"
_WEB = Packets(Spans.union(map(Spans.of, WEB_PORTS.values())), ANY_ADDRESS, ANY_ADDRESS, PROTOCOLS["tcp"])
_ANSWERED = ("redirect", "answer")  # by HAProxy itself, so that no server is reached
_OWN_SERVICES = ("gui", "ssh", "resolver", "firewall")


def forbidden(assertion: Assertion, rows: Iterable[Reach]) -> Iterator[Reach]:
    """The parts of these rows that a `never` or an `only` forbids."""
    if assertion.verb == "only":
        allowed = list(map(_packets, assertion.traffic))
        yield from (row._replace(packets=part) for row in rows for part in subtract(row.packets, allowed))
    else:
        (traffic,) = assertion.traffic
        yield from filter(None, (_named(row, traffic) if traffic.host else _within(row, traffic) for row in rows))


def serving(traffic: Traffic, rows: Iterable[Reach]) -> Iterator[Reach]:
    """The parts of these rows that take a connection to something that can answer it."""
    for row in filter(None, (_within(row, traffic) for row in rows if row.service != "firewall")):
        if not traffic.host or (_may_serve(row, traffic) and _takes(row, traffic)):
            yield row


def _takes(row: Reach, url: Traffic) -> bool:
    """Whether a request ends well. For plain HTTP a redirect does, since that is how it is sent to HTTPS."""
    if not row.way:
        return True
    is_served = row.way.outcome not in _ANSWERED or (row.way.outcome, url.scheme) == ("redirect", "http")
    return is_served and row.way.takes(url.host, url.path)


def serves_most(rows: Sequence[Reach], traffic: Traffic, site: Site) -> bool:
    """Whether more than half of an interface's sources get through. A block list leaves that, unlike an allow-list."""
    for interface in {row.interface for row in rows}:
        sources = Spans.union(row.packets.sources for row in rows if row.interface == interface)
        expected = _expected_sources(site, interface, traffic)
        if not expected or 2 * (sources & expected).size() > expected.size():
            return True
    return False


def _expected_sources(site: Site, interface: str, traffic: Traffic) -> Spans:
    """Those for whom `reaches` speaks on an interface; none if its subnet is not known."""
    addresses = numbers.addresses(traffic.host) or site.own.get(interface)
    family = "inet6" if addresses and not addresses & FAMILIES["inet"] else "inet"
    if interface in site.internet:
        return PUBLIC & FAMILIES[family]
    subnet = site.named(interface, family)
    return subnet.known & REAL_ADDRESSES if subnet else Spans()


def _packets(traffic: Traffic) -> Packets:
    ports = Spans.of(traffic.ports[0], traffic.ports[-1]) if traffic.ports else ANY_PORT
    protocols = PROTOCOLS[traffic.protocol] | (PROTOCOLS["ipv6-icmp"] if traffic.protocol == "icmp" else Spans())
    # An address that config.xml only names, such as the WAN's from DHCP, may be the one in a URL.
    address = numbers.addresses(traffic.host) if is_ip(traffic.host) else REAL_ADDRESSES
    return Packets(ports, address | (ANY_ADDRESS - REAL_ADDRESSES), ANY_ADDRESS, protocols)


def _within(row: Reach, traffic: Traffic) -> Reach | None:
    common = row.packets.common(_packets(traffic))
    return row._replace(packets=common) if common else None


def _may_serve(row: Reach, traffic: Traffic) -> bool:
    """Whether a row leads to a server for a URL or a name. The firewall's own pages count only under its address."""
    if row.service in _OWN_SERVICES:
        return is_ip(traffic.host) and row.service != "firewall"
    if row.host is None:
        return True
    return not traffic.scheme or row.tls == (traffic.scheme == "https")


def _named(row: Reach, traffic: Traffic) -> Reach | None:
    """The part of a row by which a request for a host pattern or a URL gets through, or may."""
    if traffic.protocol:
        found = _within(row, traffic)
    else:
        packets = row.packets if row.host else row.packets.common(_WEB)
        found = packets and row._replace(packets=packets)
    if not (found and _may_serve(row, traffic)):
        return None
    if not (row.host and row.way):
        return found if is_ip(traffic.host) else _doubting(found, _UNNAMED)
    if row.way.outcome in _ANSWERED or not example_host(row, traffic.host):
        return None
    if example_path(row, traffic) is None:
        if all(part.pattern.method in ("matches", "starts_with") for part in row.way.paths.parts):
            return None
        found = _doubting(found, f"the path {row.path} may match below {traffic.path or '/'}")
    # Other names may come and go without widening this breach.
    return found._replace(excluded=frozenset(name for name in row.excluded if Names(name).example(traffic.host)))


def _doubting(row: Reach, doubt: str) -> Reach:
    return row if doubt in row.doubts else row._replace(doubts=(*row.doubts, doubt))


def example_host(row: Reach, pattern: str) -> str | None:
    """A name that a row takes and that fits a pattern."""
    if not (row.host and row.way):
        return pattern.replace("*", "any")
    return (row.way.hosts if row.host == row.way.host else Names(row.host)).example(pattern)


def example_path(row: Reach, traffic: Traffic) -> str | None:
    """A path that a row is known to take, at or below that of a URL."""
    if not row.way:
        return traffic.path or "/"
    top = traffic.path.rstrip("/")
    starts = [traffic.path or "/", f"{top}/", *(part.pattern.patterns[0] for part in row.way.paths.parts)]
    paths = (start + end for start in starts for end in ("", "any"))
    return next((path for path in paths if f"{path}/".startswith(f"{top}/") and row.way.paths.takes(path)), None)

"""Which connections to try: at the edges of every rule, forward, listener and listed row, and just outside them.

For speed, addresses are numbers here. Those of IPv6 are all above those of IPv4.
"""

from functools import cache
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from tests.differential.firewalls import CLIENTS, INTERFACES, PRIMARY, SERVERS, VIRTUAL
from tests.differential.wire import Connection
from tests.lab.pf.generator import generate
from tests.lab.pf.parser import parse
from tests.lab.pf.site import HIGHEST_PORT, Site

_IPV6 = 2**32


@cache
def span(network):
    """The first and the last address of a network."""
    parsed = ip_network(network, strict=False)
    return max(int(parsed[0]), _IPV6 * (parsed.version == 6)), int(parsed[-1])


def within(value, spans):
    return any(first <= value <= last for first, last in spans)


PRIVATE = [span(text) for text in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")]
_OWN = [span(text)[0] for text in (*PRIMARY, *VIRTUAL)]
_LINKS = [text for row in INTERFACES.values() for text in (f"{row['ipaddr']}/{row['subnet']}", f"{row['ipaddrv6']}/64")]
_NOT_HOSTS = {end for link in _LINKS for end in span(link)}
_UNICAST = [span(text) for text in ("0.0.0.0/1", "128.0.0.0/2", "192.0.0.0/3", "2000::/3")]
_USUAL = {
    "sources": [end for family in CLIENTS.values() for text in family for end in span(text)],
    "addresses": _OWN * 2 + [span(text)[0] for text in (*SERVERS["inet"], *SERVERS["inet6"], "8.8.8.8", "2600::8")],
    "ports": [22, 53, 80, 443, 450, 4443, 8080, 8443],
}


class Box(NamedTuple):
    """A set of connections. Sources, addresses and ports are tuples of spans, and an empty one is any."""

    interfaces: list
    protocols: list
    sources: tuple
    addresses: tuple
    ports: tuple


def of_rules(config, flavour):
    """A box for each line of the ruleset that names an interface and can match a probe."""
    site = Site(config, flavour)
    ruleset = parse(generate(site), site)
    for rule in (*ruleset.translations, *ruleset.filters):
        on = [key for key, row in INTERFACES.items() if row["if"] in ruleset.devices(rule)]
        if on and rule.protocol in ("", "tcp", "udp") and "nat" not in rule.action:
            versions = [rule.version] if rule.version else [4, 6]
            ends = [
                tuple(span(network) for version in versions for network in ruleset.networks(end.host, version))
                for end in (rule.source, rule.destination)
            ]
            ports = (rule.destination.span,) if rule.destination.ports else ()
            yield Box(on, [rule.protocol] if rule.protocol else ["tcp", "udp"], *ends, ports)


def of_listeners(endpoints):
    """A box for each address and port on which HAProxy listens, from each interface."""
    for address, port in endpoints:
        addresses = () if address in ("0.0.0.0", "::") else (span(address),)
        yield from (Box([key], ["tcp"], (), addresses, ((port, port),)) for key in INTERFACES)


def around(dice, box):
    """Connections at corners of the box, and with one of their parts moved a step out of it."""
    for outside in (None, None, "sources", "addresses", "ports", dice.choice(["protocols", "interfaces"])):
        sources, addresses, ports = (_choices(part, getattr(box, part), is_outside=outside == part) for part in _USUAL)
        families = {source >= _IPV6 for source in sources}
        if ports and (addresses := [address for address in addresses if (address >= _IPV6) in families]):
            address = dice.choice(addresses)
            yield Connection(
                dice.choice(list(INTERFACES) if outside == "interfaces" else box.interfaces),
                dice.choice(["tcp", "udp"] if outside == "protocols" else box.protocols),
                _text(dice.choice([source for source in sources if (source >= _IPV6) == (address >= _IPV6)])),
                _text(address),
                dice.choice(ports),
            )


@cache
def _choices(part, spans, *, is_outside):
    """The usual values in or outside the spans, and those at their ends."""
    found = [value for value in _USUAL[part] if not spans or within(value, spans) != is_outside]
    for first, last in spans:
        found += (first - 1, last + 1) if is_outside else (first, last, min(first + 1, last))
    if part == "ports":
        return [port for port in found if 0 < port <= HIGHEST_PORT]
    return [address for address in found if _is_host(address) and not (part == "sources" and address in _OWN)]


@cache
def _is_host(address):
    """Whether Linux routes it like any other, and no list of bogons has it."""
    is_public = (
        within(address, _UNICAST) and ip_address(address).is_global and not _text(address).startswith("192.0.0.")
    )
    return (is_public or within(address, PRIVATE)) and address not in _NOT_HOSTS


@cache
def _text(address):
    return str(ip_address(address))

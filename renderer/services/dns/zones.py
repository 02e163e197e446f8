"""Domain overrides, which send the queries for a zone to other servers. A zone has one entry for each server."""

from collections.abc import Container, Iterator
from typing import Any

from renderer.errors import Where, quoted
from renderer.pfsense import tree
from renderer.pfsense.addresses import is_ip, port_numbers, sorted_ips
from renderer.pfsense.changes import Change
from renderer.pfsense.fields import Description, Field, Ignored
from renderer.pfsense.findings import Fault, Sentence
from renderer.pfsense.kinds import Kind
from renderer.pfsense.records import Definition
from renderer.services.dns import clashes
from renderer.services.dns.fields import check_name
from renderer.shapes import Record

# Unbound answers for these by itself, unless told otherwise.
_BUILT_IN_ZONES = dict.fromkeys(("localhost", "test", "invalid", "onion", "home.arpa"), "static")
# The types of local zone in which a name with no local data is still looked up.
_PASSING_TYPES = {"transparent", "typetransparent", "always_transparent", "inform", "nodefault", "noview"}


def domain_of(override: Record) -> str:
    """The zone of a domain override, as its resolver takes it."""
    return tree.text(override, "domain").lower().rstrip(".")


def server_of(override: Record) -> str:
    """The address of a domain override's server; empty for dnsmasq's `#` and `!`."""
    return "".join(sorted_ips([tree.text(override, "ip").partition("@")[0]]))


class _Domain(Field):
    """A zone's name, whose case and final dot make no difference."""

    def normalize(self, value: Any) -> Any:
        return domain_of({"domain": value})


def _check_unbound(override: Record, where: Where) -> None:
    check_name(override, where)
    address, at, port = override["ip"].partition("@")
    if not is_ip(address) or (at and not (port.isdecimal() and port_numbers(port))):
        where.at("ip").error(f"{quoted(override['ip'])} is not valid. Use an IP address, with any port after an '@'.")


def _check_dnsmasq(override: Record, where: Where) -> None:
    check_name(override, where)
    if not is_ip(override["ip"]):
        where.at("ip").error(f"{quoted(override['ip'])} is not valid. dnsmasq takes an IP address, with no port.")


def _key(override: Record) -> str:
    address, _, port = tree.text(override, "ip").partition("@")
    return "_".join(filter(None, (domain_of(override), server_of(override) or address, port)))


def _describe(change: Change) -> Iterator[Sentence]:
    if change.action in ("add", "remove"):
        override, verb = (change.after, "now") if change.after else (change.before, "no longer")
        words = f"in {{}}, queries for {{}} {verb} go to {{}}"
        yield "name", words, change.kind.service, override["domain"], tree.text(override, "ip")


def _risks(change: Change) -> Iterator[Sentence]:
    if change.action == "add":
        yield "host", "lets {} answer for {} and every name below it", change.after["ip"], change.after["domain"]


# `domain` must come first: pfSense takes an entry's first value for it.
_FIELDS = {"domain": _Domain(required=True), "ip": Field(required=True), "descr": Description(), "idx": Ignored()}
ZONES = {
    service: Kind(
        folder=f"{service}/zones",
        noun="domain override",
        path=(service, "domainoverrides"),
        fields=Definition(_FIELDS, switches=frozenset({"forward_tls_upstream"})),
        key=_key,
        check=check,
        describe=_describe,
        risks=_risks,
    )
    for service, check in (("unbound", _check_unbound), ("dnsmasq", _check_dnsmasq))
}


def faults(service: str, config: Record, wanted: Container[str]) -> Iterator[Fault]:
    """Our zones that would never be forwarded, or would also go to a server that we did not name."""
    kind = ZONES[service]
    overrides = {_key(override): override for override in kind.records(config)}
    ours = {key: domain_of(override) for key, override in overrides.items() if kind.entry_name(key) in wanted}
    for key, domain in ours.items():
        for other in overrides.keys() - ours.keys():
            if domain_of(overrides[other]) == domain:
                problem = f"{domain} also has a domain override to {tree.text(overrides[other], 'ip')}, so both answer."
                yield Fault(kind, key, "", problem, "Declare that server too, or remove it in the GUI.", "warning")
        if service == "unbound" and (zone := _answering_zone(config, domain)):
            problem = f"Unbound answers for {zone} by itself, so it would never forward {domain}."
            fix = f'Add the lines `server:` and `local-zone: "{domain}." transparent` to its custom options.'
            yield Fault(kind, key, "", problem, "Use a name below it." if zone == domain else fix)


def _answering_zone(config: Record, domain: str) -> str:
    """The local zone that keeps Unbound from forwarding a domain; empty if there is none."""
    zones = _BUILT_IN_ZONES | clashes.local_zones(config, tree.decoded(config, "unbound", "custom_options"))
    zone = clashes.nearest_zone(domain, zones)
    return "" if zones.get(zone, "transparent") in _PASSING_TYPES else zone

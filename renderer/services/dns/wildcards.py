"""Wildcard names, each a marked block in its resolver's custom options. A record's `domain` is the part after `*.`."""

import re
from collections.abc import Container, Iterator
from functools import partial

from renderer.errors import Where, counted
from renderer.pfsense import tree
from renderer.pfsense.addresses import is_host_name, sorted_ips
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Fault, Sentence
from renderer.pfsense.kinds import Kind
from renderer.pfsense.storage import MarkedBlocks
from renderer.services.dns import clashes
from renderer.services.dns.describe import describe_wildcard
from renderer.services.dns.fields import WILDCARD_FIELDS, check_name
from renderer.services.dns.kinds import HOSTS, overrides
from renderer.services.dns.zones import ZONES, domain_of
from renderer.shapes import Record

# The domains that an `address` option of dnsmasq answers for. PHP uses this pattern too.
ADDRESS_OPTION = r"(?<!\S)address=(\S*\/)"
# The first config version in which dnsmasq's custom options are base64.
_BASE64_SINCE = 22.7


def _unbound_lines(wildcard: Record, config: Record) -> Iterator[str]:
    domain = wildcard["domain"]
    yield "server:"
    yield f'local-zone: "{domain}." redirect'
    for address in sorted_ips(wildcard["ip"].split(",")):
        yield f'local-data: "{domain}. {"AAAA" if ":" in address else "A"} {address}"'
    for name in _names_below(domain, config):
        yield f'local-zone: "{name}." transparent'


def _names_below(domain: str, config: Record) -> list[str]:
    """The names that need a zone of their own: Unbound does not start with data below a redirect zone."""
    names = {override.name for override in overrides("unbound", config)}
    names |= {name for name, _ in clashes.registered_names("unbound", config)}
    names |= set(map(domain_of, ZONES["unbound"].records(config)))
    zones = {*_other_zones("unbound", config), domain}
    below = (name for name in names - zones if clashes.nearest_zone(name, zones) == domain)
    return sorted(filter(is_host_name, below))


def _dnsmasq_lines(wildcard: Record, _config: Record) -> Iterator[str]:
    return (f"address=/{wildcard['domain']}/{address}" for address in sorted_ips(wildcard["ip"].split(",")))


def _parse(own_line: str, domain: str, lines: list[str]) -> Record:
    """A block's record. Lines that someone added are only counted, since they may hold a key."""
    matches = [re.fullmatch(own_line.format(re.escape(domain)), line) for line in lines if line]
    record = {"domain": domain, "ip": ",".join(match[1] for match in matches if match and match[1])}
    return record | ({"added_by_hand": counted(matches.count(None), "line")} if None in matches else {})


_BLOCKS = {
    "unbound": MarkedBlocks(
        begin="# pfgitops begin {}",
        end="# pfgitops end {}",
        lines=_unbound_lines,
        parse=partial(
            _parse, r'server:|local-zone: "(?:{0}\." redirect|\S+\.{0}\." transparent)|local-data: "{0}\. A+ (\S+)"'
        ),
    ),
    # dnsmasq takes no comments. These marks are options, which also keep other record types from going upstream.
    "dnsmasq": MarkedBlocks(
        begin="local=/pfgitops-begin.invalid/{}/",
        end="local=/pfgitops-end.invalid/{}/",
        lines=_dnsmasq_lines,
        parse=partial(_parse, r"address=/{0}/(\S+)"),
    ),
}


def _check(wildcard: Record, where: Where) -> None:
    check_name(wildcard, where)
    if extra := sorted(wildcard.keys() - WILDCARD_FIELDS.fields.keys()):
        where.at(extra[0]).error("cannot be stored with a wildcard. Remove it.")


def _risks(change: Change) -> Iterator[Sentence]:
    if change.action == "add":
        yield "host", "takes that name and every name below it, and hides their public records"


WILDCARDS = {
    service: Kind(
        folder=f"{service}/wildcards",
        noun="DNS wildcard",
        path=(service, "custom_options"),
        storage=blocks,
        fields=WILDCARD_FIELDS,
        key=lambda wildcard: tree.text(wildcard, "domain"),
        check=_check,
        describe=describe_wildcard,
        described_fields=("ip",),
        risks=_risks,
    )
    for service, blocks in _BLOCKS.items()
}


def _other_zones(service: str, config: Record) -> set[str]:
    """The zones that the resolver has apart from the wildcards."""
    options = _BLOCKS[service].others(config, WILDCARDS[service].path)
    if service == "unbound":
        return set(clashes.local_zones(config, options))
    return {zone.strip(".") for zones in re.findall(ADDRESS_OPTION, options) for zone in zones.lower().split("/")}


def faults(service: str, config: Record, wanted: Container[str]) -> Iterator[Fault]:
    """Our wildcards that would get a second answer, or keep the resolver from starting."""
    kind = WILDCARDS[service]
    for wildcard in kind.records(config):
        if kind.entry_name(kind.key(wildcard)) in wanted:
            yield from (Fault(kind, kind.key(wildcard), "", *words) for words in _clashes(service, config, wildcard))


def _clashes(service: str, config: Record, wildcard: Record) -> Iterator[tuple[str, str]]:
    domain, version = wildcard["domain"], tree.text(config, "version")
    if service == "unbound" and domain == tree.text(config, "system", "domain").lower():
        yield f"{domain} is the firewall's own domain, so Unbound would not start.", "Use a subdomain."
    elif domain in _other_zones(service, config):
        yield f"the custom options already have hand-made lines for {domain}.", "Remove those, or use --skip."
    if service == "dnsmasq" and re.fullmatch(r"\d+\.\d+", version) and float(version) < _BASE64_SINCE:
        yield "this pfSense keeps dnsmasq's custom options in an older form.", "Upgrade it, or use Unbound."
    own = set(sorted_ips(wildcard["ip"].split(",")))
    if service == "unbound" and any(
        override.name == domain and not own.issuperset(sorted_ips(override.addresses))
        for override in overrides(service, config)
    ):
        problem = f"{domain} is also a {HOSTS[service].noun}, whose address every name below it would get too."
        yield problem, "Give both the same addresses, or remove one."

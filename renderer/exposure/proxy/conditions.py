"""A rule's condition as tests of the host, the path and the source, and the sources for which it holds."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from renderer.exposure.proxy.binds import named_addresses
from renderer.exposure.proxy.names import Region, is_irregular
from renderer.exposure.proxy.paths import ROOT, Case
from renderer.services.filter.traffic import numbers
from renderer.services.filter.traffic.numbers import ANY_ADDRESS, FAMILIES, Values
from renderer.services.filter.traffic.sets import Spans
from renderer.services.filter.traffic.site import Site
from renderer.services.haproxy.routing.conditions import Check, Term
from renderer.services.haproxy.routing.routes import host_label

NOBODY = Spans()
_ANY_PORT = "*"
_WITH_PORT = re.compile(r"(.*):([0-9]+)")
_MAPPED_IPV4 = numbers.addresses("::ffff:0:0/96")


class Spelling(NamedTuple):
    """How a client writes a host name. Servers take all of these for the same name; HAProxy compares the text."""

    port: str = ""
    upper_case: bool = False
    final_dot: bool = False


class Form(NamedTuple):
    """The spellings that a pattern matches."""

    port: str
    any_case: bool
    open_ended: bool

    def accepts(self, spelling: Spelling) -> bool:
        if spelling.upper_case and not self.any_case:
            return False
        return self.open_ended or (self.port in (_ANY_PORT, spelling.port) and not spelling.final_dot)

    @property
    def named_port(self) -> str:
        return self.port.strip(_ANY_PORT)


class Request(NamedTuple):
    """Requests that no rule can tell apart, but for their sources."""

    region: Region
    spelling: Spelling
    case: Case
    is_rewritten: bool = False


class Client(NamedTuple):
    """What a frontend knows of a client. `peer` is the firewall's own address, if the connection comes from there."""

    address: Literal["real", "claimed", "hidden"] = "real"
    peer: Spans | None = None


class Test(NamedTuple):
    """One word of a condition. It is true if any part is, or else if negated. `doubt` names what is not known."""

    hosts: dict[str, list[Form]]
    paths: frozenset[Check]
    sources: Values
    doubt: str
    negated: bool

    @property
    def needs_host(self) -> bool:
        return bool(self.hosts) and not (self.negated or self.paths or any(self.sources))

    def rules_out(self, region: Region) -> bool:
        """Whether it is false of all these names, with any port."""
        forms = (form for label in region.fitting for form in self.hosts.get(label, ()))
        return self.negated and any(form.port == _ANY_PORT for form in forms)

    def holds(self, request: Request) -> tuple[Spans, Spans]:
        """The sources for which it is surely true, and those for which it can be."""
        region, case = request.region, request.case
        if request.is_rewritten:
            case = Case(case.part, frozenset([ROOT]), self.paths)
        if self._names(region.fitting, request.spelling) or not self.paths.isdisjoint(case.fitting):
            return (NOBODY, NOBODY) if self.negated else (ANY_ADDRESS, ANY_ADDRESS)
        known, maybe = self.sources
        if self._names(region.unsure, request.spelling) or not self.paths.isdisjoint(case.unsure):
            maybe = ANY_ADDRESS
        possible = known | maybe if maybe else known
        return (ANY_ADDRESS - possible, ANY_ADDRESS - known) if self.negated else (known, possible)

    def _names(self, labels: Iterable[str], spelling: Spelling) -> bool:
        return any(form.accepts(spelling) for label in labels for form in self.hosts.get(label, ()))


def read_test(term: Term, site: Site, client: Client, parts: tuple[str, ...]) -> Test:
    """A term as a test. `parts` are those of a request that are known where the rule runs."""
    hosts: dict[str, list[Form]] = {}
    paths: list[Check] = []
    sources, doubt = [], ""
    for check in term.checks:
        kind, _, value = check.text.partition(" ")
        if check.part == "path" and "path" in parts:
            paths += (_path(check, pattern) for pattern in check.patterns)
        elif check.part in parts and (check.any_case or not any(map(_has_capitals, check.patterns))):
            for label, form in _hosts(check):
                hosts.setdefault(label, []).append(form)
        elif kind == "source_ip" and client.address != "claimed":
            sources.append(_sources(value, site, client))
            doubt = f"the addresses of {value}" if sources[-1].maybe else doubt
        else:
            sources.append(Values(maybe=ANY_ADDRESS))
            doubt = _in_words(kind)
    return Test(hosts, frozenset(paths), Values.union(sources) if sources else Values(), doubt, term.negated)


def _has_capitals(pattern: str) -> bool:
    return pattern != pattern.lower()


def _in_words(kind: str) -> str:
    if kind.startswith("ssl_c_"):
        return "the client's certificate"
    known = {"source_ip": "the address that the client states", "aclcrt": "the names in its certificate"}
    return known.get(kind, "a custom condition" if kind in ("custom", "{") else f"the condition {kind}")


def _path(check: Check, pattern: str) -> Check:
    if (check.method, pattern) == ("starts_with", "/"):
        return ROOT
    return Check("", "path", check.method, (pattern,), check.any_case)


def _hosts(check: Check) -> Iterator[tuple[str, Form]]:
    is_bare = check.part == "bare host"
    for pattern in check.patterns:
        if check.method != "regex" and ("*" in pattern or pattern.startswith("~")):
            continue  # HAProxy takes the star as it is, so this matches no real name
        label = host_label(check.method, pattern) or f"~{pattern}"
        port = _ANY_PORT if is_bare or pattern.endswith("(:[0-9]+)?$") else ""
        if not is_irregular(label) and (with_port := _WITH_PORT.fullmatch(label)):
            label, port = with_port.groups()
        yield label, Form(port, check.any_case or is_bare, is_irregular(label) and not pattern.endswith("$"))


def _sources(value: str, site: Site, client: Client) -> Values:
    found = Values.union([named_addresses(site, word) or Values(maybe=ANY_ADDRESS) for word in value.split()])
    if client.address == "hidden":
        return Values(*(ANY_ADDRESS if spans & (client.peer or NOBODY) else NOBODY for spans in found))
    if not _MAPPED_IPV4 - found.known:  # HAProxy tests an IPv4 client against an IPv6 range as such an address
        return Values.union([found, Values(FAMILIES["inet"])])
    return found

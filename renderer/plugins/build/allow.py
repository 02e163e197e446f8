"""`allowFrom` and `allowOn`: the pass rules for exactly a frontend's listeners."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.service import Service
from renderer.errors import Where, quoted
from renderer.pfsense.addresses import port_numbers
from renderer.pfsense.kinds import Entry
from renderer.plugins.build.interfaces import interfaces_for, is_loopback, listener_endpoint
from renderer.plugins.build.rules import ENDPOINTS, INTERFACE_NAME, Rule, derived_name, rule_port
from renderer.plugins.build.source_ranges import Network
from renderer.plugins.model.access import ANY, FAMILIES, SELF, AccessRequest, Endpoint, endpoint
from renderer.plugins.model.context import RenderContext
from renderer.services.filter.rules.fields import port_text
from renderer.services.haproxy.fields import is_primary
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.haproxy.reach import Listener, listeners
from renderer.shapes import ListOf, Record, Shape

ALLOW: dict[str, Shape] = {
    "allowFrom": ListOf(ENDPOINTS.item, commas=True, doc="Who may connect: any, addresses, networks or aliases."),
    "allowOn": ListOf(INTERFACE_NAME, commas=True, doc="The interfaces to allow them on. By default its own."),
}


@dataclass(frozen=True)
class Allowance:
    """Who may connect, and on which interfaces. `where` is the place of `allowFrom`."""

    sources: Sequence[Endpoint]
    interfaces: Sequence[str] | None
    origin: KubeObject
    where: Where

    @classmethod
    def of(cls, resource: Record, origin: KubeObject) -> "Allowance | None":
        """What a resource allows; None if that is nothing."""
        if "allowOn" in resource and "allowFrom" not in resource:
            resource["where"].at("allowOn").warn("opens nothing by itself. Add allowFrom.")
        if not resource.get("allowFrom"):
            return None
        return cls(resource["allowFrom"], resource.get("allowOn"), origin, resource["where"].at("allowFrom"))

    def of_family(self, family: str) -> list[Endpoint]:
        """The sources that can reach an address of this family."""
        return list(dict.fromkeys(source for source in self.sources if source.fits(family)))

    def warn_of_other_family(self, families: set[str]) -> None:
        """Report the sources that can reach no address of these families."""
        for source in self.sources:
            if families and not any(map(source.fits, families)):
                self.where.warn(f"{source.text} is {source.family}, and no listener is, so it gets no rule. Remove it.")

    def open_frontend(self, name: str, context: RenderContext) -> None:
        """Ask for a frontend's rules. They follow the frontend as it is rendered, after templates and conflicts."""

        def claim(entries: Mapping[str, Entry]) -> None:
            frontend = entries.get(FRONTEND.entry_name(name))
            if frontend and frontend.sources[0] == self.origin.subject:
                for rule in dict.fromkeys(self._rules(frontend, entries)):
                    rule.claim(self.origin, self.where, context)

        context.access.append(AccessRequest(self.origin, self.where, claim, self.sources, self.interfaces or ()))

    def _rules(self, frontend: Entry, entries: Mapping[str, Entry]) -> Iterator[Rule]:
        families = set()
        for listener in self._listeners(frontend.record):
            try:
                destination, ports = listener_endpoint(listener.address), _ports(listener)
            except ValueError as error:
                self.where.error(f"cannot be applied, since {error}. Write a firewall-rule in its place.")
                continue
            if destination.value == SELF.value:
                self._check_alone(listener, destination.family, entries)
            families.add(destination.family)
            interfaces = interfaces_for(destination, self.interfaces, entries, self.where)
            for interface, port, source in product(interfaces, ports, self.of_family(destination.family)):
                family = FAMILIES[destination.family]
                name = derived_name(f"{frontend.key}.{port}", interface, family, source.text, destination.text)
                yield Rule(name, interface, "pass", family, "tcp", source, destination, port)
        self.warn_of_other_family(families)

    def _listeners(self, frontend: Record) -> list[Listener]:
        found = [listener for listener in listeners(frontend) if not is_loopback(listener.address)]
        if not is_primary(frontend):
            parent = frontend.get("primary_frontend", "its parent")
            self.where.error(f"a shared frontend has no listener of its own. Put allowFrom on {parent}.")
        elif frontend.get("status") != "active":
            self.where.warn("opens nothing, since the frontend is not active. Set `status: active`.")
            return []
        elif not found:
            self.where.warn("opens nothing, since the frontend has no listener that other hosts can reach. Remove it.")
        return found

    def _check_alone(self, listener: Listener, family: str, entries: Mapping[str, Entry]) -> None:
        """A rule for every address of the firewall would also open a frontend that has the port on one of them."""
        ports = _port_set(listener)
        frontends = (e for e in entries.values() if e.kind is FRONTEND and e.record.get("status") == "active")
        for frontend in frontends:
            for other in listeners(frontend.record):
                is_ipv6 = ":" in other.address or other.address.endswith("_ipv6")
                is_rival = other.address != listener.address and not is_loopback(other.address)
                if is_rival and is_ipv6 == (family == "IPv6") and ports & _port_set(other):
                    self.where.error(
                        f"a rule for {listener} would also open frontend {frontend.key!r} on {other}. "
                        "Listen on single addresses, such as wan_ipv4."
                    )


def _ports(listener: Listener) -> list[str]:
    """A listener's ports as rules spell them, one for each item of a list."""
    if spans := port_numbers(listener.ports):
        return [port_text(span) for span in spans]
    try:
        return [rule_port(listener.ports)]
    except ValueError:
        raise ValueError(f"{quoted(listener.ports)} is neither ports nor an alias") from None


def _port_set(listener: Listener) -> set[int | str]:
    return {port for span in port_numbers(listener.ports) or () for port in span} or {listener.ports}


def within_ranges(
    sources: Sequence[Endpoint], ranges: list[Network], service: Service, where: Where, *, keep_aliases: bool = False
) -> list[Endpoint]:
    """What is left of the sources within a Service's loadBalancerSourceRanges."""
    if not ranges:
        return list(sources)
    kept = []
    for source in sources:
        limits = [endpoint(str(limit)) for limit in ranges if source.fits(f"IPv{limit.version}")]
        if source.tag == ANY.tag:
            found = limits
        elif own := source.network:
            overlapping = (n for n in ranges if n.version == own.version and n.overlaps(own))
            found = [source if own.prefixlen >= n.prefixlen else endpoint(str(n)) for n in overlapping]
        elif keep_aliases:
            found = [source]
        elif not service.limits_clients:
            found = [source._replace(family=limit.family) for limit in limits if limit.tag == ANY.tag]
        else:
            where.error(
                f"{source.text} may hold clients outside the loadBalancerSourceRanges of {service.subject}. "
                "Give networks, or `any` for just those ranges."
            )
            continue
        if not found:
            where.warn(
                f"{source.text} is outside the loadBalancerSourceRanges of {service.subject}, so it is left out."
            )
        kept += found
    return kept

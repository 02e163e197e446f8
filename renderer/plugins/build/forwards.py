"""A port forward and its linked filter rule, to a fixed target or to a Service."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from renderer.cluster.kinds.service import Service
from renderer.errors import Where
from renderer.pfsense.addresses import sorted_ips
from renderer.pfsense.kinds import Entry
from renderer.plugins.build.allow import Allowance, within_ranges
from renderer.plugins.build.interfaces import interfaces_for, listener_endpoint
from renderer.plugins.build.rules import Rule, claim_checked, derived_name
from renderer.plugins.build.source_ranges import source_ranges
from renderer.plugins.model.access import FAMILIES, AccessRequest, Endpoint, endpoint
from renderer.plugins.model.context import RenderContext
from renderer.plugins.model.templates import Draft
from renderer.plugins.select.advice import NEEDS_SNAPSHOT
from renderer.plugins.select.nodes import balanced_nodes, of_one_family, published_addresses
from renderer.services.filter.kinds import FIREWALL_ALIAS, PORT_FORWARD
from renderer.services.filter.rules.fields import port_text
from renderer.services.filter.rules.names import NAME_PATTERN, described
from renderer.shapes import Record


@dataclass(frozen=True)
class Forward:
    """What is forwarded, and for whom. `options` are those that it shares with its rule."""

    name: str
    address: str
    destination: Endpoint
    protocol: str
    ports: range
    allowance: Allowance
    where: Where
    options: Record = field(default_factory=dict)
    reflection: str = ""
    service: Service | None = None
    node_alias: str = ""

    @classmethod
    def on(  # noqa: PLR0913, PLR0917
        cls, name: str, bind: Record, protocol: str, ports: range, allowance: Allowance, where: Where
    ) -> "Forward | None":
        """A forward from what `listen` gave; None if no other host can reach that."""
        address = bind.get("extaddr_custom") or re.sub(r"^([0-9.]+)_ipv4$", r"\1", bind["extaddr"])
        name = name if re.fullmatch(NAME_PATTERN, name) else derived_name(name)
        try:
            return cls(name, address, listener_endpoint(address), protocol, ports, allowance, where)
        except ValueError as error:
            where.error(f"cannot be forwarded, since {error}. Listen on an address, or a key such as wan_ipv4.")
            return None

    def to(self, target: Endpoint, first_port: int, context: RenderContext) -> None:
        """Ask for the forwards to a target, whose ports start at `first_port`."""
        allowance, family = self.allowance, self.destination.family
        local = range(first_port, first_port + len(self.ports))
        if not target.fits(family):
            self.where.at("target").error(f"{target.text} is {target.family}, and `listen` is not. Keep to one family.")
        else:
            allowance.warn_of_other_family({family})
            context.access.append(
                AccessRequest(
                    allowance.origin,
                    allowance.where,
                    lambda entries: self._claim(target, local, entries, context),
                    allowance.sources,
                    allowance.interfaces or (),
                    (self.address, port_text(self.ports)),
                )
            )

    def to_service(self, service: Service, ports: Sequence[Record], choice: Record, context: RenderContext) -> None:
        """Ask for the forwards to a LoadBalancer's address, or to an alias of the nodes at the node ports."""
        if (ranges := source_ranges(service, context.problems)) is None:
            return
        sources = within_ranges(self.allowance.sources, ranges, service, self.allowance.where)
        forward = replace(self, allowance=replace(self.allowance, sources=sources), service=service)
        family, numbers = self.destination.family, [port.get("nodePort", 0) for port in ports]
        if service.type == "LoadBalancer":
            published = published_addresses(service, context)
            if addresses := of_one_family(published, family):
                forward.to(endpoint(addresses[0]), ports[0]["port"], context)
            elif published:
                self.where.warn(f"{service.subject} has no {family} address, so it is not forwarded. Check `listen`.")
        elif not all(numbers):
            self.where.warn(f"{service.subject} has no node port yet, so it is not forwarded. {NEEDS_SNAPSHOT}")
        elif numbers != list(range(numbers[0], numbers[0] + len(numbers))):
            self.where.error(f"the node ports of {service.subject} are not in a row. Write a forward for each port.")
        elif sources:
            if service.is_local:
                self.where.warn(
                    f"{service.subject} has externalTrafficPolicy Local, and a forward has no health check, so Nodes "
                    "without one of its pods get traffic too. Make it a LoadBalancer, or set nodeLabelSelector."
                )
            alias = self._claim_nodes(service, choice | {"ipFamily": family}, context)
            replace(forward, node_alias=alias).to(endpoint(alias), numbers[0], context)

    def _claim_nodes(self, service: Service, choice: Record, context: RenderContext) -> str:
        """Ask for an alias of the nodes, and give its name. The forward then stays the same as nodes come and go."""
        digest = hashlib.sha256(self.name.encode()).hexdigest()[:8]
        name = f"fwd_{re.sub('[^A-Za-z0-9]', '_', self.name)[:18]}_{digest}"
        nodes = {address: node.subject for node, address in balanced_nodes(choice, context, self.where)}
        members = {address: nodes[address] for address in sorted_ips(nodes)}
        draft = Draft("firewall-alias", {"name": name, "members": members, "description": f"Nodes for {self.name}"})
        context.claim(FIREWALL_ALIAS, draft, self.allowance.origin, self.where, also=(service.subject,))
        return name

    def _claim(self, target: Endpoint, local: range, entries: Mapping[str, Entry], context: RenderContext) -> None:
        """A forward for each interface and source, since pfSense takes one of each. The first has the plain name."""
        origin, family = self.allowance.origin, FAMILIES[self.destination.family]
        if (
            self.node_alias
            and (holder := entries[FIREWALL_ALIAS.entry_name(self.node_alias)].sources[0]) != origin.subject
        ):
            self.where.error(f"its alias {self.node_alias} is also claimed by {holder}. Rename one of them.")
            return
        also = (self.service.subject,) if self.service else ()
        interfaces = interfaces_for(self.destination, self.allowance.interfaces, entries, self.allowance.where)
        for index, (interface, source) in enumerate(
            product(interfaces, self.allowance.of_family(self.destination.family))
        ):
            name = derived_name(self.name, interface, source.text) if index else self.name
            linked = Rule(
                name,
                interface,
                "pass",
                family,
                self.protocol,
                source,
                target,
                port_text(local),
                is_linked=True,
                **self.options,
            )
            variables = linked.variables() | {
                "destination": self.destination.fields(port_text(self.ports)),
                "label": described(name),
                "target": target.value,
                "target_port": local.start,
                "reflection": self.reflection,
            }
            if claim_checked(PORT_FORWARD, Draft("port-forward", variables), origin, self.where, context, also):
                linked.claim(origin, self.where, context, also)

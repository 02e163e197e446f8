"""DNS names from every plugin, settled into one entry each."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from renderer.cluster.kinds.base import KubeObject
from renderer.errors import Where, quoted
from renderer.pfsense.addresses import family, is_host_name, parse_ip, sorted_ips
from renderer.plugins.build import external_dns
from renderer.plugins.build.cnames import follow_cnames
from renderer.plugins.build.external_dns import NO_TARGET, Target
from renderer.plugins.model.context import DnsClaim, RenderContext
from renderer.plugins.model.templates import Draft
from renderer.plugins.select.objects import Selection, tidy_name
from renderer.services.dns.fields import split_name
from renderer.services.dns.kinds import HOST_ALIASES, HOSTS
from renderer.services.dns.wildcards import WILDCARDS
from renderer.shapes import Boolean, ListOf, Parsed, Record, Struct

SWITCH = "dns.pfsense.org/enabled"

TARGET = "dns.pfsense.org/target"


def _address(text: str) -> str:
    address = parse_ip(text.strip())
    if address is None:
        raise ValueError(f"{quoted(text)} is not an IP address. A host override can hold nothing else.")
    return str(address)


ADDRESSES = ListOf(Parsed(_address), commas=True)


@dataclass(frozen=True)
class _Backends(Struct):
    """`dnsBackends`, read as the names of the services that are enabled."""

    def read(self, value: Any, where: Where) -> Any:
        services = [name for name, options in (super().read(value, where) or {}).items() if options.get("enabled")]
        if not services:
            where.warn("enables neither unbound nor dnsmasq, so no name is published. Enable one.")
        return services


def dns_backends(default: Any) -> Struct:
    """The option `dnsBackends`."""
    services = dict.fromkeys(HOSTS, Struct({"enabled": Boolean()}))
    return _Backends(services, default=default, doc="Which of the firewall's DNS services get the names.")


BACKEND_OPTION = {"dnsBackends": dns_backends({"unbound": {"enabled": True}})}
DNS_OPTIONS = BACKEND_OPTION | {"wildcards": Boolean(doc="Also publish wildcard hosts, such as *.apps.example.com.")}


def is_publishable(name: str, where: Where, *, wildcards: bool) -> bool:
    """Whether pfSense can hold this tidy name; if not, that is a warning."""
    domain = name.removeprefix("*.")
    if name.startswith("*") and not wildcards:
        fix = "List the names instead, or set `wildcards: true` on a plugin that has that option."
        where.warn(f"{quoted(name)} is skipped: a host override cannot be a wildcard. {fix}")
    elif not is_host_name(domain):
        where.warn(f"{quoted(name)} is skipped: it is not a valid name. Use up to 63 letters, digits and '-' a label.")
    elif "." not in domain:
        where.warn(f"{quoted(name)} is skipped: a host override needs a domain. Write the full name.")
    else:
        return True
    return False


def claim_names(context: RenderContext) -> None:
    """Claim the entries for the names. Claims that agree share one; otherwise `conflict_order` decides."""
    claims: dict[str, dict[str, list[DnsClaim]]] = defaultdict(lambda: defaultdict(list))
    for claim in sorted(context.names, key=lambda claim: (claim.origin.conflict_order, bool(claim.alias_of))):
        for service in claim.resolvers:
            claims[service][claim.name].append(claim)
    for service, by_name in claims.items():
        _settle(context, service, follow_cnames(by_name))


def _settle(context: RenderContext, service: str, claims: dict[str, list[DnsClaim]]) -> None:
    for name, (winner, *others) in claims.items():
        agreeing = (claim for claim in (winner, *others) if claim.answer == winner.answer)
        oldest, *younger = sorted(agreeing, key=lambda claim: claim.origin.age_order)
        for loser in (other for other in others if other.answer != winner.answer):
            who = "itself" if loser.origin is winner.origin else winner.origin.as_winner_over(loser.origin)
            loser.where.warn(
                f"{name} is also claimed by {who}; it points to {winner.answer}, not {loser.answer}.", "conflict"
            )
        _claim(context, service, oldest, (*(claim.origin.subject for claim in younger), *winner.followed))


def _claim(context: RenderContext, service: str, claim: DnsClaim, also: tuple[str, ...]) -> None:
    if claim.name.startswith("*."):
        _claim_wildcard(context, service, claim, also)
        return
    variables = split_name(claim.name) | {"resolver": service}
    if claim.alias_of:
        draft = Draft("host-alias", variables | {"parent": claim.alias_of})
        context.claim(HOST_ALIASES[service], draft, claim.origin, claim.where, also)
        return
    for addresses in _address_groups(service, claim):
        draft = Draft("host-override", variables | {"addresses": addresses, "description": claim.description})
        context.claim(HOSTS[service], draft, claim.origin, claim.where, also)


def _claim_wildcard(context: RenderContext, service: str, claim: DnsClaim, also: tuple[str, ...]) -> None:
    if claim.alias_of:
        claim.where.warn(f"{quoted(claim.name)} is skipped: a wildcard cannot be an alias. Give it addresses.")
        return
    addresses = sorted_ips(address for group in _address_groups(service, claim) for address in group)
    wildcard = {"domain": claim.name.removeprefix("*."), "ip": ",".join(addresses)}
    context.claim(WILDCARDS[service], wildcard, claim.origin, claim.where, also)


def _address_groups(service: str, claim: DnsClaim) -> list[tuple[str, ...]]:
    """The addresses of each host override that a name needs."""
    if service != "dnsmasq":
        return [claim.addresses]
    firsts = sorted({family(address): address for address in reversed(claim.addresses)}.values())
    if len(firsts) < len(claim.addresses):
        claim.where.warn(
            f"dnsmasq takes one address of each family, so there {claim.name} is only {' and '.join(firsts)}."
        )
    return [(address,) for address in firsts]


def publish(
    selection: Selection,
    origin: KubeObject,
    hosts: Iterable[str],
    lookup: Callable[[], list[str]],
    target: Target = NO_TARGET,
) -> None:
    """Claim an object's names, and with `externalDns` those in its annotation.

    They point to the first of: our `target` annotation, external-dns's, `target`, and what `lookup` gives.
    """
    context, where = selection.context, selection.context.where(origin)
    own = external_dns.defined_hosts(selection, origin, hosts)
    names = _publishable(selection, origin, [*own, *external_dns.annotated_hosts(selection, origin)])
    if not names:
        return
    ours = Target(tuple(selection.annotation(origin, TARGET, ADDRESSES) or ()))
    given, cname, _ = next(filter(any, (ours, external_dns.annotated_target(selection, origin))), target)
    # Where a CNAME leads out of the site, the object's own names still get its address.
    defaulting = set() if given else set(own if cname else names).intersection(names)
    default = lookup() if defaulting else []
    for name in names:
        addresses, parent = (default, target.alias_of) if name in defaulting else (list(given), "")
        resolvers = selection.options["dnsBackends"]
        claim = DnsClaim(name, resolvers, origin, where, tuple(sorted_ips(addresses)), parent, cname=cname)
        if (claim.answer or cname) and name != target.alias_of:
            context.names.append(claim)


def inherited_target(selection: Selection, lineages: Iterable[Iterable[KubeObject]]) -> Target:
    """What external-dns's `target` gives on a route's parents. In each lineage the first target counts, or ours."""
    holders = []
    for lineage in lineages:
        for parent in lineage:
            if parent.annotations.get(TARGET):
                break
            if any(external_dns.annotated_target(selection, parent)):
                holders.append(parent)
                break
    return external_dns.annotated_target(selection, *holders)


def _publishable(selection: Selection, origin: KubeObject, names: list[str]) -> list[str]:
    if external_dns.opts_out(selection, origin):
        selection.skip(origin, "its external-dns annotation `controller` names another controller")
        return []
    if not names:
        selection.skip(origin, "it names no host")
    where = selection.context.where(origin)
    allowed = (name for name in dict.fromkeys(names) if selection.allows(origin, name))
    return [name for name in allowed if is_publishable(name, where, wildcards=bool(selection.options.get("wildcards")))]


def resolvers_for(resource: Record, context: RenderContext) -> list[str]:
    """A resource's own DNS services, or else those that the DNS plugins use."""
    used = sorted({service for options in context.plugins.values() for service in options.get("dnsBackends", ())})
    return list(resource.get("dnsBackends", used or ["unbound"]))


def declare_name(resource: Record, addresses: Iterable[str], origin: KubeObject, context: RenderContext) -> None:
    """Claim a resource's `hostname`."""
    name, where = tidy_name(resource["hostname"]), resource["where"].at("hostname")
    services = resolvers_for(resource, context)
    if any(
        claim.name == name and set(claim.resolvers) & set(services) for claim in context.names if claim.origin is origin
    ):
        where.error(f"{name} is declared twice. Put all of its addresses in one resource.")
    elif is_publishable(name, where, wildcards=True):
        description = resource.get("description", "")
        context.names.append(
            DnsClaim(name, services, origin, where, tuple(sorted_ips(addresses)), description=description)
        )

"""Writes rules.debug as pfSense does. data/pf-vectors.json holds what pfSense's own code wrote."""

import ipaddress
from collections.abc import Collection, Iterator

from tests.lab.pf import translation
from tests.lab.pf.built_in import BuiltIn
from tests.lab.pf.site import Site, braces, is_network
from tests.lab.pf.user_rules import user_rules
from tests.lab.tree import ip_version, rows, text


def generate(site: Site) -> str:
    """Return the ruleset. The notices that pfSense would file are left in `site.notices`."""
    forwards = list(translation.forwards(site))
    lines = [
        *_limits(site),
        *_interfaces(site),
        *_aliases(site),
        *_options(site),
        "no nat proto carp",
        "no rdr proto carp",
        'nat-anchor "natearly/*"',
        'nat-anchor "natrules/*"',
        *translation.outbound(site),
        'rdr-anchor "tftp-proxy/*"',
        *forwards,
        'anchor "openvpn/*"',
        'anchor "ipsec/*"',
        *BuiltIn(site).lines(has_proxy=any(" tag PFREFLECT " in line for line in forwards)),
        *user_rules(site),
        'anchor "tftp-proxy/*"',
    ]
    return "".join(f"{line}\n" for line in lines)


def _limits(site: Site) -> Iterator[str]:
    if site.is_master:
        yield "set state-policy if-bound"
    yield "set optimization normal"
    for limit in ("states", "src-nodes"):
        yield f"set limit {limit} {text(site.config, 'system/maximumstates') or 10000}"


def _table(name: str, members: Collection[object], *, persist: bool) -> Iterator[str]:
    yield f"table <{name}>" + " persist" * (persist or not members) + f" {braces(members)}" * bool(members)
    yield f'{name} = "<{name}>"'


def _interfaces(site: Site) -> Iterator[str]:
    yield 'loopback = "{ lo0 }"'
    for key, interface in site.interfaces.items():
        yield f'{interface.macro} = "{{ {interface.device} }}"'
        networks = dict.fromkeys(address.network for address in (*interface.addresses.values(), *interface.virtual))
        yield from _table(f"{key.upper()}__NETWORK", networks, persist=True)
    for name, members in site.groups.items():
        yield f'{name} = "{{ {name} }}"'
        versions = (4, 6) if site.is_master else (4,)
        addresses = [member.addresses[v] for v in versions for member in members if v in member.addresses]
        yield from _table(f"{name.upper()}__NETWORK", addresses, persist=True)


def _aliases(site: Site) -> Iterator[str]:
    guards = ["table <sshguard> persist", "table <snort2c>", "table <virusprot>"]
    bogons = 'table <bogons> persist file "/etc/bogons"'
    yield from [bogons, 'bogons = "<bogons>"', *guards] if site.is_master else [*guards, bogons]
    for name, alias in sorted(site.aliases.items()):
        if text(alias, "type") in {"port", "url_ports", "urltable_ports"}:
            yield f'{name} = "{braces(list(site.members(name)))}"'
        else:
            yield from _table(name, [a for member in site.members(name) for a in _addresses(member)], persist=False)


def _addresses(member: str) -> list[object]:
    """Return what an alias's member puts in the table. A host name puts nothing, since the lab resolves none."""
    first, _, last = member.partition("-")
    if ip_version(first) and ip_version(first) == ip_version(last):
        return list(ipaddress.summarize_address_range(ipaddress.ip_address(first), ipaddress.ip_address(last)))
    return [member] * is_network(member)


def _options(site: Site) -> Iterator[str]:
    for gateway in rows(site.config, "gateways/gateway_item"):
        if interface := site.interfaces.get(text(gateway, "interface")):
            yield f'GW{text(gateway, "name")} = " route-to ( {interface.device} {text(gateway, "gateway")} ) "'
    if "lan" in site.interfaces:
        yield f"set loginterface {site.interfaces['lan'].device}"
    yield from ("set skip on pfsync0", "set keepcounters")
    yield "scrub from any to <vpn_networks> fragment no reassemble"
    yield "scrub from <vpn_networks> to any fragment no reassemble"
    for interface in site.interfaces.values():
        yield from (f"scrub on ${interface.macro} {family} all fragment reassemble" for family in ("inet", "inet6"))

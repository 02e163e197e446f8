"""The two ends of a rule, and an object's request for rules."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import NamedTuple

from renderer.cluster.kinds.base import KubeObject
from renderer.errors import Where, quoted
from renderer.pfsense.kinds import Entry
from renderer.services.filter.fields import member
from renderer.services.filter.rules.fields import INTERFACE, is_alias
from renderer.shapes import Record

FAMILIES = {"IPv4": "inet", "IPv6": "inet6", "both": "inet46"}


class Endpoint(NamedTuple):
    """A source or destination: its tidy spelling, pfSense's tag and value for it, and its family if it has one."""

    text: str
    tag: str
    value: str = ""
    family: str = ""

    @property
    def network(self) -> IPv4Network | IPv6Network | None:
        """The addresses, if they are spelt out."""
        return ip_network(self.value) if self.tag == "address" and not is_alias(self.value) else None

    def fields(self, port: str = "") -> Record:
        """A rule's `source` or `destination`."""
        return {self.tag: self.value or "yes"} | ({"port": port} if port else {})

    def fits(self, family: str) -> bool:
        """Whether it can hold an address of this family."""
        return self.family in ("", family)

    def covers(self, other: "Endpoint") -> bool:
        """Whether it is known to hold all of another."""
        if self.tag == "any":
            return self.fits(other.family)
        outer, inner = self.network, other.network
        return inner[0] in outer and inner[-1] in outer if outer and inner else self == other


ANY = Endpoint("any", "any")
SELF = Endpoint("self", "network", "(self)")


def endpoint(text: str) -> Endpoint:
    """What a word in `from`, `to` or `allowFrom` stands for. Raises ValueError if it is none of the spellings."""
    text = text.strip()
    if known := {"any": ANY, "self": SELF}.get(text.lower()):
        return known
    if key := re.fullmatch(rf"({INTERFACE})_ipv([46])", text):
        return Endpoint(text, "network", f"{key[1]}ip", f"IPv{key[2]}")
    if key := re.fullmatch(rf"({INTERFACE}):(network|address)", text):
        return Endpoint(text, "network", key[1] if key[2] == "network" else f"{key[1]}ip")
    if re.fullmatch(INTERFACE, text):
        raise ValueError(f"{quoted(text)} is an interface. Write {text}:network for its subnets, or {text}_ipv4.")
    if re.fullmatch("(any|localhost)_ipv[46]", text):
        raise ValueError(f"{quoted(text)} is known only to HAProxy. Write any, or self for the firewall's addresses.")
    if is_alias(text):
        return Endpoint(text, "address", text)
    try:
        address = member(text)
    except ValueError:
        raise ValueError(
            f"{quoted(text)} is not valid. Use any, an address, an alias, or a network with no host bits, "
            "such as 192.0.2.0/24."
        ) from None
    family = "IPv6" if ":" in address else "IPv4"
    if address.endswith("/0"):
        return ANY._replace(text=address, family=family)
    return Endpoint(address, "address", address, family)


@dataclass(frozen=True)
class AccessRequest:
    """Rules that an object asks for. `claim` makes them once the other entries, which it gets by name, are settled.

    `allow_from`, `allow_on` and `listen` (an address and its ports) are what the policy must allow.
    """

    origin: KubeObject
    where: Where
    claim: Callable[[Mapping[str, Entry]], None]
    allow_from: Sequence[Endpoint] = ()
    allow_on: Sequence[str] = ()
    listen: tuple[str, str] | None = None

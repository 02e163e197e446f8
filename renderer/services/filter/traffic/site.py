"""What the names in a rule stand for on one firewall: its interfaces, its own addresses and its aliases."""

from collections.abc import Iterator

from renderer.pfsense import tree
from renderer.pfsense.addresses import is_ip
from renderer.services.filter.traffic import numbers
from renderer.services.filter.traffic.numbers import ANY_ADDRESS, ANY_PORT, FAMILIES, Values
from renderer.services.filter.traffic.sets import Spans
from renderer.shapes import Record

LOOPBACK = numbers.networks("127.0.0.0/8 ::1")
_NEVER = LOOPBACK | numbers.networks("169.254.0.0/16")
_FEW = 9
VPN_TABS = ("enc0", "openvpn", "l2tp", "pppoe", "WireGuard", "Tailscale")
_FIELDS = {"inet": ("ipaddr", "subnet"), "inet6": ("ipaddrv6", "subnetv6")}
_GIVES_GATEWAY = ("dhcp", "pppoe", "pptp", "l2tp", "ppp", "dhcp6", "slaac", "6rd", "6to4")


class Site:
    """The names of one config. A lookup gives None for a name that makes pfSense leave the rule out."""

    def __init__(self, config: Record) -> None:
        section = tree.section(config, "interfaces")
        self.interfaces: dict[str, Record] = {key: row for key, row in section.items() if isinstance(row, dict)}
        self.groups = {
            tree.text(row, "ifname"): tree.text(row, "members").split()
            for row in tree.rows(config, "ifgroups", "ifgroupentry")
        }
        self.internet = [key for key, row in self.interfaces.items() if key == "wan" or _has_gateway(row)]
        self.own = {key: Spans() for key in self.interfaces}
        """The firewall's addresses on each interface, virtual ones included."""
        self._aliases = {tree.text(row, "name"): row for row in tree.rows(config, "aliases", "alias")}
        self._expanded: dict[str, Values] = {}
        self._networks: dict[str, Values] = {}
        self._dynamic = Spans()
        self._vips: dict[str, Spans] = {}
        for key, row in self.interfaces.items():
            self._add_interface(key, row)
        self._add_virtual(tree.rows(config, "virtualip", "vip"))
        self._local = Spans.union(self._networks[key].known for key in self.interfaces) | LOOPBACK
        self._networks |= {key: Values(value.known, value.maybe - self._local) for key, value in self._networks.items()}
        for name, members in self.groups.items():
            self._networks[name] = Values.union([self._networks.get(member, Values()) for member in members])
        self.itself = Spans.union(self.own.values())
        self._networks["(self)"] = Values(self.itself | LOOPBACK)

    def _add_interface(self, key: str, row: Record) -> None:
        subnets = []
        for family, (field, bits) in _FIELDS.items():
            if is_ip(text := tree.text(row, field)):
                self.own[key] |= numbers.addresses(text)
                subnets.append(Values(numbers.networks(f"{text} {text}/{tree.text(row, bits)}")))
            elif text or (family == "inet" and _is_tunnel(row)):
                address = numbers.stand_in(f"{key}ip") & FAMILIES[family]
                self.own[key] |= address
                self._dynamic |= address
                subnets.append(Values(address | numbers.stand_in(key), ANY_ADDRESS).within(FAMILIES[family]))
        self._networks |= {f"{key}ip": Values(self.own[key]), key: Values.union(subnets)}

    def _add_virtual(self, vips: list[Record]) -> None:
        parents = {f"_vip{tree.text(vip, 'uniqid')}": tree.text(vip, "interface") for vip in vips}
        for vip in vips:
            key, text = tree.text(vip, "interface"), tree.text(vip, "subnet")
            key = parents.get(key, key)
            self._vips[f"_vip{tree.text(vip, 'uniqid')}"] = numbers.addresses(text)
            if vip.get("mode") in ("ipalias", "carp"):
                self.own[key] = self.own.get(key, Spans()) | numbers.addresses(text)
            subnet = Values(numbers.networks(f"{text} {text}/{tree.text(vip, 'subnet_bits')}"))
            self._networks[key] = Values.union([self._networks.get(key, Values()), subnet])

    def members(self, tab: str) -> list[str]:
        """The interfaces to which the rules of a tab apply."""
        if tab == "openvpn":
            return [tab, *(key for key, row in self.interfaces.items() if tree.text(row, "if").startswith("ovpn"))]
        return self.groups.get(tab, [tab])

    def origins(self, text: str) -> list[str]:
        """The interfaces that a user means by `internet`, a key, a group or a description, in that order."""
        wanted, tabs = text.strip().lower(), [*self.interfaces, *self.groups, *VPN_TABS]
        if wanted == "internet":
            return self.internet
        found = [tab for tab in tabs if tab.lower() == wanted] or [
            it for it in tabs if self.label(it).lower() == wanted
        ]
        return self.members(found[0]) if found else []

    def label(self, tab: str) -> str:
        """An interface or group as the GUI names it."""
        return tree.text(self.interfaces.get(tab), "descr") or (tab.upper() if tab in self.interfaces else tab)

    def address(self, key: str) -> Spans:
        """What a daemon binds for a choice in its list of interfaces: an interface, a virtual IP or an address."""
        return self._networks.get(f"{key}ip", Values()).known or self._vips.get(key) or numbers.addresses(key)

    def words(self, addresses: Spans, *, with_own: bool = False) -> str:
        """Addresses for a reader, by name where config.xml has no more. `with_own`, `any` includes the firewall."""
        unsaid = _NEVER if with_own else _NEVER | self.itself
        for name, family in (("any", FAMILIES["inet"]), ("any IPv6", FAMILIES["inet6"])):
            is_wide = addresses & family & numbers.ANYONE
            if is_wide and len(missing := numbers.cidrs(family - addresses - unsaid)) < _FEW:
                return f"{name} but {', '.join(missing)}" if missing else name
        found = numbers.cidrs(addresses)
        for key in self.interfaces:
            for name, family in (("address", FAMILIES["inet"]), ("IPv6 address", FAMILIES["inet6"])):
                if addresses & self._dynamic & self.own[key] & family:
                    found.append(f"{self.label(key)} {name}")
        return ", ".join(found) or "addresses that config.xml does not hold"

    def addresses(self, side: object, family: str) -> Values | None:
        """The addresses of a rule's `source` or `destination`."""
        if tree.get(side, "any") is not None:
            return Values(FAMILIES[family])
        found = self.named(tree.text(side, "network") or tree.text(side, "address"), family)
        if found is None or tree.get(side, "not") is None:
            return found
        return found.negated().within(FAMILIES[family])

    def named(self, text: str, family: str) -> Values | None:
        """An address, a network, an alias, or one of pfSense's names such as `lan` and `wanip`."""
        if text in self._networks:
            found = self._networks[text].within(FAMILIES[family])
            return found if found.known or text in self.groups else None
        if text in self._aliases:
            return self._alias(text).within(FAMILIES[family])
        if text in VPN_TABS or (text.startswith("::") and text not in ("::1", "::/0")):
            return _unknown(text).within(FAMILIES[family])  # a pool, or a suffix of a delegated prefix
        return Values(spans) if (spans := numbers.addresses(text) & FAMILIES[family]) else None

    def vague_names(self, row: Record) -> list[str]:
        """The aliases and subnets in a rule or forward whose members are not all known."""
        texts = (
            tree.text(row, side, key) for side in ("source", "destination") for key in ("network", "address", "port")
        )
        return [text for text in dict.fromkeys(texts) if self._is_vague(text)]

    def _is_vague(self, text: str) -> bool:
        found = [self._alias(text)] if text in self._aliases else [self.named(text, family) for family in FAMILIES]
        return any(values and values.maybe for values in found)

    def or_dynamic(self, values: Values, family: str) -> Values:
        """These addresses and, if one of them could be what an interface gets from DHCP or PPP, its stand-in."""
        dynamic = self._dynamic & FAMILIES[family]
        if not dynamic or not values.known - self._local:
            return values
        return Values(values.known, values.maybe | (dynamic - values.known))

    def ports(self, text: str) -> Values | None:
        """A rule's port, range or alias."""
        if text in ("", "0"):
            return Values(ANY_PORT)
        found = self._alias(text).within(ANY_PORT) if text in self._aliases else Values(numbers.ports(text))
        return found if any(found) else None

    def first_port(self, text: str) -> Spans:
        """A forward's `local-port`. Of an alias, pfSense takes the first member."""
        member = next(self._members(text, set()), "") if text in self._aliases else text
        return numbers.ports(member.replace("-", ":").partition(":")[0])

    def _alias(self, name: str) -> Values:
        if name not in self._expanded:
            is_ports = "port" in tree.text(self._aliases[name], "type")
            self._expanded[name] = Values.union(
                [_member(text, is_ports=is_ports) for text in self._members(name, set())]
            )
        return self._expanded[name]

    def _members(self, name: str, seen: set[str]) -> Iterator[str]:
        """An alias's members at any depth. One that is downloaded stands as `<name>`."""
        seen.add(name)
        row = self._aliases[name]
        if tree.text(row, "type").startswith("url"):
            yield f"<{name}>"
            return
        for text in tree.text(row, "address").split():
            if text not in self._aliases:
                yield text
            elif text not in seen:
                yield from self._members(text, seen)


def _member(text: str, *, is_ports: bool) -> Values:
    if is_ports:
        return Values(spans) if (spans := numbers.ports(text)) else Values(maybe=ANY_PORT)
    return Values(spans) if (spans := numbers.addresses(text)) else _unknown(text)


def _unknown(name: str) -> Values:
    return Values(numbers.stand_in(name), ANY_ADDRESS - numbers.stand_in(name))


def _is_tunnel(interface: Record) -> bool:
    return tree.text(interface, "if").startswith(("ovpn", "gif", "gre", "ipsec"))


def _has_gateway(interface: Record) -> bool:
    return _is_tunnel(interface) or any(
        tree.text(interface, gateway) not in ("", "none") or tree.text(interface, address) in _GIVES_GATEWAY
        for gateway, address in (("gateway", "ipaddr"), ("gatewayv6", "ipaddrv6"))
    )

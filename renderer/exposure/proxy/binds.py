"""The addresses and ports on which pfSense makes HAProxy listen."""

from collections.abc import Iterator

from renderer.exposure.proxy import raw
from renderer.exposure.proxy.model import Bind
from renderer.pfsense import tree
from renderer.pfsense.addresses import is_ip
from renderer.services.filter.traffic import numbers
from renderer.services.filter.traffic.numbers import ANY_PORT, FAMILIES, Values
from renderer.services.filter.traffic.sets import Spans
from renderer.services.filter.traffic.site import LOOPBACK, Site
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.haproxy.references import bind_keys
from renderer.shapes import Record

LOCAL_STATS, GLOBAL_TEXT = "(local statistics)", "(global settings)"
_WILDCARDS = {"": "inet", "0.0.0.0": "inet", "::": "inet6"}  # noqa: S104


class Binder:
    """Reads the listeners of one config."""

    def __init__(self, config: Record, site: Site) -> None:
        self._site, self._keys = site, bind_keys(config)
        self._own = site.itself | LOOPBACK

    def of_settings(self, section: Record) -> Iterator[Bind]:
        """The listeners that belong to no frontend."""
        if ports := numbers.ports(tree.text(section, "localstatsport")):
            yield Bind(LOCAL_STATS, "", numbers.addresses("127.0.0.1"), ports)
        if "advanced" in section:
            doubt = "raw text in HAProxy's settings may listen anywhere"
            yield Bind(GLOBAL_TEXT, "", self._own, ANY_PORT, doubts=(doubt,))

    def of_frontend(self, frontend: Record) -> Iterator[Bind]:
        """The listeners of a primary frontend."""
        name = tree.text(frontend, "name")
        entry = FRONTEND.entry_name(name)
        for row in tree.rows(frontend, "a_extaddr", "item"):
            offloads = "extaddr_ssl" in row and frontend.get("status") == "active"
            fields = ["advanced_bind", *["dcertadv"] * offloads]
            options = " ".join([tree.text(row, "extaddr_advanced"), *(tree.text(frontend, field) for field in fields)])
            addresses = self._addresses(row)
            ports = Values.union([self._ports(part.strip()) for part in tree.text(row, "extaddr_port").split(",")])
            asks = offloads and "clientcert_ca" in frontend and "sslclientcert-none" not in frontend
            reasons = {
                "has raw options on its listener": raw.ANYTHING in options,
                "expects the PROXY protocol": raw.ACCEPTS_PROXY in options,
                "asks for a client certificate": asks,
                "listens on an alias whose members are not known": addresses.maybe or ports.maybe,
            }
            doubts = tuple(f"frontend {name} {reason}" for reason, holds in reasons.items() if holds)
            where = addresses.known | (addresses.maybe & self._own), ports.known | ports.maybe
            if all(where):
                tls = offloads or frontend.get("type") == "https"
                yield Bind(
                    name, entry, *where, tls, doubts, raw.ACCEPTS_PROXY in options, self._address(row) in _WILDCARDS
                )
        if tree.decoded(frontend, "advanced") == raw.BINDS:
            yield Bind(name, entry, self._own, ANY_PORT, doubts=(f"raw text in frontend {name} may listen anywhere",))

    def _ports(self, text: str) -> Values:
        return (self._site.ports(text) if text not in ("", "0") else None) or Values()

    def _address(self, row: Record) -> str:
        key = tree.text(row, "extaddr")
        return tree.text(row, "extaddr_custom") if key in ("", "custom") else self._keys.get(key, "")

    def _addresses(self, row: Record) -> Values:
        text = self._address(row)
        if tree.text(row, "extaddr") in ("", "custom") and not is_ip(text):
            return Values() if "/" in text else named_addresses(self._site, text) or Values()
        if text in _WILDCARDS:
            return Values(self._own & FAMILIES[_WILDCARDS[text]])
        return Values(numbers.addresses(text) or _dynamic(text))


def named_addresses(site: Site, text: str) -> Values | None:
    """An address, a network or an alias, in both families."""
    found = [values for family in FAMILIES if (values := site.named(text, family))]
    return Values.union(found) if found else None


def _dynamic(key: str) -> Spans:
    """What stands in for the address behind a key such as `wan_ipv4`."""
    interface, _, version = key.rpartition("_")
    return numbers.stand_in(f"{interface}ip") & FAMILIES["inet" if version == "ipv4" else "inet6"]

"""The fields of host overrides and of their aliases, for Unbound and dnsmasq alike."""

from typing import Any

from renderer.errors import Where, quoted
from renderer.pfsense import tree
from renderer.pfsense.addresses import family, full_name, is_host_name, is_ip, sorted_ips
from renderer.pfsense.fields import Description, Field, Ignored
from renderer.pfsense.records import Definition, Normalized
from renderer.shapes import Record


class _Named(Definition):
    """A record with a DNS name. Its case, and where it is split into `host` and `domain`, make no difference."""

    def normalize(self, record: Record) -> Normalized:
        rest = super().normalize({key: value for key, value in record.items() if key not in ("host", "domain")})
        return ({"name": name} if (name := full_name(record)) else {}) | rest


class _Addresses(Field):
    """IP addresses joined by commas."""

    def read(self, value: Any, where: Where) -> Any:
        text = super().read(value, where)
        if text and not all(map(is_ip, text.split(","))):
            return where.error(f"{quoted(text)} is not valid. Use IP addresses, joined by commas with no spaces.")
        return text

    def normalize(self, value: Any) -> Any:
        parts = [part.strip() for part in str(value).split(",")]
        return ",".join(sorted_ips(parts)) if all(map(is_ip, parts)) else value


_NAME = {"host": Field(pattern="[^.]+", expected="one label, with no dots"), "domain": Field(required=True)}
HOST_FIELDS = _Named({**_NAME, "ip": _Addresses(required=True), "descr": Description(), "aliases": Ignored()})
ALIAS_FIELDS = _Named({**_NAME, "description": Description(), "parent": Field(required=True)})
WILDCARD_FIELDS = Definition(
    {
        "domain": Field(required=True, pattern=r"[a-z0-9_-]+(\.[a-z0-9_-]+)+", expected="a domain in lower case"),
        "ip": _Addresses(required=True),
    }
)


def split_name(name: str) -> Record:
    """A name as pfSense keeps it."""
    host, _, domain = name.partition(".")
    return {"host": host, "domain": domain}


def name_and_family(host: Record) -> str:
    """The key of a dnsmasq override, of which a name has one for each address family."""
    return f"{full_name(host)}_{family(tree.text(host, 'ip')).lower()}"


def check_name(record: Record, where: Where) -> None:
    """Report an invalid host name. One is enough to stop the resolver from starting."""
    name = ".".join(record[key] for key in ("host", "domain") if key in record).lower()
    if not is_host_name(name):
        where.error(f"{quoted(name)} is not a valid host name. Use labels of up to 63 letters, digits, '_' and '-'.")


def check_single_address(host: Record, where: Where) -> None:
    """Report an invalid name, or several addresses: a dnsmasq override takes only one."""
    check_name(host, where)
    if "," in host["ip"]:
        where.at("ip").error("dnsmasq takes one address for each entry. Make an entry for each family.")

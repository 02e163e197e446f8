"""Listeners and raw text of HAProxy entries, for the policy and the review."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from renderer.pfsense import tree
from renderer.pfsense.addresses import parse_ip, port_numbers
from renderer.pfsense.records import Definition, Rows
from renderer.services.haproxy.fields import Arguments, is_primary
from renderer.shapes import Record

# How the names begin of the fields that hold a certificate, an authority or a revocation list.
CERTIFICATE_FIELDS = ("ssloffloadcert", "ssl_certificate", "cert_ca", "cert_crl", "ssl-server-")
_RAW_FIELDS = ("advanced", "dcertadv", "extaddr_advanced", "ssl_crtlist_advanced", "customcustomaction")
# An escape or a variable can spell any word, and quotes and backslashes can hide one.
_DISGUISE = re.compile(r'\\x|".*\$')
_FILE_FLAGS = ("-f", "-M")
# The statistics page shows, and can switch off, every backend's servers. Spoofing clients adds firewall rules.
_WIDE_FLAGS = ("stats_enabled", "transparent_clientip")


class Listener(NamedTuple):
    """One bind: an IP address or a key such as `wan_ipv4`, and ports as `extaddr_port` spells them."""

    address: str
    ports: str

    def __str__(self) -> str:
        return f"[{self.address}]:{self.ports}" if ":" in self.address else f"{self.address}:{self.ports}"


def listeners(frontend: Record, addresses: Mapping[str, str] | None = None) -> Iterator[Listener]:
    """Where a frontend, stored or normalized, listens. `addresses` says what the keys stand for."""
    rows = tree.rows(frontend, "a_extaddr") or tree.rows(frontend, "a_extaddr", "item")
    if not is_primary(frontend):
        return
    for bind in rows:
        key = tree.text(bind, "extaddr")
        address = tree.text(bind, "extaddr_custom") if key in ("", "custom") else (addresses or {}).get(key, key)
        yield Listener(str(parse_ip(address.removesuffix("_ipv4")) or address), tree.text(bind, "extaddr_port"))


def listener_conflicts(
    frontends: list[Record], addresses: Mapping[str, str] | None = None
) -> Iterator[tuple[int, int, Listener]]:
    """Each frontend that listens where an earlier one, or itself, already does: both positions, and the listener.

    HAProxy accepts that, and then hands each connection to either of them.
    """
    taken: dict[str, dict[int | str, list[int]]] = {}
    for index, frontend in enumerate(frontends):
        if frontend.get("status") != "active":
            continue
        for listener in listeners(frontend, addresses):
            earlier = taken.setdefault(listener.address, {})
            ports: list[int | str] = [*chain(*port_numbers(listener.ports) or ())] or [listener.ports]
            for other in dict.fromkeys(owner for port in ports for owner in earlier.get(port, ())):
                yield index, other, listener
            for port in ports:
                earlier.setdefault(port, []).append(index)


def raw_fields(record: Record) -> list[str]:
    """The fields whose text reaches HAProxy as directives, tests or code of the author's own choosing."""
    found = (
        tag
        for tag, value in tree.leaves(record)
        if tag.startswith(_RAW_FIELDS)
        or tag.endswith("lua-function")
        or (tag, value) == ("expression", "custom")
        or (tag in ("acl", "value") and _has_code(tag, value))
    )
    return list(dict.fromkeys(found))


def unbounded_fields(record: Record, definition: Definition) -> Iterator[str]:
    """The fields, other than the raw ones, whose effect can reach past their own entry."""
    for tag, value in record.items():
        shape = definition.fields.get(tag)
        if isinstance(shape, Rows):
            yield from (field for row in shape.rows(value) for field in unbounded_fields(row, shape.row))
        elif shape is None or tag in _WIDE_FLAGS or (isinstance(shape, Arguments) and _has_code(tag, value)):
            yield tag


def _has_code(tag: str, text: str) -> bool:
    """Whether arguments hold an inline test, a fetch or a file name; with those, HAProxy reads any file."""
    plain = re.sub(r"""['"\\]""", "", text)
    if tag == "monitor_agentport":  # stands in every server line
        return len(plain.split()) > 1
    has_expression = tag != "value" and ("{" in plain or re.search(r"%\S*\[", plain) is not None)
    return has_expression or bool(_DISGUISE.search(text)) or any(word in _FILE_FLAGS for word in plain.split())

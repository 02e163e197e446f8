"""What a frontend or backend does that others must judge: where it listens, and the raw text that it carries."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from renderer.pfsense import tree
from renderer.pfsense.haproxy import is_primary
from renderer.pfsense.names import parse_ip, port_numbers
from renderer.shapes import Record

_RAW_FIELDS = ("advanced", "dcertadv", "extaddr_advanced", "ssl_crtlist_advanced", "customcustomaction")


class Listener(NamedTuple):
    """One bind: an IP address or a key such as `wan_ipv4`, and ports as `extaddr_port` spells them."""

    address: str
    ports: str

    def __str__(self) -> str:
        return f"[{self.address}]:{self.ports}" if ":" in self.address else f"{self.address}:{self.ports}"


def listeners(frontend: Record, addresses: Mapping[str, str] | None = None) -> Iterator[Listener]:
    """Where a frontend, as stored or as its essence, listens. `addresses` says what the keys stand for."""
    rows = tree.rows(frontend, "a_extaddr") or tree.rows(frontend, "a_extaddr", "item")
    for bind in rows if is_primary(frontend) else ():
        key = tree.text(bind, "extaddr")
        address = tree.text(bind, "extaddr_custom") if key in ("", "custom") else (addresses or {}).get(key, key)
        yield Listener(str(parse_ip(address.removesuffix("_ipv4")) or address), tree.text(bind, "extaddr_port"))


def clashes(frontends: list[Record], addresses: Mapping[str, str] | None = None) -> Iterator[tuple[int, int, Listener]]:
    """Each frontend that listens where an earlier one, or itself, already does: both positions, and the listener.

    HAProxy accepts that, and then hands each connection to either of them.
    """
    taken: dict[str, list[tuple[range | str, int]]] = {}
    for index, frontend in enumerate(frontends):
        for listener in listeners(frontend, addresses) if frontend.get("status") == "active" else ():
            earlier = taken.setdefault(listener.address, [])
            spans: list[range | str] = [*(port_numbers(listener.ports) or ())] or [listener.ports]
            for other in dict.fromkeys(i for used, i in earlier for span in spans if _overlap(used, span)):
                yield index, other, listener
            earlier += [(span, index) for span in spans]


def _overlap(first: range | str, second: range | str) -> bool:
    if isinstance(first, range) and isinstance(second, range):
        return first.start < second.stop and second.start < first.stop
    return first == second


def raw_fields(record: Record) -> list[str]:
    """The fields whose text reaches HAProxy as directives, tests or code of the author's own choosing."""
    found = (
        tag
        for tag, value in tree.leaves(record)
        if tag.startswith(_RAW_FIELDS)
        or tag.endswith("lua-function")
        or (tag, value) == ("expression", "custom")
        or (tag == "acl" and "{" in value)
        or (tag == "value" and any(word in ("-f", "-M") for word in value.replace("'", "").replace('"', "").split()))
    )
    return list(dict.fromkeys(found))

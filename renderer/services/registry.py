"""The services and their kinds. The pusher and the fragments know them only through this module."""

from functools import lru_cache

from renderer.errors import closest
from renderer.pfsense.fields import Secret
from renderer.pfsense.records import Definition
from renderer.services.bgp.service import FRR, OPENBGPD
from renderer.services.certs.service import CERTS
from renderer.services.dns.service import DNSMASQ, UNBOUND
from renderer.services.filter.service import FILTER
from renderer.services.haproxy.service import HAPROXY
from renderer.services.vip.service import VIP
from renderer.shapes import Record

# One tuple for each folder, in the order in which a plan lists its entries. Others refer to certificates.
_FOLDERS = ((CERTS,), (HAPROXY,), (UNBOUND, DNSMASQ), (FRR, OPENBGPD), (FILTER,), (VIP,))
SERVICES = {service.name: service for folder in _FOLDERS for service in folder}
# A folder's nested kinds come after its other ones.
KINDS = {
    kind.folder: kind
    for folder in _FOLDERS
    for kind in sorted((kind for service in folder for kind in service.kinds), key=lambda kind: bool(kind.parent))
}
SECRET_FIELDS = frozenset(Definition.secret_names)
_DEFINITIONS = [definition for kind in KINDS.values() for definition in kind.fields.nested()]


def in_restart_order(names: set[str]) -> list[str]:
    """These services, in the order in which they restart."""
    return sorted(names, key=lambda name: SERVICES[name].restart_order)


def secret_field(key: str, record: Record) -> str | None:
    """The secret field that a key of this record is, or is a misspelling of."""
    definitions = _definitions_with(key)
    if any(isinstance(definition.shape_of(key, record), Secret) for definition in definitions):
        return key
    return None if definitions else _closest_secret(key)


@lru_cache(maxsize=1024)
def _definitions_with(key: str) -> list[Definition]:
    return [definition for definition in _DEFINITIONS if key in definition.fields]


@lru_cache(maxsize=1024)
def _closest_secret(key: str) -> str | None:
    return closest(key, SECRET_FIELDS)

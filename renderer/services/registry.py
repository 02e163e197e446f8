"""The services and their kinds. The pusher and the fragments know them only through this module."""

from renderer.services.bgp.service import FRR, OPENBGPD
from renderer.services.dns.service import DNSMASQ, UNBOUND
from renderer.services.filter.service import FILTER
from renderer.services.haproxy.service import HAPROXY

# One tuple for each folder, in the order in which a plan lists its entries.
_FOLDERS = ((HAPROXY,), (UNBOUND, DNSMASQ), (FRR, OPENBGPD), (FILTER,))
SERVICES = {service.name: service for folder in _FOLDERS for service in folder}
# A folder's nested kinds come after its other ones.
KINDS = {
    kind.folder: kind
    for folder in _FOLDERS
    for kind in sorted((kind for service in folder for kind in service.kinds), key=lambda kind: bool(kind.parent))
}


def in_restart_order(names: set[str]) -> list[str]:
    """These services, in the order in which they restart."""
    return sorted(names, key=lambda name: SERVICES[name].restart_order)

"""What uses a certificate. service.php searches the rest of a live firewall's config, which a read leaves out."""

from collections.abc import Iterator
from typing import Any

from renderer.errors import Problems, Where
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.service import projection
from renderer.services.certs.kinds import CERTIFICATE
from renderer.shapes import Record

_HAPROXY = "installedpackages/haproxy"
# For each place that can hold a refid, its name for people and the fields to read there.
_PLACES = {
    "system/webgui": ("the GUI", "ssl-certref"),
    "openvpn/openvpn-server": ("the OpenVPN server", "certref description"),
    "openvpn/openvpn-client": ("the OpenVPN client", "certref description"),
    "ipsec/phase1": ("the IPsec tunnel", "certref descr"),
    "captiveportal/*": ("a captive portal", "certref"),
    "unbound": ("the DNS Resolver", "sslcertref"),
    "kea/ha": ("Kea", "scertref ccertref"),
    f"{_HAPROXY}/ha_backends/item": ("the HAProxy frontend", "name"),
    f"{_HAPROXY}/ha_pools/item": ("the HAProxy backend", "name"),
}
READS = tuple(projection(path, fields) for path, (_, fields) in _PLACES.items())


def check_users(before: Record, after: Record, changes: list[Change], problems: Problems, /) -> None:
    """Refuse to delete a certificate that is in use, and name the users that a renewal does not reload."""
    remaining = _refids(after)
    for change in changes:
        if change.kind is not CERTIFICATE:
            continue
        where, refids = Where(problems, subject=change.name), _refids(before, change.key)
        if change.action == "remove":
            for user in dict.fromkeys(user for _, user in _users(after, refids - remaining)):
                where.error(f"this would delete a certificate that {user} uses. Change that first, or use --skip.")
        elif change.action == "change":
            for user in dict.fromkeys(user for path, user in _users(after, refids) if not path.startswith(_HAPROXY)):
                where.warn(f"{user} keeps the old certificate until it restarts. Restart it afterwards.")


def reloaded_services(change: Change, config: Record) -> Iterator[str]:
    """HAProxy, if it uses a certificate that is renewed."""
    if change.action == "change":
        refids = _refids(config, change.key)
        if any(path.startswith(_HAPROXY) for path, _ in _users(config, refids)):
            yield "haproxy"


def _refids(config: Record, name: str | None = None) -> set[str]:
    """The refids of all certificates, or of those with one name."""
    rows = tree.rows(config, *CERTIFICATE.path)
    return {tree.text(row, "refid") for row in rows if name in (None, CERTIFICATE.key(row))} - {""}


def _users(config: Record, refids: set[str]) -> Iterator[tuple[str, str]]:
    """The path of each field that holds one of these refids, and the name of what it belongs to."""
    for section in sorted(config.keys() - {"cert", "crl"}):  # a revocation list holds copies
        yield from _search(config[section], refids, section, "")


def _search(node: Any, refids: set[str], path: str, user: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, list):
        for item in node:
            yield from _search(item, refids, path, user)
    elif isinstance(node, dict):
        if place := _PLACES.get(path) or _PLACES.get(f"{path.rpartition('/')[0]}/*"):
            label = tree.text(node, "name") or tree.text(node, "description") or tree.text(node, "descr")
            user = f"{place[0]} {label!r}" if label else place[0]
        for key, child in node.items():
            yield from _search(child, refids, f"{path}/{key}", user)
    elif node in refids:
        yield path, user or path

"""The parts of config.xml that a read returns: the managed lists and what references need. Never keys or users."""

from functools import reduce
from typing import Any

from renderer.pfsense.kinds import KINDS
from renderer.pfsense.service import SERVICES
from renderer.pusher.ledger import LEDGER_PATH
from renderer.services.filter.references import ALIAS_USERS
from renderer.shapes import Record


def only(*names: str) -> Record:
    """A projection of these keys, each whole."""
    return dict.fromkeys(names, True)


_NAMES = {
    "version": True,
    "system": only("hostname", "domain", "ipv6allow"),
    "interfaces": {"*": only("enable", "descr", "ipaddr", "ipaddrv6")},
    "virtualip": {"vip": only("mode", "subnet")},
    "ifgroups": {"ifgroupentry": only("ifname")},
    "hasync": only("synchronizetoip", "synchronizednsforwarder", "synchronizealiases"),
    "installedpackages": {"haproxy": {"enablesync": True, "files": {"item": only("name")}}},
    **{store: only("refid", "descr") for store in ("cert", "ca", "crl")},
}


def projection() -> Record:
    """A tree of the keys to return. True takes a whole subtree, False only whether it is set, and `*` every key."""
    lists = [_at(path, True) for path in (LEDGER_PATH, *(kind.path for kind in KINDS.values() if kind.parent is None))]  # noqa: FBT003
    rules = [_at(path, only(*fields)) for path, fields in ALIAS_USERS]
    merged: Record = reduce(_merge, [_NAMES, *lists, *rules, *(service.settings for service in SERVICES.values())])
    return merged


def _at(path: tuple[str, ...], wanted: Any) -> Any:
    return {path[0]: _at(path[1:], wanted)} if path else wanted


def _merge(first: Any, second: Any) -> Any:
    if first is True or second is True:
        return True
    return first | {key: _merge(first[key], value) if key in first else value for key, value in second.items()}

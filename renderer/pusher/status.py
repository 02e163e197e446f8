"""What `pfgitops status` says of a firewall."""

from collections.abc import Iterator

from renderer.errors import Where, counted
from renderer.pfsense import tree
from renderer.pfsense.service import SERVICES, Service
from renderer.pusher.ledger import read_ledger
from renderer.pusher.model import State
from renderer.pusher.planning.guards import moment
from renderer.shapes import Record


def status_rows(state: State) -> Iterator[tuple[str, str]]:
    """Labels with their facts."""
    config = state.config
    yield "Host", ".".join(filter(None, (tree.text(config, "system", key) for key in ("hostname", "domain"))))
    yield "Version", f"{state.version or 'pfSense'} (config version {tree.text(config, 'version') or 'unknown'})"
    yield "HA sync", ha_sync(config) or "off"
    for service in SERVICES.values():
        yield service.name, _service(service, state)
    ledger = read_ledger(config)
    for owner, holding in ledger.items():
        yield (
            "Owner",
            f"{owner}: {counted(len(holding.entries), 'entry')}, commit {holding.commit} of {moment(holding.time)}",
        )
    if not ledger:
        yield "Owner", "none; nothing has been applied yet"


def ha_sync(config: Record) -> str | None:
    """What this firewall copies to its peer, if HA sync is on."""
    peer = tree.text(config, "hasync", "synchronizetoip")
    if not peer:
        return None
    return f"on, to {peer}; it copies the entries of {', '.join(_synced(config)) or 'none of our services'}"


def warn_of_ha_sync(config: Record, services: set[str], where: Where) -> None:
    """Say what HA sync, if it is on, does with a change to the entries of these services."""
    peer = tree.text(config, "hasync", "synchronizetoip")
    if not peer:
        return
    copied = [name for name in _synced(config) if name in services]
    facts = {
        f"It copies the entries of {', '.join(copied)} but not the ledger, so the peer takes them for hand-made: "
        "apply them to this firewall only.": copied,
        f"It does not copy the entries of {', '.join(sorted(services - set(copied)))}: "
        "apply them to the peer too.": services - set(copied),
    }
    where.warn(" ".join([f"HA sync is on, to {peer}.", *(fact for fact, holds in facts.items() if holds)]))


def _synced(config: Record) -> list[str]:
    ticked = {
        "haproxy": tree.get(config, "installedpackages", "haproxy", "enablesync") is not None,
        **dict.fromkeys(("unbound", "dnsmasq"), tree.text(config, "hasync", "synchronizednsforwarder")),
        "filter": tree.text(config, "hasync", "synchronizealiases"),
    }
    return [name for name, on in ticked.items() if on]


def _service(service: Service, state: State) -> str:
    now = state.services[service.name]
    if not now.installed:
        return "not installed"
    off = service.off(state.config)
    facts = {
        f"not in use: {off}": off,
        "enabled": not off,
        "running": now.running,
        "CARP backup": now.standby,
        "NOT running": now.running is False and not (off or now.standby),
        "has saved but unapplied edits": now.pending,
        "is owed a restart": service.name in state.owed,
    }
    return ", ".join(fact for fact, holds in facts.items() if holds)

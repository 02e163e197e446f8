"""What `pfgitops status` says of a firewall."""

from collections.abc import Iterator

from renderer.errors import counted
from renderer.pfsense import tree
from renderer.pfsense.services import SERVICES, Service
from renderer.pusher.guards import moment
from renderer.pusher.ledger import read_ledger
from renderer.pusher.target import State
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
    ticked = {
        "haproxy": tree.get(config, "installedpackages", "haproxy", "enablesync") is not None,
        "unbound, dnsmasq": tree.text(config, "hasync", "synchronizednsforwarder"),
        "firewall aliases": tree.text(config, "hasync", "synchronizealiases"),
    }
    return f"on, to {peer}; it copies {', '.join(name for name, on in ticked.items() if on) or 'none of our entries'}"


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

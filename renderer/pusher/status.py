"""What `pfgitops status` says of a firewall."""

from collections.abc import Iterator

from renderer.errors import counted
from renderer.pfsense import tree
from renderer.pfsense.service import FirewallService
from renderer.pusher.ledger import read_ledger
from renderer.pusher.model import FirewallState, moment
from renderer.pusher.planning.ha_sync import ha_sync
from renderer.services.registry import SERVICES


def status_rows(state: FirewallState) -> Iterator[tuple[str, str]]:
    """The rows of the report, each a label and its text."""
    config = state.config
    yield "Host", ".".join(filter(None, (tree.text(config, "system", key) for key in ("hostname", "domain"))))
    yield "Version", f"{state.version or 'pfSense'} (config version {tree.text(config, 'version') or 'unknown'})"
    yield "HA sync", ha_sync(config) or "off"
    for service in SERVICES.values():
        yield service.name, _service(service, state)
    ledger = read_ledger(config)
    for owner, owned in ledger.items():
        yield (
            "Owner",
            f"{owner}: {counted(len(owned.entries), 'entry')}, commit {owned.commit} of {moment(owned.time)}",
        )
    if not ledger:
        yield "Owner", "none; nothing has been applied yet"


def _service(service: FirewallService, state: FirewallState) -> str:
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
        "has a restart pending": service.name in state.pending_restarts,
    }
    return ", ".join(fact for fact, applies in facts.items() if applies)

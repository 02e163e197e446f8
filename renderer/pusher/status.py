"""What `pfgitops status` says of a firewall."""

import re
from collections.abc import Iterator

from renderer.errors import counted, fatal
from renderer.pfsense import tree
from renderer.pfsense.service import FirewallService
from renderer.pusher.ledger import read_ledger
from renderer.pusher.model import FirewallState, Target, moment
from renderer.pusher.planning.ha_sync import ha_sync
from renderer.pusher.served import SavedFacts, leftovers, remarks, unserved
from renderer.services.registry import SERVICES

_MOST_LINES = 10


def status_rows(state: FirewallState) -> Iterator[tuple[str, str]]:
    """The rows of the report, each a label and its text."""
    config = state.config
    yield "Host", ".".join(filter(None, (tree.text(config, "system", key) for key in ("hostname", "domain"))))
    yield "Version", f"{state.version or 'pfSense'} (config version {tree.text(config, 'version') or 'unknown'})"
    yield "HA sync", ha_sync(config) or "off"
    ledger = read_ledger(config)
    held = {entry for owned in ledger.values() for entry in owned.entries}
    for service in SERVICES.values():
        if service.has_daemon:
            yield service.name, _service(service, state)
        yield from ((service.name, line) for line in service.status_lines(config, held))
        yield from (("", line) for line in service.running_lines(state.services[service.name].observed or {}))
        yield from (("", line) for line in _comparison(service, state, held))
    if state.unconfirmed:
        yield "Pending", str(state.unconfirmed)
    for owner, owned in ledger.items():
        yield (
            "Owner",
            f"{owner}: {counted(len(owned.entries), 'entry')}, commit {owned.commit} of {moment(owned.time)}",
        )
    if not ledger:
        yield "Owner", "none; nothing has been applied yet, or all was released"


def applied_commit(firewall: Target, owner: str) -> str:
    """The full id of the owner's commit in the ledger. One that may yet be undone does not count."""
    state = firewall.read()
    if state.unconfirmed:
        raise fatal(state.unconfirmed.refusal(), firewall.name)
    owned = read_ledger(state.config).get(owner)
    if not (owned and re.fullmatch("[0-9a-f]{40,64}", owned.commit)):
        raise fatal(f"has no commit of the owner {owner!r}. Run `pfgitops apply` first.", firewall.name)
    return owned.commit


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


def _comparison(service: FirewallService, state: FirewallState, held: set[tuple[str, str]]) -> Iterator[str]:
    """How a service differs from the saved entries of all owners, and what else is worth knowing about them."""
    now, folders = state.services[service.name], {kind.folder for kind in service.kinds}
    is_ours = now.verified or any(folder in folders for folder, _ in held)
    if not now.installed or service.off(state.config) or not is_ours:
        return
    if now.unobserved:
        yield f"could not be compared with what is saved: {now.unobserved}"
    saved = SavedFacts(service, state.config, held)
    found = (*unserved(service.name, now, saved.held.values()), *leftovers(service.name, now, saved).values())
    differences = [str(difference) for difference in found]
    for label, lines in (("saved but not served", differences), ("remark", remarks(now, saved.held))):
        yield from (f"{label}: {line}" for line in lines[:_MOST_LINES])
        if len(lines) > _MOST_LINES:
            yield f"{label}: and {len(lines) - _MOST_LINES:,} more"

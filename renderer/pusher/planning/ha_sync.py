"""What pfSense's HA sync does with our entries."""

from renderer.errors import Where
from renderer.pfsense import tree
from renderer.services.registry import SERVICES
from renderer.shapes import Record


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
    where.warn(" ".join([f"HA sync is on, to {peer}.", *(fact for fact, applies in facts.items() if applies)]))


def _synced(config: Record) -> list[str]:
    return [name for name, service in SERVICES.items() if service.synced(config)]

"""What pfSense's HA sync does with our entries."""

from renderer.errors import Where
from renderer.pfsense import tree
from renderer.pfsense.kinds import Kind
from renderer.services.registry import KINDS, SERVICES
from renderer.shapes import Record


def ha_sync(config: Record) -> str | None:
    """What this firewall copies to its peer, if HA sync is on."""
    peer = tree.text(config, "hasync", "synchronizetoip")
    if not peer:
        return None
    return f"on, to {peer}; it copies the entries of {', '.join(_synced(config)) or 'none of our services'}"


def warn_of_ha_sync(config: Record, kinds: set[Kind], where: Where) -> None:
    """Say what HA sync, if it is on, does with a change to the entries of these kinds."""
    peer = tree.text(config, "hasync", "synchronizetoip")
    if not peer:
        return
    services = {kind.folder if kind.sync_flag else kind.service for kind in kinds}
    copied = [name for name in _synced(config) if name in services]
    facts = {
        f"It copies the entries of {', '.join(copied)} but not the ledger, so the peer takes them for hand-made: "
        "apply them to this firewall only.": copied,
        f"It does not copy the entries of {', '.join(sorted(services - set(copied)))}: "
        "apply them to the peer too.": services - set(copied),
    }
    where.warn(" ".join([f"HA sync is on, to {peer}.", *(fact for fact, applies in facts.items() if applies)]))


def _synced(config: Record) -> list[str]:
    """The services that are copied, then the kinds that have a flag of their own."""
    flagged = (name for name, kind in KINDS.items() if kind.sync_flag and tree.text(config, "hasync", kind.sync_flag))
    return [*(name for name, service in SERVICES.items() if service.synced(config)), *flagged]

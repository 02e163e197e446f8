"""The plan of `pfgitops release`: entries leave the ledger, lose the owner's mark, and otherwise stay as they are."""

from dataclasses import dataclass

from renderer.errors import Problems, Where, first_few, suggestion
from renderer.fragments import layout
from renderer.fragments.reader import Fragments
from renderer.pfsense import tree
from renderer.pfsense.changes import Change, Report
from renderer.pfsense.kinds import Kind
from renderer.pusher.history import OwnerHistory, read_history, write_history
from renderer.pusher.ledger import Ledger, read_ledger, write_ledger
from renderer.pusher.model import FirewallState, Transaction
from renderer.pusher.planning.inventory import Inventory, typed_name
from renderer.pusher.planning.plan import Plan
from renderer.pusher.planning.takeover import claimed_rows
from renderer.services.registry import KINDS
from renderer.shapes import Record


@dataclass(frozen=True)
class ReleaseRequest:
    """The entries that the owner of these fragments gives up. With no names, it leaves the firewall altogether."""

    fragments: Fragments
    names: tuple[str, ...]


def plan_release(request: ReleaseRequest, state: FirewallState, firewall: str) -> Plan:
    """Plan a release on one firewall. It restarts nothing."""
    problems, refusals, owner = Problems(), Problems(), request.fragments.owner
    after, ledger = tree.copied(state.config), read_ledger(state.config)
    inventories = {kind: Inventory(kind, after) for kind in KINDS.values()}
    changes = [Change("forget", kind, key, {}, {}) for kind, key in _chosen(request, ledger, after, Where(problems))]
    for change in changes:
        del ledger[owner].entries[change.kind.folder, change.key]
        for stored in inventories[change.kind].found.get(change.key, []):
            stored.row.update(change.kind.unmarked(stored.row))
    if owner in ledger:
        history = read_history(after, ledger, owner)
        for change in changes:
            history.note_released(change.kind.folder, change.key)
        if not request.names:
            del ledger[owner]
            history = OwnerHistory()
            _guard_claims(request.fragments, inventories, ledger, Where(refusals))
        write_ledger(after, ledger)
        write_history(after, ledger, owner, history)
    if wanted := [change.name for change in changes if change.name in request.fragments.entries]:
        Where(problems).warn(
            f"the fragments still have {first_few(wanted)}. An apply refuses a released entry as hand-made, "
            "until you remove its manifest or use --adopt."
        )
    transaction = Transaction(state, after, f"pfgitops: {owner} released entries", [], {})
    return Plan(Report(changes, [], firewall), transaction, problems, refusals)


def _chosen(request: ReleaseRequest, ledger: Ledger, config: Record, where: Where) -> list[tuple[Kind, str]]:
    """The entries to release. One that is hand-made already is passed over, so that a release can be run again."""
    owner = request.fragments.owner
    if request.names:
        return _named(request, ledger, config, where)
    if owner not in ledger:
        if ledger:
            where.warn(f"the owner {owner!r} has nothing here. The ledger has {first_few(list(ledger))}.")
        return []
    if unknown := sorted({folder for folder, _ in ledger[owner].entries} - KINDS.keys()):
        where.error(f"the owner {owner!r} has {first_few(unknown)}, which this pfgitops lacks. Upgrade pfgitops.")
    return [(KINDS[folder], key) for folder, key in ledger[owner].entries if folder in KINDS]


def _named(request: ReleaseRequest, ledger: Ledger, config: Record, where: Where) -> list[tuple[Kind, str]]:
    holders = {(kind, key): "" for kind in KINDS.values() for key in Inventory(kind, config).found}
    for owner, owned in ledger.items():
        holders |= {(KINDS[folder], key): owner for folder, key in owned.entries if folder in KINDS}
    entries = {name: (kind, key) for kind, key in holders for name in (kind.entry_name(key), f"{kind.folder}/{key}")}
    chosen = []
    for name in map(typed_name, request.names):
        if name not in entries:
            hint = suggestion(name, entries) or " Name it as a plan does, such as haproxy/backends/web."
            where.error(f"the firewall has no entry {name!r}.{hint}")
        elif (holder := holders[entries[name]]) == request.fragments.owner:
            chosen.append(entries[name])
        elif holder:
            where.error(f"{name} belongs to the owner {holder!r}. Release it from that owner's folder.")
        else:
            where.warn(f"{name} has no owner, so there is nothing to release.")
    return list(dict.fromkeys(chosen))


def _guard_claims(fragments: Fragments, inventories: dict[Kind, Inventory], ledger: Ledger, refusals: Where) -> None:
    """Refuse to leave while the claims would take entries again, since the next apply would count as a first one."""
    held = {key for owned in ledger.values() for key in owned.entries}
    claimed = [
        kind.entry_name(key)
        for kind, inventory in inventories.items()
        for key in claimed_rows(inventory, fragments.claims)
        if (kind.folder, key) not in held
    ]
    if claimed:
        refusals.error(
            f"{layout.CLAIMS} would let the next apply take {first_few(claimed)} again, unasked. "
            "Delete that file from the folder of fragments, and commit."
        )

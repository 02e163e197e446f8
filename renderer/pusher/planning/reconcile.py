"""Deciding, entry by entry, what must change: the fragment against the firewall and the ledger."""

from dataclasses import dataclass, field, replace

from renderer.errors import Problems, Where, suggestion
from renderer.pfsense.changes import Action, Change
from renderer.pfsense.kinds import Entry, Kind
from renderer.pfsense.records import Normalized
from renderer.pfsense.storage import SharedStorage
from renderer.pusher.history import read_history
from renderer.pusher.ledger import EntryDigest, Ledger, OwnerLedger
from renderer.pusher.planning import takeover as claims
from renderer.pusher.planning.blocks import BlockPlanner
from renderer.pusher.planning.inventory import Inventory, StoredRow, typed_name
from renderer.pusher.planning.placement import Placement
from renderer.pusher.planning.request import SKIP_VARIABLE, PlanRequest
from renderer.pusher.planning.resolve import Resolver, certificate_labels
from renderer.services.registry import KINDS
from renderer.shapes import Record


@dataclass
class Reconciler:
    """Edits `config` and `ledger` until they hold what the request wants, as if every guard were waived.

    What a guard objects to goes into `refusals`, and what can never work into `problems`.
    """

    request: PlanRequest
    config: Record
    ledger: Ledger
    problems: Problems
    refusals: Problems = field(default_factory=Problems)
    changes: list[Change] = field(default_factory=list)
    considered: set[tuple[str, str]] = field(default_factory=set)
    """The entries that are wanted or ours, less those that `--only` or `--skip` leave out."""
    left_out: set[str] = field(default_factory=set)
    """The names of the entries that they do leave out."""
    accepted: set[str] = field(default_factory=set)
    """The services with an entry that is kept as the GUI saved it."""

    def __post_init__(self) -> None:
        self.owner, self.options = self.request.fragments.owner, self.request.options
        self.resolver = Resolver(self.config, self.request.environment)
        self.labels = certificate_labels(self.config)
        self.claims = frozenset[str]() if self.owner in self.ledger else self.request.fragments.claims
        self.claimed: dict[tuple[str, str], list[StoredRow]] = {}
        self.owned = self.ledger.setdefault(self.owner, OwnerLedger()).entries
        self.origins: dict[tuple[str, str], str] = {}
        self.standing_skips = set(map(typed_name, self.request.environment.get(SKIP_VARIABLE, "").split()))
        self.skips = set(map(typed_name, self.options.skip)) | self.standing_skips
        for other in self.options.take_over:
            self._take_over(other)
        self.owned_before = list(self.owned)
        self.history = read_history(self.config, self.ledger, self.owner)

    def _take_over(self, other: str) -> None:
        if other not in self.ledger or other == self.owner:
            hint = suggestion(other, set(self.ledger) - {self.owner})
            Where(self.problems).warn(f"--take-over: no other owner named {other!r} is in the ledger.{hint}")
            return
        taken = self.ledger.pop(other).entries
        self.owned |= taken
        self.origins |= dict.fromkeys(taken, f"taken over from {other}")

    def _claim(self, inventory: Inventory) -> None:
        """Take over the controller's rows as they stand, unless an owner has them already."""
        for key, rows in claims.claimed_rows(inventory, self.claims).items():
            ledger_key = inventory.kind.folder, key
            if not any(ledger_key in owner_ledger.entries for owner_ledger in self.ledger.values()):
                self.owned[ledger_key] = EntryDigest.of(rows[0].normalized)
                self.claimed[ledger_key] = rows
                self.origins[ledger_key] = claims.NOTE
                self.owned_before.append(ledger_key)

    def run(self) -> None:
        wanted: dict[Kind, dict[str, Entry]] = {kind: {} for kind in KINDS.values()}
        for entry in self.request.fragments.entries.values():
            wanted[entry.kind][entry.key] = entry
        # What is written into a shared place may depend on the rows, so those are settled first.
        shared = {kind: wanted.pop(kind) for kind in KINDS.values() if isinstance(kind.storage, SharedStorage)}
        names = self._reconcile_kinds(wanted) | self._reconcile_kinds(shared)
        written = {change.name for change in self.changes if change.action in ("add", "change")}
        self.problems += self.resolver.unknown_refids(written)
        self._check_skips(names)

    def _reconcile_kinds(self, wanted: dict[Kind, dict[str, Entry]]) -> set[str]:
        """Reconcile some kinds, and give the names by which `--skip` may know their entries."""
        names: set[str] = set()
        inventories: dict[Kind, Inventory] = {}
        shared = self.request, self.config, self.ledger, self.history, self.changes, self.problems, self.refusals
        planners = [BlockPlanner(kind, kind.block, *shared) for kind in wanted if kind.block]
        for kind, entries in wanted.items():
            outer = inventories[kind.parent] if kind.parent else None
            inventory = inventories[kind] = Inventory(kind, self.config, outer)
            self._claim(inventory)
            for key in sorted({*entries, *(key for folder, key in self.owned if folder == kind.folder)}):
                spellings = {kind.entry_name(key), f"{kind.folder}/{key}"} if self.skips else set()
                names |= spellings
                if not spellings & self.skips and kind.service in (self.options.only or [kind.service]):
                    self.considered.add((kind.folder, key))
                    if not self._leaves_setting(inventory, key, entries.get(key)):
                        self._reconcile(inventory, key, entries.get(key))
                    continue
                self.left_out.add(kind.entry_name(key))
                if (kind.folder, key) in self.origins:
                    self.changes.append(Change("own", kind, key, {}, {}, remark=self.origins[kind.folder, key]))
        for inventory in inventories.values():
            self._finish(inventory)
        for planner in planners:
            planner.run(wanted[planner.kind], self.considered)
        self.labels |= certificate_labels(self.config)  # the changes share it, and may name a new certificate
        return names

    def _check_skips(self, names: set[str]) -> None:
        """Report unknown names. One in the variable is no error, or deleting its object would stop every apply."""
        for name in sorted(self.standing_skips):
            state = (
                "is left alone until you remove it there"
                if name in names
                else "is neither a fragment nor ours. Remove it"
            )
            Where(self.problems).warn(f"{SKIP_VARIABLE}: {name!r} {state}.")
        for name in sorted(self.skips - self.standing_skips - names):
            Where(self.problems).error(f"--skip: {name!r} is neither a fragment nor ours.{suggestion(name, names)}")

    def _finish(self, inventory: Inventory) -> None:
        if not inventory.kind.sorted_by_key:
            inventory.finish()
            return
        placement = Placement(inventory.kind, self.changes, self.owned.keys(), self.history)
        placement.remember_removed(self.config)
        inventory.finish()
        placement.place_added(self.config)

    def _reconcile(self, inventory: Inventory, key: str, entry: Entry | None) -> None:
        kind, ledger_key = inventory.kind, (inventory.kind.folder, key)
        digest, found = self.owned.get(ledger_key), inventory.found.get(key, [])
        claimed = self.claimed.get(ledger_key)
        where = Where(self.problems, subject=kind.entry_name(key))
        rows, before, intact = (claimed, claimed[0].normalized, True) if claimed else _our_rows(found, digest)
        if entry and kind.supply and digest and rows and not self.options.secrets_dir:
            self._leave_alone(kind, key, where, intact=intact)
            return
        record = self._resolved(entry, rows, before, where) if entry else {}
        if entry and not inventory.containers(record):
            where.error(f"its parent {record['parent']!r} is not a {kind.service} host override. Add that first.")
            return
        if not (intact or _is_one_entry(rows)):
            where.error(f"the firewall has {len(rows)} entries of this name. Leave only one there, or use --skip.")
            return
        after = before if len(rows) == 1 and rows[0].record == record else kind.fields.normalize(record)
        complete = inventory.is_in_place(record, rows) if entry else not rows
        action = _action(wanted=bool(entry), exists=bool(rows), same=before == after and complete)
        if action == "own" and intact and ledger_key not in self.origins:
            return
        remark = self._guard(where, ledger_key, digest, differs=before != after, exists=bool(rows), intact=intact)
        sources, notes = (entry.sources, (entry.notes,)) if entry else ((), ())
        self.changes.append(Change(action, kind, key, before, after, sources, remark, self.labels, notes))
        if entry is None:
            inventory.remove(rows)
            del self.owned[ledger_key]
            return
        self.owned[ledger_key] = EntryDigest.of(after)
        if digest is None:
            self._note_origin(ledger_key, rows)
        if action == "own":
            self._keep(kind, record, rows, intact=intact)
        else:
            inventory.put(record, rows)

    def _keep(self, kind: Kind, record: Record, rows: list[StoredRow], *, intact: bool) -> None:
        """Keep rows that mean what the record does. Only their description becomes ours."""
        if not intact:
            self.accepted.add(kind.service)
        if kind.description:
            for stored in rows:
                stored.row[kind.description[0]] = record.get(kind.description[0], "")

    def _resolved(self, entry: Entry, rows: list[StoredRow], before: Normalized, where: Where) -> Record:
        """The entry as config.xml will hold it."""
        if supply := entry.kind.supply:
            return supply(entry.record, rows[0].row if rows else {}, self.config, self.options.secrets_dir, where)
        return self.resolver.resolved(entry.kind.fields, entry.record, where, before)

    def _leave_alone(self, kind: Kind, key: str, where: Where, *, intact: bool) -> None:
        """Keep an entry whose Secret is not at hand. Its digest stays too, so that any drift is still guarded."""
        if not intact:
            where.warn("was edited on the firewall. Give --secrets-dir to compare it with its Secret.")
        if origin := self.origins.get((kind.folder, key)):
            self.changes.append(Change("own", kind, key, {}, {}, remark=origin))

    def _leaves_setting(self, inventory: Inventory, key: str, entry: Entry | None) -> bool:
        """Whether this is a setting that must stay as it is, since somebody else has set it or still needs it."""
        kind, rows = inventory.kind, inventory.found.get(key)
        if not (kind.is_needed and rows):
            return False
        if entry and (kind.folder, key) not in self.owned:
            if (before := rows[0].normalized) != entry.record:
                Where(self.problems, subject=entry.name).error(
                    f"is {before['value']} on the firewall, but {entry.record['value']} in git. Others may rely on it, "
                    "so not even --adopt changes it. Use the firewall's value, or change it there first."
                )
            return True
        if entry or not kind.is_needed(key, self.config):
            return False
        self.changes.append(Change("forget", kind, key, {}, {}, remark="still in use"))
        del self.owned[kind.folder, key]
        return True

    def _note_origin(self, ledger_key: tuple[str, str], rows: list[StoredRow]) -> None:
        """Record whether an entry that becomes ours is adopted. One with our mark is not: its ledger was lost."""
        if not rows:
            self.history.adopted.discard(ledger_key)
        elif rows[0].kind.unmarked(rows[0].row) == rows[0].row:
            self.history.adopted.add(ledger_key)

    def _guard(  # noqa: PLR0913 - the facts of the case
        self,
        where: Where,
        ledger_key: tuple[str, str],
        digest: EntryDigest | None,
        *,
        differs: bool,
        exists: bool,
        intact: bool,
    ) -> str:
        """Refuse what the flags do not allow, and say how the entry stands."""
        refuse = replace(where, problems=self.refusals).error
        if digest is None:
            holder = next(
                (owner for owner, owner_ledger in self.ledger.items() if ledger_key in owner_ledger.entries), None
            )
            if holder:
                refuse(
                    f"belongs to the owner {holder!r}. If that cluster is gone or renamed, use --take-over {holder}."
                )
                return f"belongs to {holder}"
            if exists and not self.options.adopt:
                refuse(
                    "was made by hand. Use --adopt to manage it from now on, or --skip to leave it alone. "
                    "If you released it, remove its manifest."
                )
            return "made by hand" if exists else ""
        if intact or not differs:
            return self.origins.get(ledger_key, "" if intact else "already so on the firewall")
        what = f"{'edited' if exists else 'deleted'} on the firewall"
        keep = f" with `pfgitops import {where.subject}`" if exists and KINDS[ledger_key[0]].imports_drift else ""
        place = "its Secret" if KINDS[ledger_key[0]].supply else f"git{keep}"
        if not self.options.overwrite_drift:
            refuse(
                f"was {what}, perhaps as an emergency fix. Make the same change in {place}, or use --overwrite-drift."
            )
        return f"drift: {what}"


def _our_rows(found: list[StoredRow], digest: EntryDigest | None) -> tuple[list[StoredRow], Normalized, bool]:
    """The rows that are the entry, their normalized record, and whether they are as the ledger has them.

    When a row matches the ledger, others of the same name were added by hand, and are left alone. Only the controller's
    own duplicates, which an apply with `--only` or `--skip` took over without changing, are all ours.
    """
    records = [stored.normalized for stored in found]
    matching = [index for index, normalized in enumerate(records) if digest and digest.matches(normalized)]
    if len(matching) > 1 and claims.is_marked(found[matching[0]]):
        return [found[i] for i in matching], records[matching[0]], True
    if matching:
        return (
            list({id(found[i].container): found[i] for i in reversed(matching)}.values()),
            records[matching[0]],
            True,
        )
    return found, records[0] if found else {}, False


def _is_one_entry(rows: list[StoredRow]) -> bool:
    """Whether these rows are one entry. Several are so only as copies in the several rows of its parent."""
    if len(rows) <= 1:
        return True
    return len({id(stored.container) for stored in rows}) == len(rows) and all(
        stored.normalized == rows[0].normalized for stored in rows
    )


def _action(*, wanted: bool, exists: bool, same: bool) -> Action:
    if not wanted:
        return "remove" if exists else "forget"
    return "own" if same else "change" if exists else "add"

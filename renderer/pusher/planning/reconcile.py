"""Deciding, entry by entry, what must change: the fragment against the firewall and the ledger."""

from dataclasses import dataclass, field, replace

from renderer.errors import Problems, Where, suggestion
from renderer.pfsense.changes import Action, Change
from renderer.pfsense.kinds import KINDS, Entry, Kind
from renderer.pusher.ledger import Holding, Ledger, Seal
from renderer.pusher.planning import takeover as claims
from renderer.pusher.planning.inventory import Found, Inventory
from renderer.pusher.planning.request import Request
from renderer.pusher.planning.resolve import Resolver, certificate_labels
from renderer.shapes import Record


@dataclass
class Reconciler:
    """Edits `config` and `ledger` until they hold what the request wants, as if every guard were waived.

    What a guard objects to goes into `refusals`, and what can never work into `problems`.
    """

    request: Request
    config: Record
    ledger: Ledger
    problems: Problems
    refusals: Problems = field(default_factory=Problems)
    changes: list[Change] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.owner, self.options = self.request.fragments.owner, self.request.options
        self.resolver = Resolver(self.config, self.request.environment)
        self.labels = certificate_labels(self.config)
        self.claims = frozenset[str]() if self.owner in self.ledger else self.request.fragments.claims
        self.claimed: dict[tuple[str, str], list[Found]] = {}
        self.mine = self.ledger.setdefault(self.owner, Holding()).entries
        self.origins: dict[tuple[str, str], str] = {}
        self.skips = {name.replace("\\", "/").removesuffix(".xml") for name in self.options.skip}
        for other in self.options.take_over:
            self._take_over(other)
        self.held_before = list(self.mine)

    def _take_over(self, other: str) -> None:
        if other not in self.ledger or other == self.owner:
            hint = suggestion(other, set(self.ledger) - {self.owner})
            Where(self.problems).warn(f"--take-over: no other owner named {other!r} is in the ledger.{hint}")
            return
        taken = self.ledger.pop(other).entries
        self.mine |= taken
        self.origins |= dict.fromkeys(taken, f"taken over from {other}")

    def _claim(self, inventory: Inventory) -> None:
        """Hold the controller's rows as they stand, unless an owner has them already."""
        for key, rows in claims.claimed_rows(inventory, self.claims).items():
            slot = inventory.kind.folder, key
            if not any(slot in holding.entries for holding in self.ledger.values()):
                self.mine[slot], self.claimed[slot], self.origins[slot] = Seal.of(rows[0].essence), rows, claims.NOTE
                self.held_before.append(slot)

    def run(self) -> None:
        wanted: dict[Kind, dict[str, Entry]] = {kind: {} for kind in KINDS.values()}
        for entry in self.request.fragments.entries.values():
            wanted[entry.kind][entry.key] = entry
        names: set[str] = set()
        inventories: dict[Kind, Inventory] = {}
        for kind, entries in wanted.items():
            outer = inventories[kind.parent] if kind.parent else None
            inventory = inventories[kind] = Inventory(kind, self.config, outer)
            self._claim(inventory)
            for key in sorted({*entries, *(key for folder, key in self.mine if folder == kind.folder)}):
                spellings = {kind.name(key), f"{kind.folder}/{key}"} if self.skips else set()
                names |= spellings
                if not spellings & self.skips and kind.service in (self.options.only or [kind.service]):
                    self._reconcile(inventory, key, entries.get(key))
                elif (kind.folder, key) in self.origins:
                    self.changes.append(Change("own", kind, key, {}, {}, note=self.origins[kind.folder, key]))
        for inventory in inventories.values():
            inventory.finish()
        written = {change.name for change in self.changes if change.action in ("add", "change")}
        self.problems += self.resolver.unknown_refids(written)
        for name in sorted(self.skips - names):
            Where(self.problems).error(f"--skip: {name!r} is neither a fragment nor ours.{suggestion(name, names)}")

    def _reconcile(self, inventory: Inventory, key: str, entry: Entry | None) -> None:
        kind, slot = inventory.kind, (inventory.kind.folder, key)
        seal, found = self.mine.get(slot), inventory.found.get(key, [])
        claimed = self.claimed.get(slot)
        where = Where(self.problems, subject=kind.name(key))
        record = self.resolver.resolved(kind.shape, entry.record, where) if entry else {}
        if entry and not inventory.holders(record):
            where.error(f"its parent {record['parent']!r} is not a {kind.service} host override. Add that first.")
            return
        rows, before, intact = (claimed, claimed[0].essence, True) if claimed else _our_rows(found, seal)
        if not (intact or _is_one_entry(rows)):
            where.error(f"the firewall has {len(rows)} entries of this name. Leave only one there, or use --skip.")
            return
        after = kind.shape.essence(record)
        complete = inventory.is_in_place(record, rows) if entry else not rows
        action = _action(wanted=bool(entry), exists=bool(rows), same=before == after and complete)
        if action == "own" and intact and slot not in self.origins:
            return
        note = self._guard(where, slot, seal, differs=before != after, exists=bool(rows), intact=intact)
        sources = entry.sources if entry else ()
        self.changes.append(Change(action, kind, key, before, after, sources, note, self.labels))
        if entry is None:
            inventory.remove(rows)
            del self.mine[slot]
            return
        self.mine[slot] = Seal.of(after)
        if action != "own":
            inventory.put(record, rows)
        elif kind.description:
            for each in rows:
                each.row[kind.description[0]] = record.get(kind.description[0], "")

    def _guard(  # noqa: PLR0913 - the facts of the case
        self, where: Where, slot: tuple[str, str], seal: Seal | None, *, differs: bool, exists: bool, intact: bool
    ) -> str:
        """Refuse what the flags do not allow, and say how the entry stands."""
        refuse = replace(where, problems=self.refusals).error
        if seal is None:
            holder = next((owner for owner, holding in self.ledger.items() if slot in holding.entries), None)
            if holder:
                refuse(
                    f"belongs to the owner {holder!r}. If that cluster is gone or renamed, use --take-over {holder}."
                )
                return f"belongs to {holder}"
            if exists and not self.options.adopt:
                refuse("was made by hand. Use --adopt to manage it from now on, or --skip to leave it alone.")
            return "made by hand" if exists else ""
        if intact or not differs:
            return self.origins.get(slot, "" if intact else "already so on the firewall")
        what = f"{'edited' if exists else 'deleted'} on the firewall"
        if not self.options.overwrite_drift:
            refuse(f"was {what}, perhaps as an emergency fix. Make the same change in git, or use --overwrite-drift.")
        return f"drift: {what}"


def _our_rows(found: list[Found], seal: Seal | None) -> tuple[list[Found], Record, bool]:
    """The rows that are the entry, their essence, and whether they are as the ledger has them.

    When a row matches the ledger, others of the same name were added by hand, and are left alone. Only the controller's
    own duplicates, which an apply with `--only` or `--skip` took over without changing, are all ours.
    """
    essences = [each.essence for each in found]
    sealed = [index for index, essence in enumerate(essences) if seal and seal.fits(essence)]
    if len(sealed) > 1 and claims.is_marked(found[sealed[0]]):
        return [found[i] for i in sealed], essences[sealed[0]], True
    if sealed:
        return list({id(found[i].holder): found[i] for i in reversed(sealed)}.values()), essences[sealed[0]], True
    return found, essences[0] if found else {}, False


def _is_one_entry(rows: list[Found]) -> bool:
    """Several rows are one entry only as copies in the several rows of its parent."""
    if len(rows) <= 1:
        return True
    return len({id(each.holder) for each in rows}) == len(rows) and all(e.essence == rows[0].essence for e in rows)


def _action(*, wanted: bool, exists: bool, same: bool) -> Action:
    if not wanted:
        return "remove" if exists else "forget"
    return "own" if same else "change" if exists else "add"

"""The firewall as an apply of some fragments would leave it, planned on the facts."""

from collections.abc import Iterable
from dataclasses import replace

from renderer.errors import Problems
from renderer.facts.assumed import assume_the_rest, assumed_facts
from renderer.facts.model import ANALYSED, ORDERED, OURS, FirewallFacts, is_managed
from renderer.fragments.reader import Fragments
from renderer.pfsense import tree
from renderer.pfsense.fields import Reference
from renderer.pfsense.kinds import Entry
from renderer.pfsense.order import UNDER
from renderer.pfsense.tabs import Separator
from renderer.pusher.history import OwnerHistory, Standing, write_history
from renderer.pusher.ledger import EntryDigest, Ledger, OwnerLedger, write_ledger
from renderer.pusher.planning.reconcile import Reconciler
from renderer.pusher.planning.request import PlanRequest
from renderer.services.filter.rules.names import described
from renderer.shapes import Record

_OTHER_OWNERS = "(others)"


def laid_over(facts: FirewallFacts | None, fragments: Fragments | None) -> Record:
    """A config for the analysis. Without facts, the firewall is an assumed one.

    What would stop an apply, such as a guard, a secret or a missing reference, is passed over.
    """
    config: Record = tree.copied((facts or assumed_facts()).config)
    fragments = fragments or Fragments("nobody", {})
    separators = {
        (kind, tab, item.text)
        for kind in ORDERED
        if kind.block
        for tab, line in kind.block.lines(config, kind.path).items()
        for item in line
        if isinstance(item, Separator)
    }

    def placeable(entry: Entry) -> Entry:
        """A block whose separator is missing goes last, rather than staying out of order."""
        tab = entry.kind.block.tab(entry.record) if entry.kind.block else ""
        if UNDER not in entry.notes or (entry.kind, tab, entry.notes[UNDER]) in separators:
            return entry
        return replace(entry, notes={**entry.notes, UNDER: ""})

    entries = {name: placeable(entry) for name, entry in fragments.entries.items() if entry.kind in ANALYSED}
    config["ca"] = _authorities(entries.values())
    ledger = _stand_in_rows(config, fragments.owner)
    reconciler = Reconciler(PlanRequest(replace(fragments, entries=entries), None), config, ledger, Problems())
    reconciler.run()
    del ledger[_OTHER_OWNERS]
    write_ledger(config, ledger)
    write_history(config, ledger, fragments.owner, reconciler.history)
    if facts is None:
        assume_the_rest(config)
    return config


def _authorities(entries: Iterable[Entry]) -> list[Record]:
    """The authorities that frontends check clients against. The facts list none, but that one is named counts."""
    rows = (row for entry in entries for row in tree.rows(entry.record, "clientcert_ca", "item"))
    names = {value.name for _, value in tree.leaves(list(rows)) if isinstance(value, Reference)}
    return [{"refid": "assumed", "descr": name} for name in sorted(names)]


def _stand_in_rows(config: Record, owner: str) -> Ledger:
    """Turn the placeholders into rows that the owner holds, which the planner then fills in or removes."""
    ours, others, history = OwnerLedger(), OwnerLedger(), OwnerHistory()
    for kind in ORDERED:
        for row in kind.records(config):
            if OURS not in row:
                if is_managed(kind, row):
                    others.entries[kind.folder, kind.key(row)] = EntryDigest("")
                continue
            key, under = row.pop(OURS), row.pop("under", "")
            if row.pop("adopted", ""):
                history.adopted.add((kind.folder, key))
            row.update({"descr": described(key)} if kind.block else {"name": key})
            ours.entries[kind.folder, key] = EntryDigest.of(kind.fields.normalize(row))
            if kind.block:
                history.standings.setdefault((kind.folder, kind.block.tab(row)), {})[key] = Standing(under, "", key)
    others.entries = {key: digest for key, digest in others.entries.items() if key not in ours.entries}
    ledger = {_OTHER_OWNERS: others, owner: ours}
    write_history(config, ledger, owner, history)
    return ledger

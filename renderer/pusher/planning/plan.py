"""The plan: a function of the request, the Secrets that it names, and what one read gave."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from renderer.errors import GuardError, PfgitopsError, Problems, Where
from renderer.pfsense import tree
from renderer.pfsense.changes import Report
from renderer.pusher.history import write_history
from renderer.pusher.ledger import OwnerLedger, read_ledger, write_ledger
from renderer.pusher.model import FirewallState, Transaction, pending_message
from renderer.pusher.planning import guards
from renderer.pusher.planning.ha_sync import warn_of_ha_sync
from renderer.pusher.planning.lineage import Lineage
from renderer.pusher.planning.reconcile import Reconciler
from renderer.pusher.planning.references import check_references
from renderer.pusher.planning.request import PlanRequest
from renderer.pusher.planning.services import ServicePlanner

if TYPE_CHECKING:
    from renderer.exposure.breaches import Inspection


@dataclass(frozen=True)
class Plan:
    """What would be done, how, and what stands in the way."""

    report: Report
    transaction: Transaction
    problems: Problems
    refusals: Problems
    inspections: "tuple[Inspection, Inspection] | None" = None
    """The configs before and after, if assertions had them analysed. The review goes on from there."""

    @property
    def is_empty(self) -> bool:
        is_edited = self.transaction.after != self.transaction.before.config
        return not (self.report.changes or self.report.restarts or is_edited)

    def obstacle(self) -> PfgitopsError | None:
        """The error that stops this plan. What can never work counts for more than what a guard refuses."""
        if errors := self.problems.errors:
            return PfgitopsError(*errors, *self.refusals)
        return GuardError(*self.refusals) if self.refusals else None


def make_plan(request: PlanRequest, state: FirewallState, firewall: str) -> Plan:
    """Compare the request with the firewall."""
    problems, options, commit = Problems(), request.options, request.commit
    after, ledger = tree.copied(state.config), read_ledger(state.config)
    last = ledger.get(request.fragments.owner)
    taken_over = {other: ledger[other] for other in options.take_over if other in ledger}
    reconciler = Reconciler(request, after, ledger, problems)
    reconciler.run()
    changes, refusals = reconciler.changes, Where(reconciler.refusals)
    check_references(state.config, after, request.fragments.entries, changes, problems)
    services = ServicePlanner(state, after, changes, reconciler.considered, Where(problems))
    services.run(options.only, reconciler.accepted)
    restarts = services.restarts
    if not options.allow_deletes:
        guards.guard_deletes(changes, reconciler.owned_before, refusals)
        guards.guard_adopted(changes, reconciler.history.adopted, refusals)
    guards.guard_exposure(request, state.config, after, changes, refusals)
    recorded = (commit.id, commit.time) if commit else ("", 0)
    if commit:
        lineage = Lineage(commit, reconciler.owner, last, changes, refusals, Where(problems))
        lineage.guard_renamed(ledger)
        if not options.allow_older:
            lineage.guard_older()
            lineage.guard_taken_over(taken_over)
            if last and lineage.stays_behind(reconciler.left_out):
                recorded = last.commit, last.time  # or the next apply of this branch would pass the guard
    for service in restarts:
        if state.services[service].pending and not options.allow_pending:
            refusals.error(pending_message(service))
    if changes:
        ledger[reconciler.owner] = OwnerLedger(*recorded, reconciler.owned)
        write_ledger(after, ledger)
        write_history(after, ledger, reconciler.owner, reconciler.history)
    description = f"pfgitops: {reconciler.owner} at commit {commit.id if commit else 'unknown'}"
    transaction = Transaction(
        state,
        after,
        description,
        services.checks,
        restarts,
        options.allow_pending,
        services.facts,
        services.previous_facts,
        must_confirm=any(change.kind.always_confirmed and change.alters_service for change in changes),
        updates=services.updates,
    )
    report = Report(changes, list(restarts), firewall, unserved=services.unserved, updates=services.updates)
    report = replace(report, digest=_digest(reconciler.owner, state, report))
    if changes or restarts:
        guards.guard_expected(report.digest, options.expect, refusals)
        warn_of_ha_sync(state.config, {change.kind for change in changes}, Where(problems))
    if state.unconfirmed:
        Where(problems).warn(f"{state.unconfirmed}. This plan assumes that it stays.")
    return Plan(report, transaction, problems, reconciler.refusals)


def _digest(owner: str, state: FirewallState, report: Report) -> str:
    """The digest of this plan on this firewall. It is made of what the plan shows, so no secret is in it."""
    firewall = [tree.text(state.config, "system", key) for key in ("hostname", "domain")]
    shown = [[change.action, change.name, change.remark, list(map(repr, change.fields()))] for change in report.changes]
    shown += [[difference.service, str(difference)] for difference in report.unserved]
    return hashlib.sha256(json.dumps([owner, firewall, shown, report.restarts]).encode()).hexdigest()[:16]

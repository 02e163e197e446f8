"""The plan: a pure function of the request and of what one read gave."""

import hashlib
import json
from dataclasses import dataclass

from renderer.errors import GuardError, PfgitopsError, Problems, Where
from renderer.pfsense import tree
from renderer.pfsense.changes import Change, Report
from renderer.pusher.ledger import OwnerLedger, read_ledger, write_ledger
from renderer.pusher.model import FirewallState, Restarts, Transaction, pending_message
from renderer.pusher.planning import guards
from renderer.pusher.planning.ha_sync import warn_of_ha_sync
from renderer.pusher.planning.reconcile import Reconciler
from renderer.pusher.planning.references import check_references
from renderer.pusher.planning.request import PlanRequest
from renderer.services.registry import SERVICES, in_restart_order


@dataclass(frozen=True)
class Plan:
    """What would be done, how, and what stands in the way."""

    report: Report
    transaction: Transaction
    problems: Problems
    refusals: Problems

    @property
    def is_empty(self) -> bool:
        return not (self.report.changes or self.report.restarts)

    def obstacle(self) -> PfgitopsError | None:
        """The error that stops this plan. What can never work counts for more than what a guard refuses."""
        if errors := self.problems.errors:
            return PfgitopsError(*errors, *self.refusals)
        return GuardError(*self.refusals) if self.refusals else None


def make_plan(request: PlanRequest, state: FirewallState, firewall: str) -> Plan:
    """Compare the request with the firewall."""
    problems, options, commit = Problems(), request.options, request.commit
    after, ledger = json.loads(json.dumps(state.config)), read_ledger(state.config)
    last = ledger.get(request.fragments.owner, OwnerLedger())
    reconciler = Reconciler(request, after, ledger, problems)
    reconciler.run()
    changes, refusals = reconciler.changes, Where(reconciler.refusals)
    check_references(state.config, after, request.fragments.entries, changes, problems)
    checks, restarts = _services(changes, state, options.only, Where(problems))
    if not options.allow_deletes:
        guards.guard_deletes(changes, reconciler.owned_before, refusals)
    if changes and commit and not options.allow_older:
        guards.guard_older(commit, last, refusals)
    for service in restarts:
        if state.services[service].pending and not options.allow_pending:
            refusals.error(pending_message(service))
    if changes:
        ledger[reconciler.owner] = OwnerLedger(
            commit.id if commit else "", commit.time if commit else 0, reconciler.owned
        )
        write_ledger(after, ledger)
    description = f"pfgitops: {reconciler.owner} at commit {commit.id if commit else 'unknown'}"
    transaction = Transaction(state, after, description, checks, restarts, options.allow_pending)
    report = Report(changes, list(restarts), firewall, _digest(reconciler.owner, state, changes, list(restarts)))
    if changes or restarts:
        guards.guard_expected(report.digest, options.expect, refusals)
        warn_of_ha_sync(state.config, {change.kind.service for change in changes}, Where(problems))
    return Plan(report, transaction, problems, reconciler.refusals)


def _services(
    changes: list[Change], state: FirewallState, only: tuple[str, ...], where: Where
) -> tuple[list[str], Restarts]:
    """The services to check, and those to restart: the ones whose entries change, and any with a pending restart."""
    checks, restarts = [], {}
    for name in in_restart_order(set(SERVICES)):
        service = SERVICES[name]
        altered = [change for change in changes if change.alters_service and change.kind.service == name]
        restart_pending = name in state.pending_restarts and name in (only or [name])
        if not state.services[name].installed:
            if any(change.action != "remove" for change in altered):
                where.error(f"the firewall does not have the {name} package. {service.install}")
            continue
        off = service.off(state.config) or (state.services[name].standby and "this firewall is its CARP backup")
        if altered and off:
            where.warn(f"{name} is left alone, since {off}. Its entries are saved all the same.")
        if restart_pending and not off:
            where.warn(f"an earlier apply did not finish restarting {name}, so this one does.")
        if (altered or restart_pending) and not off:
            details = (detail for change in altered for detail in service.restart_details(change))
            restarts[name] = sorted({*state.pending_restarts.get(name, []), *details})
        if name in restarts or (altered and service.checked_when_off):
            checks.append(name)
    return checks, restarts


def _digest(owner: str, state: FirewallState, changes: list[Change], restarts: list[str]) -> str:
    """The digest of this plan on this firewall. It is made of what the plan shows, so no secret is in it."""
    firewall = [tree.text(state.config, "system", key) for key in ("hostname", "domain")]
    shown = [[change.action, change.name, change.remark, list(map(repr, change.fields()))] for change in changes]
    return hashlib.sha256(json.dumps([owner, firewall, shown, restarts]).encode()).hexdigest()[:16]

"""The services' part of a plan: which to check, which to restart, and what each must serve afterwards."""

from dataclasses import dataclass, field

from renderer.errors import Where, first_few
from renderer.pfsense.changes import Change, Unserved
from renderer.pfsense.facts import Facts, agrees
from renderer.pfsense.service import FirewallService
from renderer.pusher.model import FirewallState, Restarts
from renderer.pusher.served import SavedFacts, leftovers, remarks, unserved
from renderer.services.registry import SERVICES, in_restart_order
from renderer.shapes import Record


@dataclass
class ServicePlanner:
    """Restarts a service whose entries change, whose restart is pending, or that does not serve what is saved.

    `entries` are the owner's, before and after, less those that `--only` or `--skip` leave out.
    `updates` are those of `restarts` whose running daemon is updated instead.
    """

    state: FirewallState
    after: Record
    changes: list[Change]
    entries: set[tuple[str, str]]
    where: Where
    checks: list[str] = field(default_factory=list)
    restarts: Restarts = field(default_factory=dict)
    updates: list[str] = field(default_factory=list)
    unserved: list[Unserved] = field(default_factory=list)
    facts: dict[str, Facts] = field(default_factory=dict)
    previous_facts: dict[str, Facts] = field(default_factory=dict)

    def run(self, only: tuple[str, ...], accepted: set[str]) -> None:
        """`accepted` are the services that keep an entry as the GUI saved it, which it may never have applied."""
        prompted = {
            name for change in self.changes for name in SERVICES[change.kind.service].also_restarts(change, self.after)
        }
        prompted |= {name for name in accepted if self.state.services[name].pending}
        for name in in_restart_order(set(SERVICES) & set(only or SERVICES) | prompted):
            service = SERVICES[name]
            altered = [change for change in self.changes if change.alters_service and change.kind.service == name]
            if not self.state.services[name].installed:
                if any(change.action != "remove" for change in altered):
                    self.where.error(f"the firewall does not have the {name} package. {service.install}")
                continue
            if not (off := service.off(self.after)):
                self._plan_restart(service, altered, is_prompted=name in prompted)
            elif not service.off(self.state.config):
                self._plan_stop(service)
            elif altered:
                self.where.warn(f"{name} is left alone, since {off}. Its entries are saved all the same.")
            if name in self.restarts or (altered and service.checked_when_off):
                self.checks.append(name)

    def _plan_restart(self, service: FirewallService, altered: list[Change], *, is_prompted: bool) -> None:
        if not service.has_daemon:
            return
        name, now = service.name, self.state.services[service.name]
        is_pending = name in self.state.pending_restarts
        if is_pending:
            self.where.warn(f"an earlier apply did not finish restarting {name}, so this one does.")
        if altered and now.standby:
            self.where.warn(f"{name} gets its files but is not started, since this firewall is its CARP backup.")
        saved = SavedFacts(service, self.state.config, self.entries) if now.running is not None else None
        differences = self._compare(service, saved, altered) if saved else []
        stale = leftovers(name, now, saved) if saved else {}
        gone = {} if altered else stale
        if not (altered or is_prompted or is_pending or differences or gone):
            return
        self.unserved += [*differences, *gone.values()]
        details = (detail for change in altered for detail in service.restart_details(change))
        self.restarts[name] = sorted({*self.state.pending_restarts.get(name, []), *details})
        is_in_step = now.observed is not None and not (is_prompted or is_pending or differences or stale or now.pending)
        if altered and is_in_step and service.can_update(altered, self.state.config, self.after):
            self.updates.append(name)
        if saved:
            self._expect(service, saved, SavedFacts(service, self.after, self.entries) if altered else saved)
            self.facts[name] = {**dict.fromkeys(gone), **self.facts[name]}

    def _plan_stop(self, service: FirewallService) -> None:
        """Restart a service that this plan switches off, which stops it."""
        self.restarts[service.name] = []
        self._expect(service, SavedFacts(service, self.state.config, self.entries), SavedFacts(service, {}, ()))

    def _compare(self, service: FirewallService, saved: SavedFacts, altered: list[Change]) -> list[Unserved]:
        """How the daemon differs from the entries that this plan leaves as they are."""
        name, now = service.name, self.state.services[service.name]
        folders = {kind.folder for kind in service.kinds}
        changing = {(change.kind.folder, change.key) for change in altered}
        staying = {entry for entry in self.entries if entry[0] in folders} - changing
        # It may also serve another service's entries, as HAProxy does certificates.
        borrowed = {(fact.kind.folder, fact.key) for fact in saved.held.values() if fact.kind.service != name}
        staying |= borrowed - {(change.kind.folder, change.key) for change in self.changes}
        if not staying or service.off(self.state.config):
            return []
        if now.unobserved:
            self.where.warn(f"what {name} serves could not be compared with what is saved: {now.unobserved}")
        if found := remarks(now, saved.held):
            self.where.warn(f"{name}: {first_few(found)}. That is left as it is.")
        facts = (fact for fact in saved.held.values() if (fact.kind.folder, fact.key) in staying)
        return list(unserved(name, now, facts))

    def _expect(self, service: FirewallService, saved: SavedFacts, new: SavedFacts) -> None:
        """Note the facts for the restart, and for a rollback, which need not make true what was not true before."""
        observed = self.state.services[service.name].observed
        self.facts[service.name] = new.expected_after(saved)
        self.previous_facts[service.name] = {
            subject: text
            for subject, text in saved.expected_after(new).items()
            if observed is None or agrees(text, observed.get(subject))
        }

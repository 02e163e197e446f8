"""The rounds of `sync`: fetch, check, apply, report."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import TYPE_CHECKING

from renderer.cli import console, progress
from renderer.cli.options import TargetOptions
from renderer.cli.pushing import choose_targets, refuse_while_unconfirmed, show_plans, with_committed_probes
from renderer.errors import GuardError, PfgitopsError, Problem, Problems, UnknownStateError, Where, escape_for_log
from renderer.forge.connect import connect, has_token
from renderer.forge.model import Forge
from renderer.fragments.git import Commit
from renderer.pusher.applying.firewall import Checks
from renderer.pusher.applying.probes import read_probes
from renderer.pusher.applying.rollout import Rollout
from renderer.pusher.planning.options import PlanOptions
from renderer.pusher.planning.request import SKIP_VARIABLE, PlanRequest
from renderer.pusher.planning.resolve import SECRET_PREFIX
from renderer.sync.check import Checked, check
from renderer.sync.checkout import checked_out
from renderer.sync.clone import Clone, find_clone
from renderer.sync.firewalls import Firewall, WaitingError, conditions
from renderer.sync.holding import Attempt
from renderer.sync.refresh import Refresher
from renderer.sync.reporting import report_status
from renderer.sync.secrets import Secrets, named_secrets
from renderer.sync.state import Store, opened_store

if TYPE_CHECKING:
    from renderer.cli.sync import SyncOptions

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run_sync(flags: "SyncOptions", target: TargetOptions, options: PlanOptions, problems: Problems) -> int:
    """One round, or with --every one after another until a signal. Only a fault of the set-up ends those."""
    checks = Checks(read_probes(flags.probes, problems), flags.probe_timeout, flags.confirm_within)
    clone = find_clone()
    choose_targets(target, problems)
    forge = _forge(clone, problems, needed=flags.refresh)
    refresher = Refresher(forge, flags.config, flags.kubeconfig, flags.context) if forge and flags.refresh else None
    console.report(problems)
    if os.isatty(0):  # or a kubeconfig's credential plugin would ask on it
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with opened_store(clone.git_folder) as store:
        sync = Sync(clone, store, flags, target, options, checks, forge, refresher)
        if not flags.every:
            return sync.round()
        with suppress(KeyboardInterrupt):
            while True:
                code = sync.round()
                if sync.stopping:
                    return code if code == UnknownStateError.exit_code else 0
                with progress.paused():
                    time.sleep(flags.every)
    return 0


def _forge(clone: Clone, problems: Problems, *, needed: bool) -> Forge | None:
    try:
        return connect(clone.url()) if needed or has_token() else None
    except PfgitopsError as error:
        if needed:
            raise
        Where(problems).warn(f"no commit's status can be set: {error}")
        return None


@dataclass
class Sync:
    """One process's rounds. It keeps the last check and the last outcome, so a round with nothing new is silent."""

    clone: Clone
    store: Store
    flags: "SyncOptions"
    target: TargetOptions
    options: PlanOptions
    checks: Checks
    forge: Forge | None
    refresher: Refresher | None
    stopping: bool = False
    _check: tuple[str, Checked | PfgitopsError] | None = None
    _outcome: tuple[Attempt, PfgitopsError | None] | None = None
    _reported: frozenset[Problem] = frozenset()

    def round(self) -> int:
        """Bring the firewalls to the upstream's head, and give the exit code."""
        problems, error, commit, may_refresh = Problems(), None, None, False
        try:
            is_current = self._fetch(problems)
            commit = self.clone.head()
            if self.flags.require_signed:
                self.clone.verify(commit)
            may_refresh = is_current
            self._sync(self._checked(commit, problems), problems)
        except PfgitopsError as failure:
            error = failure
        except OSError as failure:
            error = WaitingError(*console.problems_of(failure))
        problems += error.problems if error else []
        try:
            self._report(problems)
            if commit and self.forge:
                report_status(self.forge, self.store, commit.id, error, problems)
            if commit and self.refresher and may_refresh and not self.stopping:
                self._refresh(self.refresher, commit, problems)
        except (PfgitopsError, OSError) as failure:
            problems += (replace(each, severity="warning") for each in console.problems_of(failure))
        except KeyboardInterrupt:  # the exit code must still say how the apply ended
            self.stopping = True
        self._report(problems)
        self._reported = frozenset(problems)
        return error.exit_code if error else 0

    def _report(self, problems: Problems) -> None:
        """Print the problems that are new. One that lasts is not printed again."""
        console.report(Problems(problem for problem in problems if problem not in self._reported))
        self._reported |= frozenset(problems)

    def _fetch(self, problems: Problems) -> bool:
        """Say if it worked. While the forge is down, --every keeps to the last commit, and renews its certificates."""
        try:
            self.clone.fetch()
        except PfgitopsError as error:
            if not (self.flags.every and self.clone.has_fetched()):
                raise
            Where(problems).warn(str(error))
            return False
        return True

    def _refresh(self, refresher: Refresher, commit: Commit, problems: Problems) -> None:
        found = Problems()
        try:
            with checked_out(self.clone, commit, found) as checkout:
                if message := refresher.refresh(checkout, found):
                    console.print_line(escape_for_log(message))
        finally:
            problems += found

    def _checked(self, commit: Commit, problems: Problems) -> Checked:
        if not self._check or self._check[0] != commit.id:
            console.print_line(escape_for_log(f"{self.clone.upstream} is at commit {commit.id[:12]}."))
            self._reported = frozenset()
            with checked_out(self.clone, commit, problems) as checkout:
                try:
                    self._check = commit.id, check(checkout, self.flags.config, problems)
                except PfgitopsError as error:
                    self._check = commit.id, type(error)(*map(checkout.relative, error.problems))
        if isinstance(result := self._check[1], PfgitopsError):
            raise PfgitopsError(*result.problems)
        return result

    def _sync(self, checked: Checked, problems: Problems) -> None:
        targets = choose_targets(self.target, Problems())  # afresh, since a password's file may have changed
        firewalls = [Firewall(target, self.store) for target in targets]
        cluster = self.flags.kubeconfig, self.flags.context
        with named_secrets(checked.fragments, self.options.secrets_dir, *cluster, problems) as secrets:
            attempt = Attempt(self._inputs(checked.commit), secrets.digest, conditions(firewalls))
            if not self._outcome or self._outcome[0] != attempt:
                if not self.flags.retry:
                    attempt.refuse_if_failed(self.store)
                self._outcome = None
                self._attempt(attempt, checked, secrets, firewalls, problems)
            elif error := self._outcome[1]:
                raise error.with_traceback(None)

    def _inputs(self, commit: Commit) -> str:
        """All that an apply depends on here, apart from the Secrets."""
        variables = sorted(each for each in os.environ.items() if each[0].startswith((SECRET_PREFIX, SKIP_VARIABLE)))
        checks = self.flags.probes, self.flags.probe_timeout, self.flags.confirm_within
        return self.store.fingerprint(
            commit.id, commit.folder, self.target, self.options, checks, variables, version("pfgitops")
        )

    def _attempt(
        self, attempt: Attempt, checked: Checked, secrets: Secrets, firewalls: list[Firewall], problems: Problems
    ) -> None:
        """Plan and apply, as `apply` does, and remember how that ended."""
        options = replace(self.options, secrets_dir=secrets.folder)
        request = PlanRequest(checked.fragments, checked.commit, options, os.environ)
        self._report(problems)
        found = Problems()
        try:
            checks = with_committed_probes(self.checks, request, self.target, found)
            plans = show_plans(request, [*firewalls], found)
            refuse_while_unconfirmed(plans)
        except PfgitopsError as obstacle:
            self._outcome = attempt, obstacle
            raise
        error = None
        if not all(plan.is_empty for plan in plans):
            rollout = Rollout(list(zip(firewalls, plans, strict=True)), checks, self.flags.jobs)
            with self._finishing(rollout):
                for result in rollout.run():
                    console.print_line(escape_for_log(str(result)))
                error = rollout.error()
                if isinstance(error, GuardError):  # nothing was changed, and the next plan meets the same guard
                    raise error
                if error and error.exit_code == 1 and any(firewall.missed for firewall in firewalls):
                    raise WaitingError(*error.problems)
                attempt = attempt.finish(error, firewalls, self.store)
        self._outcome = attempt, error
        if error:
            raise error

    @contextmanager
    def _finishing(self, rollout: Rollout) -> Iterator[None]:
        """Let the apply, its probes and its confirmation run to their end. A second signal interrupts them."""

        def stop(*_: object) -> None:
            if self.stopping:
                rollout.interrupt()
            self.stopping = True

        with console.handling(dict.fromkeys(_SIGNALS, stop)):
            yield

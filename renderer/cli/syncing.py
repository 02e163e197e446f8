"""The rounds of `sync`: fetch, check, apply, report."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from renderer.cli import console, progress
from renderer.cli.options import TargetOptions
from renderer.cli.pushing import choose_targets
from renderer.cli.sync_apply import Applier
from renderer.errors import PfgitopsError, Problem, Problems, UnknownStateError, Where, escape_for_log
from renderer.forge.connect import connect, has_token
from renderer.forge.model import Forge
from renderer.fragments.git import Commit
from renderer.pusher.applying.firewall import Checks
from renderer.pusher.applying.probes import read_probes
from renderer.pusher.planning.options import PlanOptions
from renderer.sync.check import Checked, check
from renderer.sync.checkout import checked_out
from renderer.sync.clone import Clone, find_clone
from renderer.sync.firewalls import WaitingError
from renderer.sync.refresh import Refresher
from renderer.sync.reporting import report_status
from renderer.sync.state import Store, opened_store

if TYPE_CHECKING:
    from renderer.cli.sync import SyncOptions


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
        sync = Sync(clone, store, flags, Applier(store, flags, target, options, checks), forge, refresher)
        if not flags.every:
            return sync.round()
        with suppress(KeyboardInterrupt):
            while True:
                code = sync.round()
                if sync.applier.stopping:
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
    """One process's rounds. It keeps the last check and what it printed, so a round with nothing new is silent."""

    clone: Clone
    store: Store
    flags: "SyncOptions"
    applier: Applier
    forge: Forge | None
    refresher: Refresher | None
    _check: tuple[str, Checked | PfgitopsError] | None = None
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
            self.applier.apply(self._checked(commit, problems), problems, self._report)
        except PfgitopsError as failure:
            error = failure
        except OSError as failure:
            error = WaitingError(*console.problems_of(failure))
        problems += error.problems if error else []
        try:
            self._report(problems)
            if commit and self.forge:
                report_status(self.forge, self.store, commit.id, error or self.applier.success, problems)
            if commit and self.refresher and may_refresh and not self.applier.stopping:
                self._refresh(self.refresher, commit, problems)
        except (PfgitopsError, OSError) as failure:
            problems += (replace(each, severity="warning") for each in console.problems_of(failure))
        except KeyboardInterrupt:  # the exit code must still say how the apply ended
            self.applier.stopping = True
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

"""The apply within a round of `sync`. It plans only when something has changed."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import TYPE_CHECKING

from renderer.cli import console
from renderer.cli.options import TargetOptions
from renderer.cli.pushing import choose_targets, refuse_while_unconfirmed, show_plans, with_committed_probes
from renderer.errors import GuardError, PfgitopsError, Problems, escape_for_log
from renderer.fragments.git import Commit
from renderer.pusher.applying.firewall import Checks
from renderer.pusher.applying.rollout import Rollout
from renderer.pusher.planning.options import PlanOptions
from renderer.pusher.planning.request import SKIP_VARIABLE, PlanRequest
from renderer.pusher.planning.resolve import SECRET_PREFIX
from renderer.sync.check import Checked
from renderer.sync.firewalls import Firewall, WaitingError, conditions
from renderer.sync.holding import Attempt
from renderer.sync.secrets import Secrets, named_secrets
from renderer.sync.state import Store

if TYPE_CHECKING:
    from renderer.cli.sync import SyncOptions

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@dataclass
class Applier:
    """Keeps the last outcome. `stopping` says that a signal came, and was put off."""

    store: Store
    flags: "SyncOptions"
    target: TargetOptions
    options: PlanOptions
    checks: Checks
    stopping: bool = False
    _outcome: tuple[Attempt, PfgitopsError | None] | None = None

    def apply(self, checked: Checked, problems: Problems, report: Callable[[Problems], None]) -> None:
        """Bring the firewalls to this commit, or raise what is in the way. Warnings are reported before a plan."""
        targets = choose_targets(self.target, Problems())  # afresh, since a password's file may have changed
        firewalls = [Firewall(target, self.store) for target in targets]
        cluster = self.flags.kubeconfig, self.flags.context
        with named_secrets(checked.fragments, self.options.secrets_dir, *cluster, problems) as secrets:
            attempt = Attempt(self._inputs(checked.commit), secrets.digest, conditions(firewalls))
            if not self._outcome or self._outcome[0] != attempt:
                if not self.flags.retry:
                    attempt.refuse_if_failed(self.store)
                self._outcome = None
                report(problems)
                self._attempt(attempt, checked, secrets, firewalls)
            elif error := self._outcome[1]:
                raise error.with_traceback(None)

    @property
    def success(self) -> str:
        """What it means that an apply has worked, which must not claim more than was done."""
        is_partial = self.options.only or self.options.skip or os.environ.get(SKIP_VARIABLE, "").strip()
        extent = " in part" if is_partial else ""
        return f"Applied{extent}{' to a file, not to a firewall' if self.target.config_xml else ''}."

    def _inputs(self, commit: Commit) -> str:
        """All that an apply depends on here, apart from the Secrets."""
        variables = sorted(each for each in os.environ.items() if each[0].startswith((SECRET_PREFIX, SKIP_VARIABLE)))
        checks = self.flags.probes, self.flags.probe_timeout, self.flags.confirm_within
        return self.store.fingerprint(
            commit.id, commit.folder, self.target, self.options, checks, variables, version("pfgitops")
        )

    def _attempt(self, attempt: Attempt, checked: Checked, secrets: Secrets, firewalls: list[Firewall]) -> None:
        """Plan and apply, as `apply` does, and remember how that ended."""
        options = replace(self.options, secrets_dir=secrets.folder)
        request = PlanRequest(checked.fragments, checked.commit, options, os.environ)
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

"""What `plan`, `apply` and `status` share: choosing targets, reading fragments, showing plans and results."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.console import handling, print_line, print_result, report
from renderer.cli.options import TargetOptions
from renderer.errors import GuardError, PfgitopsError, Problem, Problems, Where, counted, escape_for_log, fatal
from renderer.fragments.folder import read_folder
from renderer.fragments.git import Commit, find_commit
from renderer.fragments.reader import Fragments, read_fragments
from renderer.project.location import fragments_folder
from renderer.project.staleness import warn_if_stale
from renderer.project.tenants import tenant_test
from renderer.pusher.model import FirewallState, Target
from renderer.pusher.planning.assertions import held_to_assertions
from renderer.pusher.planning.options import PlanOptions
from renderer.pusher.planning.plan import Plan
from renderer.pusher.planning.request import PlanRequest
from renderer.pusher.planning.skipping import make_advised_plan
from renderer.review.formats import format_reviews
from renderer.review.of_plan import review_plan

if TYPE_CHECKING:
    from renderer.pusher.applying.firewall import Checks
    from renderer.pusher.applying.rollout import Rollout

# Validating more than these takes long enough to be worth reading the firewall meanwhile.
MANY_FRAGMENTS = 1000


def choose_targets(target: TargetOptions, problems: Problems) -> list[Target]:
    """The file, the named firewalls, or the one in `PFSENSE_URL`."""
    if target.config_xml:
        from renderer.pusher.targets.file import FileTarget

        if target.firewalls or str(target.config_xml) == "-":
            raise click.UsageError("--config-xml takes a file, and cannot be combined with --firewall.")
        return [FileTarget(target.config_xml)]
    from renderer.pusher.targets.live.login import read_login
    from renderer.pusher.targets.live.target import LiveTarget

    names: list[str | None] = [*dict.fromkeys(target.firewalls)] or [None]
    targets: list[Target] = [LiveTarget(read_login(name, os.environ, problems), name) for name in names]
    problems.stop_on_errors()
    return targets


def load_plan_request(
    folder: Path | None, revision: str | None, options: PlanOptions, first: Target, problems: Problems
) -> PlanRequest:
    """The fragments in a commit, or with no revision those in the work tree."""
    folder = fragments_folder(folder)
    files, name, commit = _files(folder, revision, problems)
    if len(files) > MANY_FRAGMENTS:
        first.read_ahead()
    warn_if_stale(folder, commit, revision, problems)
    return PlanRequest(read_fragments(files, name), commit, options, os.environ)


def load_fragments(folder: Path | None, revision: str | None, problems: Problems) -> Fragments:
    """The same fragments, for a command that makes no plan."""
    files, name, _ = _files(fragments_folder(folder), revision, problems)
    return read_fragments(files, name)


def _files(folder: Path, revision: str | None, problems: Problems) -> tuple[dict[str, bytes], str, Commit | None]:
    if revision is None:
        head = None
        with suppress(PfgitopsError):
            head = find_commit(folder, "HEAD")
        return read_folder(folder), str(folder), head
    commit = find_commit(folder, revision)
    files = commit.files()
    if not files:
        fix = "Run `pfgitops render` and commit them, or name their folder."
        raise fatal(f"commit {commit.id[:12]} has no fragments here. {fix}", folder)
    if revision == "HEAD" and (ignored := commit.ignored_fragments()):
        others = f", like {counted(len(ignored) - 1, 'other fragment')}" if ignored[1:] else ""
        fix = "Remove the rule that `git check-ignore -v` shows for it, and commit."
        raise fatal(f"is ignored by git{others}, so the commit lacks it. {fix}", ignored[0])
    if revision == "HEAD" and commit.has_uncommitted_changes():
        Where(problems, str(folder)).warn("has uncommitted changes, which are not applied. Commit them first.")
    return files, f"{commit.id[:12]}:{commit.folder}", commit


def show_plans(request: PlanRequest, targets: list[Target], problems: Problems, form: str = "text") -> list[Plan]:
    """Plan for every target and print the plans. Raises if anything stands in the way of one."""

    def planner(state: FirewallState, firewall: str) -> Plan:
        return held_to_assertions(make_advised_plan(request, state, firewall), request)

    plans, obstacle = gather_plans(planner, targets, problems)
    print_result(format_reviews([review_plan(plan, request, tenant_test(None)) for plan in plans], form))
    if obstacle:
        raise obstacle
    return plans


def gather_plans(
    planner: Callable[[FirewallState, str], Plan], targets: list[Target], problems: Problems
) -> tuple[list[Plan], PfgitopsError | None]:
    """Plan for every target and report the warnings. The error, if any, holds all that stands in the way."""
    plans, obstacles = [], []
    for target in targets:
        plan = planner(target.read(), target.name)
        place = target.name if len(targets) > 1 else ""
        problems += (replace(problem, file=place) for problem in plan.problems if problem.severity != "error")
        report(problems)
        plans.append(plan)
        if obstacle := plan.obstacle() or _size_error(target, plan):
            obstacle.problems = [replace(problem, file=place) for problem in obstacle.problems]
            obstacles.append(obstacle)
    if not obstacles:
        return plans, None
    gravest = min(obstacles, key=lambda obstacle: obstacle.exit_code)
    return plans, type(gravest)(*(problem for obstacle in obstacles for problem in obstacle.problems))


def _size_error(target: Target, plan: Plan) -> PfgitopsError | None:
    try:
        if not plan.is_empty:
            target.check(plan.transaction)
    except PfgitopsError as error:
        return PfgitopsError(*error.problems)
    return None


def with_committed_probes(
    checks: "Checks", request: PlanRequest, target: TargetOptions, problems: Problems
) -> "Checks":
    """The checks, with the probes of the settings before those of `--probe`."""
    from renderer.pusher.applying.probes import prepare_probes

    specs, where = request.fragments.probes, Where(problems, field="probes")
    if specs and target.config_xml:
        where.warn("not run, since --config-xml restarts nothing.")
        return checks
    return replace(checks, probes=[*prepare_probes(specs, where), *checks.probes])


def roll_out(rollout: "Rollout") -> None:
    """Apply, with a line for each firewall. From here to the exit, a signal cannot change what the exit code says."""
    handlers = handling({signal.SIGINT: rollout.interrupt, signal.SIGTERM: rollout.interrupt})
    click.get_current_context().with_resource(handlers)
    for result in rollout.run():
        print_line(escape_for_log(str(result)))
    if error := rollout.error():
        raise error


def refuse_while_unconfirmed(plans: list[Plan]) -> None:
    """Even an empty plan is refused, since the entries that it found may yet be undone."""
    refusals = [
        Problem("error", unconfirmed.refusal(), plan.report.firewall if len(plans) > 1 else "")
        for plan in plans
        if (unconfirmed := plan.transaction.before.unconfirmed)
    ]
    if refusals:
        raise GuardError(*refusals)

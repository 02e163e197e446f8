"""The way past entries in error: whose they are, and which `--skip` lets the rest be applied."""

from dataclasses import replace

from renderer.errors import Problem, Problems, first_few
from renderer.pusher.model import FirewallState
from renderer.pusher.planning.plan import Plan, make_plan
from renderer.pusher.planning.request import SKIP_VARIABLE, PlanRequest


def make_advised_plan(request: PlanRequest, state: FirewallState, firewall: str) -> Plan:
    """The plan. An error in a wanted entry names its objects, and the last such error says what to skip."""
    plan = make_plan(request, state, firewall)
    problems, wanted = Problems(plan.problems), request.fragments.entries
    faulty = [
        index for index, problem in enumerate(problems) if problem.severity == "error" and problem.subject in wanted
    ]
    for index in faulty:
        if sources := wanted[problems[index].subject].sources:
            problems[index] = _extended(problems[index], f"It comes from {first_few(sources)}.")
    if faulty and (names := _needed_skips(plan, request, state)):
        flags = " ".join(f"--skip {name}" for name in names)
        advice = f"To apply the rest, add `{flags}`, or list the same in {SKIP_VARIABLE}."
        problems[faulty[-1]] = _extended(problems[faulty[-1]], advice)
    return replace(plan, problems=problems)


def _extended(problem: Problem, sentence: str) -> Problem:
    return replace(problem, message=f"{problem.message.rstrip()} {sentence}")


def _needed_skips(plan: Plan, request: PlanRequest, state: FirewallState) -> list[str]:
    """The entries without which the plan has no error; none if skipping does not mend it.

    Leaving out one entry can break those that need it, so each choice is planned again.
    """
    names: set[str] = set()
    while plan.problems.errors:
        in_error = {error.subject for error in plan.problems.errors} & request.fragments.entries.keys()
        changed = {change.name for change in plan.report.changes if change.alters_service}
        # Of two entries that clash, the one that the plan leaves as it is did not cause it.
        more = (in_error & changed) or (in_error - names) or _removals(plan, in_error)
        if not more:
            return []
        names |= more
        options = replace(request.options, skip=(*request.options.skip, *names))
        plan = make_plan(replace(request, options=options), state, "")
    return sorted(names)


def _removals(plan: Plan, in_error: set[str]) -> set[str]:
    """The entries that the plan removes from the services of these, since a skipped entry may still need them."""
    services = {name.partition("/")[0] for name in in_error}
    return {
        change.name for change in plan.report.changes if change.action == "remove" and change.kind.service in services
    }

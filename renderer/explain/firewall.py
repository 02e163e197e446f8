"""The firewall that `exposure` and `explain --from` ask about: as it would be with the entries applied."""

from dataclasses import replace

from renderer.errors import Problems, Where
from renderer.pusher.model import FirewallState
from renderer.pusher.planning.plan import make_plan
from renderer.pusher.planning.request import PlanRequest
from renderer.shapes import Record


def after_apply(request: PlanRequest, state: FirewallState, firewall: str, problems: Problems) -> Record:
    """The config after an apply with every guard waived. A secret that is not at hand opens and closes nothing."""
    plan = make_plan(request, state, firewall)
    found = Problems(replace(problem, file=firewall) for problem in plan.problems if problem.code != "secret")
    problems += found
    if found.errors:
        Where(problems, firewall).warn(
            "an apply would stop at the errors below. Mending them may open more than is shown."
        )
    return plan.transaction.after

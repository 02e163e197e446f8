"""The guard that holds a plan to the committed assertions. No flag waives it."""

from dataclasses import replace

from renderer.errors import Problems, Where
from renderer.exposure.assertions import WAY_PAST
from renderer.pusher.planning.plan import Plan
from renderer.pusher.planning.request import PlanRequest


def held_to_assertions(plan: Plan, request: PlanRequest) -> Plan:
    """The plan, with a refusal for each breach that it introduces and a warning for each that is already there."""
    if not request.fragments.assertions:
        return plan
    from renderer.exposure.breaches import Inspection, judge  # noqa: PLC0415 - the analysis is slow to import
    from renderer.exposure.objects import objects_in  # noqa: PLC0415

    problems, refusals = Problems(plan.problems), Problems(plan.refusals)
    configs = plan.transaction.before.config, plan.transaction.after
    before, after = (Inspection(config, objects_in(request.fragments.entries)) for config in configs)
    is_partial = request.options.only or request.options.skip
    partial = " It is judged without the entries that --only or --skip leave out." if is_partial else ""
    for breach, is_new in judge(request.fragments.assertions, before, after):
        if not breach.is_checked:
            Where(problems).error(str(breach))
        elif is_new:
            Where(refusals).error(f"after this change, {breach}{partial} {WAY_PAST}")
        else:
            Where(problems).warn(f"{breach} That was so before, and stops no apply.")
    return replace(plan, problems=problems, refusals=refusals)

"""The guard that holds a plan to the committed assertions. No flag waives it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from renderer.errors import Problems, Where
from renderer.exposure.assertions import WAY_PAST
from renderer.pfsense.kinds import Entry
from renderer.pusher.planning.plan import Plan
from renderer.pusher.planning.request import PlanRequest

if TYPE_CHECKING:
    from renderer.exposure.breaches import Inspection


def held_to_assertions(plan: Plan, request: PlanRequest) -> Plan:
    """The plan, with a refusal for each breach that it introduces and a warning for each that is already there."""
    if not request.fragments.assertions:
        return plan
    from renderer.exposure.breaches import judge  # noqa: PLC0415 - the analysis is slow to import

    problems, refusals = Problems(plan.problems), Problems(plan.refusals)
    before, after = inspections(plan, request.fragments.entries)
    is_partial = request.options.only or request.options.skip
    partial = " It is judged without the entries that --only or --skip leave out." if is_partial else ""
    for breach, is_new in judge(request.fragments.assertions, before, after):
        if not breach.is_checked:
            Where(problems).error(str(breach))
        elif is_new:
            Where(refusals).error(f"after this change, {breach}{partial} {WAY_PAST}")
        else:
            Where(problems).warn(f"{breach} That was so before, and stops no apply.")
    return replace(plan, problems=problems, refusals=refusals, inspections=(before, after))


def inspections(plan: Plan, wanted: Mapping[str, Entry]) -> "tuple[Inspection, Inspection]":
    """The configs before and after a plan, ready to be analysed."""
    from renderer.exposure.breaches import Inspection  # noqa: PLC0415
    from renderer.exposure.objects import objects_in  # noqa: PLC0415

    changes, transaction = plan.report.changes, plan.transaction
    removed = {change.name: Entry(change.kind, change.before) for change in changes if change.action == "remove"}
    objects = objects_in({**removed, **wanted})
    return plan.inspections or (Inspection(transaction.before.config, objects), Inspection(transaction.after, objects))

"""`pfgitops plan`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.command import DIFFERENCES, Command
from renderer.cli.diff import format_option
from renderer.cli.options import TargetOptions, plan_options
from renderer.pusher.planning.options import PlanOptions

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops plan --config-xml backup.xml     try it with no firewall
  pfgitops plan --exit-code                 a drift check
  pfgitops plan --format json               with the digest for apply --expect
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@click.option("--rev", metavar="REV", help="Read the fragments from this commit. [default: the work tree]")
@click.option("--exit-code", is_flag=True, help="Exit with 3 if there is anything to do.")
@format_option
@plan_options
def plan(
    *,
    problems: "Problems",
    folder: Path | None,
    rev: str | None,
    exit_code: bool,
    form: str,
    target: TargetOptions,
    options: PlanOptions,
) -> int:
    """Show what applying the fragments would change."""
    from renderer.cli.pushing import choose_targets, load_plan_request, show_plans
    from renderer.project.location import facts_path

    targets = choose_targets(target, problems)
    request = load_plan_request(folder, rev, options, targets[0], problems)
    plans = show_plans(request, targets, problems, form)
    if facts_path(rev):
        from renderer.facts.repository import warn_if_facts_stale

        warn_if_facts_stale(request.fragments, plans, rev, problems)
    return DIFFERENCES if exit_code and not all(plan.is_empty for plan in plans) else 0

"""`pfgitops exposure`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.command import Command
from renderer.cli.diff import format_option
from renderer.cli.options import TargetOptions, from_option, pass_options, scope_options
from renderer.pusher.planning.options import PlanOptions

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops exposure --from internet            what the internet can reach
  pfgitops exposure --config-xml backup.xml    audit a backup; needs no repository
  pfgitops exposure --format json              a row for each host, with its entries and objects
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@from_option
@click.option("--all", "in_full", is_flag=True, help="Do not shorten long lists of hosts, networks and objects.")
@click.option("--rev", metavar="REV", help="Read the fragments from this commit. [default: the work tree]")
@format_option
@scope_options
@pass_options("options", PlanOptions)
def exposure(
    *,
    problems: "Problems",
    folder: Path | None,
    rev: str | None,
    origin: str | None,
    in_full: bool,
    form: str,
    target: TargetOptions,
    options: PlanOptions,
) -> None:
    """List what can be reached, and from where. Changes nothing.

    It shows the firewall as it would be after an apply or, outside a repository, as it is.
    Exits with 4 if an assertion is breached.
    """
    from renderer.cli.console import print_result
    from renderer.cli.pushing import choose_targets, load_plan_request
    from renderer.errors import GuardError, Problem
    from renderer.explain.firewall import after_apply
    from renderer.exposure.breaches import Inspection
    from renderer.exposure.objects import objects_in
    from renderer.exposure.survey import survey
    from renderer.project.location import has_project
    from renderer.review.formats.surveys import format_surveys

    targets = choose_targets(target, problems)
    needs_fragments = rev or options != PlanOptions() or has_project(folder)
    request = load_plan_request(folder, rev, options, targets[0], problems) if needs_fragments else None
    objects = objects_in(request.fragments.entries if request else {})
    assertions = request.fragments.assertions if request else ()
    surveys = []
    for firewall in targets:
        state = firewall.read()
        config = after_apply(request, state, firewall.name, problems) if request else state.config
        surveys.append(survey(firewall.name, Inspection(config, objects), assertions, origin, problems))
    print_result(format_surveys(surveys, form, in_full=in_full))
    problems.stop_on_errors()
    errors = [Problem("error", str(breach), one.firewall) for one in surveys for breach in one.breaches]
    if errors:
        raise GuardError(*errors)

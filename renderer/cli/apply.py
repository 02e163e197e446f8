"""`pfgitops apply`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.command import Command
from renderer.cli.options import TargetOptions, plan_options
from renderer.pusher.planning.options import PlanOptions

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops apply                               the fragments in HEAD
  pfgitops apply --rev HEAD~1 --allow-older    roll back
  pfgitops apply --probe 'https://192.0.2.253/health host=shop.example.com'
  pfgitops apply --probe tcp://192.0.2.253:5432 --probe dns://192.0.2.1/shop.example.com
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@click.option("--rev", metavar="REV", default="HEAD", show_default=True, help="The commit to apply.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first. Without a terminal it never asks.")
@click.option("--expect", metavar="DIGEST", multiple=True, help="Apply only this plan. Give one for each firewall.")
@click.option("--probe", "probes", metavar="URL", multiple=True, help="Roll back unless this, too, answers afterwards.")
@click.option(
    "--probe-timeout",
    type=click.IntRange(1, 3600),
    metavar="SECONDS",
    default=30,
    show_default=True,
    help="How long the probes have to pass.",
)
@click.option(
    "--confirm-within",
    type=click.IntRange(0, 86400),
    metavar="SECONDS",
    help="Have the firewall undo the change unless it is confirmed in this time; "
    "0 never does, except for rules and forwards. "
    "[default: 120 beyond the probes' time, with probes or a change to the filter]",
)
@click.option(
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    default=1,
    show_default=True,
    help="How many firewalls to apply at a time, after the first.",
)
@plan_options
def apply(
    *,
    problems: "Problems",
    folder: Path | None,
    rev: str,
    yes: bool,
    probes: tuple[str, ...],
    probe_timeout: int,
    confirm_within: int | None,
    jobs: int,
    target: TargetOptions,
    options: PlanOptions,
) -> None:
    """Apply the committed fragments, and restart the services whose entries change."""
    from renderer.cli.pushing import (
        choose_targets,
        load_plan_request,
        refuse_while_unconfirmed,
        roll_out,
        show_plans,
        with_committed_probes,
    )
    from renderer.errors import PfgitopsError
    from renderer.pusher.applying.firewall import Checks
    from renderer.pusher.applying.probes import read_probes
    from renderer.pusher.applying.rollout import Rollout

    if probes and target.config_xml:
        raise click.UsageError("--probe needs a live firewall, since --config-xml restarts nothing.")
    if confirm_within and target.config_xml:
        raise click.UsageError("--confirm-within needs a live firewall, since a file cannot undo a change.")
    checks = Checks(read_probes(probes, problems), probe_timeout, confirm_within)
    targets = choose_targets(target, problems)
    request = load_plan_request(folder, rev, options, targets[0], problems)
    checks = with_committed_probes(checks, request, target, problems)
    plans = show_plans(request, targets, problems)
    refuse_while_unconfirmed(plans)
    idle = all(plan.is_empty for plan in plans)
    if idle and len(targets) == 1:
        return
    if not (yes or idle) and sys.stdin and sys.stdin.isatty() and not _confirmed():
        raise PfgitopsError("not confirmed; nothing was changed.")
    roll_out(Rollout(list(zip(targets, plans, strict=True)), checks, jobs))


def _confirmed() -> bool:
    from renderer.cli import progress

    with progress.paused():
        return click.confirm("Apply this?", err=True)

"""`pfgitops apply`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from renderer.cli.command import Command
from renderer.cli.options import plan_options

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops apply                               the fragments in HEAD
  pfgitops apply --rev HEAD~1 --allow-older    roll back
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@click.option("--rev", metavar="REV", default="HEAD", show_default=True, help="The commit to apply.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first. Without a terminal it never asks.")
@plan_options
def apply(
    *,
    problems: "Problems",
    folder: Path | None,
    rev: str,
    yes: bool,
    config_xml: Path | None,
    firewalls: tuple[str, ...],
    **guards: Any,
) -> None:
    """Apply the committed fragments, and restart the services whose entries change."""
    from renderer.cli.pushing import choose_targets, read_request, show_plans
    from renderer.errors import PfgitopsError
    from renderer.pusher.options import Options

    targets = choose_targets(config_xml, firewalls, problems)
    plans = show_plans(read_request(folder, rev, Options(**guards), problems), targets, problems)
    if all(plan.is_empty for plan in plans):
        return
    if not yes and sys.stdin.isatty() and not click.confirm("Apply this?", err=True):
        raise PfgitopsError("not confirmed; nothing was changed.")
    for target, plan in zip(targets, plans, strict=True):
        applied = target.write(plan.transaction)
        restarted = [name for name, result in applied.services.items() if result == "restarted"]
        click.echo(f"{target.name}: applied; restarted {', '.join(restarted) or 'nothing'}.")

"""`pfgitops status`."""

from typing import TYPE_CHECKING

import click

from renderer.cli.command import Command
from renderer.cli.options import TargetOptions, target_options

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  PFSENSE_URL=https://192.0.2.1 PFSENSE_PASSWORD_FILE=~/.pfsense pfgitops status
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@click.option(
    "--last-commit", is_flag=True, help="Print only the commit that was last applied for this repository's owner."
)
@target_options
def status(*, problems: "Problems", last_commit: bool, target: TargetOptions) -> None:
    """Show the firewall's version, services and last commit. Changes nothing."""
    from renderer.cli.console import print_result, report
    from renderer.cli.pushing import choose_targets, load_fragments
    from renderer.errors import escape_for_log
    from renderer.pusher.status import applied_commit, status_rows

    if last_commit:
        owner = load_fragments(None, None, problems).owner
        print_result("\n".join(applied_commit(each, owner) for each in choose_targets(target, problems)))
        return
    for index, firewall in enumerate(choose_targets(target, problems)):
        rows = [*firewall.connection(), *status_rows(firewall.read())]
        report(problems)
        if index:
            print_result("")
        print_result("\n".join(escape_for_log(f"{label:<10}{fact}") for label, fact in rows))

"""`pfgitops diff`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.command import Command
from renderer.cli.options import PATH

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops diff HEAD                                  what the last render changed
  pfgitops diff origin/main HEAD --format markdown    for a pull request
  pfgitops diff HEAD --format json | jq -r .class     none, routine or review
"""
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "json"]),
    default="text",
    show_default=True,
    help="For a terminal, a pull request or a script.",
)


@click.command(cls=Command, epilog=_EXAMPLES)
@click.argument("base")
@click.argument("head", required=False)
@click.option("--dir", "folder", type=PATH, metavar="DIR", help="The folder of fragments. [default: rendered]")
@format_option
def diff(*, problems: "Problems", base: str, head: str | None, folder: Path | None, form: str) -> None:
    """Review what changes between two commits.

    HEAD defaults to the work tree. Neither the cluster nor the firewall is needed.
    Exits with 4 if the change breaches an assertion.
    """
    from renderer.cli.console import print_result
    from renderer.errors import GuardError
    from renderer.exposure.assertions import WAY_PAST
    from renderer.project.tenants import tenant_test
    from renderer.review.formats import format_reviews
    from renderer.review.of_commits import review_commits

    review = review_commits(folder, base, head, tenant_test(head), problems)
    print_result(format_reviews([review], form))
    if review.exposure and review.exposure.breaches:
        raise GuardError(*(f"{breach.text()} {WAY_PAST}" for breach in review.exposure.breaches))

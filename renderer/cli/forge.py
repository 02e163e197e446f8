"""`pfgitops forge`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.command import Command
from renderer.cli.options import PATH

if TYPE_CHECKING:
    from renderer.errors import Problems
    from renderer.forge.model import State

_EXAMPLES = """\b
Examples:
  pfgitops forge comment review.md    in the job of a pull request
  pfgitops forge propose --merge      after `pfgitops render --live`
  pfgitops forge status success --context firewall
"""
_base_option = click.option(
    "--base", metavar="BRANCH", help="The branch to merge into. [default: the job's, or the current one]"
)


@click.group(epilog=_EXAMPLES)
def forge() -> None:
    """Comment, propose and merge on GitHub, Gitea or GitLab.

    In a job, the forge's own variables say where. Elsewhere the clone's remote does, and the token is
    PFGITOPS_FORGE_TOKEN.
    """


@forge.command(cls=Command)
@click.argument("file", type=PATH)
@click.option("--number", type=click.IntRange(1), metavar="N", help="The request. [default: the job's]")
def comment(*, file: Path, number: int | None, **_run: object) -> None:
    """Keep one comment on a request, with the text of FILE."""
    from renderer.cli.console import print_result
    from renderer.errors import fatal
    from renderer.files import read_text
    from renderer.forge import job
    from renderer.forge.comment import keep_comment
    from renderer.forge.connect import connect

    text = read_text(file)
    if not text.strip():
        raise fatal("is empty, so there is nothing to post. Check the command that wrote it.", file)
    print_result(keep_comment(connect(), number or job.request_number(), text))


@forge.command(cls=Command)
@click.option(
    "--scheduled/--manual",
    default=None,
    help="A scheduled run proposes nothing for the snapshot alone. [default: as the job was started]",
)
@_base_option
@click.option("--merge", "then_merge", is_flag=True, help="Then merge it, if it is routine.")
def propose(*, problems: "Problems", scheduled: bool | None, base: str | None, then_merge: bool) -> None:
    """Keep one request for what is rendered in the work tree.

    It holds the fragments and the snapshot, on the branch pfgitops/refresh, and is closed when nothing differs.
    """
    from renderer.cli.console import print_result
    from renderer.forge import job, refresh
    from renderer.forge.connect import connect

    found, branch = connect(), _branch(base)
    made = refresh.propose(found, branch, problems, scheduled=job.is_scheduled() if scheduled is None else scheduled)
    print_result(made.message)
    if made.number:
        job.publish(made.review, {"number": made.number, "commit": made.commit, "class": made.review_class})
    if then_merge and made.review_class == "routine":
        print_result(refresh.merge_routine(found, branch, problems, commit=made.commit).message)


@forge.command(cls=Command)
@click.option("--commit", default="", metavar="SHA", help="Merge only this commit, as `propose` gave it in full.")
@_base_option
@click.option("--start", metavar="WORKFLOW", help="Then start this workflow, which a merge by a job's token does not.")
def merge(*, problems: "Problems", commit: str, base: str | None, start: str | None) -> None:
    """Merge the refresh request now, if it is routine.

    A request that stays open is no error: the next refresh tries again.
    """
    from renderer.cli.console import print_result
    from renderer.forge.connect import connect
    from renderer.forge.github import GitHub
    from renderer.forge.refresh import merge_routine

    found, branch = connect(), _branch(base)
    if start and not isinstance(found, GitHub):
        raise click.UsageError("GitLab has no workflows, and starts a pipeline after a merge. Leave out --start.")
    result = merge_routine(found, branch, problems, commit=commit)
    print_result(result.message)
    if result.merged and start and isinstance(found, GitHub):
        found.start_workflow(start, branch)
        print_result(f"Started {start}.")


@forge.command(cls=Command)
@click.argument("state", type=click.Choice(["pending", "success", "failure", "error"]))
@click.option("--commit", default="HEAD", show_default=True, metavar="REV", help="The commit.")
@click.option("--context", default="pfgitops", show_default=True, metavar="NAME", help="The status's name.")
@click.option("--description", default="", metavar="TEXT", help="One line, which is cut at 140 characters.")
@click.option("--url", default="", metavar="URL", help="Where the status links to.")
def status(*, state: "State", commit: str, context: str, description: str, url: str, **_run: object) -> None:
    """Set a commit's status."""
    from renderer.cli.console import print_result
    from renderer.forge.connect import connect
    from renderer.fragments.git import find_commit

    found = find_commit(Path(), commit).id
    connect().set_status(found, state, context, description, url)
    print_result(f"Set {context} to {state} on {found[:12]}.")


def _branch(given: str | None) -> str:
    from renderer.forge import job
    from renderer.forge.clone import Clone

    return given or job.branch() or Clone().branch()

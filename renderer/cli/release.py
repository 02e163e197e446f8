"""`pfgitops release`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.command import Command
from renderer.cli.options import PATH, TargetOptions, target_options

if TYPE_CHECKING:
    from renderer.errors import Problems
    from renderer.fragments.reader import Fragments
    from renderer.pusher.planning.plan import Plan

_EXAMPLES = """\b
Examples:
  pfgitops release unbound/hosts/nas.example.com    manage it by hand from now on
  pfgitops release --all                            stop using pfgitops
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@click.argument("names", metavar="[ENTRY]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Release every entry, and remove the owner from the ledger.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first. Without a terminal it never asks.")
@click.option(
    "-o", "--output", "folder", type=PATH, metavar="DIR", help="The folder of fragments, which names the owner."
)
@target_options
def release(
    *,
    problems: "Problems",
    names: tuple[str, ...],
    everything: bool,
    yes: bool,
    folder: Path | None,
    target: TargetOptions,
) -> None:
    """Give up ownership of entries, and leave them on the firewall."""
    from renderer.cli import progress
    from renderer.cli.console import print_result
    from renderer.cli.pushing import choose_targets, gather_plans, refuse_while_unconfirmed, roll_out
    from renderer.errors import PfgitopsError, escape_for_log
    from renderer.pusher.applying.firewall import Checks
    from renderer.pusher.applying.rollout import Rollout
    from renderer.pusher.planning.release import ReleaseRequest, plan_release

    if everything == bool(names):
        raise click.UsageError("Give either entries, such as haproxy/backends/web, or --all.")
    targets = choose_targets(target, problems)
    request = ReleaseRequest(_fragments(folder), names)
    plans, obstacle = gather_plans(partial(plan_release, request), targets, problems)
    refuse_while_unconfirmed(plans)
    if obstacle:
        raise obstacle
    print_result("\n".join(escape_for_log(line) for plan in plans for line in _lines(plan, everything=everything)))
    if all(plan.is_empty for plan in plans):
        return
    if not yes and sys.stdin and sys.stdin.isatty():
        with progress.paused():
            if not click.confirm("Release this?", err=True):
                raise PfgitopsError("not confirmed; nothing was changed.")
    roll_out(Rollout(list(zip(targets, plans, strict=True)), Checks(), 1))


def _fragments(given: Path | None) -> "Fragments":
    """The fragments in the work tree. Claims count until their deletion is committed, since an apply reads HEAD."""
    from renderer.errors import PfgitopsError
    from renderer.fragments import layout
    from renderer.fragments.folder import read_folder
    from renderer.fragments.git import find_commit
    from renderer.fragments.reader import read_fragments
    from renderer.project.location import fragments_folder

    folder = fragments_folder(given)
    files = read_folder(folder)
    with suppress(PfgitopsError):
        if claims := find_commit(folder / layout.CLAIMS, "HEAD").content():
            files.setdefault(layout.CLAIMS, claims)
    return read_fragments(files, str(folder))


def _lines(plan: "Plan", *, everything: bool) -> Iterator[str]:
    from renderer.errors import counted

    if plan.is_empty:
        yield f"{plan.report.firewall}: nothing to release."
        return
    leaving = ", and the owner to remove from the ledger" if everything else ""
    yield f"{plan.report.firewall}: {counted(len(plan.report.changes), 'entry')} to release{leaving}."
    yield from (f"= {change.name}" for change in plan.report.changes)

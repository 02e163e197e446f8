"""`pfgitops sync`."""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.apply import apply
from renderer.cli.command import Command
from renderer.cli.options import TargetOptions, cluster_options, config_option, pass_options
from renderer.pusher.planning.options import PlanOptions

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops sync                                 apply the head of the upstream branch
  pfgitops sync --every 60 --require-signed     and go on doing so
  pfgitops sync --every 300 --refresh           also propose what changes in the cluster
  pfgitops sync --allow-deletes                 let this one commit past a guard
"""
_NOT_WAIVERS = ("only", "skip", "secrets_dir")


@dataclass(frozen=True)
class SyncOptions:
    """The flags of `sync`, apart from those that choose the targets and shape the plan."""

    every: float | None
    require_signed: bool
    refresh: bool
    retry: bool
    config: Path | None
    kubeconfig: Path | None
    context: str | None
    probes: tuple[str, ...]
    probe_timeout: int
    confirm_within: int | None
    jobs: int


@click.command(cls=Command, epilog=_EXAMPLES)
@click.option("--every", type=click.FloatRange(0.01, 86400), metavar="SECONDS", help="Stay, and sync this often.")
@click.option("--require-signed", is_flag=True, help="Take only a commit whose signature git verifies.")
@click.option("--refresh", is_flag=True, help="Also render from the cluster, and propose that as a pull request.")
@click.option("--retry", is_flag=True, help="Try an apply that failed again, though nothing has changed.")
@config_option
@cluster_options
@pass_options("target", TargetOptions)
@pass_options("options", PlanOptions)
@pass_options("flags", SyncOptions)
def sync(*, problems: "Problems", flags: SyncOptions, target: TargetOptions, options: PlanOptions) -> int:
    """Fetch the upstream branch, check its fragments, and apply them."""
    from renderer.cli.syncing import run_sync

    if math.isnan(flags.every or 0):
        raise click.BadParameter("give a number of seconds.", param_hint="--every")
    waivers = [each.name for each in fields(options) if getattr(options, each.name) and each.name not in _NOT_WAIVERS]
    if flags.every and (once := [*waivers, "retry"] if flags.retry else waivers):
        flag = f"--{once[0].replace('_', '-')}"
        raise click.UsageError(f"with --every, {flag} would hold for every later commit. Run `sync {flag}` once.")
    if target.config_xml and (flags.probes or flags.confirm_within):
        raise click.UsageError("--probe and --confirm-within need a live firewall, not --config-xml.")
    return run_sync(flags, target, options, problems)


sync.params[-1:-1] = [each for each in apply.params if each.name not in ("folder", "rev", "yes", "expect", "verbose")]

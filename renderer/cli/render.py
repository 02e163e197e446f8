"""`pfgitops render`."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli import progress
from renderer.cli.command import DIFFERENCES, Command
from renderer.cli.options import PATH, cluster_options, config_option, files_option, keep_going_option, pass_options

if TYPE_CHECKING:
    from renderer.cli.watching import Prepared
    from renderer.cluster.watch import Watches
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops render                 from the manifests and the snapshot
  pfgitops render --live          from the manifests and the cluster; refreshes the snapshot
  pfgitops render --check         in CI: are the committed fragments up to date?
  pfgitops render --live --watch --exec 'git add -A && git commit -m Refresh && git push'
  helm template . | pfgitops render -f - -f cluster.yaml
"""
_SECONDS = click.FloatRange(0.01, 3600)


@dataclass(frozen=True)
class RenderOptions:
    """The flags of `render`."""

    files: tuple[Path, ...]
    live: bool
    kubeconfig: Path | None
    context: str | None
    config: Path | None
    output: Path | None
    check: bool
    keep_going: bool
    watch: bool
    command: str | None
    settle: float | None
    max_wait: float | None


@click.command(cls=Command, epilog=_EXAMPLES)
@files_option
@click.option("--live", is_flag=True, help="Read the cluster in place of the snapshot, and refresh that.")
@cluster_options
@config_option
@click.option("-o", "--output", type=PATH, metavar="DIR", help="The folder for the fragments. [default: rendered]")
@click.option("--check", is_flag=True, help="Write nothing; exit with 3 if a fragment would change.")
@keep_going_option
@click.option("--watch", is_flag=True, help="With --live: stay, and render again whenever the cluster changes.")
@click.option(
    "--exec", "command", metavar="COMMAND", help="With --watch: a shell command to run when a fragment has changed."
)
@click.option("--settle", type=_SECONDS, metavar="SECONDS", help="With --watch: the quiet to wait for. [default: 2]")
@click.option("--max-wait", type=_SECONDS, metavar="SECONDS", help="The longest wait for that quiet. [default: 30]")
@pass_options("options", RenderOptions)
def render(*, problems: "Problems", options: RenderOptions) -> int:
    """Write the config.xml fragments."""
    from renderer.cli.console import print_result, report
    from renderer.project.output import describe

    _check_usage(options)
    if options.watch:
        return _watch(options, problems)
    update, extra, count = _prepare(options, problems)
    if not options.check:
        update.write(extra)
    report(problems)
    print_result(describe(update, extra, count, written=not options.check))
    return DIFFERENCES if options.check and update else 0


def _check_usage(options: RenderOptions) -> None:
    if (options.kubeconfig or options.context) and not options.live:
        raise click.UsageError("--kubeconfig and --context need --live.")
    if (options.command or options.settle or options.max_wait) and not options.watch:
        raise click.UsageError("--exec, --settle and --max-wait need --watch.")
    if options.watch and (options.check or not options.live):
        raise click.UsageError("--watch needs --live, and cannot be combined with --check.")
    if options.watch and Path("-") in (*options.files, options.config):
        raise click.UsageError("--watch reads its input again and again, so that cannot be standard input.")


def _prepare(options: RenderOptions, problems: "Problems", watches: "Watches | None" = None) -> "Prepared":
    from renderer.project.output import prepare_output
    from renderer.project.rendering import RenderInputs, live_observer
    from renderer.project.settings import load_settings

    settings = load_settings(options.config, problems)
    snapshot = settings.snapshot if settings and not options.files else None
    with progress.paused():  # a credential plugin may prompt
        observer = live_observer(options.kubeconfig, options.context, watches) if options.live else None
    rendering = RenderInputs(settings, options.files, observer, snapshot, options.keep_going).render(problems)
    update, extra = prepare_output(rendering, options.output, snapshot if options.live else None, problems)
    return update, extra, len(rendering.entries)


def _watch(options: RenderOptions, problems: "Problems") -> int:
    """Render on every change until a signal. Only settings or a kubeconfig unusable from the start are fatal."""
    with suppress(KeyboardInterrupt):
        from renderer.cli.watching import Loop
        from renderer.cluster.api import Api
        from renderer.cluster.watch import watching
        from renderer.project.settings import load_settings

        settings = load_settings(options.config, problems)
        problems.clear()  # the first render finds them again
        with progress.paused():  # a credential plugin may prompt
            api = Api(options.kubeconfig, options.context)
        with watching(api, with_configuration=settings is None) as watches:
            prepare = partial(_prepare, options, watches=watches)
            Loop(prepare, options.command, options.settle or 2, options.max_wait or 30).run(watches.changes)
    return 0

"""`pfgitops render`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from renderer.cli.command import DIFFERENCES, Command
from renderer.cli.options import PATH, cluster_options, config_option, files_option, keep_going_option

if TYPE_CHECKING:
    from renderer.cli.watching import Prepared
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


@click.command(cls=Command, epilog=_EXAMPLES)
@files_option
@click.option("--live", is_flag=True, help="Read the cluster in place of the snapshot, and refresh that.")
@cluster_options
@config_option
@click.option("-o", "--output", type=PATH, metavar="DIR", help="The folder for the fragments. [default: rendered]")
@click.option("--check", is_flag=True, help="Write nothing; exit with 3 if a fragment would change.")
@keep_going_option
@click.option("--watch", is_flag=True, help="With --live: stay, and render again whenever the cluster changes.")
@click.option("--exec", metavar="COMMAND", help="With --watch: a shell command to run when a fragment has changed.")
@click.option("--settle", type=_SECONDS, metavar="SECONDS", help="With --watch: the quiet to wait for. [default: 2]")
@click.option("--max-wait", type=_SECONDS, metavar="SECONDS", help="The longest wait for that quiet. [default: 30]")
def render(*, problems: "Problems", **flags: Any) -> int:
    """Write the config.xml fragments."""
    from renderer.cli.console import report
    from renderer.project.output import describe

    _check_usage(flags)
    if flags["watch"]:
        return _watch(flags, problems)
    update, extra, count = _prepare(flags, problems)
    if not flags["check"]:
        update.write(extra)
    report(problems)
    click.echo(describe(update, extra, count, written=not flags["check"]))
    return DIFFERENCES if flags["check"] and update else 0


def _check_usage(flags: dict[str, Any]) -> None:
    if (flags["kubeconfig"] or flags["context"]) and not flags["live"]:
        raise click.UsageError("--kubeconfig and --context need --live.")
    if (flags["exec"] or flags["settle"] or flags["max_wait"]) and not flags["watch"]:
        raise click.UsageError("--exec, --settle and --max-wait need --watch.")
    if flags["watch"] and (flags["check"] or not flags["live"]):
        raise click.UsageError("--watch needs --live, and cannot be combined with --check.")
    if flags["watch"] and Path("-") in (*flags["files"], flags["config"]):
        raise click.UsageError("--watch reads its input again and again, so that cannot be standard input.")


def _prepare(flags: dict[str, Any], problems: "Problems") -> "Prepared":
    from renderer.project.output import prepare_output
    from renderer.project.rendering import RenderInputs, live_observer
    from renderer.project.settings import load_settings

    settings = load_settings(flags["config"], problems)
    snapshot = settings.snapshot if settings and not flags["files"] else None
    observer = live_observer(flags["kubeconfig"], flags["context"]) if flags["live"] else None
    rendering = RenderInputs(settings, flags["files"], observer, snapshot, flags["keep_going"]).render(problems)
    update, extra = prepare_output(rendering, flags["output"], snapshot if flags["live"] else None, problems)
    return update, extra, len(rendering.entries)


def _watch(flags: dict[str, Any], problems: "Problems") -> int:
    """Settings or a kubeconfig that are unusable from the start end the command. Later faults do not."""
    with suppress(KeyboardInterrupt):
        from renderer.cli.watching import Loop
        from renderer.cluster.api import Api
        from renderer.cluster.watch import watching
        from renderer.project.settings import load_settings

        settings = load_settings(flags["config"], problems)
        problems.clear()  # the first render finds them again
        loop = Loop(partial(_prepare, flags), flags["exec"], flags["settle"] or 2, flags["max_wait"] or 30)
        with watching(Api(flags["kubeconfig"], flags["context"]), with_configuration=settings is None) as changes:
            loop.run(changes)
    return 0

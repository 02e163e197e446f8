"""`pfgitops render`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.command import DIFFERENCES, Command
from renderer.cli.options import PATH, cluster_options, config_option, keep_going_option

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops render                 from the manifests and the snapshot
  pfgitops render --live          from the manifests and the cluster; refreshes the snapshot
  pfgitops render --check         in CI: are the committed fragments up to date?
  helm template . | pfgitops render -f - -f cluster.yaml
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@click.option(
    "-f", "--file", "files", type=PATH, multiple=True, help="A file, a folder or -, in place of sources and snapshot."
)
@click.option("--live", is_flag=True, help="Read the cluster in place of the snapshot, and refresh that.")
@cluster_options
@config_option
@click.option("-o", "--output", type=PATH, metavar="DIR", help="The folder for the fragments. [default: rendered]")
@click.option("--check", is_flag=True, help="Write nothing; exit with 3 if a fragment would change.")
@keep_going_option
def render(
    *,
    problems: "Problems",
    files: tuple[Path, ...],
    live: bool,
    kubeconfig: Path | None,
    context: str | None,
    config: Path | None,
    output: Path | None,
    check: bool,
    keep_going: bool,
) -> int:
    """Write the config.xml fragments."""
    from renderer.cli.console import report
    from renderer.project.output import describe, prepare_output
    from renderer.project.rendering import Inputs, live_observer
    from renderer.project.settings import load_settings

    if (kubeconfig or context) and not live:
        raise click.UsageError("--kubeconfig and --context need --live.")
    settings = load_settings(config, problems)
    snapshot = settings.snapshot if settings and not files else None
    observer = live_observer(kubeconfig, context) if live else None
    rendering = Inputs(settings, files, observer, snapshot, keep_going).render(problems)
    update, extra = prepare_output(rendering, output, snapshot if live else None, problems)
    if not check:
        update.carry_out(extra)
    report(problems)
    click.echo(describe(update, extra, len(rendering.entries), written=not check))
    return DIFFERENCES if check and update else 0

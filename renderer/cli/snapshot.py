"""`pfgitops snapshot`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli import progress
from renderer.cli.command import Command
from renderer.cli.options import PATH, cluster_options, config_option, keep_going_option

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops snapshot
  kubectl get nodes,services,ingresses,configmaps -A -o json | pfgitops snapshot -f -
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@click.option(
    "-f", "--file", "files", type=PATH, multiple=True, help="A `kubectl get` dump, or -, in place of the cluster."
)
@cluster_options
@config_option
@click.option("-o", "--output", type=PATH, metavar="FILE", help="[default: the settings' snapshot, or standard output]")
@keep_going_option
def snapshot(
    *,
    problems: "Problems",
    files: tuple[Path, ...],
    kubeconfig: Path | None,
    context: str | None,
    config: Path | None,
    output: Path | None,
    keep_going: bool,
) -> None:
    """Refresh the snapshot of the cluster, and write no fragments."""
    from renderer.cli.console import print_result, report
    from renderer.cluster.manifests import read_manifests
    from renderer.cluster.snapshot import snapshot_text
    from renderer.errors import counted
    from renderer.files import has_content, replace_files
    from renderer.project.rendering import Observer, RenderInputs, live_observer
    from renderer.project.settings import load_settings

    if files and (kubeconfig or context):
        raise click.UsageError("-f is read in place of the cluster, so --kubeconfig and --context do not apply.")
    settings = load_settings(config, problems)
    path = None if str(output) == "-" else output or (settings.snapshot if settings else None)
    with progress.paused():  # a credential plugin may prompt
        observer: Observer = (
            (lambda found, *_: read_manifests(files, found)) if files else live_observer(kubeconfig, context)
        )
    observed = RenderInputs(settings, (), observer, path, keep_going).render(problems).observed
    content = snapshot_text(observed).encode()
    report(problems)
    if path is None:
        print_result(content, nl=False)
        return
    current = has_content(path, content)
    replace_files({} if current else {path: content})
    print_result(f"{path}: {counted(len(observed.objects), 'object')}, {'unchanged' if current else 'written'}.")

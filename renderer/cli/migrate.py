"""`pfgitops migrate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli import progress
from renderer.cli.command import Command
from renderer.cli.options import PATH, cluster_options

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops migrate                                from the cluster
  pfgitops migrate --config-xml backup.xml        also tries the first plan on a backup
  pfgitops migrate -f values.yaml --live          Helm values, and the rest from the cluster
  kubectl get nodes,services,ingresses,configmaps -A -o json | pfgitops migrate -f -
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@click.option("-f", "--file", "files", type=PATH, multiple=True, help="Objects or Helm values: a file, a folder or -.")
@click.option("--live", is_flag=True, help="Read the cluster too. [default with no -f]")
@cluster_options
@click.option("--controller-id", metavar="ID", help="The owner's name. [default: the controller's]")
@click.option("--config-xml", type=PATH, metavar="FILE", help="A backup of the firewall, to check against. Only read.")
@click.option("-o", "--output", type=PATH, metavar="DIR", help="The folder for the fragments. [default: rendered]")
@click.option("--config", type=PATH, metavar="FILE", help="The settings file to write. [default: pfgitops.yaml]")
def migrate(
    *,
    problems: "Problems",
    files: tuple[Path, ...],
    live: bool,
    kubeconfig: Path | None,
    context: str | None,
    controller_id: str | None,
    config_xml: Path | None,
    output: Path | None,
    config: Path | None,
) -> None:
    """Move over from kubernetes-pfsense-controller: write settings and claims, and list what will differ."""
    from renderer.cli.console import print_result, report
    from renderer.files import write_new
    from renderer.migration.inputs import MigrationInputs
    from renderer.migration.migration import MigrateOptions, Migrator
    from renderer.project.location import DEFAULT_OUTPUT, chosen_output, settings_file
    from renderer.pusher.targets.file import FileTarget

    if (kubeconfig or context) and files and not live:
        raise click.UsageError("with -f, --kubeconfig and --context need --live.")
    if "-" in map(str, (config_xml, output, config)):
        raise click.UsageError("only -f can be -. Give --config-xml, -o and --config a path.")
    settings = settings_file(config, search=False) or Path("pfgitops.yaml")
    folder = chosen_output(output) or settings.parent / DEFAULT_OUTPUT
    options = MigrateOptions(settings, folder, controller_id, FileTarget(config_xml).read() if config_xml else None)
    inputs = MigrationInputs()
    if live or not files:
        from renderer.cluster.api import Api

        with progress.paused():  # a credential plugin may prompt
            api = Api(kubeconfig, context)
        inputs.read_cluster(api, problems)
    inputs.read_files(files, problems)
    migration = Migrator(inputs, options, problems).prepare()
    written = write_new(migration.files, "Delete it or move it away.")
    report(problems)
    print_result(migration.describe(written))

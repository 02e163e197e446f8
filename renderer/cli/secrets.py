"""`pfgitops secrets`."""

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
  pfgitops secrets -o /tmp/tls && pfgitops apply --secrets-dir /tmp/tls
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@click.argument("folder", metavar="[DIR]", type=PATH, required=False)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    required=True,
    help="Where to write NAMESPACE/NAME/tls.crt and tls.key.",
)
@click.option("--rev", metavar="REV", help="Read the fragments from this commit. [default: the work tree]")
@cluster_options
def secrets(
    *,
    problems: "Problems",
    folder: Path | None,
    output: Path,
    rev: str | None,
    kubeconfig: Path | None,
    context: str | None,
) -> None:
    """Fetch the TLS Secrets that the fragments name, for --secrets-dir."""
    from renderer.cli.console import print_result
    from renderer.cli.pushing import load_fragments
    from renderer.cluster.api import Api
    from renderer.cluster.tls_secrets import copy_secrets
    from renderer.errors import counted
    from renderer.services.certs.kinds import secret_names

    names = secret_names(load_fragments(folder, rev, problems).entries.values())
    output.mkdir(0o700, parents=True, exist_ok=True)
    if names:
        with progress.paused():  # a credential plugin may prompt
            api = Api(kubeconfig, context)
        copy_secrets(api, names, output, problems)
    problems.stop_on_errors()
    print_result(f"{output}: {counted(len(names), 'Secret')} written.")

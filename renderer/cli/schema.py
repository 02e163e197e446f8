"""`pfgitops schema`."""

from typing import TYPE_CHECKING

import click

from renderer.cli.command import Command

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops schema > .schemas/settings.json               for pfgitops.yaml
  pfgitops schema resources > .schemas/resources.json    for the data of a declarative ConfigMap
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@click.argument("subject", type=click.Choice(["settings", "resources"]), default="settings")
def schema(*, problems: "Problems", subject: str) -> None:  # noqa: ARG001 - every command is given the problems
    """Print the JSON Schema of the settings or of declarative resources."""
    from renderer.cli.console import print_result
    from renderer.project.schema import schema_text

    print_result(schema_text(subject), nl=False)

"""`pfgitops explain`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.command import Command
from renderer.cli.options import PATH, config_option, files_option, from_option

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops explain https://shop.example.com/api    where a request ends up
  pfgitops explain shop.example.com --from wan     and which rule lets it in
  pfgitops explain shop.example.com                a name's addresses and rules
  pfgitops explain haproxy/backends/web            where an entry comes from
  pfgitops explain 'Ingress apps/shop'             what an object gives, or why nothing
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@click.argument("words", metavar="NAME_OR_URL", nargs=-1, required=True)
@from_option
@click.option("--config-xml", type=PATH, metavar="FILE", help="Take the firewall from this backup, not from the facts.")
@files_option
@config_option
def explain(
    *,
    problems: "Problems",
    words: tuple[str, ...],
    origin: str | None,
    config_xml: Path | None,
    files: tuple[Path, ...],
    config: Path | None,
) -> None:
    """Say where a host name, URL, entry or object leads.

    It renders in memory, from the manifests and the snapshot. Neither the cluster nor the firewall is needed.
    """
    from renderer.cli.console import print_result
    from renderer.errors import escape_for_log
    from renderer.explain.entrance import Entrance
    from renderer.explain.index import Rendered
    from renderer.explain.query import explain_query
    from renderer.project.rendering import RenderInputs
    from renderer.project.settings import load_settings

    settings = load_settings(config, problems)
    snapshot = settings.snapshot if settings and not files else None
    rendered = Rendered.of(RenderInputs(settings, files, snapshot=snapshot), problems)
    entrance = Entrance(origin, config_xml, settings, problems)
    print_result("\n".join(map(escape_for_log, explain_query(" ".join(words).strip(), rendered, entrance))))
    problems.stop_on_errors()

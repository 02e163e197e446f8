"""The command line: one thin module for each command."""

import click

from renderer.cli.apply import apply
from renderer.cli.import_ import import_
from renderer.cli.plan import plan
from renderer.cli.render import render
from renderer.cli.snapshot import snapshot
from renderer.cli.status import status

_EXAMPLES = """\b
Examples:
  pfgitops render --live        cluster and manifests to fragments
  pfgitops plan                 what would change on the firewall
  pfgitops apply                apply the committed fragments

\b
Exit codes:
  0 done    1 failed, nothing changed    2 bad usage
  3 differences found    4 a guard refused    5 state unknown: look
"""


@click.group(
    commands=[render, snapshot, plan, apply, status, import_],
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="pfgitops")
def main() -> None:
    """Keep pfSense's HAProxy, DNS and BGP settings in step with Kubernetes, through reviewed commits."""

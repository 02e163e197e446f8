"""The command line: one thin module for each command."""

import gc
from importlib import import_module
from importlib.util import find_spec

import click

# Each command, in the order of a working day, with the module that holds it under the same name.
_COMMANDS = {
    name: "import_" if name == "import" else name
    for name in (
        "init",
        "render",
        "snapshot",
        "diff",
        "explain",
        "plan",
        "apply",
        "status",
        "import",
        "migrate",
        "schema",
    )
}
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


class _Commands(click.Group):
    def list_commands(self, _ctx: click.Context, /) -> list[str]:
        return [name for name, module in _COMMANDS.items() if find_spec(f"{__name__}.{module}")]

    def get_command(self, _ctx: click.Context, name: str, /) -> click.Command | None:
        module = _COMMANDS.get(name)
        return getattr(import_module(f"{__name__}.{module}"), module) if module else None


@click.group(
    cls=_Commands,
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="pfgitops")
def main() -> None:
    """Keep pfSense's HAProxy, DNS and BGP settings in step with Kubernetes, through reviewed commits."""
    gc.set_threshold(100_000)  # a run builds large trees with no cycles, which the collector would only walk again

"""The command line: one thin module for each command."""

import atexit
import gc

import click

from renderer.cli import (
    apply,
    diff,
    explain,
    exposure,
    facts,
    forge,
    import_,
    init,
    migrate,
    plan,
    release,
    render,
    schema,
    secrets,
    snapshot,
    status,
    sync,
)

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


class _OrderedGroup(click.Group):
    def list_commands(self, _ctx: click.Context, /) -> list[str]:
        """The commands in the order given, which is that of a working day."""
        return list(self.commands)


@click.group(
    cls=_OrderedGroup,
    commands=[
        *(init.init, render.render, snapshot.snapshot, diff.diff, explain.explain, exposure.exposure),
        *(secrets.secrets, facts.facts, forge.forge),
        *(plan.plan, apply.apply, sync.sync),
        *(status.status, release.release, import_.import_, migrate.migrate, schema.schema),
    ],
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="pfgitops")
@click.option("-v", "--verbose", is_flag=True, help="The same as after the command.")
def main(**_flags: bool) -> None:
    """Keep pfSense's HAProxy, DNS, rules and BGP in step with Kubernetes, through reviewed commits."""
    # A run builds large trees with no cycles, which the collector would only walk again, and twice more at the end.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)

"""`pfgitops import`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.command import Command
from renderer.cli.options import PATH, TargetOptions, target_options

if TYPE_CHECKING:
    from renderer.errors import Problems

_NAMESPACE = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_EXAMPLES = """\b
Examples:
  pfgitops import -o manifests/imported                    from the firewall in PFSENSE_URL
  pfgitops import -o manifests --config-xml backup.xml     from a backup
  pfgitops render && pfgitops plan --adopt                 afterwards: only ownership changes
"""


@click.command("import", cls=Command, epilog=_EXAMPLES)
@click.option("-o", "--output", type=PATH, metavar="DIR", required=True, help="The folder for the ConfigMaps.")
@click.option("-n", "--namespace", metavar="NAME", default="default", show_default=True, help="Their namespace.")
@target_options
def import_(*, problems: "Problems", output: Path, namespace: str, target: TargetOptions) -> None:
    """Turn hand-made HAProxy entries and host overrides into ConfigMaps. Overwrites nothing."""
    from renderer.cli.console import print_result, report
    from renderer.cli.pushing import choose_targets
    from renderer.files import write_new
    from renderer.importer.advice import summary, warn_about
    from renderer.importer.candidates import find_candidates
    from renderer.importer.manifests import manifest_files
    from renderer.importer.rehearsal import rehearse

    _check_usage(output, namespace, target.firewalls)
    state = choose_targets(target, problems)[0].read()
    candidates = find_candidates(state.config)
    rehearse(candidates, state)
    manifests = manifest_files((candidate for candidate in candidates if not candidate.objections), namespace)
    files = {output / name: content for name, content in manifests.items()}
    written = write_new(files, "Move it away, or give -o another folder.")
    warn_about(candidates, problems)
    report(problems)
    print_result(summary(candidates, output, written))


def _check_usage(output: Path, namespace: str, firewalls: tuple[str, ...]) -> None:
    if len(set(firewalls)) > 1:
        raise click.UsageError("import reads one firewall. Give --firewall once.")
    if str(output) == "-" or output.is_file():
        raise click.UsageError(f"-o: {str(output)!r} is not a folder. Give one, such as manifests/imported.")
    if not re.fullmatch(_NAMESPACE, namespace):
        raise click.UsageError(f"--namespace: {namespace!r} is not valid. Use up to 63 of a-z, 0-9 and inner '-'.")

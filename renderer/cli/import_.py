"""`pfgitops import`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.command import Command
from renderer.cli.options import PATH, TargetOptions, target_options

if TYPE_CHECKING:
    from renderer.errors import Problems
    from renderer.pusher.model import FirewallState

_NAMESPACE = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_EXAMPLES = """\b
Examples:
  pfgitops import -o manifests/imported                    from the firewall in PFSENSE_URL
  pfgitops import -o manifests --config-xml backup.xml     from a backup
  pfgitops render && pfgitops plan --adopt                 afterwards: only ownership changes
  pfgitops import haproxy/backends/web                     keep a fix that was made in the GUI
"""


@click.command("import", cls=Command, epilog=_EXAMPLES)
@click.argument("entries", metavar="[ENTRY]...", nargs=-1)
@click.option("-o", "--output", type=PATH, metavar="DIR", help="The folder for the ConfigMaps.")
@click.option("-n", "--namespace", metavar="NAME", help="Their namespace. [default: one that the policy trusts]")
@target_options
def import_(
    *, problems: "Problems", entries: tuple[str, ...], output: Path | None, namespace: str | None, target: TargetOptions
) -> None:
    """Turn hand-made entries into ConfigMaps.

    It takes HAProxy entries, host overrides, virtual IPs, rules and forwards.

    With ENTRY, bring an edit that was made on the firewall into the manifest that declares that entry.
    """
    from renderer.cli.console import print_result, report
    from renderer.cli.pushing import choose_targets

    _check_usage(entries, output, namespace, target.firewalls)
    state = choose_targets(target, problems)[0].read()
    result = _hand_made(state, output, namespace, problems) if output else _drifted(state, entries, problems)
    report(problems)
    print_result(result)


def _hand_made(state: "FirewallState", output: Path, namespace: str | None, problems: "Problems") -> str:
    from renderer.errors import PfgitopsError, Problems, Where
    from renderer.files import write_new
    from renderer.importer.advice import summary, warn_about
    from renderer.importer.candidates import drifted_entries, find_candidates
    from renderer.importer.manifests import manifest_files
    from renderer.importer.placement import choose_namespace, unused_examples
    from renderer.importer.rehearsal import rehearse
    from renderer.project.settings import Settings, load_settings

    settings = Settings()
    with suppress(PfgitopsError):  # `render` reports what is wrong with them
        settings = load_settings(None, Problems()) or settings
    candidates = find_candidates(state.config)
    rehearse(candidates, state)
    kept = [candidate for candidate in candidates if not candidate.objections]
    manifests = manifest_files(kept, choose_namespace(namespace, settings, problems))
    files = {output / name: content for name, content in manifests.items()}
    written = write_new(files, "Move it away, or give -o another folder.")
    examples = unused_examples(settings, state.config) if kept else []
    for path in examples:
        path.unlink()
    warn_about(candidates, problems)
    for name in drifted_entries(state.config, settings.owner):
        Where(problems, subject=name).warn(f"was edited on the firewall. To keep that, run `pfgitops import {name}`.")
    return summary(candidates, output, written, examples)


def _drifted(state: "FirewallState", entries: tuple[str, ...], problems: "Problems") -> str:
    from renderer.errors import PfgitopsError, Problems, escape_for_log
    from renderer.files import replace_files
    from renderer.importer.drift import DriftImport
    from renderer.project.rendering import RenderInputs
    from renderer.project.settings import load_settings

    settings = load_settings(None, problems)
    rendering = RenderInputs(settings, snapshot=settings.snapshot if settings else None).render(Problems())
    drift, lines = DriftImport(rendering, state.config), []
    for name in dict.fromkeys(entries):
        try:
            lines.append(drift.take(name))
        except PfgitopsError as error:
            problems += error.problems
    problems.stop_on_errors()
    replace_files(drift.files())
    if drift.texts:
        lines.append("Next: read `git diff` (raw text may hold passwords), then `pfgitops render`, commit and apply.")
    return "\n".join(map(escape_for_log, lines))


def _check_usage(
    entries: tuple[str, ...], output: Path | None, namespace: str | None, firewalls: tuple[str, ...]
) -> None:
    if not (entries or output):
        raise click.UsageError("Give -o DIR for the hand-made entries, or name an entry that has drifted.")
    if entries and (output or namespace):
        raise click.UsageError("An ENTRY is edited where it is declared, so it takes neither -o nor --namespace.")
    if len(set(firewalls)) > 1:
        raise click.UsageError("import reads one firewall. Give --firewall once.")
    if output and (str(output) == "-" or output.is_file()):
        raise click.UsageError(f"-o: {str(output)!r} is not a folder. Give one, such as manifests/imported.")
    if namespace is not None and not re.fullmatch(_NAMESPACE, namespace):
        raise click.UsageError(f"--namespace: {namespace!r} is not valid. Use up to 63 of a-z, 0-9 and inner '-'.")

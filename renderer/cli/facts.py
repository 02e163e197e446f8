"""`pfgitops facts`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.command import Command
from renderer.cli.options import PATH, TargetOptions, config_option, target_options

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops facts -o facts.json              then commit it, and put `facts: facts.json` in the settings
  pfgitops facts --config-xml backup.xml    from a backup file
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@target_options
@config_option
@click.option("-o", "--output", type=PATH, metavar="FILE", help="[default: the settings' facts, or standard output]")
def facts(*, problems: "Problems", target: TargetOptions, config: Path | None, output: Path | None) -> None:
    """Write what `diff` must know of the firewall.

    The file holds no secrets and none of this repository's entries. Commit it like the snapshot.
    """
    from renderer.cli.console import print_result
    from renderer.cli.pushing import choose_targets
    from renderer.errors import fatal
    from renderer.facts.extract import extract_facts
    from renderer.facts.file import facts_file, read_facts
    from renderer.files import has_content, read_bytes, replace_files
    from renderer.fragments.layout import MARKER, read_json_file
    from renderer.project.location import chosen_output
    from renderer.project.settings import Settings, load_settings

    if len(set(target.firewalls)) > 1:
        raise click.UsageError("The facts are those of one firewall. Give --firewall once.")
    settings = load_settings(config, problems) or Settings()
    path = None if str(output) == "-" else output or settings.facts
    if path and target.config_xml and path.resolve() == target.config_xml.resolve():
        raise fatal("is the backup that is read. Give -o another file.", path)
    marker = (chosen_output(None) or settings.output) / MARKER
    owner = read_json_file(read_bytes(marker), marker)["owner"] if marker.exists() else settings.owner
    (firewall,) = choose_targets(target, problems)
    found = extract_facts(firewall.read().config, owner)
    if "interfaces" not in found.config:
        raise fatal("has no interfaces. Use a backup of the whole configuration.", firewall.name)
    content = facts_file(found)
    read_facts(content, path or firewall.name)  # what could not be read back is not written
    if path is None:
        print_result(content, nl=False)
        return
    current = has_content(path, content)
    replace_files({} if current else {path: content})
    is_named = settings.facts and settings.facts.resolve() == path.resolve()
    advice = "" if is_named else " Name it under `facts` in the settings, and commit both."
    print_result(f"{path}: {'unchanged' if current else 'written'}.{advice}")

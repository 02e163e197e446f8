"""`pfgitops init`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from renderer.cli.command import Command

if TYPE_CHECKING:
    from renderer.errors import Problems

_EXAMPLES = """\b
Examples:
  pfgitops init firewall && cd firewall && pfgitops render
  pfgitops init --source https://git.example.com/pfgitops.git@COMMIT
"""


@click.command(cls=Command, epilog=_EXAMPLES)
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path, file_okay=False), default=".")
@click.option(
    "--source", metavar="URL@COMMIT", help="The pfgitops that the workflows install. [default: where this one is from]"
)
def init(*, problems: "Problems", folder: Path, source: str | None) -> None:
    """Start a repository: settings, an example, RBAC and GitHub workflows. Overwrites nothing."""
    from renderer.cli.console import print_result, report
    from renderer.errors import Where, counted
    from renderer.project.install_pin import installed_source, parse_source
    from renderer.project.scaffold import (
        INSTALLER,
        enclosing_repository,
        files_for_folder,
        starter_files,
        write_missing,
    )

    try:
        pin = installed_source() if source is None else parse_source(source)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--source") from None
    files = files_for_folder(folder, starter_files(pin))
    written = write_missing(folder, files)
    installer = Where(problems, str(folder / INSTALLER))
    if INSTALLER in written and not pin:
        installer.warn(
            "where this pfgitops came from is not known, so the workflows cannot install it yet. "
            "Fill in `url` with its git address and `commit` with a full commit id."
        )
    elif INSTALLER not in written and source:
        installer.warn("exists, so --source has no effect. Edit its `url` and `commit`.")
    if root := enclosing_repository(folder):
        Where(problems, str(folder)).warn(
            f"lies inside the repository {root}, and GitHub runs only the workflows at a repository's root. "
            "Run `git init -b main` in it."
        )
    report(problems)
    for name in files:
        path = (folder / name).as_posix()
        print_result(f"+ {path}" if name in written else f"= {path} (exists, and is kept)")
    if pin and INSTALLER in written:
        print_result(f"The workflows install {pin}.")
    print_result(f"{counted(len(written), 'file')} written. Next: edit pfgitops.yaml, then run `pfgitops render`.")

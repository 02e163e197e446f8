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
  pfgitops init --apply pull
  pfgitops init --forge gitea
  pfgitops init --source https://git.example.com/pfgitops.git@COMMIT
"""
_ONLY_PULLING = (
    "Gitea and Forgejo cannot keep a secret from pull requests, so any branch could read the firewall's password. "
    "They apply by pulling, with `pfgitops sync`."
)


@click.command(cls=Command, epilog=_EXAMPLES)
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path, file_okay=False), default=".")
@click.option(
    "--forge",
    type=click.Choice(["github", "gitea", "gitlab"]),
    default="github",
    show_default=True,
    help="Where the repository is hosted. For Forgejo, give gitea.",
)
@click.option(
    "--apply",
    "way",
    type=click.Choice(["push", "pull"]),
    help="Whether a CI job applies, or `pfgitops sync` on a host of yours. [default: push, but pull for gitea]",
)
@click.option(
    "--source", metavar="URL@COMMIT", help="The pfgitops that the workflows install. [default: where this one is from]"
)
def init(*, problems: "Problems", folder: Path, forge: str, way: str | None, source: str | None) -> None:
    """Start a repository: settings, an example, RBAC and CI jobs. Overwrites nothing."""
    from renderer.cli.console import print_result, report
    from renderer.errors import Where, counted
    from renderer.project.install_pin import installed_source, parse_source
    from renderer.project.scaffold import (
        LAYERS,
        enclosing_repository,
        files_for_folder,
        installer_path,
        leftover_jobs,
        starter_files,
        write_missing,
    )

    can_push = (forge, "push") in LAYERS
    if way == "push" and not can_push:
        raise click.BadParameter(f"{_ONLY_PULLING} Give `--apply pull`.", param_hint="--apply")
    try:
        pin = installed_source() if source is None else parse_source(source)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--source") from None
    files = files_for_folder(folder, starter_files(pin, forge, way or ("push" if can_push else "pull")))
    written = write_missing(folder, files)
    script = installer_path(forge)
    installer = Where(problems, str(folder / script))
    if script in written and not pin:
        installer.warn(
            "where this pfgitops came from is not known, so the workflows cannot install it yet. "
            "Fill in `url` with its git address and `commit` with a full commit id."
        )
    elif script not in written and source:
        installer.warn("exists, so --source has no effect. Edit its `url` and `commit`.")
    for job in leftover_jobs(folder, files):
        Where(problems, str(job)).warn("belongs to another set-up, and may still run. Delete it, and its secrets.")
    if root := enclosing_repository(folder):
        Where(problems, str(folder)).warn(
            f"lies inside the repository {root}, and a forge runs only the workflows at a repository's root. "
            "Run `git init -b main` in it."
        )
    report(problems)
    for name in files:
        path = (folder / name).as_posix()
        print_result(f"+ {path}" if name in written else f"= {path} (exists, and is kept)")
    if pin and script in written:
        print_result(f"The workflows install {pin}.")
    if not can_push:
        print_result(_ONLY_PULLING)
    print_result(f"{counted(len(written), 'file')} written. Next: edit pfgitops.yaml, then run `pfgitops render`.")

"""Options that several commands take, and the way that a command gets a group of them as one typed object."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from renderer.pusher.planning.options import PlanOptions

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, allow_dash=True, readable=False)
SERVICE_NAMES = ("certs", "haproxy", "unbound", "dnsmasq", "frr", "openbgpd", "filter", "vip")


@dataclass(frozen=True)
class TargetOptions:
    """The flags that choose a config.xml file or live firewalls."""

    config_xml: Path | None
    firewalls: tuple[str, ...]


def pass_options(parameter: str, options_class: type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Pass a command the flags that are fields of a dataclass as one instance of it, named `parameter`.

    A new flag is a `click.option` and a field of the same name. A field that the command has no flag for keeps its
    default.
    """

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def call(**flags: Any) -> Any:
            given = {field.name: flags.pop(field.name) for field in fields(options_class) if field.name in flags}
            return command(**flags, **{parameter: options_class(**given)})

        return call

    return decorate


def _together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """Several decorators as one, in the order in which they would be written."""

    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


config_option = click.option(
    "--config", type=PATH, metavar="FILE", help="The settings, or the controller's ConfigMap. [default: pfgitops.yaml]"
)
files_option = click.option(
    "-f", "--file", "files", type=PATH, multiple=True, help="A file, a folder or -, in place of sources and snapshot."
)
cluster_options = _together(
    click.option(
        "--kubeconfig", type=PATH, metavar="FILE", help="[default: KUBECONFIG, ~/.kube/config, or in-cluster]"
    ),
    click.option("--context", metavar="NAME", help="The kubeconfig's context to use."),
)
from_option = click.option(
    "--from", "origin", metavar="INTERFACE", help="Where connections arrive: `internet`, or an interface such as lan."
)
keep_going_option = click.option("--keep-going", is_flag=True, help="Set aside objects that are in error; do the rest.")
target_options = _together(
    click.option(
        "--config-xml", type=PATH, metavar="FILE", help="Work on this backup file in place of a live firewall."
    ),
    click.option("--firewall", "firewalls", metavar="NAME", multiple=True, help="Use the login in PFSENSE_<NAME>_*."),
    pass_options("target", TargetOptions),
)
scope_options = _together(
    click.argument("folder", metavar="[DIR]", type=PATH, required=False),
    target_options,
    click.option("--only", type=click.Choice(SERVICE_NAMES), multiple=True, help="Leave the other services alone."),
    click.option(
        "--skip", metavar="ENTRY", multiple=True, help="Leave this entry alone, such as haproxy/backends/web."
    ),
    click.option(
        "--secrets-dir",
        type=click.Path(path_type=Path, exists=True, file_okay=False),
        metavar="DIR",
        help="Fill certificates from the Secrets that `pfgitops secrets` wrote here.",
    ),
    click.option("--take-over", metavar="OWNER", multiple=True, help="Take all of this other owner's entries."),
)
plan_options = _together(
    scope_options,
    click.option("--adopt", is_flag=True, help="Take charge of hand-made entries that have a wanted name."),
    click.option(
        "--allow-deletes", is_flag=True, help="Allow many deletions, or deleting an adopted entry or a last server."
    ),
    click.option("--overwrite-drift", is_flag=True, help="Undo edits that were made to our entries on the firewall."),
    click.option(
        "--allow-older", is_flag=True, help="Allow a commit that is older than the one last applied, or undoes it."
    ),
    click.option("--allow-pending", is_flag=True, help="Restart a service that has saved but unapplied GUI edits."),
    click.option(
        "--allow-exposure",
        is_flag=True,
        help="Allow opening the GUI's or SSH's port to the internet, or forwarding it.",
    ),
    pass_options("options", PlanOptions),
)

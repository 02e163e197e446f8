"""Fitting imported ConfigMaps into the repository: a namespace that its policy trusts, and no example in their way."""

from pathlib import Path

from renderer.errors import Problems, Where
from renderer.files import has_content, read_bytes, templates_folder
from renderer.plugins.policy.permit import is_trusted_namespace
from renderer.project.settings import Settings
from renderer.pusher.ledger import read_ledger
from renderer.services.haproxy.kinds import BACKEND
from renderer.shapes import Record

_EXAMPLE, _EXAMPLE_ENTRY = "edge.yaml", (BACKEND.folder, "ingress")


def choose_namespace(given: str | None, settings: Settings, problems: Problems) -> str:
    """The given namespace; or else `default`, unless the policy trusts only another."""
    names = [given] if given else ["default", *(pattern for pattern in settings.policy or {} if "*" not in pattern)]
    if trusted := next((name for name in names if is_trusted_namespace(settings.policy, name)), None):
        return trusted
    Where(problems).warn(
        f"the policy does not trust the namespace {names[0]!r}, so `render` may refuse these entries. "
        "Give --namespace one that has `trusted: true`."
    )
    return names[0]


def unused_examples(settings: Settings, config: Record) -> list[Path]:
    """The example that `init` wrote, if it was neither edited nor applied. It would be added beside the import."""
    if any(_EXAMPLE_ENTRY in ledger.entries for ledger in read_ledger(config).values()):
        return []
    example = read_bytes(templates_folder() / "init" / "common" / "manifests" / _EXAMPLE)
    return [source / _EXAMPLE for source in settings.sources if has_content(source / _EXAMPLE, example)]

"""`--refresh`: render from the cluster in a private checkout, and propose the result."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from renderer.cluster.snapshot import snapshot_text
from renderer.errors import Problems, fatal
from renderer.forge.model import Forge
from renderer.forge.refresh import propose
from renderer.fragments.folder import compare_folder
from renderer.project.rendering import RenderInputs, live_observer
from renderer.sync.checkout import Checkout


@dataclass
class Refresher:
    """Proposes what has changed in the cluster. The forge is asked only when the commit or the rendering is new."""

    forge: Forge
    config: Path | None
    kubeconfig: Path | None
    context: str | None
    _proposed: object = None

    def refresh(self, checkout: Checkout, problems: Problems) -> str:
        """Keep the refresh request, and say what was done; nothing if the forge was not asked."""
        file, settings = checkout.settings_file(self.config), checkout.settings(self.config, problems)
        if settings.snapshot is None:
            raise fatal("names no `snapshot`, so nothing rendered from the cluster could be checked. Set one.", file)
        observer = live_observer(self.kubeconfig, self.context)
        inputs = RenderInputs(settings, observer=observer, snapshot=settings.snapshot, keep_going=True)
        rendering = inputs.render(problems)
        files = rendering.files()
        if self._proposed == (checkout.commit.id, files):
            return ""
        snapshot = {settings.snapshot: snapshot_text(rendering.observed).encode()}
        compare_folder(settings.output, files, problems).write(snapshot)
        place = {"GIT_DIR": checkout.root / ".git", "GIT_WORK_TREE": checkout.root, "PFGITOPS_CONFIG": file}
        with _variables(place | ({"PFGITOPS_OUTPUT": settings.output} if os.environ.get("PFGITOPS_OUTPUT") else {})):
            proposal = propose(self.forge, checkout.clone.branch, problems, scheduled=True)
        self._proposed = checkout.commit.id, files
        return proposal.message


@contextmanager
def _variables(paths: dict[str, Path]) -> Iterator[None]:
    """Point git and the review at the checkout. Entering it would let it answer for every relative path."""
    before = {name: os.environ[name] for name in paths if name in os.environ}
    os.environ.update({name: str(path) for name, path in paths.items()})
    try:
        yield
    finally:
        for name in paths:
            del os.environ[name]
        os.environ.update(before)

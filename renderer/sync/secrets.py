"""The TLS Secrets that a commit names, for as long as one round takes."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from renderer.errors import PfgitopsError, Problems, Where
from renderer.fragments.reader import Fragments
from renderer.services.certs.kinds import secret_names


@dataclass(frozen=True)
class Secrets:
    """Their folder, and a digest of what it holds. Both are empty if there are none, or they cannot be had."""

    folder: Path | None = None
    digest: str = ""


@contextmanager
def named_secrets(
    fragments: Fragments, given: Path | None, kubeconfig: Path | None, context: str | None, problems: Problems
) -> Iterator[Secrets]:
    """The Secrets in the given folder, or else those in the cluster. Without a cluster, the rest can be applied."""
    names = secret_names(fragments.entries.values())
    if given or not names:
        yield Secrets(given, _digest(given, names) if given else "")
        return
    with tempfile.TemporaryDirectory(prefix="pfgitops-") as name:
        folder = Path(name)
        try:
            _fetch(names, folder, kubeconfig, context, problems)
        except PfgitopsError as error:
            fix = "Give this host access to the cluster, or use --secrets-dir."
            Where(problems).warn(f"the Secrets cannot be fetched, so no certificate is renewed. {fix}\n{error}")
            secrets = Secrets()
        else:
            problems.stop_on_errors()
            secrets = Secrets(folder, _digest(folder, names))
        yield secrets


def _fetch(names: list[str], folder: Path, kubeconfig: Path | None, context: str | None, problems: Problems) -> None:
    from renderer.cluster.api import Api  # noqa: PLC0415 - urllib3 is slow to import
    from renderer.cluster.tls_secrets import copy_secrets  # noqa: PLC0415

    copy_secrets(Api(kubeconfig, context), names, folder, problems)


def _digest(folder: Path, names: list[str]) -> str:
    files = (file for name in names for file in sorted((folder / name).glob("tls.*")))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()

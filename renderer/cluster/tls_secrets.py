"""Fetching TLS Secrets by name, and saving them where only this user can read them."""

import base64
import tempfile
from http import HTTPStatus
from pathlib import Path

from renderer.cluster.api import Api, ApiError
from renderer.errors import Problems, Where
from renderer.pfsense import tree

_FILES = ("tls.crt", "tls.key")


def copy_secrets(api: Api, secrets: list[str], root: Path, problems: Problems) -> None:
    """Save those of these Secrets that can be had."""
    for secret in secrets:
        if files := _fetch(api, secret, Where(problems, subject=f"Secret {secret}")):
            _save(root, secret, files)


def _fetch(api: Api, secret: str, where: Where) -> dict[str, bytes]:
    """The chain and the key of the Secret `NAMESPACE/NAME`, by file name; nothing if it is at fault."""
    namespace, name = secret.split("/")
    refusals: dict[int, str] = {
        HTTPStatus.NOT_FOUND: "does not exist. Check its name, or wait until its certificate is issued.",
        HTTPStatus.FORBIDDEN: f"may not be read. Give this user a Role in {namespace} with `get` on the Secret {name}.",
    }
    try:
        reply = api.get(f"/api/v1/namespaces/{namespace}/secrets/{name}", {})
    except ApiError as error:
        if error.status not in refusals:
            raise
        where.error(refusals[error.status])
        return {}
    files = {file: base64.b64decode(tree.text(reply, "data", file)) for file in _FILES}
    if missing := [file for file, content in files.items() if not content]:
        where.error(f"has no {' and no '.join(missing)}. Name a TLS Secret, or wait until its certificate is issued.")
        return {}
    return files


def _save(root: Path, secret: str, files: dict[str, bytes]) -> None:
    """Write a Secret's files with mode 0600, whatever was there. Git is told to ignore the folder that they are in."""
    folder = root / secret
    for level in (root, folder.parent, folder):
        level.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as staging:
        for name, content in ({".gitignore": b"*\n"} | files).items():
            staged = Path(staging, name)
            staged.touch(0o600)
            staged.write_bytes(content)
            staged.replace(folder / name)

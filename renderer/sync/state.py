"""What sync remembers between runs, and the lock that keeps a second one out."""

import hashlib
import json
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path

from renderer.errors import PfgitopsError, fatal
from renderer.files import has_content, read_text, replace_files


@dataclass
class Failure:
    """An apply that failed, and the digests of what it depended on.

    `firewalls` is empty until they have been read at rest afterwards, since a rollback or an undo changes them too.
    """

    inputs: str
    secrets: str
    firewalls: str
    exit_code: int
    message: str


@dataclass
class State:
    """The content of `state.json`. `reported` is the commit and the result that the forge last took."""

    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    failure: Failure | None = None
    reported: list[str] = field(default_factory=list)


class Store:
    """The state folder. Each refused login is an empty file in it, which a person can delete."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "state.json"
        try:
            self.state = State(**json.loads(read_text(self._file))) if self._file.exists() else State()
            self.state.failure = Failure(**self.state.failure) if self.state.failure else None  # type: ignore[arg-type]
        except (ValueError, TypeError):
            raise fatal("is damaged. Check the firewall's login, then delete this file.", self._file) from None
        self.save()

    def save(self) -> None:
        """Write the state, if it has changed."""
        content = json.dumps(asdict(self.state), indent=2).encode()
        if not has_content(self._file, content):
            replace_files({self._file: content}, durable=True)

    def fingerprint(self, *values: object) -> str:
        """A digest that is salted and slow, since the values may be passwords."""
        return _scrypt(repr(values), self.state.salt)

    def refusal_file(self, *login: str) -> Path:
        """The file that exists if this login was refused."""
        return self._file.with_name(f"refused-login-{self.fingerprint(*login)}")


@lru_cache(maxsize=64)
def _scrypt(text: str, salt: str) -> str:
    return hashlib.scrypt(text.encode(), salt=salt.encode(), n=2**12, r=8, p=1, dklen=12).hex()


@contextmanager
def opened_store(git_folder: Path) -> Iterator[Store]:
    """A clone's state, for this process alone. The lock ends with the process, however that ends."""
    if sys.platform == "win32":
        raise PfgitopsError("sync does not run on Windows. Use WSL, or another host.")
    import fcntl  # noqa: PLC0415 - Windows lacks it

    folder = git_folder / "pfgitops"
    folder.mkdir(0o700, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PfgitopsError("another sync is running in this clone. Wait for it, or stop it.") from None
        yield Store(folder)

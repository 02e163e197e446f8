"""Real Gitea on loopback, offline and on SQLite, with no runner."""

import contextlib
import http.client
import itertools
import json
import os
import secrets
import signal
import socket
import subprocess
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

from tests.lab.control_plane import ApiError
from tests.lab.loopback import accepts, wait_until
from tests.lab.programs import require

_SETTINGS = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$50
[oauth2]
ENABLED = false
[actions]
DEFAULT_ACTIONS_URL = self
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron.update_checker]
ENABLED = false
"""


class User(NamedTuple):
    """An account, and a token that may do all that the account may."""

    name: str
    token: str


class Gitea:
    """Nothing is cleared between tests, so each user and repository gets a name of its own."""

    def __init__(self, root: Path) -> None:
        self._command = [require("gitea"), "--work-path", str(root), "--config", str(root / "app.ini")]
        self._env = {"PATH": os.environ["PATH"], "HOME": str(root), "USER": "git"}
        self._numbers = itertools.count(1)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        self.log = root / "gitea.log"
        (root / "app.ini").write_text(_SETTINGS.format(port=self._port))
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                [*self._command, "web"], cwd=root, env=self._env, stdout=log, stderr=log, start_new_session=True
            )
        try:
            wait_until(self._ready, "Gitea", timeout=120, interval=0.05)
        except BaseException:
            self.stop()
            raise

    def user(self, name: str) -> User:
        """Make an account whose name starts with `name`."""
        name = f"{name}{next(self._numbers)}"
        create = ["admin", "user", "create", "--username", name, "--email", f"{name}@example.com", "--admin=false"]
        login = ["--password", secrets.token_hex(8), "--must-change-password=false", "--access-token"]
        said = subprocess.check_output([*self._command, *create, *login], env=self._env, text=True)
        return User(name, next(line for line in said.splitlines() if "Access token" in line).split()[-1])

    def repository(self, owner: User, *writers: User) -> str:
        """Make an empty private repository, and return its OWNER/NAME."""
        settings = {"name": f"site{next(self._numbers)}", "private": True, "default_branch": "main"}
        name: str = self.request(owner, "POST", "user/repos", settings)["full_name"]
        for writer in writers:
            self.request(owner, "PUT", f"repos/{name}/collaborators/{writer.name}", {"permission": "write"})
        return name

    def remote(self, user: User, repository: str) -> str:
        """Return the URL with which git fetches and pushes as that user."""
        return f"http://{user.name}:{user.token}@127.0.0.1:{self._port}/{repository}.git"

    def request(self, user: User, method: str, path: str, body: object = None) -> Any:
        """Return the decoded answer from a path under /api/v1, or raise ApiError."""
        headers = {"Authorization": f"Bearer {user.token}", "Content-Type": "application/json"}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            connection.request(method, f"/api/v1/{path}", None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            answer = response.read().decode()
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise ApiError(response.status, f"{method} {path}: {answer}")
        return json.loads(answer or "null")

    def merge(self, user: User, repository: str, number: int, style: str = "squash") -> None:
        """Merge a pull request as a person would, once Gitea has checked it for conflicts."""
        path = f"repos/{repository}/pulls/{number}"
        wait_until(lambda: self.request(user, "GET", path)["mergeable"], f"{path} to be mergeable", 60, 0.1)
        self.request(user, "POST", f"{path}/merge", {"Do": style})

    def stop(self) -> None:
        """End Gitea, and the git processes that it keeps."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _ready(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError(f"Gitea ended: {self.log.read_text()[-2000:]}")
        return accepts(("127.0.0.1", self._port))

"""Running git, without the repository's hooks."""

import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from renderer.errors import PfgitopsError

LOCATING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# A clone may point these at files in its work tree.
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")


def run_git(
    folder: Path, *arguments: str, env: Mapping[str, str] | None = None, feed: str = "", timeout: float | None = None
) -> subprocess.CompletedProcess[bytes]:
    """How a command ended. With a `timeout` it runs in a session of its own, so ssh has no terminal to ask on."""
    try:
        process = subprocess.Popen(  # noqa: S603
            ["git", "--literal-pathspecs", "--no-optional-locks", *_NO_HOOKS, "-C", str(folder), *arguments],  # noqa: S607
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=git_environment(folder) if env is None else env,
            start_new_session=timeout is not None,
        )
    except OSError as error:
        raise PfgitopsError(f"git cannot be run: {error.strerror}. Install it.") from error
    with process:
        try:
            output, complaint = process.communicate(os.fsencode(feed), timeout)
        except subprocess.TimeoutExpired:
            output, complaint = b"", f"no answer in {timeout} s".encode()
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):  # on SIGTERM, git removes its lock files
                    (os.kill if timeout is None else os.killpg)(process.pid, signal.SIGTERM)
    return subprocess.CompletedProcess(process.args, process.returncode, output, complaint)


def repository_root(folder: Path) -> Path | None:
    """The nearest of a folder and its parents that holds `.git`."""
    here = folder.resolve()
    return next((path for path in (here, *here.parents) if (path / ".git").exists()), None)


def git_environment(folder: Path) -> dict[str, str]:
    """The environment for running git in a folder.

    What git sets for a hook holds only in the hook's working folder. So it is dropped where git can find the
    repository by itself, and spelt out in full elsewhere.
    """
    others = {name: value for name, value in os.environ.items() if name not in LOCATING_VARIABLES}
    given = {name: str(Path(os.environ[name]).resolve()) for name in LOCATING_VARIABLES if os.environ.get(name)}
    if not given or ("GIT_WORK_TREE" not in given and repository_root(folder)):
        return others
    return others | {"GIT_WORK_TREE": str(Path.cwd())} | given

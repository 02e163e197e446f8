"""Running git with nobody at the keyboard, and without the repository's hooks."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from renderer.errors import PfgitopsError

TIMEOUT_SECONDS = 300
# A clone may point these at files in its work tree.
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
_WITHHELD = ("PFSENSE_", "PFGITOPS_SECRET_", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def git(folder: Path, *arguments: str, failure: str | None = None) -> str:
    """A command's output. If it fails, `failure` is raised with git's own words; without one, the output is empty."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)}
    try:
        process = subprocess.Popen(  # noqa: S603
            ["git", *_NO_HOOKS, "-C", str(folder), *arguments],  # noqa: S607
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment | _NO_PROMPTS,
            start_new_session=True,  # so that ssh has no terminal to ask on
        )
    except OSError as error:
        raise PfgitopsError(f"git cannot be run: {error.strerror}. Install it.") from error
    with process:
        try:
            output, complaint = process.communicate(timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            output, complaint = b"", f"no answer in {TIMEOUT_SECONDS} s".encode()
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)  # on which git removes its lock files
    if process.returncode and failure:
        said = complaint.decode(errors="replace").strip()
        raise PfgitopsError(f"{failure}\ngit: {said}" if said else failure)
    return "" if process.returncode else os.fsdecode(output).removesuffix("\n")

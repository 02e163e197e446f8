"""Running git with nobody at the keyboard, and without the firewall's login or the secrets."""

import os
from pathlib import Path

from renderer.errors import PfgitopsError
from renderer.git import LOCATING_VARIABLES, run_git

TIMEOUT_SECONDS = 300
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
_WITHHELD = ("PFSENSE_", "PFGITOPS_SECRET_", *LOCATING_VARIABLES)


def git(folder: Path, *arguments: str, failure: str | None = None) -> str:
    """A command's output. If it fails, `failure` is raised with git's own words; without one, the output is empty."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)}
    done = run_git(folder, *arguments, env=environment | _NO_PROMPTS, timeout=TIMEOUT_SECONDS)
    if done.returncode and failure:
        said = done.stderr.decode(errors="replace").strip()
        raise PfgitopsError(f"{failure}\ngit: {said}" if said else failure)
    return "" if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

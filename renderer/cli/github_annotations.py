"""Problems as the workflow commands from which GitHub Actions makes annotations."""

import os
from pathlib import Path

from renderer.errors import Problem, escape_for_log

_IN_MESSAGES = {"%": "%25", "\n": "%0A"}
_IN_PROPERTIES = _IN_MESSAGES | {":": "%3A", ",": "%2C"}


def annotation(problem: Problem) -> str:
    """The workflow command for a problem. It is one line, whatever the problem's text holds."""
    file = _in_workspace(problem.file)
    properties = {"title": "pfgitops", "file": file, "line": str(problem.line) if file and problem.line else ""}
    listed = ",".join(f"{name}={_escaped(value, _IN_PROPERTIES)}" for name, value in properties.items() if value)
    return f"::{problem.severity} {listed}::{_escaped(str(problem), _IN_MESSAGES)}"


def _escaped(text: str, escapes: dict[str, str]) -> str:
    return "\n".join(map(escape_for_log, text.split("\n"))).translate(str.maketrans(escapes))


def _in_workspace(place: str) -> str:
    """The path from the repository's root. A problem's place may also be a firewall, a commit or standard input."""
    if not os.path.isfile(place):  # noqa: PTH113 - unlike Path, it takes a name that is too long
        return ""
    path, root = Path(place).resolve(), Path(os.environ.get("GITHUB_WORKSPACE", "")).resolve()
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else ""

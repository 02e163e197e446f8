"""What a CI job's variables say of its run, and where the job takes results."""

import json
import os
import re
from pathlib import Path

from renderer.errors import PfgitopsError
from renderer.files import read_bytes


def variable(*names: str) -> str:
    """The first of these variables that is set, without the line end that a pasted value may have."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def is_scheduled() -> bool:
    """Whether a timer started the job."""
    return variable("GITHUB_EVENT_NAME", "CI_PIPELINE_SOURCE") == "schedule"


def branch() -> str:
    """The branch that the job runs on, or nothing."""
    return variable("GITHUB_REF_NAME", "CI_COMMIT_BRANCH")


def request_number() -> int:
    """The number of the request that the job runs for."""
    if found := re.fullmatch(r"(?:refs/pull/)?([0-9]+)(?:/\w+)?", variable("CI_MERGE_REQUEST_IID", "GITHUB_REF")):
        return int(found[1])
    event = variable("GITHUB_EVENT_PATH")
    if event and (pull := json.loads(read_bytes(Path(event))).get("pull_request")):
        return int(pull["number"])
    raise PfgitopsError("this is not a job of a pull request or a merge request. Name one with --number.")


def publish(summary: str, outputs: dict[str, object]) -> None:
    """Add to the step's summary and outputs, where the job has them."""
    lines = "\n".join(f"{name}={value}" for name, value in outputs.items())
    for name, text in (("GITHUB_STEP_SUMMARY", summary), ("GITHUB_OUTPUT", lines)):
        if path := variable(name):
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(f"{text}\n")

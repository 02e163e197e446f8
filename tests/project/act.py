"""Runs a repository's workflows with real `act`, on this machine and offline."""

import json
import os
import re
import subprocess
from dataclasses import dataclass

from tests.lab import require
from tests.support import ROOT

# It stands in for actions/checkout, which act would download.
CHECKOUT = ROOT / "tests" / "project" / "checkout"


@dataclass
class Run:
    """`jobs` says of each job that was not skipped whether it passed. `log` holds the step summaries too."""

    jobs: dict
    log: str


class Act:
    """act knows no environments, permissions or concurrency, so every job gets these `secrets` and `variables`."""

    def __init__(self, repo, home, remote, env):
        self.repo, self.home, self.env = repo, home, env | {"CHECKOUT_REMOTE": str(remote)}
        self.secrets, self.variables = {"GITHUB_TOKEN": env["GITHUB_TOKEN"]}, {}
        (self.folder,) = repo.path.glob(".git*/workflows")
        # Installing has a test of its own; here the code under test is on PATH.
        (self.folder.parent / "pfgitops" / "install.sh").write_text("")

    def run(self, name, event, payload=None, *, checkout="main", **expected):
        """Run a workflow on that ref of the remote, and assert which jobs pass and which fail."""
        workflow, event_file = self.folder / f"{name}.yml", self.home / "event.json"
        event_file.write_text(json.dumps(payload or {}))
        command = [require("act"), event, "--json", "-W", workflow, "-e", event_file, "--no-skip-checkout"]
        command += ["--action-offline-mode", "--no-cache-server", "--container-daemon-socket=-"]
        command += ["--artifact-server-addr=127.0.0.1", "--cache-server-addr=127.0.0.1"]
        command += [f"--platform={label}=-self-hosted" for label in ("ubuntu-24.04", "self-hosted")]
        command += [f"--local-repository={use}={CHECKOUT}" for use in re.findall(r"uses: (\S+)", workflow.read_text())]
        env = self.env | {"CHECKOUT_REF": checkout}
        for flag, values in (("env", env), ("secret", self.secrets), ("var", self.variables)):
            command += [f"--{flag}={key}={value}" for key, value in values.items()]
        machine = {key: value for key, value in os.environ.items() if not re.match("XDG_|GIT_(AUTHOR|COMMITTER)", key)}
        machine |= {"HOME": str(self.home), "ACT_DISABLE_VERSION_CHECK": "1"}
        done = subprocess.run(
            command, cwd=self.repo.path, env=machine, capture_output=True, text=True, check=False, timeout=120
        )
        lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
        results = {line["jobID"]: line["jobResult"] for line in lines if "jobResult" in line}
        jobs = {job: result == "success" for job, result in results.items() if result != "skipped"}
        run = Run(jobs, "\n".join(line["msg"].rstrip() for line in lines) + done.stderr)
        assert run.jobs == expected, run.log
        return run


def pull_request(number, repository, origin=None):
    """The part of the event that the jobs read."""
    head = {"ref": "change", "repo": {"full_name": origin or repository}}
    return {"number": number, "pull_request": {"number": number, "head": head, "base": {"ref": "main"}}}

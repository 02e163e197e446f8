"""Runs a workflow's own shell steps in order, with as much of GitHub Actions as ours use."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from ruamel.yaml import YAML

from tests.project.forge import REPOSITORY, TOKEN


def evaluate(expression, context):
    """`||` over `&&` over comparisons of names and quoted text."""
    value = ""
    for alternative in expression.split("||"):
        for term in alternative.split("&&"):
            left, *rest = re.split("(==|!=)", term)
            value = _value(left, context)
            if rest:
                value = (value == _value(rest[1], context)) == (rest[0] == "==")
            if not value:
                break
        if value:
            break
    return value


def _value(text, context):
    text = text.strip()
    return text[1:-1] if text.startswith("'") else context.get(text, "")


def _expanded(mapping, context):
    pattern = re.compile(r"\$\{\{(.*?)\}\}")
    return {name: pattern.sub(lambda m: evaluate(m[1], context), str(text)) for name, text in mapping.items()}


@dataclass
class Run:
    """`jobs` has the exit code of each job that was not skipped."""

    jobs: dict = field(default_factory=dict)
    summary: str = ""
    log: str = ""


class Runner:
    """`environments` maps each one to its `secrets.NAME` and `vars.NAME`; `context` is what every job sees."""

    def __init__(self, forge, root):
        self.forge, self.root, self.environments = forge, root, {}
        self.context = {"github.ref": "refs/heads/main", "github.repository": REPOSITORY, "github.token": TOKEN}
        self.before_job = lambda _name: None

    def run(self, name, event, context=None, *, commit="main", expect=None):
        """Run a workflow, and assert its jobs' exit codes: by default, that none fails."""
        workflow = YAML(typ="safe").load(self.forge.git("show", f"main:.github/workflows/{name}.yml"))
        assert event in workflow["on"]
        context, run = self.context | {"github.event_name": event} | (context or {}), Run()
        for key, job in workflow["jobs"].items():
            if ("needs" not in job or run.jobs.get(job["needs"]) == 0) and evaluate(job.get("if", "'yes'"), context):
                self.before_job(key)
                own = context | self.environments.get(job.get("environment"), {})
                run.jobs[key] = self._job(job, _expanded(workflow.get("env", {}), own), own, commit, run)
                context |= {f"needs.{key}.outputs.{k}": v for k, v in _expanded(job.get("outputs", {}), own).items()}
        assert run.jobs == (expect or dict.fromkeys(run.jobs, 0)), run.log
        return run

    def _job(self, job, shared, context, commit, run):
        temp = Path(tempfile.mkdtemp(dir=self.root))
        self.forge.permissions = job["permissions"]
        shared |= {"RUNNER_TEMP": str(temp), "GITHUB_EVENT_NAME": context["github.event_name"], "NO_PROXY": "*"}
        shared |= {"GITHUB_API_URL": self.forge.url, "GITHUB_SERVER_URL": self.forge.url, "no_proxy": "*"}
        shared |= {"GITHUB_ACTIONS": "true", "GITHUB_REPOSITORY": REPOSITORY, "GITHUB_REF_NAME": "main"}
        for step in job["steps"]:
            if "uses" in step:
                self._check_out(temp / "work", commit, step["with"].get("fetch-depth", 1))
            # Installing has a test of its own; here the code under test is on PATH.
            elif "install.sh" not in step["run"] and evaluate(step.get("if", "'yes'"), context):
                status = self._step(step, temp, shared, context, run)
                if status:
                    return status
        return 0

    def _check_out(self, folder, commit, depth):
        subprocess.run(["git", "init", "-q", folder], check=True)
        for command in (
            ["remote", "add", "origin", self.forge.remote.as_uri()],
            ["fetch", "-q", *([f"--depth={depth}"] if depth else []), "origin", commit],
            ["checkout", "-q", "FETCH_HEAD"],
        ):
            subprocess.run(["git", *command], cwd=folder, check=True)

    @staticmethod
    def _step(step, temp, shared, context, run):
        assert "${{" not in step["run"]
        files = {"GITHUB_OUTPUT": temp / "output", "GITHUB_STEP_SUMMARY": temp / "summary"}
        for path in files.values():
            path.write_text("")
        machine = {name: value for name, value in os.environ.items() if not re.match("GIT_(AUTHOR|COMMITTER)", name)}
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=temp / "work",
            env=machine | shared | files | _expanded(step.get("env", {}), context),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        run.log += done.stdout + done.stderr
        run.summary += files["GITHUB_STEP_SUMMARY"].read_text()
        for name, value in (line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines()):
            context[f"steps.{step['id']}.outputs.{name}"] = value
        return done.returncode

"""A user's repository, and the command line run in it."""

import contextlib
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from click.testing import CliRunner

from renderer import yaml_writer
from renderer.cli import main
from renderer.pfsense import configxml

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
# A firewall with HAProxy, Unbound and FRR on and empty; interfaces wan and lan; the IP alias 192.0.2.253.
EMPTY_FIREWALL = (FIXTURES / "first-run" / "config.xml").read_text()
FACTORY = (FIXTURES / "factory" / "config.xml").read_text()


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str
    cost: tuple | None = None


class Repo:
    """A git repository in which pfgitops runs. `target` is where plan, apply and status go."""

    def __init__(self, path):
        self.path, self.target = path, None
        if not (path / ".git").exists():  # all that `git init` need make, without a process for each test
            for folder in ("objects", "refs"):
                (path / ".git" / folder).mkdir(parents=True)
            (path / ".git" / "HEAD").write_text("ref: refs/heads/main\n")

    def git(self, *arguments, **env):
        done = subprocess.run(
            ["git", *arguments], cwd=self.path, env=os.environ | env, check=True, text=True, capture_output=True
        )
        return done.stdout.strip()

    def commit(self, message="Change", **env):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message, **env)
        return self.git("rev-parse", "HEAD")

    def write(self, name, *content):
        """Write bytes, text (which is dedented), or objects (as YAML documents)."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        first = content[0] if content else ""
        text = textwrap.dedent(first).lstrip("\n") if isinstance(first, str) else None
        path.write_bytes(
            first if isinstance(first, bytes) else (text or yaml_writer.dump(*filter(None, content))).encode()
        )
        return path

    def copy(self, fixture):
        shutil.copytree(FIXTURES / fixture, self.path, dirs_exist_ok=True)

    def read(self, name):
        return (self.path / name).read_text()

    def files(self, folder="rendered"):
        root = self.path / folder
        return {p.relative_to(root).as_posix(): p.read_text() for p in sorted(root.rglob("*")) if p.is_file()}

    def run(self, *arguments, code=0, env=None, stdin=None):
        """Run a command in this process, and assert its exit code unless `code` is None. A traceback fails the test."""
        arguments, env = self._aimed(arguments, env)
        with contextlib.chdir(self.path):
            done = CliRunner().invoke(
                main, arguments, env=env, input=stdin, catch_exceptions=False, prog_name="pfgitops"
            )
        result = Result(done.exit_code, done.stdout, done.stderr)
        assert code in (None, result.code), f"exit {result.code}\n{result.out}{result.err}"
        return result

    def start(self, *arguments, env=None):
        """Start a command as a process of its own."""
        arguments, env = self._aimed(arguments, env)
        command = [sys.executable, "-m", "renderer", *arguments]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            command, cwd=self.path, env=os.environ | {"PYTHONPATH": str(ROOT)} | env, text=True, **pipes
        )

    def _aimed(self, arguments, env):
        arguments = [str(argument) for argument in arguments]
        if isinstance(self.target, ConfigFile) and arguments[0] in ("plan", "apply", "status", "import", "release"):
            arguments += ["--config-xml", str(self.target.config_path)]
        return arguments, getattr(self.target, "env", {}) | (env or {})

    def render(self, *objects, settings=None, code=0, flags=()):
        """Make these objects the only manifests, and render."""
        self.write("pfgitops.yaml", {"controller-id": "demo", "sources": ["manifests"]} | (settings or {}))
        self.write("manifests/objects.yaml", *objects)
        return self.run("render", *flags, code=code)

    def publish(self, *objects, settings=None):
        """Render these objects and commit the result."""
        self.render(*objects, settings=settings)
        return self.commit()

    def apply(self, *flags, env=None):
        """Apply HEAD, and check that the next plan is empty. `cost` is the apply's calls, writes and restarts."""
        live = not isinstance(self.target, ConfigFile)
        if live:
            self.target.reset_counts()
        result = self.run("apply", *flags, env=env)
        cost = (self.target.calls, self.target.writes, dict(self.target.restarts)) if live else None
        scope = [each for pair in pairwise(flags) if pair[0] in ("--only", "--skip", "--rev") for each in pair]
        self.run("plan", "--exit-code", "--rev", "HEAD", *scope, env=env)
        return replace(result, cost=cost)


class ConfigFile:
    """A config.xml as the target, with the part of the lab firewall's interface that a file can have."""

    def __init__(self, path, text):
        self.config_path = path
        path.write_text(text)

    def config(self):
        return configxml.parse(self.config_path.read_bytes(), self.config_path).config

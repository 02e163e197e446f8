"""Fixtures that every test can use."""

import os
import shlex
import subprocess
import sys

import pytest
from hypothesis import settings
from tenacity import wait_fixed

from renderer.pusher.targets.live import target as live_target

pytest.register_assert_rewrite("tests.support")
from tests.support import EMPTY_FIREWALL, ROOT, ConfigFile, Repo  # noqa: E402 - after its asserts are set to be rewritten

RELEASED = "306f250"
pytest_plugins = ["tests.lab.fixtures"]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory):
    """Keep this machine's logins, kubeconfig, git settings and CI variables away from every test."""
    for name in list(os.environ):
        if name.startswith(("PFSENSE_", "PFGITOPS_", "KUBERNETES_", "GITHUB_", "GIT_", "CONTROLLER_", "NO_COLOR")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path_factory.getbasetemp() / "no-kubeconfig"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(ROOT / "tests" / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "pfgitops tests")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "tests@example.com")
    monkeypatch.setattr(live_target, "BACKOFF", wait_fixed(0.02))  # with none, a locked-out pusher would spin


@pytest.fixture
def repo(tmp_path):
    """An empty repository."""
    return Repo(tmp_path / "repo")


@pytest.fixture
def firewall(repo, make_firewall):
    """An empty 2.7.2 lab firewall, as the repository's target."""
    repo.target = make_firewall(EMPTY_FIREWALL)
    return repo.target


@pytest.fixture(params=["file", "2.7.2", "master"])
def make_target(request, repo, make_firewall, tmp_path):
    """Run the test on a file and on each lab firewall. Gives a function from config.xml to the repository's target."""

    def make(config_xml=EMPTY_FIREWALL):
        if request.param == "file":
            repo.target = ConfigFile(tmp_path / "config.xml", config_xml)
        else:
            repo.target = make_firewall(config_xml, flavour=request.param)
        return repo.target

    return make


@pytest.fixture
def command_on_path(tmp_path, monkeypatch):
    """Make `pfgitops` run the code under test."""
    command = tmp_path / "bin" / "pfgitops"
    command.parent.mkdir()
    command.write_text(
        f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(ROOT))} exec {shlex.quote(sys.executable)} -m renderer "$@"\n'
    )
    command.chmod(0o755)
    monkeypatch.setenv("PATH", str(command.parent), prepend=os.pathsep)


@pytest.fixture(scope="session")
def released_code(tmp_path_factory):
    """A folder with the source of the last release."""
    archive = subprocess.run(
        ["git", "archive", RELEASED, "renderer", "templates"], cwd=ROOT, capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip(f"this clone lacks the commit {RELEASED}")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return folder

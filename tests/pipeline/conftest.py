"""Fixtures for tests that run pfgitops from a shell."""

import os
import shlex
import sys

import pytest

from tests.support import ROOT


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
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # it is started dozens of times

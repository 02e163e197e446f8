"""Fixtures for the pusher's tests."""

import os

import pytest

from tests.support import EMPTY_FIREWALL, ConfigFile


@pytest.fixture
def make_file(repo, tmp_path):
    """Gives a function from config.xml to a file target, for what is decided before either target is reached."""

    def make(config_xml=EMPTY_FIREWALL):
        repo.target = ConfigFile(tmp_path / "config.xml", "")
        repo.target.config_path.write_bytes(config_xml.encode())
        return repo.target

    return make


@pytest.fixture(params=["file", "live"])
def make_either(request, repo, make_file, make_firewall):
    """Like `make_target`, for what is the same on every pfSense version."""

    def make(config_xml=EMPTY_FIREWALL):
        repo.target = make_file(config_xml) if request.param == "file" else make_firewall(config_xml)
        return repo.target

    return make


@pytest.fixture
def older_apply(repo, released_code):
    """Gives a function that applies HEAD with the released code."""

    def apply(*flags):
        process = repo.start("apply", *flags, env={"PYTHONPATH": os.fspath(released_code)})
        out, err = process.communicate(timeout=60)
        assert process.returncode == 0, out + err

    return apply

"""Fixtures for the tests of the services."""

import pytest

from tests.pusher.samples import config_with


@pytest.fixture
def boot(repo, make_firewall):
    """Gives a function from config.xml to a booted lab firewall, which becomes the repository's target."""

    def make(text=None, **options):
        repo.target = make_firewall(text or config_with(), **options)
        repo.target.boot()
        return repo.target

    return make

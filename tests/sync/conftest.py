"""An upstream repository, and the clone in which sync runs."""

import pytest

from tests.objects import backend, declared, static
from tests.support import EMPTY_FIREWALL, ConfigFile, Repo


def web(port=8080):
    return declared(backend("web", static("one", "198.51.100.7", port)))


@pytest.fixture
def clone(repo, tmp_path):
    """A clone of `repo`, whose first commit holds one backend. Its target is a file."""
    repo.publish(web())
    repo.git("clone", "-q", ".", str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone")
    clone.target = ConfigFile(tmp_path / "config.xml", EMPTY_FIREWALL)
    return clone


def sync(clone, *flags, **options):
    target = ("--config-xml", clone.target.config_path) if isinstance(clone.target, ConfigFile) else ()
    return clone.run("sync", *target, *flags, **options)


def port(clone):
    """The port of the backend's server on the firewall."""
    pools = clone.target.config()["installedpackages"]["haproxy"].get("ha_pools")
    return int(pools["item"][0]["ha_servers"]["item"][0]["port"]) if pools else None

"""An upstream repository, and the clone in which sync runs."""

from types import SimpleNamespace

import click
import pytest

from renderer.cli import syncing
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


def rounds(clone, monkeypatch, *steps, flags=()):
    """Run `sync --every` with one step, or None, after each round. Gives what each round printed."""
    said, waiting = [""], list(steps)

    def echo(message, **_):
        said[-1] += click.unstyle(message) + "\n"

    def sleep(_):
        if not waiting:
            raise KeyboardInterrupt
        said.append("")
        if step := waiting.pop(0):
            with monkeypatch.context() as patch:
                patch.setattr(click, "echo", lambda *_, **__: None)
                step()

    with monkeypatch.context() as patch:
        patch.setattr(click, "echo", echo)
        patch.setattr(syncing, "time", SimpleNamespace(sleep=sleep))
        sync(clone, "--every=1", *flags)
    return said

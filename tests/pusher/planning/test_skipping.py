"""One object's broken reference, and the way to apply everyone else's entries."""

import re

import pytest

from tests.objects import backend, declared, frontend
from tests.pusher.samples import WAN, backends, frontends, pool, site
from tests.support import EMPTY_FIREWALL, ConfigFile


@pytest.fixture(autouse=True)
def target(repo, tmp_path):
    repo.target = ConfigFile(tmp_path / "config.xml", EMPTY_FIREWALL)


def advised_flags(repo):
    (flags,) = re.findall(r"To apply the rest, add `(.*?)`", repo.run("apply", code=1).err)
    return flags.split()


def test_the_error_names_the_object_and_all_that_must_be_skipped(repo):
    """A backend that forwards to the broken frontend breaks once that is skipped."""
    relay = backend("relay", {"type": "node-static", "definition": {"name": "s", "forwardto": "shop"}})
    repo.publish(site(), declared(frontend("shop", "missing", port=81), relay, name="team/shop"))
    assert "It comes from ConfigMap team/shop." in repo.run("plan", code=1).err
    flags = advised_flags(repo)
    assert flags == ["--skip", "haproxy/backends/relay", "--skip", "haproxy/frontends/shop"]
    repo.apply(*flags)
    assert (list(frontends(repo.target)), list(backends(repo.target))) == (["www"], ["web"])


def test_what_a_skipped_entry_still_uses_is_skipped_too(repo):
    """The frontend stays as it was, so its old backend must stay."""
    repo.publish(site(), declared(frontend("shop", "old", port=81), pool("old"), name="team/shop"))
    repo.apply()
    repo.publish(site(8081), declared(frontend("shop", "missing", port=81), name="team/shop"))
    flags = advised_flags(repo)
    assert flags == ["--skip", "haproxy/backends/old", "--skip", "haproxy/frontends/shop"]
    repo.apply(*flags)


def test_of_two_listeners_on_one_address_only_the_new_one_is_skipped(repo):
    """Only the firewall knows that the address is the WAN's, and it finds fault with both."""
    repo.publish(site())
    repo.apply()
    bind = {"extaddr": "custom", "extaddr_custom": WAN, "extaddr_port": 80}
    repo.publish(site(), declared(frontend("shop", "web", a_extaddr=[bind]), name="team/shop"))
    assert advised_flags(repo) == ["--skip", "haproxy/frontends/shop"]


def test_the_variable_skips_and_may_outlive_its_entry(repo):
    """It is always warned of, and deleting the object does not stop the next apply."""
    env = {"PFGITOPS_SKIP": " haproxy/frontends/shop\n"}
    repo.publish(site(), declared(frontend("shop", "missing", port=81), name="team/shop"))
    assert "'haproxy/frontends/shop' is left alone" in repo.apply(env=env).err
    assert list(frontends(repo.target)) == ["www"]
    repo.publish(site(8081))
    assert "'haproxy/frontends/shop' is neither a fragment nor ours" in repo.apply(env=env).err

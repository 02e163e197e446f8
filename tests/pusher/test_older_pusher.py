"""The released pusher and this one, on one firewall."""

from renderer.pusher.ledger import read_ledger
from tests.objects import declared, frontend
from tests.pusher.samples import backends, config_with, frontends, hand_backend, pool, refused

PROD = {"controller-id": "prod"}


def test_an_upgrade_plans_as_empty_and_then_catches_a_rename(repo, make_either, older_apply):
    """The frontends that the older pusher left out of order stay so, even when another is added."""
    target = make_either()
    wanted = [pool("web")]
    for port, name in enumerate("ca", 8001):
        wanted.append(frontend(name, "web", port))
        repo.publish(declared(*wanted))
        older_apply()
    before = target.config_path.read_bytes()
    assert (repo.apply().out, target.config_path.read_bytes()) == ("No changes.\n", before)
    repo.publish(declared(pool("api")), settings=PROD)
    assert "use --take-over demo" in refused(repo, code=4)
    repo.publish(declared(*wanted, frontend("b", "web", 8003)))
    repo.apply()
    assert list(frontends(target)) == ["c", "a", "b"]


def test_a_rename_that_the_older_pusher_applied_is_reported(repo, make_file, older_apply):
    """The upgrade alone only warns; the next change is refused."""
    make_file()
    repo.publish(declared(pool("web")))
    older_apply()
    repo.publish(declared(pool("api")), settings=PROD)
    older_apply()
    assert "warning: this folder belonged to the owner 'demo'" in repo.apply().err
    repo.publish(declared(pool("api", 9090)), settings=PROD)
    assert "use --take-over demo" in refused(repo, code=4)


def test_the_history_outlives_an_older_pushers_writes(repo, make_either, older_apply):
    """That pusher takes the entries over and deletes an adopted one. The other is still protected afterwards."""
    target = make_either(config_with(hand_backend("nas") + hand_backend("tv")))
    repo.publish(declared(pool("nas"), pool("tv"), pool("web")))
    repo.apply("--adopt")
    history = target.config()["installedpackages"]["pfgitops_history"]
    repo.publish(declared(pool("nas"), pool("web")), settings=PROD)
    older_apply("--take-over", "demo")
    assert target.config()["installedpackages"]["pfgitops_history"] == history
    assert (list(backends(target)), list(read_ledger(target.config()))) == (["nas", "web"], ["prod"])
    assert repo.apply().out == "No changes.\n"

    repo.publish(declared(pool("nas"), pool("tv"), pool("web")), settings=PROD)
    repo.apply()
    repo.publish(declared(pool("web")), settings=PROD)
    assert "`pfgitops release haproxy/backends/nas`" in refused(repo, code=4)
    repo.run("release", "--all")
    assert not {"pfgitops", "pfgitops_history"} & target.config()["installedpackages"].keys()

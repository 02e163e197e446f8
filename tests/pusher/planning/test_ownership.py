"""The ledger: what is ours is kept in step, and nothing else is touched."""

from renderer.pfsense.fields import SecretText
from renderer.pusher.ledger import EntryDigest, read_ledger
from renderer.services.haproxy.kinds import BACKEND
from tests.objects import declared, frontend
from tests.pusher.samples import (
    HAND_MADE,
    backends,
    config_with,
    edit,
    frontends,
    hand_backend,
    held,
    pool,
    port_of,
    refused,
    site,
)


def test_entries_are_added_changed_and_pruned_around_hand_made_ones(repo, make_target):
    """Hand-made entries keep their content and their place, and the ledger follows each commit."""
    target = make_target(HAND_MADE)
    nas, home = backends(target)["nas"], frontends(target)["home"]
    repo.publish(site(8080, pool("old")))
    repo.apply()
    assert (list(backends(target)), held(target)) == (["nas", "old", "web"], ["old", "web", "www"])
    assert "managed by pfgitops: demo" in frontends(target)["www"]["descr"]

    commit = repo.publish(site(9090, pool("api")))
    repo.apply()
    assert (list(backends(target)), held(target), port_of(target)) == (
        ["nas", "web", "api"],
        ["api", "web", "www"],
        9090,
    )
    assert (backends(target)["nas"], frontends(target)["home"]) == (nas, home)
    owned = read_ledger(target.config())["demo"]
    assert (owned.commit, str(owned.time)) == (commit, repo.git("log", "-1", "--format=%ct"))


def test_a_hand_made_entry_is_refused_until_adopted(repo, make_either):
    """With --adopt it is changed in place, and is ours from then on."""
    target = make_either(config_with(hand_backend("web", 1234) + hand_backend("nas")))
    repo.publish(site())
    assert "haproxy/backends/web: was made by hand. Use --adopt" in refused(repo, code=4)
    repo.apply("--adopt")
    assert (list(backends(target)), port_of(target), held(target)) == (["web", "nas"], 8080, ["web", "www"])


def test_adopting_an_equal_entry_restarts_nothing(repo, make_firewall):
    """Only the ledger changes."""
    firewall = repo.target = make_firewall(HAND_MADE)
    firewall.boot()
    before = backends(firewall)
    repo.publish(declared(pool("nas")))
    assert repo.apply("--adopt").cost == (2, 1, {})
    assert (backends(firewall), held(firewall)) == (before, ["nas"])


def test_two_hand_made_entries_of_one_name_cannot_be_adopted(repo, make_file):
    """Either could be the one that matters."""
    make_file(config_with(hand_backend("web", 1) + hand_backend("web", 2)))
    repo.publish(site())
    assert "2 entries of this name" in refused(repo, "--adopt", code=1)


def test_pruning_spares_a_hand_made_namesake(repo, make_file):
    """The ledger's digest tells the two apart."""
    target = make_file()
    repo.publish(declared(pool("web"), pool("api")))
    repo.apply()
    edit(target, "<ha_pools>", "<ha_pools>" + hand_backend("web", 1234))
    repo.publish(declared(pool("api")))
    repo.apply()
    assert (port_of(target), held(target)) == (1234, ["api"])


def test_owners_share_a_firewall_until_one_takes_over(repo, make_either):
    """Not even --adopt takes another owner's entry; --take-over moves them all, and prunes those not wanted."""
    target = make_either()
    repo.publish(site(8080, pool("extra")))
    repo.apply()
    repo.publish(declared(pool("api")), settings={"controller-id": "second", "output": "second"})
    repo.apply()
    assert (held(target), held(target, "second")) == (["extra", "web", "www"], ["api"])

    repo.publish(site(8080, pool("api")), settings={"controller-id": "second", "output": "second"})
    assert "--take-over demo" in refused(repo, "--adopt", code=4)
    repo.apply("--take-over", "demo")
    assert list(read_ledger(target.config())) == ["second"]
    assert sorted(backends(target)) == ["api", "web"]
    assert "managed by pfgitops: second" in frontends(target)["www"]["descr"]


def test_skip_and_only_leave_entries_alone(repo, make_file):
    """A misspelt --skip is an error, since it would leave nothing alone."""
    target = make_file(config_with(hand_backend("web", 1234)))
    repo.publish(declared(pool("web"), frontend("www", "web")))
    assert "Did you mean 'haproxy/backends/web'" in refused(repo, "--skip", "haproxy/backend/web", code=1)
    assert repo.apply("--only", "unbound").out == "No changes.\n"
    repo.apply("--skip", "haproxy/backends/web")
    assert (port_of(target), held(target)) == (1234, ["www"])


def test_a_newer_ledger_is_refused_and_unknown_kinds_are_kept(repo, make_file):
    """An older pfgitops never drops what a newer one recorded."""
    row = "<row><kind>future/things</kind><name>x</name><digest>1</digest></row>"
    ledger = f"<pfgitops><version>2</version><item><owner>demo</owner>{row}</item></pfgitops>"
    target = make_file(HAND_MADE.replace("</installedpackages>", f"{ledger}</installedpackages>"))
    repo.publish(site())
    assert "Upgrade pfgitops" in refused(repo, code=1)
    edit(target, "<version>2<", "<version>1<")
    repo.apply()
    assert held(target) == ["web", "www", "x"]


def test_the_digests_in_stored_ledgers_stay_valid():
    """If these change, every entry on every firewall turns into drift."""
    server = {"name": "s1", "address": "192.0.2.10", "port": "8080", "status": "active", "id": "101", "_index": ""}
    row = {"name": "web", "check_type": "Basic", "advanced_backend": "cmV0cmllcyAy", "ha_servers": {"item": [server]}}
    normalized = BACKEND.fields.normalize(row)
    assert EntryDigest.of(normalized) == EntryDigest("59dc4c04a7217d54b810")
    digest = EntryDigest.of(normalized | {"stats_password": SecretText("hunter2")}, "00ff")
    assert (digest.public, digest.secret) == ("c3d7ff84ca0520db9c13", "00ff:475636f04499cf50aae213bc717b5534")

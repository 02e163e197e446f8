"""What claims let the first apply do, and what they do not."""

import json

import pytest

from renderer.pfsense import tree
from tests.migration.recordings import (
    DECLARATIVE,
    MARK,
    PROXY,
    configuration,
    firewall_with,
    move_over,
    recorded_firewall,
    repaired_inputs,
    rows,
    store,
)
from tests.objects import backend, declared, ingress, node, service
from tests.support import ConfigFile

SERVICES = {"pfsense-dns-services": {"enabled": True, "dnsBackends": {"unbound": {"enabled": True}}}}


def host(name, descr=MARK, **more):
    return {"host": name, "domain": "example.com", "ip": "203.0.113.9", "descr": descr, **more}


def named(*names):
    hostnames = ",".join(f"{name}.example.com" for name in names)
    return service("apps/web", "203.0.113.10", annotations={"dns.pfsense.org/hostname": hostnames})


def listing(*names):
    return store({"pfsense-dns-services": {"managed_hosts": {f"{name}.example.com": {} for name in names}}})


@pytest.fixture
def make_file(repo, tmp_path):
    def make(**sections):
        repo.target = ConfigFile(tmp_path / "config.xml", firewall_with(sections))
        return repo.target

    return make


def test_only_what_is_listed_and_marked(repo, make_file):
    """A listed name without the mark, and a marked name that is not listed, stay; one that is gone is dropped."""
    others = [host("www", "mine"), host("old", "mine"), host("other-cluster")]
    target = make_file(unbound={"hosts": [host("www"), host("stale"), *others]}, dnsmasq={"hosts": [host("www", "")]})
    dnsmasq = target.config()["dnsmasq"]
    move_over(repo, configuration(SERVICES), listing("www", "stale", "old", "gone"), named("www"))

    result = repo.apply()

    assert "Plan: 1 to change, 1 to remove." in result.out
    assert target.config()["unbound"]["hosts"][1:] == others
    assert target.config()["dnsmasq"] == dnsmasq


def test_a_name_remade_by_hand_is_refused(repo, make_file):
    """A wanted name that has lost the controller's mark needs --adopt, although the state lists it."""
    make_file(unbound={"hosts": [host("www", "mine now")]})
    move_over(repo, configuration(SERVICES), listing("www"), named("www"))

    assert "unbound/hosts/www.example.com: was made by hand" in repo.run("apply", code=4).err


def test_the_deletion_guard_holds(repo, make_file):
    """Many stale entries are not removed without --allow-deletes."""
    names = ["www", "a", "b", "c", "d"]
    target = make_file(unbound={"hosts": [host(name) for name in names]})
    move_over(repo, configuration(SERVICES), listing(*names), named("www"))

    assert "would delete 4 of the 5 entries in unbound/hosts" in repo.run("apply", code=4).err
    repo.apply("--allow-deletes")
    assert len(target.config()["unbound"]["hosts"]) == 1


def test_claims_end_with_the_first_apply(repo, make_file):
    """Once the owner has a ledger, a listed and marked entry that appears is not taken."""
    target = make_file(unbound={"hosts": [host("www")]})
    move_over(repo, configuration(SERVICES), listing("www", "late"), named("www"))
    repo.apply()
    hosts = [*target.config()["unbound"]["hosts"], host("late")]
    target.config_path.write_text(firewall_with({"unbound": {"hosts": hosts}}, target.config_path.read_text()))

    assert repo.run("plan").out == "No changes.\n"


def test_another_owner_keeps_its_entry(repo, make_file):
    """A claim does not take what another owner's ledger holds."""
    make_file()
    resource = declared(backend("web", "192.0.2.11:80"))
    repo.publish(resource, settings={"controller-id": "other"})
    repo.apply()
    repo.git("rm", "-rq", "rendered", "pfgitops.yaml")
    move_over(
        repo, configuration(DECLARATIVE), store({"haproxy-declarative": {"managed_backends": {"web": {}}}}), resource
    )

    assert "belongs to the owner 'other'" in repo.run("apply", code=4).err


def test_two_unmarked_backends_are_not_guessed_at(repo, make_file):
    """Of two backends with a claimed name and no mark, neither is taken for the controller's."""
    make_file(installedpackages={"haproxy": {"ha_pools": {"item": [{"name": "web"}, {"name": "web", "retries": 2}]}}})
    state = store({"haproxy-declarative": {"managed_backends": {"web": {}}}})
    move_over(repo, configuration(DECLARATIVE), state, declared(backend("web", "192.0.2.11:80")))

    assert "the firewall has 2 entries of this name" in repo.run("apply", code=1).err


def test_a_partial_first_apply_loses_no_claim(repo, tmp_path):
    """What --only leaves alone is recorded as ours, so the next apply still removes duplicates and malformed names."""
    repo.target = ConfigFile(tmp_path / "config.xml", recorded_firewall("dns-aliases"))
    unbound = repo.target.config()["unbound"]
    move_over(repo, *repaired_inputs("dns-aliases"))

    repo.apply("--only", "haproxy")
    assert repo.target.config()["unbound"] == unbound
    repo.apply()

    aliases = tree.rows(repo.target.config()["unbound"]["hosts"][1], "aliases", "item")
    assert [alias["host"] for alias in aliases] == ["www", "api", "sni"]


def test_an_alias_is_claimed_on_its_own_host(repo, make_file):
    """The copies of an alias on the listed hosts become one; a copy on any other host stays."""
    alias = {"item": [{"host": "www", "domain": "example.com", "description": MARK}]}
    hosts = [host(name, "mine", aliases=alias) for name in ("edge", "second", "unlisted")]
    parents = {
        "ha_backends": {"item": [{"name": "http-80", "type": "http"}]},
        "ha_pools": {"item": [{"name": "traefik"}]},
    }
    target = make_file(unbound={"hosts": hosts}, installedpackages={"haproxy": parents})
    plugin = "pfsense-dns-haproxy-ingress-proxy"
    options = {"enabled": True, "frontends": {"http-80": {"hostname": "edge.example.com"}}}
    state = {"managed_hosts": {"edge.example.com": ["www.example.com"], "second.example.com": {"1": "WWW.example.com"}}}
    move_over(repo, configuration(PROXY | {plugin: options}), store({plugin: state}), ingress("a/b", "www.example.com"))

    repo.apply()

    edge, second, unlisted = (tree.rows(each, "aliases", "item") for each in target.config()["unbound"]["hosts"])
    assert (len(edge), second, unlisted) == (1, [], alias["item"])


def test_openbgpd_neighbours(repo, make_file):
    """OpenBGPD's neighbours are claimed by their mark, as FRR's are."""
    neighbours = [{"descr": "kpc-192.0.2.11", "neighbor": "192.0.2.11"}, {"descr": "mine", "neighbor": "192.0.2.12"}]
    packages = {
        "package": [{"name": "OpenBGPD", "internal_name": "openbgpd"}],
        "openbgpdneighbors": {"config": neighbours},
    }
    target = make_file(installedpackages=packages)
    state = {"metallb": {"openbgp": {"managed_neighbors": {"kpc-192.0.2.11": {}, "kpc-192.0.2.12": {}}}}}
    plugins = {"metallb": {"enabled": True, "bgp-implementation": "openbgp"}}
    move_over(repo, configuration(plugins), store(state), node("a", "192.0.2.11"))

    assert "Plan: 1 to change." in repo.apply().out
    assert rows(target.config())["openbgpd/neighbors/192.0.2.12"] == neighbours[1:]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"owner": "other"}, "is for the owner 'other', but the fragments are for 'demo'"),
        ({"format": 2}, "has format 2"),
        ({"entries": "all"}, "has no list of `entries`"),
        ({"entries": ["system/user/admin"]}, "entries[0]: 'system/user/admin' is not an entry of a known kind"),
        ({"entries": [{}]}, "entries[0]: a mapping is not an entry"),
    ],
)
def test_a_bad_claims_file(change, message, repo, make_file):
    """The pusher validates the claims like any other file of the folder."""
    make_file()
    move_over(repo, configuration(SERVICES), listing("www"), named("www"))
    repo.write("rendered/claims.json", json.dumps(json.loads(repo.read("rendered/claims.json")) | change))

    assert f"rendered/claims.json: {message}" in repo.run("plan", code=1).err

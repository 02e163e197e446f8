"""DNS aliases, which lie inside hosts that may be ours or not; and all kinds together."""

import re

import pytest

from renderer.services.bgp.kinds import OPENBGPD_NEIGHBOR
from tests.pusher.samples import (
    LIVED_IN,
    alias,
    commit_entries,
    edit,
    entries,
    entry,
    host,
    host_names,
    neighbour,
    refused,
    web,
    www,
)
from tests.support import EMPTY_FIREWALL

KEPT = ("nas", ["files"])


def test_an_alias_follows_its_renamed_host(repo, make_either):
    """Losing its old parent in the same plan is not drift."""
    target = make_either(LIVED_IN)
    commit_entries(repo, host("old", "192.0.2.7"), alias("shop", "old"), alias("blog", "old"), web(1))
    repo.apply()
    commit_entries(repo, host("new", "192.0.2.7"), alias("shop", "new"), web(1))
    assert "- unbound/aliases/blog.example.com" in repo.apply().out
    assert host_names(target) == [KEPT, ("new", ["shop"])]


def test_an_alias_is_in_each_family_of_its_dnsmasq_host(repo, make_file):
    """It follows as rows of its host come and go."""
    target = make_file(LIVED_IN)
    four, six = host("lb", "192.0.2.7", "dnsmasq"), host("lb", "2001:db8::7", "dnsmasq")
    for hosts in ([four], [six], [four, six], [four]):
        commit_entries(repo, *hosts, alias("shop", "lb", "dnsmasq"))
        repo.apply()
        assert host_names(target, "dnsmasq") == [KEPT, *[("lb", ["shop"])] * len(hosts)]


def test_an_edited_alias_is_not_lost_with_its_host(repo, make_file):
    """One of ours that was edited is drift, and a hand-made one cannot be removed at all."""
    target = make_file()
    commit_entries(repo, host("lb", "192.0.2.7"), alias("shop", "lb"), web(1))
    repo.apply()
    commit_entries(repo, web(1))
    edit(target, "<description><![CDATA[", "<description><![CDATA[keep this ")
    assert "unbound/aliases/shop.example.com: was edited" in refused(repo, code=4)
    edit(target, "<aliases>", "<aliases><item><host>mine</host><domain>example.com</domain></item>")
    assert "mine.example.com" in refused(repo, "--overwrite-drift", "--allow-deletes", code=1)


def everything(number):
    address = f"192.0.2.{number}"
    names = [
        name
        for service in ("unbound", "dnsmasq")
        for name in (host("lb", address, service), alias(f"a{number}", "lb", service), alias("b", "nas", service))
    ]
    peers = [neighbour(address, password={"secret": "BGP"}, password_type="frr")]
    return [web(number), www(), *names, *peers, entry(OPENBGPD_NEIGHBOR, neighbor=address, groupname="metallb")]


def test_both_targets_give_the_same_config(repo, make_file, make_firewall, flavour):
    """They agree after every kind is added, changed and removed, apart from the ledger's random salts."""
    targets = [make_file(LIVED_IN), make_firewall(LIVED_IN, flavour=flavour)]
    start = entries(targets[0])
    for wanted in (everything(11), everything(12), []):
        commit_entries(repo, *wanted)
        configs = []
        for repo.target in targets:
            repo.apply("--allow-deletes", env={"PFGITOPS_SECRET_BGP": "hunter2"})
            configs.append(re.sub("[0-9a-f]{16}:[0-9a-f]{32}", "salted", repr(entries(repo.target))))
        assert configs[0] == configs[1]
    end = entries(targets[1])
    assert (end["installedpackages"].pop("openbgpdneighbors"), bool(end["installedpackages"].pop("pfgitops"))) == (
        "",
        1,
    )
    assert end == start


@pytest.mark.parametrize(
    "sections", ["", "<unbound/><dnsmasq/>", "<unbound><hosts/></unbound><dnsmasq><hosts/></dnsmasq>"]
)
def test_dns_sections_may_be_absent_or_empty(repo, make_either, sections):
    """The entries are saved, though nothing serves them yet."""
    target = make_either(re.sub("<unbound>.*</unbound>", sections, EMPTY_FIREWALL, flags=re.DOTALL))
    for service in ("unbound", "dnsmasq"):
        commit_entries(repo, host("lb", "192.0.2.7", service), alias("shop", "lb", service))
        assert "switched off" in repo.apply("--allow-deletes").err
        assert host_names(target, service) == [("lb", ["shop"])]

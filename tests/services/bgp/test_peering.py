"""A peering in a config.xml: its settings, its place in the list, and what it refuses."""

import re

import pytest

from renderer.services.bgp.prefix_lists import LAST, numbered
from tests.objects import declared, node
from tests.pusher.samples import edit, refused
from tests.services.bgp.samples import FACTORY, HOST, NODES, cluster, frr_of, peering, with_sections
from tests.support import ConfigFile

ON, ROUTER = "<enable>on</enable>", "<enable>on</enable><asnum>64500</asnum>"
ISP = "<peer>203.0.113.1</peer><asnum>64499</asnum>"


@pytest.fixture
def target(repo, tmp_path):
    def make(text=FACTORY):
        repo.target = ConfigFile(tmp_path / "config.xml", text)
        return repo.target

    return make


def pool(name, *addresses):
    metadata = {"name": name, "namespace": "metallb-system"}
    return {
        "apiVersion": "metallb.io/v1beta1",
        "kind": "IPAddressPool",
        "metadata": metadata,
        "spec": {"addresses": list(addresses)},
    }


def peers(firewall):
    return [row["peer"] for row in frr_of(firewall)["frrbgpneighbors"]]


def test_what_was_set_by_hand_is_used_but_never_changed_or_removed(repo, target):
    """Not even with --adopt. The router ID was not there, so it goes again."""
    firewall = target(with_sections(frr=f"{ON}<password>kept</password>", frrbgp=ROUTER, frrbgpneighbors=ISP))
    before = frr_of(firewall)
    repo.publish(*cluster(peering(asn=64999)))
    assert "frr/bgp/asnum: is 64500 on the firewall, but 64999 in git" in repo.run("apply", "--adopt", code=1).err

    repo.publish(*cluster(peering()))
    assert "also resets the hand-made sessions with 203.0.113.1" in repo.apply("--adopt").err
    assert frr_of(firewall)["frrbgp"] == [{"enable": "on", "asnum": "64500", "routerid": "192.0.2.1"}]

    repo.publish(*cluster())
    assert "end the BGP peering k8s" in refused(repo, code=4)
    repo.apply("--allow-deletes")
    assert frr_of(firewall) == before


@pytest.mark.parametrize(
    ("added", "staying"),
    [
        (f"<frrbgpneighbors><config>{ISP}</config>", {"frr", "frrbgp", "frrbgpneighbors"}),
        (f"<frrospfd><config>{ON}</config></frrospfd><frrbgpneighbors>", {"frr", "frrospfd"}),
        ("<frrbgpneighbors>", set()),
    ],
    ids=["neighbour", "ospf", "nothing"],
)
def test_our_settings_stay_while_something_hand_made_needs_them(repo, target, added, staying):
    """They are released, so that no later apply switches FRR off either."""
    firewall = target()
    repo.publish(*cluster(peering()))
    repo.apply()
    edit(firewall, "<frrbgpneighbors>", added)

    repo.publish(*cluster())
    repo.apply("--allow-deletes")

    assert set(frr_of(firewall)) == staying


def test_a_group_stands_above_its_members_and_is_owned_like_any_entry(repo, target):
    """An adopted neighbour is in the list before its group is."""
    firewall = target(with_sections(frrbgpneighbors=f"{ISP}|<peer>192.0.2.12</peer><asnum>64512</asnum>"))
    repo.publish(*cluster(peering()))
    assert "frr/neighbors/192.0.2.12: was made by hand" in refused(repo, code=4)
    assert "also starts what was set up by hand: neighbour 203.0.113.1." in repo.apply("--adopt").err
    assert peers(firewall) == ["203.0.113.1", "k8s", "192.0.2.12", "192.0.2.11"]

    text = firewall.config_path.read_text()
    group = re.search(r"<config>\s*<peer>k8s.*?</config>", text, re.DOTALL)[0]
    firewall.config_path.write_text(text.replace(group, "").replace("</frrbgpneighbors>", f"{group}</frrbgpneighbors>"))
    repo.apply()
    assert peers(firewall) == ["203.0.113.1", "k8s", "192.0.2.12", "192.0.2.11"]

    edit(firewall, "<asnum>64512<", "<asnum>64513<")
    edit(firewall, "198.51.100.0/24", "198.51.0.0/16")
    assert refused(repo, code=4).count("was edited on the firewall") == 2
    repo.run("release", "frr/groups/k8s")
    assert not frr_of(firewall)["frrbgpneighbors"][1]["descr"]


def test_a_list_follows_the_pools_and_never_opens_by_losing_them(repo, target):
    """FRR passes everything through an empty list, and a route map whose list is gone matches everything."""
    firewall = target()
    resources = cluster(peering(accept=["metallb/public"]))
    repo.publish(*resources, pool("public", "198.51.100.8-198.51.100.15"), pool("private", "203.0.113.0/24"))
    repo.apply()
    assert "198.51.100.8/29" in repo.run("explain", "frr/prefix-lists/k8s-in.ipv4").out

    repo.publish(*resources, pool("public", "198.51.100.8/28"))
    review = repo.run("diff", "HEAD~1", "HEAD").out
    assert "lets through the routes of 198.51.100.0/28 le 32" in review
    assert "no longer permits 198.51.100.8/29 le 32" in review

    assert "the input has no IPAddressPool public" in repo.render(*resources).err
    repo.commit()
    assert "refuse every route" in refused(repo, code=4)
    repo.apply("--allow-deletes")
    assert frr_of(firewall)["frrglobalprefixes"][0]["row"] == [{"seq": str(LAST), "action": "deny", "any": "on"}]

    route_map = "<config><name>pods</name><prefix_match>k8s-in</prefix_match></config>"
    edit(firewall, "<frrbgp>", f"<frrglobalroutemaps>{route_map}</frrglobalroutemaps><frrbgp>")
    repo.publish(*cluster())
    assert "route map 'pods' matches on it" in repo.run("apply", "--allow-deletes", code=1).err


def test_a_new_node_is_routine(repo):
    """A pipeline may then merge it, as it does the metallb plugin's."""
    repo.publish(*cluster(peering()))
    repo.publish(*cluster(peering()), node("w3", "192.0.2.13"))

    assert "Class: routine" in repo.run("diff", "HEAD~1", "HEAD").out


def test_the_review_says_what_resets_sessions(repo):
    """A change of either AS number does."""
    repo.publish(*cluster(peering()))
    repo.publish(*cluster(peering(asn=64501, peerAsn=64513, routerId=None)))

    review = repo.run("diff", "HEAD~1", "HEAD").out

    for words in ("resets every BGP session", "AS number is now 64501, not 64500", "is now for AS 64513, not 64512"):
        assert words in review


def test_networks_whose_hashes_collide_keep_a_rule_each():
    """One sequence number for two would drop a network."""
    networks = [f"10.{second}.{third}.0/24" for second in range(40) for third in range(256)]

    assert sorted(numbered(networks).values()) == sorted(networks)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"accept": None}, "'accept' is missing"),
        ({"accept": ["198.51.100.7/24"]}, "which is 198.51.100.0/24"),
        ({"accept": ["198.51.100.9-198.51.100.1"]}, "from a lower to a higher address"),
        ({"accept": ["198.51.100.9-2001:db8::1"]}, "from a lower to a higher address"),
        ({"accept": ["metalb"]}, "'metallb'"),
        ({"accept": [f"10.0.{n // 256}.{n % 256}" for n in range(1001)]}, "the limit is 1,000"),
        ({"accept": ["metallb"]}, "IPAddressPool metallb-system/bad: 'many' is not a network"),
        ({"name": "none"}, "other than 'none'"),
        ({"name": "k8s\nrouter bgp 1"}, "line break"),
        ({"asn": 0}, "from 1 to 4294967295"),
        ({"routerId": "2001:db8::1"}, "is not a router ID"),
        ({"password": "hunter2"}, "a password must not be written here"),
    ],
)
def test_bad_input_is_an_error(repo, changes, message):
    """Nothing unchecked reaches frr.conf."""
    assert message in repo.render(*cluster(peering(**changes)), pool("bad", "many"), code=1).err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r"(?s)<row>.*</row>", "", "has no rules"),
        (r"<seq>\d+", "<seq>5", "two rules have one seq"),
        ("198.51.100.0/24", "2001:db8::/64", "is not an IPv4 network"),
        ("198.51.100.0/24", "any le 8", "is not an IPv4 network"),
    ],
)
def test_an_edited_fragment_is_checked_too(repo, target, old, new, message):
    """The pusher does not trust the renderer."""
    target()
    repo.render(*cluster(peering()))
    name = "rendered/frr/prefix-lists/k8s-in.ipv4.xml"
    repo.write(name, re.sub(old, new, repo.read(name)).encode())
    repo.commit()

    assert message in repo.run("plan", code=1).err


def test_peerings_must_agree_on_the_firewall_and_tenants_need_the_policy(repo):
    """The error is the tenant's, though its ConfigMap is read first. Nor does a tenant's pool count."""
    ours = declared(peering(accept=["metallb", "0.0.0.0/0"], role="control-plane"), name="network/edge")
    theirs = declared(HOST, peering(name="more", asn=64999, password={"secret": "BGP"}))
    policy = {"network": {"trusted": True}, "*": {"resources": ["dns-host"], "domains": ["*"]}}

    said = repo.render(*NODES, ours, theirs, pool("mine", "10.0.0.0/8"), settings={"policy": policy}, code=1).err

    assert re.search("ConfigMap apps/edge.*needs 64999 as frr/bgp/asnum, but ConfigMap network/edge needs 64500", said)
    for words in (
        "type 'bgp-peering'",
        "the secret 'BGP'",
        "does not trust its namespace",
        "any traffic",
        "no Node is",
    ):
        assert words in said

"""Names, resolved through the lab's real Unbound and dnsmasq."""

import pytest

from renderer.pfsense import tree
from tests.objects import declared, ingress, service
from tests.support import FIXTURES

SERVICES = ("unbound", "dnsmasq")
BOTH = {"enabled": True, "dnsBackends": {name: {"enabled": True} for name in SERVICES}}
# Parents, backends, and in both services the hand-made hosts nas and edge; edge has the alias files.
FIREWALL = (FIXTURES / "controller" / "dns-aliases" / "before.xml").read_text()
ALIASES = {
    "plugins": {
        "haproxy-declarative": {"enabled": True},
        "haproxy-ingress-proxy": {"enabled": True, "defaultFrontend": "http-80", "defaultBackend": "traefik"},
        "pfsense-dns-haproxy-ingress-proxy": BOTH | {"frontends": {"http-80": {"hostname": "edge.example.com"}}},
    }
}


def named(*ips):
    return service("apps/web", *ips, annotations={"dns.pfsense.org/hostname": "www.example.com"})


def fixed(name, *addresses):
    return {"type": "dns-host", "hostname": name, "addresses": list(addresses)}


def aliases(target, name):
    hosts = tree.rows(target.config(), name, "hosts")
    return sorted((host["host"], row["host"]) for host in hosts for row in tree.rows(host, "aliases", "item"))


def test_every_address_resolves_and_dhcp_is_left_alone(repo, make_firewall, flavour):
    """Unbound takes them all in one entry, dnsmasq one entry for each family."""
    firewall = repo.target = make_firewall(FIREWALL, flavour=flavour)
    firewall.boot()
    repo.publish(
        named("2001:db8::10", "203.0.113.11", "203.0.113.10"), settings={"plugins": {"pfsense-dns-services": BOTH}}
    )

    assert repo.apply().cost == (2, 1, {})
    assert firewall.resolve("www.example.com") == ["203.0.113.10", "203.0.113.11"]
    assert firewall.resolve("www.example.com", service="dnsmasq") == ["203.0.113.10"]
    for name in SERVICES:
        assert firewall.resolve("www.example.com", "AAAA", name) == ["2001:db8::10"]
        assert firewall.resolve("files.example.com", service=name) == ["203.0.113.1"]


def test_a_service_that_is_off_gets_its_entries_and_is_left_alone(repo, firewall):
    """The sample configuration has both services on, though one was never set up."""
    repo.publish(named("203.0.113.10"), settings={"plugins": {"pfsense-dns-services": BOTH}})
    result = repo.apply()

    assert "dnsmasq is left alone, since it is switched off" in result.err
    assert result.cost == (2, 1, {"unbound": 1})
    assert [host["ip"] for host in firewall.config()["dnsmasq"]["hosts"]] == ["203.0.113.10"]


def test_the_resolvers_own_check_runs_before_the_save(repo, make_firewall, flavour):
    """A hand-made name that Unbound refuses would keep it from coming back."""
    firewall = repo.target = make_firewall(FIREWALL.replace("<host>nas<", f"<host>{'x' * 64}<"), flavour=flavour)
    repo.publish(declared(fixed("www.example.com", "192.0.2.7")))

    assert "unbound refused the new configuration" in repo.run("apply", code=1).err
    assert (firewall.writes, dict(firewall.restarts)) == (0, {})


def test_aliases_come_and_go_one_by_one(repo, make_target):
    """Those of all Ingresses are there together, and the hand-made host and alias stay."""
    target = make_target(FIREWALL)
    original = {name: target.config()[name] for name in SERVICES}
    one, two = ingress("apps/one", "one.example.com"), ingress("apps/two", "two.example.com", "one.example.com/x")

    repo.publish(one, two, settings=ALIASES)
    repo.apply()
    assert [aliases(target, name) for name in SERVICES] == [[("edge", "files"), ("edge", "one"), ("edge", "two")]] * 2
    if hasattr(target, "resolve"):
        assert [target.resolve("two.example.com", service=name) for name in SERVICES] == [["203.0.113.1"]] * 2

    repo.publish(settings=ALIASES)
    repo.apply("--allow-deletes")
    assert {name: target.config()[name] for name in SERVICES} == original


def test_a_host_of_ours_keeps_its_hand_made_aliases_and_is_not_removed_from_under_them(repo, make_target):
    """The controller wiped them."""
    target = make_target(FIREWALL)
    repo.publish(declared(fixed("edge.example.com", "192.0.2.7"), fixed("other.example.com", "192.0.2.8")))
    repo.apply("--adopt")
    assert ("edge", "files") in aliases(target, "unbound")

    repo.publish(declared(fixed("other.example.com", "192.0.2.8")))
    assert "would also remove its alias files.example.com" in repo.run("apply", code=1).err
    assert ("edge", "files") in aliases(target, "unbound")


def test_an_alias_goes_on_each_row_of_a_parent_that_the_same_plan_adds(repo, make_target):
    """With dnsmasq a name has a row for each family."""
    target = make_target(FIREWALL.replace("<host>edge<", "<host>old<"))
    parent = declared(fixed("edge.example.com", "192.0.2.7", "2001:db8::7"))
    repo.publish(parent, ingress("apps/one", "one.example.com"), settings=ALIASES)
    repo.apply()

    assert aliases(target, "dnsmasq") == [("edge", "one"), ("edge", "one"), ("old", "files")]


def test_a_target_annotation_makes_a_host_in_place_of_an_alias(repo):
    """An alias cannot have an address of its own."""
    repo.render(
        ingress("apps/one", "one.example.com", annotations={"dns.pfsense.org/target": "192.0.2.7"}), settings=ALIASES
    )

    assert [name for name in repo.files() if name.startswith("unbound")] == ["unbound/hosts/one.example.com.xml"]


@pytest.mark.parametrize(
    ("config", "wanted", "message"),
    [
        (
            FIREWALL.replace("<host>edge<", "<host>old<"),
            ingress("a/b", "one.example.com"),
            "its parent 'edge.example.com'",
        ),
        (FIREWALL, ingress("a/b", "nas.example.com"), "both a host override and an alias"),
        (FIREWALL, declared(fixed("files.example.com", "192.0.2.7")), "both a host override and an alias"),
    ],
    ids=["no-parent", "alias-of-a-host-name", "host-of-an-alias-name"],
)
def test_a_name_that_cannot_stand_beside_the_hand_made_ones_is_refused(repo, make_target, config, wanted, message):
    """Nothing is written."""
    target = make_target(config)
    repo.publish(wanted, settings=ALIASES)

    assert message in repo.run("apply", code=1).err
    assert target.config_path.read_text() == config


def test_a_parents_own_name_never_becomes_an_alias_of_another(repo):
    """The firewall would hold it both ways, and the plan would be refused for everyone."""
    frontends = {"http-80": {"hostname": "edge.example.com"}, "lan": {"hostname": "inner.example.com"}}
    plugins = ALIASES["plugins"] | {"pfsense-dns-haproxy-ingress-proxy": BOTH | {"frontends": frontends}}

    assert "is a host override" in repo.render(ingress("a/b", "inner.example.com"), settings={"plugins": plugins}).err
    assert not repo.files("rendered/unbound")


def test_a_target_that_lists_nothing_counts_as_absent(repo):
    """A chart that joins two empty values emits a lone comma."""
    web = ingress("a/b", "www.example.com", ips=["192.0.2.7"], annotations={"dns.pfsense.org/target": ","})
    repo.render(web, settings={"plugins": {"pfsense-dns-ingresses": {"enabled": True}}})

    assert "<ip>192.0.2.7</ip>" in repo.read("rendered/unbound/hosts/www.example.com.xml")

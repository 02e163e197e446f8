"""Firewall aliases that follow the cluster."""

import pytest

from tests.objects import declared, frontend, node, service
from tests.support import EMPTY_FIREWALL, ConfigFile

NODES = [node("node-a", "192.0.2.11", "2001:db8::11"), node("node-b", "192.0.2.9")]
OTHER = {"type": "firewall-alias", "name": "other", "addresses": "198.51.100.0/24"}
USES = {
    "the firewall rule 'out'": "filter/rule:<source><address>nodes</address></source><descr>out</descr>",
    "port forward number 1": "nat/rule:<target>nodes</target>",
    "outbound NAT rule number 1": "nat/outbound/rule:<source><network>nodes</network></source>",
    "the alias 'all_of_it'": "aliases/alias:<name>all_of_it</name><address>192.0.2.1 nodes</address>",
}


def alias(name="nodes", **members):
    return {"type": "firewall-alias", "name": name, **members}


def with_section(section):
    path, _, xml = section.partition(":")
    for tag in reversed(path.split("/")):
        xml = f"<{tag}>{xml}</{tag}>"
    return EMPTY_FIREWALL.replace("</pfsense>", f"{xml}</pfsense>")


def test_the_filters_table_follows_the_nodes(repo, make_firewall, flavour):
    """Only the filter reloads, and what a GUI save adds is no drift."""
    firewall = repo.target = make_firewall(EMPTY_FIREWALL, flavour=flavour)
    resource = alias(role="all", addresses=["10.0.0.0/8"])
    repo.publish(*NODES, declared(resource))
    assert repo.apply().cost == (3, 1, {"filter": 1})
    assert firewall.tables["nodes"] == ["10.0.0.0/8", "192.0.2.9", "192.0.2.11", "2001:db8::11"]

    firewall.gui_save("""$config['aliases']['alias'][0]['detail'] = 'Entry added';
        $config['aliases']['alias'][0]['address'] = '10.0.0.0/8 192.0.2.9/32 192.0.2.11/32 2001:db8::11/128';""")
    repo.publish(NODES[1], declared(resource))
    repo.apply()
    assert firewall.tables["nodes"] == ["10.0.0.0/8", "192.0.2.9"]


def test_rules_that_do_not_load_roll_the_alias_back(repo, make_firewall, flavour):
    """The filter's own error is shown."""
    firewall = repo.target = make_firewall(EMPTY_FIREWALL, flavour=flavour)
    repo.publish(declared(OTHER))
    firewall.inject("before-restart", "fail")

    assert "There were error(s) loading the rules" in repo.run("apply", code=1).err
    assert not firewall.config().get("aliases")


@pytest.mark.parametrize("user", USES)
def test_an_alias_that_is_in_use_is_neither_emptied_nor_deleted(repo, make_target, user):
    """Not even with --allow-deletes."""
    make_target(with_section(USES[user]))
    repo.publish(*NODES, declared(alias(role="all"), OTHER))
    repo.apply()

    for verb, resources in (("empty", [alias(role="control-plane"), OTHER]), ("delete", [OTHER])):
        repo.publish(*NODES, declared(*resources))
        assert f"would {verb} an alias that {user} uses" in repo.run("apply", "--allow-deletes", code=1).err

    repo.publish(*NODES, declared(alias(role="all")))
    assert "filter/aliases/other" in repo.apply().out


@pytest.mark.parametrize("name", ["LAN", "Guests"])
def test_the_name_of_an_interface_or_a_group_is_refused(repo, make_target, name):
    """The GUI refuses them in any case."""
    make_target(with_section("ifgroups/ifgroupentry:<ifname>guests</ifname>"))
    repo.publish(declared(OTHER | {"name": name}))

    assert f"{name!r} is the name of an interface" in repo.run("plan", code=1).err


@pytest.mark.parametrize(
    ("resource", "message"),
    [
        *((OTHER | {"name": name}, "up to 31 letters") for name in ("123", "__", "k8s-nodes", "x" * 32)),
        *(
            (OTHER | {"name": name}, "reserves the name")
            for name in ("port", "tcp", "http", "Bogons", "pkg_x", "anchor")
        ),
        (alias(addresses=["192.0.2.1/24"]), "neither an IP address nor a network"),
        (alias(), "has no members"),
        (alias(addresses=[f"10.0.{i // 256}.{i % 256}" for i in range(5001)]), "has 5,001 members"),
    ],
)
def test_an_alias_that_pfsense_would_refuse_is_an_error(repo, resource, message):
    """One bad alias would keep every rule from loading."""
    assert message in repo.render(declared(resource), code=1).err


def test_services_are_chosen_by_namespace_name_and_labels(repo):
    """Only a LoadBalancer has an address to give."""
    services = [
        service("apps/web", "203.0.113.10", "2001:db8::10"),
        service("apps/nodes"),
        service("other/web", "203.0.113.11"),
    ]
    result = repo.render(*services, declared(alias(serviceNamespace="apps", ipFamily="IPv4")))

    assert "<address>203.0.113.10</address>" in repo.read("rendered/filter/aliases/nodes.xml")
    assert "Service apps/nodes: not in the alias nodes" in result.err


def test_a_service_name_means_one_service_which_must_exist(repo):
    """Another namespace cannot join the alias by using the same name."""
    services = [service("apps/web", "203.0.113.10"), service("other/web", "203.0.113.11")]
    repo.render(*services, declared(alias(serviceName="web")))
    assert "<address>203.0.113.10</address>" in repo.read("rendered/filter/aliases/nodes.xml")

    misspelt = declared(alias(serviceName="webb", addresses="192.0.2.7"))
    assert "Service apps/webb does not exist. Did you mean" in repo.render(*services, misspelt, code=1).err


def test_a_node_with_no_address_is_reported(repo):
    """A rule would not cover it."""
    assert "Node new: has no valid InternalIP" in repo.render(*NODES, node("new"), declared(alias(role="all"))).err


def test_haproxys_copy_of_a_changed_alias_is_reported(repo, tmp_path):
    """Only the filter reloads."""
    repo.target = ConfigFile(tmp_path / "config.xml", EMPTY_FIREWALL)
    web = frontend("web", ha_acls=[{"name": "staff", "expression": "source_ip", "value": "nodes"}])
    repo.publish(declared(alias(addresses="192.0.2.7"), web))
    assert "old members" not in repo.apply().err

    repo.publish(declared(alias(addresses="192.0.2.8"), web))
    assert "the HAProxy frontend 'web' keeps the old members" in repo.apply().err

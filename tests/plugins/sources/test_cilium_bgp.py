"""Peerings from Cilium's own objects. The golden case bgp-cilium has the usual one."""

import pytest

from renderer.cluster.cluster import ON_DEMAND_TYPES
from tests.custom_objects import definition
from tests.objects import declared, node
from tests.services.bgp.samples import peering
from tests.support import ROOT

NODE = node("w1", "192.0.2.11", "2001:db8::11")
FIREWALL = {"peerAddress": "192.0.2.1", "peerASN": 64500}
CONFIGURED = FIREWALL | {"peerConfigRef": {"name": "fw"}}


def cilium(kind, name, version="v2alpha1", **spec):
    return {"apiVersion": f"cilium.io/{version}", "kind": f"Cilium{kind}", "metadata": {"name": name}, "spec": spec}


def config(*peers, name="main", **router):
    return cilium("BGPClusterConfig", name, bgpInstances=[{"localASN": 64512, "peers": list(peers), **router}])


POOL = cilium("LoadBalancerIPPool", "public", blocks=[{"cidr": "198.51.100.0/24"}])


def plugin(**options):
    return {"plugins": {"cilium-bgp": {"enabled": True, **options}}}


def test_the_older_policy_gives_a_peering_too(repo):
    """Its addresses have a prefix length, and each family has a session."""
    neighbors = [
        {"peerAddress": "192.0.2.1/32", "peerASN": 64500, "eBGPMultihopTTL": 10},
        {"peerAddress": "2001:DB8::1/128", "peerASN": 64500},
    ]
    policy = cilium("BGPPeeringPolicy", "old", virtualRouters=[{"localASN": 64512, "neighbors": neighbors}])

    assert not repo.render(NODE, POOL, policy, settings=plugin()).err

    assert len(repo.files("rendered/frr/neighbors")) == 2
    assert "<ebgpmultihop>10<" in repo.read("rendered/frr/groups/old.xml")


def test_options_supply_what_cilium_leaves_open(repo):
    """A discovered peer has no address, peerASN 0 is any, and FRR takes no name that starts with a digit."""
    discovered = {"peerASN": 0, "autoDiscovery": {"defaultGateway": {"addressFamily": "ipv6"}}}
    options = plugin(peerAddress="default-gateway", asn=64501, accept="10.244.0.0/16", password={"secret": "UNUSED"})

    repo.render(NODE, POOL, config(discovered, name="01-a", localPort=179), config(FIREWALL), settings=options)

    files = "".join(repo.files("rendered/frr").values())
    assert all(text in files for text in ("<asnum>64501<", "<peer>2001:db8::11<", "<peer>cilium-", "10.244.0.0/16"))
    assert not any(text in files for text in ("passive", "192.0.2.11", "198.51.100", "UNUSED"))


@pytest.mark.parametrize(
    ("objects", "options", "code", "message"),
    [
        ([], {}, 0, "no CiliumBGPClusterConfig has a peer"),
        ([config(FIREWALL)], {"peerAddress": "192.0.2.9"}, 0, "peers only with 192.0.2.1"),
        ([config(FIREWALL)], {}, 0, "announces no routes"),
        ([config(CONFIGURED)], {}, 0, "has no CiliumBGPPeerConfig fw"),
        ([config(CONFIGURED), cilium("BGPPeerConfig", "fw", transport={"sourceInterface": "lo"})], {}, 0, "InternalIP"),
        ([config(CONFIGURED), cilium("BGPPeerConfig", "fw", authSecretRef="auth")], {}, 1, "a `password`"),
        ([config(FIREWALL, FIREWALL | {"peerAddress": "192.0.2.2"})], {}, 1, "Name this firewall's"),
        ([config(FIREWALL | {"peerASN": 0})], {}, 1, "but gives none"),
        ([config(FIREWALL)], {"asn": 64501}, 1, "but gives 64500 and 64501"),
        ([], {"peerAddress": "firewall"}, 1, "is not an IP address"),
        ([], {"password": "hunter2"}, 1, "must not be written here"),
    ],
)
def test_what_cannot_work_is_said(repo, objects, options, code, message):
    """No peering is guessed at."""
    assert message in repo.render(NODE, POOL, *objects, settings=plugin(**options), code=code).err


def served(kind):
    """A kind's definition, in its oldest version alone."""
    group, _, version = kind.API_VERSIONS[-1].partition("/")
    found = definition(kind.__name__, group)
    found["metadata"]["name"] = f"{kind.PLURAL}.{group}"
    found["spec"]["scope"] = "Namespaced" if kind.NAMESPACED else "Cluster"
    found["spec"]["names"]["plural"] = kind.PLURAL
    found["spec"]["versions"][0]["name"] = version
    return found


def test_the_objects_are_read_from_a_real_api_server_with_the_rights_that_init_gives(repo, cluster):
    """Pools that cannot be listed are an error, never an empty list."""
    rbac = (ROOT / "templates/init/common/rbac.yaml").read_text()
    live = ("render", "--live", "--kubeconfig", cluster.reader_kubeconfig)
    cluster.grant(rbac.replace("metallb.io", "other.io").replace("name: pfgitops", "name: old"))
    cluster.apply([NODE, declared(peering(role="control-plane", accept=["metallb"]))])
    plugins = plugin()["plugins"] | {"haproxy-declarative": {"enabled": True}}
    repo.write("pfgitops.yaml", {"snapshot": "cluster.yaml", "plugins": plugins})
    said = repo.run(*live, code=1).err
    assert "does not serve ciliumloadbalancerippools.cilium.io" in said
    assert "does not serve ipaddresspools.metallb.io" in said

    cluster.apply([served(kind) for kind in ON_DEMAND_TYPES if kind.groups()[0] in ("cilium.io", "metallb.io")])
    cluster.apply([POOL, config(FIREWALL)])
    assert "may not list ipaddresspools.metallb.io" in repo.run(*live, code=1).err

    cluster.grant(rbac)
    repo.run(*live)
    assert "198.51.100.0/24" in repo.read("rendered/frr/prefix-lists/main-in.ipv4.xml")
    repo.run("render", "--check")

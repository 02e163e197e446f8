"""BGP neighbours, as the lab's packages generate them."""

import pytest

from tests.objects import node
from tests.support import FIXTURES

# FRR is on, with the hand-made peer group metallb; OpenBGPD has a group of that name too.
FIREWALL = (FIXTURES / "controller" / "metallb-frr" / "before.xml").read_text()
CONTROL_PLANE = {
    "node-role.kubernetes.io/control-plane": "",
    "node.kubernetes.io/exclude-from-external-load-balancers": "",
}
NODES = (node("cp-1", "192.0.2.11", labels=CONTROL_PLANE), node("worker-1", "2001:db8::12"))


def metallb(template, implementation="frr", **options):
    leftovers = {"openbgp": {"template": {"groupname": "{placeholder}"}}, "frr": {"template": {"asnum": "<yours>"}}}
    options |= {"bgp-implementation": implementation, "options": leftovers | {implementation: {"template": template}}}
    return {"plugins": {"metallb": {"enabled": True, "configMap": "metallb-system/config", **options}}}


def test_neighbours_reach_a_file_that_frr_accepts_by_one_reload(repo, make_firewall, flavour):
    """Both families, a password and flags, however they are typed."""
    firewall = repo.target = make_firewall(FIREWALL, flavour=flavour)
    template = {"peergroup": "metallb", "password": {"secret": "BGP"}, "password_type": "frr", "nexthopself": True}
    repo.publish(*NODES, settings=metallb(template | {"passive": "yes"}))

    assert repo.apply(env={"PFGITOPS_SECRET_BGP": "s3cret"}).cost == (2, 1, {"frr": 1})
    assert firewall.check_frr()
    for line in ("192.0.2.11 peer-group metallb", "2001:db8::12 peer-group metallb", "192.0.2.11 password s3cret"):
        assert f"neighbor {line}\n" in firewall.frr_conf
    assert firewall.config()["installedpackages"]["frrbgpneighbors"]["config"][1]["nexthopself"] == "enabled"


def test_control_plane_nodes_alone_can_peer(repo):
    """As kube-vip needs, although they are labelled as excluded from load balancers."""
    repo.render(*NODES, settings=metallb({"asnum": 64512}, nodeLabelSelector="node-role.kubernetes.io/control-plane"))

    assert list(repo.files("rendered/frr")) == ["neighbors/192.0.2.11.xml"]


@pytest.mark.parametrize(
    ("config", "settings", "message"),
    [
        (FIREWALL, metallb({"peergroup": "metalb"}), "the peer group 'metalb' does not exist. Did you mean 'metallb'?"),
        (FIREWALL.replace("<asnum>64512</asnum>", ""), metallb({"peergroup": "metallb"}), "has a remote AS"),
        (FIREWALL, metallb({"asnum": 64512, "routemap_in": "only-lb"}), "'only-lb' does not exist"),
        (FIREWALL, metallb({"groupname": "other"}, "openbgp"), "the peer group 'other' does not exist"),
    ],
    ids=["frr-group", "frr-as", "frr-route-map", "openbgpd-group"],
)
def test_what_the_package_would_drop_silently_is_refused(repo, make_target, config, settings, message):
    """Nothing is written."""
    target = make_target(config)
    repo.publish(*NODES, settings=settings)

    assert message in repo.run("apply", code=1).err
    assert target.config_path.read_text() == config


def test_frr_that_is_switched_off_is_left_alone(repo, make_firewall):
    """The user is told that the neighbours do nothing yet."""
    repo.target = make_firewall(FIREWALL.replace("<enable>on</enable>", "<enable></enable>", 1))
    repo.publish(*NODES, settings=metallb({"peergroup": "metallb"}))
    result = repo.apply()

    assert "FRR or its BGP is switched off" in result.err
    assert result.cost == (2, 1, {})


def test_openbgpd_works_where_it_is_installed_and_points_to_frr_elsewhere(repo, make_firewall):
    """A row's TCP MD5 password is a secret too."""
    rows = [{"parameters": "announce all"}, {"parameters": "tcp md5sig password", "parmvalue": {"secret": "BGP"}}]
    repo.publish(NODES[0], settings=metallb({"groupname": "metallb", "row": rows}, "openbgp"))
    env = {"PFGITOPS_SECRET_BGP": "s3cret"}

    firewall = repo.target = make_firewall(FIREWALL)
    result = repo.apply(env=env)
    assert result.cost == (2, 1, {"openbgpd": 1})
    assert "neighbor 192.0.2.11" in firewall.bgpd_conf
    assert "tcp md5sig password s3cret" in firewall.bgpd_conf
    assert "s3cret" not in result.out + result.err

    repo.target = make_firewall(FIREWALL, packages=("frr",))
    assert "set `bgp-implementation: frr`" in repo.run("apply", code=1, env=env).err


def test_an_as_number_over_32_bits_is_an_error(repo):
    """The package would leave out remote-as."""
    assert "asnum: 4294967296 is too large" in repo.render(*NODES, settings=metallb({"asnum": 2**32}), code=1).err


def test_a_raw_frr_configuration_is_reported_and_never_shown(repo, make_target):
    """It overrides the neighbours, and may hold keys."""
    raw = "<frrglobalraw><config><frr>c2VjcmV0</frr></config></frrglobalraw></installedpackages>"
    make_target(FIREWALL.replace("</installedpackages>", raw))
    repo.publish(*NODES, settings=metallb({"peergroup": "metallb"}))
    result = repo.apply()

    assert "FRR runs on a raw configuration" in result.err
    assert "c2VjcmV0" not in result.out + result.err

"""A peering on the lab firewall, and between two real BGP daemons."""

import re

import pytest

from tests.lab.bgpd import speaker
from tests.lab.loopback import wait_until
from tests.services.bgp.samples import FACTORY, cluster, frr_of, peering, with_sections

INSIDE, OUTSIDE, IPV6 = "198.51.100.7/32", "203.0.113.7/32", "2001:db8:1::7/128"


def test_two_daemons_peer_and_only_what_is_accepted_passes(repo, make_firewall):
    """Verification reads the real bgpd. A list then changes with the session up, and a revert stops FRR."""
    firewall = repo.target = make_firewall(FACTORY, wired=True)
    firewall.frr.run_real(firewall.network.firewall.enter)
    host = firewall.network.host("lan", "192.0.2.11")
    session = {"address": "192.0.2.11", "asn": 64512, "peer": "192.0.2.1", "peer_asn": 64500}
    repo.publish(*cluster(peering(accept=["198.51.100.0/24", "192.0.2.99", "2001:db8:2::/64"])))
    repo.apply()

    with speaker(host.enter, **session, routes=[INSIDE, OUTSIDE, IPV6]) as node:
        wait_until(firewall.frr.routes, "a route")
        status = repo.run("status").out
        assert firewall.frr.routes() == {INSIDE: ["192.0.2.11"]}
        assert re.search(f"session 192.0.2.11: Established for .*, 1 route: {INSIDE}\n.*192.0.2.12: down", status)

        repo.publish(*cluster(peering(accept=["203.0.113.0-203.0.113.9", "2001:db8:1::/64"])))
        repo.apply()
        assert list(firewall.frr.routes()) == [OUTSIDE, IPV6]
        assert "Connections established 1; dropped 0" in "".join(node.vtysh("-c", "show bgp neighbors")[1])

    firewall.frr.vtysh("-d", "bgpd", "-c", "configure", "-c", "ip prefix-list k8s-in seq 5 permit any")
    assert "prefix list k8s-in.ipv4 is permit any, " in repo.run("plan", "--exit-code", code=3).out

    repo.publish(*cluster())
    assert "stopped frr" in repo.apply("--allow-deletes").out
    assert not firewall.running("frr")
    assert frr_of(firewall) == {}


@pytest.mark.parametrize(
    "config", [FACTORY, with_sections(frr="<password>kept</password>", frrbgp="<enable></enable>")]
)
def test_an_undo_switches_frr_off_and_keeps_the_fields_that_were_not_read(repo, make_firewall, config):
    """The undo of a removal then switches it on again, with the group above its members."""
    firewall = repo.target = make_firewall(config)
    before = frr_of(firewall)
    repo.publish(*cluster(peering()))
    firewall.inject("after-restart", "error", service="frr")

    repo.run("apply", code=1)

    firewall.wait_idle()
    assert frr_of(firewall) == before
    assert not firewall.running("frr")
    repo.apply()
    assert frr_of(firewall)["frr"] == [dict(*before.get("frr", []), enable="on")]

    applied = frr_of(firewall)
    repo.publish(*cluster())
    firewall.inject("after-restart", "error", service="frr")
    repo.run("apply", "--allow-deletes", code=1)
    assert frr_of(firewall) == applied
    assert firewall.running("frr")

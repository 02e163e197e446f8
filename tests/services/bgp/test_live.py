"""A peering on the lab firewall, and between two real BGP daemons."""

import pytest

from tests.services.bgp.samples import FACTORY, cluster, frr_of, peering, with_sections


@pytest.mark.parametrize(
    "config", [FACTORY, with_sections(frr="<password>kept</password>", frrbgp="<enable></enable>")]
)
def test_an_undo_switches_frr_off_and_keeps_the_fields_that_were_not_read(repo, make_firewall, config):
    """With no settings left, the package itself would stop nothing."""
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

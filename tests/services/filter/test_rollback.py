"""A rollback reloads the filter a second time in one request, where pfSense still has parts of the first reload."""

from tests.objects import declared
from tests.pusher.samples import config_with


def test_a_rollback_closes_the_first_rule_of_an_interface(repo, make_firewall):
    firewall = repo.target = make_firewall(config_with(), flavour="master")
    firewall.boot()
    before = firewall.pfctl("-sr")
    rule = {"name": "mail", "interface": "wan", "action": "pass", "protocol": "tcp", "port": 25}
    repo.publish(declared({"type": "firewall-rule"} | rule))
    firewall.inject("after-restart", "error")
    assert "The previous entries were put back" in repo.run("apply", code=1).err
    assert firewall.pfctl("-sr") == before

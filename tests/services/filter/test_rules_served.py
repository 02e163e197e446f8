"""Rules and forwards on a firewall: ownership, what pf has loaded, and commit-confirm."""

from types import SimpleNamespace

import pytest

from renderer.errors import PfgitopsError
from renderer.pfsense import tree
from renderer.pusher.model import FirewallState, Transaction
from renderer.pusher.targets.live.outcome import raise_unless_applied
from renderer.services.filter.rules.names import tracker_for
from tests.objects import declared
from tests.pusher.samples import config_with, edit, entries, refused
from tests.support import ConfigFile

ENDS = "<source><any/></source><destination><any/></destination>"
LAN = f"<rule><tracker>1700000001</tracker><type>pass</type><interface>lan</interface>{ENDS}<descr>Out</descr></rule>"
ODD = f"<rule><interface>wan,lan</interface><floating/><type>match</type>{ENDS}</rule>" * 2 + "<rule><source/></rule>"
GAME = {"type": "port-forward", "name": "game", "listen": "wan_ipv4", "protocol": "udp", "port": "2456-2458"}
GAME |= {"target": "nodes", "targetPort": 3456, "allowFrom": ["198.51.100.0/24", "198.18.0.1"]}
NODES = {"type": "firewall-alias", "name": "nodes", "addresses": ["192.0.2.50"]}


def rule(name, port, **keys):
    return {
        "type": "firewall-rule",
        "name": name,
        "interface": "lan",
        "action": "pass",
        "protocol": "tcp",
        "port": port,
    } | keys


def titled(name):
    return f"rule {name} (tracking ID {tracker_for(name)})"


def site(rules=LAN, more=""):
    return config_with(top=f"<filter>{rules}</filter>{more}")


def test_pf_must_hold_what_is_saved(repo, make_firewall, flavour):
    """The alias is new in the same apply, and each range is one that pfSense spells in its own way."""
    firewall = repo.target = make_firewall(site(), flavour=flavour)
    ranges = [rule(f"r{n}", port) for n, port in enumerate((179, "8000-8010", "1-20", "60000-65535", "1-65535"))]
    reject = rule("no", 25, action="reject", protocol="tcp/udp", description="from a to b", **{"from": ["nodes"]})
    repo.publish(declared(NODES, GAME, reject, *ranges))
    assert "confirmed, as rules and forwards always are" in repo.apply("--confirm-within=0").out
    assert sum("-> <nodes> port 3456:3458" in line for line in firewall.pfctl("-sn")) == 2
    first = firewall.config_path.read_bytes()

    repo.publish(declared(NODES, reject, ranges[0] | {"port": 180}, ranges[2], ranges[1], rule("late", 9)))
    assert "filter/forwards/game: connections that it has let through outlive" in repo.apply("--allow-deletes").err
    firewall.config_path.write_bytes(first)  # as a revert in Config History does, with no reload
    plan = repo.run("plan", "--rev=HEAD~1", "--exit-code", code=3).out
    for words in (
        f"{titled('r0')} is pass proto tcp port 180 from any to any, but should be pass proto tcp port 179",
        f"{titled('r2')} is out of order, above {titled('r1')}",
        f"{titled('r3')} is absent",
        f"rule {tracker_for('late')} is still served, but no longer saved",
        "redirect of udp port 2456-2458 to <nodes> port 3456 is absent, but should be from 198.18.0.1, 198.51.100.0/24",
    ):
        assert words in plan
    assert repo.apply("--rev", "HEAD~1").cost == (2, 0, {"filter": 1})


def test_an_adopted_factory_rule_is_found_in_pf(repo, make_firewall):
    """Its tracker starts with 0, which pfctl does not print."""
    firewall = repo.target = make_firewall(site(LAN.replace("1700000001", "0100000101")))
    firewall.boot()
    ours = {"name": "rule-0100000101", "interface": "lan", "action": "pass", "description": "Out"}
    repo.publish(declared({"type": "firewall-rule"} | ours))
    assert "not served" not in repo.apply("--adopt").out
    assert firewall.pfctl("-sr")[-1].endswith(" ridentifier 100000101")


def test_a_failed_verification_names_the_rule():
    stored = {"type": "pass", "interface": "lan", "tracker": "17", "descr": "[git:web]"}
    config = {"interfaces": {"lan": {"enable": "", "ipaddr": "192.0.2.1"}}, "filter": {"rule": [stored]}}
    transaction = Transaction(FirewallState(config, "", {}), {}, "", [], {})
    run = {"outcome": "rolled-back", "stage": "restart", "service": "filter", "message": "rule 17, not rule 170"}
    with pytest.raises(PfgitopsError, match=r"rule web \(tracking ID 17\), not rule 170"):
        raise_unless_applied(run, transaction, SimpleNamespace(redacted=str))


def test_a_rule_that_locks_the_pusher_out_is_undone(repo, make_firewall):
    text = site().replace("<system>", "<system><webgui><protocol>https</protocol><noantilockout/></webgui>", 1)
    firewall = repo.target = make_firewall(text)
    repo.publish(declared(rule("shut", 443, action="block")), settings={"rules": {"under": "Git"}})
    firewall.gui_save(
        "$config['filter']['separator']['lan']['sep0'] = ['row' => ['fr0'], 'text' => 'Git', 'if' => 'lan']"
    )
    before = entries(firewall)
    assert "not confirmed in time" in repo.run("apply", "--confirm-within=1", code=1).err
    assert entries(firewall) == before
    assert not any("[git:shut]" in line for line in firewall.pfctl("-sr"))


def test_adoption_drift_and_release_beside_odd_rules(repo, tmp_path):
    sync = "<hasync><synchronizetoip>192.0.2.2</synchronizetoip><synchronizerules>on</synchronizerules></hasync>"
    target = repo.target = ConfigFile(tmp_path / "config.xml", site(ODD + LAN, sync))
    odd = tree.rows(target.config(), "filter", "rule")[:3]
    ours = {
        "type": "firewall-rule",
        "name": "rule-1700000001",
        "interface": "lan",
        "action": "pass",
        "description": "Out",
    }
    repo.publish(declared(ours, NODES, GAME))
    assert "was made by hand" in refused(repo, code=4)
    warning = repo.apply("--adopt").err
    assert "copies the entries of filter/rules but" in warning
    assert "does not copy the entries of filter, filter/forwards" in warning
    rows = tree.rows(target.config(), "filter", "rule")
    assert rows[:3] == odd
    assert (rows[3]["tracker"], rows[3]["descr"]) == (
        "1700000001",
        "[git:rule-1700000001] Out (managed by pfgitops: demo)",
    )

    repo.publish(declared(ours, GAME))
    assert "would delete an alias that the port forward" in refused(repo, code=1)
    repo.publish(declared(ours, NODES, GAME))
    edit(target, "<tracker>1700000001</tracker>", "<tracker>1700000001</tracker><disabled></disabled>")
    assert "was edited on the firewall" in refused(repo, code=4)
    repo.run("release", "filter/rules/rule-1700000001")
    assert tree.rows(target.config(), "filter", "rule")[3]["descr"] == "[git:rule-1700000001] Out"

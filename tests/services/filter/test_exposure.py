"""The guard of the GUI's and SSH's ports."""

import pytest

from renderer.services.filter.traffic.exposure import exposures
from tests.services.filter.rulesets import config, forward, ours, rule

GUI = "pass wan tcp any wanip 443"
BLOCK = rule("block wan tcp any any", "our block")
LINKED = {"associated-rule-id": "nat_1"}


def found(before, after, **settings):
    return list(exposures(config(*before, **settings), config(*after, **settings), ours))


@pytest.mark.parametrize(
    "text",
    [
        GUI,
        "wan tcp/udp any wanip 400-500",
        "wan tcp any wanip 80",
        "wan tcp 9.9.9.9 (self) 22",
        "wan tcp any wanip web",
        "wan tcp any wanip feed_ports",
        "wan tcp any wanip",
        "wan any any any",
        "wan tcp any 5.5.5.3 443",
        "wan tcp any lan 443",
        "wan tcp any !lan 443",
        "wan tcp names wanip 443",
        "wan tcp any names 443",
        "opt1 tcp any opt1ip 443",
        "opt1 tcp any 6.6.6.6 443",
        "uplinks tcp any (self) 443",
    ],
)
def test_a_rule_that_opens_a_port_is_refused_once(text):
    """However it is spelt. Neither a later change nor its removal is."""
    row = rule(f"pass {text.removeprefix('pass ')}", "our rule")
    assert all("to the internet, through our rule on " in line for line in found([], [row]) or [""])
    assert found([row], [row, rule("pass wan udp any any", "our other")]) == found([row], []) == []


def test_other_rules_and_forwards_pass():
    """Other ports, protocols, hosts and interfaces; a blocked rule; and an adopted one."""
    texts = (
        "wan tcp any wanip 8443",
        "wan udp any any",
        "wan tcp any 10.0.0.5 443",
        "lan any any any",
        "opt2 any any any",
    )
    rows = [rule(f"pass {text}", "our rule") for text in (*texts, "opt1 tcp any 10.0.0.5 443", "wan tcp nothing any")]
    rows += [
        forward("opt1 tcp any opt1ip 8443", "6.6.6.6 443", "our"),
        rule("pass opt1 tcp any 6.6.6.6 443", "our", **LINKED),
    ]
    assert found([], rows) == []
    assert found([], [BLOCK, rule(GUI, "our rule")]) == []
    assert found([rule(GUI, "by hand")], [rule(GUI, "our rule")]) == []


def test_the_ports_come_from_the_config():
    """And so does the list of interfaces with a gateway."""
    everything = [rule("pass wan any any any", "our rule")]

    def ports(**system):
        return [
            line.partition(" to the")[0].removeprefix("open TCP port ") for line in found([], everything, system=system)
        ]

    assert ports() == ["443 (the web GUI)", "80 (the web GUI's redirect)", "22 (SSH)"]
    moved = {"protocol": "https", "port": "8443", "disablehttpredirect": ""}
    assert ports(webgui=moved, ssh={"port": "2222"}) == ["8443 (the web GUI)", "2222 (SSH, once it is switched on)"]
    assert ports(webgui={"protocol": "http"}) == ["80 (the web GUI)", "22 (SSH)"]
    for uplink in ({"ipaddr": "pppoe"}, {"gateway": "GW"}, {"ipaddrv6": "dhcp6"}, {"if": "ovpnc1"}):
        interfaces = {"lan": {"ipaddr": "10.0.0.1"}, "opt2": uplink}
        assert found([], [rule("pass opt2 any any any", "our rule")], interfaces=interfaces)


def test_indirect_changes_are_refused():
    """A block that goes, moves or becomes uncertain; a wider alias; a new address; a second rule."""
    theirs = rule(GUI, "Remote admin")
    expected = [
        "open TCP port 443 (the web GUI) to the internet, through WAN rule 1 ('Remote admin') on WAN, from anyone."
    ]
    assert found([BLOCK, theirs], [theirs]) == found([BLOCK, theirs], [theirs, BLOCK]) == expected
    assert found([BLOCK, theirs], [BLOCK | {"sched": "nights"}, theirs])
    assert found([theirs], [theirs, rule(GUI, "our rule")])
    rows = rule("block wan any feed any"), rule("pass wan tcp names wanip 22", "our rule")
    for member, source in (
        ("9.9.9.0/24", "9.9.9.0/24"),
        ("home.example.com", "addresses that config.xml does not hold"),
    ):
        wider = config(*rows, aliases={"names": f"office.example.com {member}"})
        assert [line.partition(", from ")[2] for line in exposures(config(*rows), wider, ours)] == [f"{source}."]
        assert not list(exposures(wider, config(*rows), ours))
    row = rule("pass wan tcp any 5.5.5.3 22", "our rule")
    assert list(exposures(config(row, virtualip=""), config(row), ours))


def test_forwards_that_take_a_port_or_lead_to_one_are_refused():
    """Taking one counts on the LAN too, where it locks the administrator out."""
    for text in (
        "wan tcp any wanip 443",
        "wan tcp any any 440-450",
        "lan tcp any lanip 443",
        "wan tcp any 5.5.5.3 web",
    ):
        row = forward(text, "10.0.0.5", "our forward")
        (line,) = found([], [row])
        assert line.startswith("redirect TCP port 443 (the web GUI) with our forward on ")
        assert found([row], [row | {"target": "10.0.0.6"}]) == []
    for target in ("10.0.0.1", "127.0.0.1"):
        rows = [
            forward("wan tcp any wanip 2020-2030", f"{target} 20", "our forward"),
            rule(f"pass wan tcp any {target} 20-30", "our", **LINKED),
        ]
        assert "open TCP port 22 (SSH) to the internet, through our forward on WAN, from anyone." in found([], rows)
        assert found([], rows[:1]) == []

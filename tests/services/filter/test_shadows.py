"""The warnings of rules and forwards that take the traffic of ours."""

import pytest

from renderer.services.filter.traffic.shadows import shadows
from tests.services.filter.rulesets import config, forward, ours, rule

PASS = rule("pass wan tcp any wanip 8443", "our pass")
BLOCK = rule("block wan tcp offices any", "our block")
GAME = forward("wan udp any wanip 2456-2458", "10.0.0.5 2456", "our game")
GUARDED = {"blockpriv": "", "blockbogons": ""}


def found(*rows, **settings):
    return [shadow.problem().removeprefix("it ") for shadow in shadows(config(*rows, **settings), ours)]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([rule("block wan any any any", "Deny"), PASS], "is wholly shadowed by WAN rule 1 ('Deny'), which blocks"),
        (
            [PASS, rule("reject uplinks tcp offices any", tracker="17")],
            "is partly shadowed by uplinks rule 1 (tracking ID '17')",
        ),
        ([PASS, rule("block wan any any any", floating="yes", quick="")], "is wholly shadowed by Floating rule 1,"),
        ([rule("pass wan tcp 9.9.9.9 any"), rule("block wan any any any"), PASS], "is wholly shadowed by WAN rule 2,"),
        ([rule("block wan any any any"), rule("block wan tcp any any"), PASS], "is wholly shadowed by WAN rule 1,"),
        ([rule("pass wan tcp any any 25"), BLOCK], "is partly shadowed by WAN rule 1, which passes"),
        (
            [rule("block wan any any any", sched="x"), PASS],
            "may be shadowed by WAN rule 1, which blocks its traffic first, depending on its schedule.",
        ),
        (
            [rule("block wan any feed any"), PASS],
            "may be shadowed by WAN rule 1, which blocks its traffic first, depending on addresses",
        ),
        (
            [forward("wan tcp any wanip 8443", "10.0.0.9", "NAS"), PASS],
            "is wholly shadowed by port forward 1 ('NAS'), which takes",
        ),
        (
            [forward("wan tcp any wanip 25", "10.0.0.9", passes=True), rule("block wan tcp any lan", "our")],
            "is partly shadowed by port forward 1,",
        ),
        (
            [
                forward("wan tcp any wanip 25", "10.0.0.9"),
                rule("pass wan tcp any lan"),
                rule("block wan tcp any wanip", "our"),
            ],
            "is partly shadowed by port forward 1,",
        ),
        ([forward("wan udp any any", "10.0.0.9"), GAME], "is wholly shadowed by port forward 1,"),
        ([forward("wan udp any wanip 2457", "10.0.0.5 9"), GAME], "is partly shadowed by port forward 1,"),
        (
            [forward("wan udp any wanip 2457", "", nordr=""), GAME],
            "is partly shadowed by port forward 1, which exempts",
        ),
        (
            [rule("pass wan tcp 192.168.1.0/24 wanip", "our")],
            "is wholly shadowed by 'Block private networks' (Interfaces > WAN)",
        ),
        ([rule("pass wan tcp admins wanip", "our")], "may be shadowed by 'Block bogon networks' (Interfaces > WAN)"),
        ([rule("block lan tcp any lanip 443", "our")], "is wholly shadowed by the anti-lockout rule, which passes"),
    ],
)
def test_the_rival_is_named(rows, expected):
    """Only one that packets really reach."""
    (problem,) = found(*rows, wan=GUARDED)
    assert problem.startswith(expected)


def test_the_same_outcome_or_other_traffic_is_no_shadow():
    """Nor are the built-in rules' usual shares of a wide rule, or a rule of our own."""
    for rows in (
        [PASS | {"ipprotocol": "inet46"}, rule("block wan any any any"), rule("block lan any any any", "our")],
        [rule("pass wan any any any"), rule("block wan any any any"), PASS],
        [rule("block wan any any any", floating="yes", direction="in"), rule("block wan udp any any"), PASS],
        [rule("reject wan any any any"), BLOCK],
        [BLOCK, PASS],
        [forward("wan udp any wanip 2457", "10.0.0.5 2457"), GAME, forward("wan udp any any", "10.0.0.9")],
        [forward("wan tcp any wanip 25", "10.0.0.9"), rule("pass wan any any any", "our")],
        [forward("wan tcp any wanip 25", "10.0.0.9"), BLOCK],
    ):
        assert found(*rows, wan=GUARDED) == []


def test_a_rule_is_wholly_shadowed_only_if_it_is_so_everywhere():
    """In both families, and on each interface of its group."""
    deny, both = rule("block wan any any any"), PASS | {"ipprotocol": "inet46"}
    assert found(deny, both)[0].startswith("is partly")
    assert found(deny | {"ipprotocol": "inet46"}, both)[0].startswith("is wholly")
    assert found(deny | {"floating": "yes", "quick": ""}, PASS | {"interface": "uplinks"})[0].startswith("is partly")
    assert "the block of all IPv6" in found(PASS | {"ipprotocol": "inet6"}, system={"ipv6allow": None})[0]

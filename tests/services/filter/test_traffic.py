"""What becomes of packets, by the model of pf."""

import random
from ipaddress import ip_address, ip_network
from itertools import product

import pytest

from renderer.services.filter.traffic.firewall import Firewall
from renderer.services.filter.traffic.numbers import cidrs
from tests.services.filter.rulesets import config, forward, packet, rule, side

OPEN = rule("pass wan any any any")
FLOATING = {"floating": "yes", "direction": "in"}
WEB = "wan tcp any wanip 80"


def outcome(firewall, text="wan tcp 9.9.9.9 5.5.5.2 80"):
    """Where a packet may be delivered, with `?` if that is not certain; or `blocked`."""
    interface, *fields = text.split()
    flows = [flow for flow in Firewall(firewall).flows(interface, packet(*fields)) if flow.rule.passes]
    ends = {f"{','.join(cidrs(flow.delivered.destinations))} {flow.delivered.ports.edges[0]}" for flow in flows}
    return " or ".join(sorted(ends)) + ("" if any(flow.certain for flow in flows) else "?") if flows else "blocked"


@pytest.mark.parametrize(
    ("expected", "rulesets"),
    {
        "5.5.5.2 80": [
            [rule("deny wan tcp any wanip 80")],
            [rule("- wan - any any 22")],
            [rule("pass wan any any any 22")],
            [rule("pass wan tcp any (self) 0")],
            [rule("pass wan tcp admins wan 70-90", ipprotocol="inet46")],
            [rule("pass wan tcp !nothing 0.0.0.0/0")],
            [rule("block wan tcp unknown any"), rule("block wan tcp any any 80,443"), OPEN],
            [rule("block wan tcp any opt3ip"), rule("block wan tcp any any", disabled="no"), OPEN],
            [rule("block wan tcp any any", source=side("any", "unknown")), rule("match wan any any any"), OPEN],
            [rule("block wan any any any", **FLOATING), OPEN],
            [rule("block wan any any any", **FLOATING), rule("pass any any any any", **FLOATING)],
            [rule("block wan any any any"), rule("pass uplinks any any any")],
            [rule("block wan any any any", floating="yes", quick="", direction="out"), OPEN],
            [rule("pass wan tcp feed any"), OPEN],
            [forward(WEB, "", nordr=""), forward(WEB, "10.0.0.5"), OPEN],
            [forward(WEB, "unknown"), forward(WEB, "10.0.0.5", disabled=""), OPEN],
        ],
        "blocked": [
            [],
            [rule("pass wan udp any any"), rule("pass lan any any any"), rule("pass wan 99 any any")],
            [rule("pass wan tcp !offices any"), rule("pass wan tcp any any", ipprotocol="inet6")],
            [OPEN, rule("reject lan,wan tcp any any", quick="", **FLOATING)],
            [forward(WEB, "10.0.0.5"), rule(f"pass {WEB}")],
        ],
        "5.5.5.2 80?": [
            *(
                [rule(f"pass {text}")]
                for text in ("wan tcp names any", "wan tcp !feed any", "wan tcp any any feed_ports")
            ),
            *([rule("block wan tcp any any", **{name: "x"}), OPEN] for name in ("sched", "tagged", "os", "tcpflags2")),
            [rule("block wan tcp any any", source=side("any", "1024")), OPEN],
            [rule("block wan tcp feed any"), OPEN],
        ],
        "10.0.0.5 80": [
            [forward(WEB, "10.0.0.5 80"), rule("pass wan tcp any 10.0.0.5 80")],
            [forward("wan tcp any wanip unknown", "10.0.0.5", passes=True), rule("block wan any any any")],
            [{"external": "5.5.5.2", "source": side("10.0.0.5"), "destination": side("any")}, OPEN],
        ],
        "10.0.0.5 80?": [
            [forward(WEB, "10.0.0.5"), rule("block lan any any any", floating="yes", direction="out"), OPEN]
        ],
        "10.0.0.5 1010": [[forward("wan tcp any wanip 70-90", "10.0.0.5 1000"), rule("pass wan tcp any lan 1010")]],
        "10.0.0.5 8080": [[forward("wan tcp any wanip 70-90", "10.0.0.5 web"), OPEN]],
    }.items(),
)
def test_rules_mean_what_the_generator_makes_of_them(expected, rulesets):
    """Its mistakes included."""
    assert [outcome(config(*rows)) for rows in rulesets] == [expected] * len(rulesets)


def test_built_in_rules_come_first():
    """Private and reserved sources, IPv6, link-local addresses, and the anti-lockout rule."""
    guarded = config(OPEN, wan={"blockpriv": "", "blockbogons": ""})
    sources = ("10.1.1.1", "169.254.0.1", "192.0.2.1", "9.9.9.9")
    found = [outcome(guarded, f"wan tcp {source} 5.5.5.2 80") for source in sources]
    assert found == ["blocked", "blocked", "5.5.5.2 80?", "5.5.5.2 80"]
    both, six = OPEN | {"ipprotocol": "inet46"}, "wan tcp 2620:fe::9 2a00::2 80"
    assert outcome(config(both), six) == "2a00::2 80"
    assert outcome(config(both, system={"ipv6allow": None}), six) == "blocked"
    closed, ssh = rule("block lan any any any"), "lan tcp 10.0.0.9 10.0.0.1 22"
    assert outcome(config(closed), ssh) == "10.0.0.1 22"
    assert outcome(config(closed, system={"ssh": None}), ssh) == "blocked"
    assert outcome(config(closed, system={"webgui": {"noantilockout": ""}}), ssh) == "blocked"


def test_reflection_repeats_a_forward_inside():
    """By the forward's own setting, or else the system's."""

    def inside(to="wanip", system=None, **fields):
        rows = forward(f"wan tcp any {to} 80", "10.0.2.5", **fields), rule("pass lan any any any")
        return outcome(config(*rows, system=system), "lan tcp 10.0.0.9 5.5.5.2 80")

    assert inside() == "5.5.5.2 80"
    assert inside(natreflection="purenat") == inside("any", natreflection="purenat") == "10.0.2.5 80"
    assert inside(system={"disablenatreflection": None}) == "10.0.2.5 80 or 5.5.5.2 80?"


def matches(row, protocol, source, destination, port):
    """One packet against one row, with no sets."""
    low, _, high = row["destination"]["port"].partition("-")
    return (
        protocol in row["protocol"]
        and int(low) <= port <= int(high)
        and all(
            (ip_address(address) in ip_network(row[name]["address"])) != ("not" in row[name])
            for name, address in (("source", source), ("destination", destination))
        )
    )


@pytest.mark.parametrize("seed", range(8))
def test_flows_agree_with_following_each_packet(seed):
    """Every packet of a small space lies in exactly one flow, which names the forward and rule that it meets."""
    pick = random.Random(seed).choice

    def match():
        nets = [pick(["", "", "!"]) + pick(["7.0.0.0/30", "7.0.0.0/31", "7.0.0.1/32", "7.0.0.2/31"]) for _ in "sd"]
        return f"wan {pick(['tcp', 'udp', 'tcp/udp'])} {' '.join(nets)} {pick(['1-1', '1-3', '2-4', '3-3'])}"

    forwards = [forward(match(), f"7.0.0.{pick('0123')} {pick('123')}") for _ in range(3)]
    rules = [rule(f"{pick(['pass', 'block'])} {match()}") for _ in range(12)]
    flows = list(Firewall(config(*forwards, *rules)).flows("wan"))
    hosts = [f"7.0.0.{number}" for number in range(5)]
    for protocol, source, destination, port in product(("tcp", "udp"), hosts, hosts, range(1, 5)):
        sent = seen = protocol, source, destination, port
        taken = next((row for row in forwards if matches(row, *sent)), None)
        if taken:
            seen = (
                protocol,
                source,
                taken["target"],
                port + int(taken["local-port"]) - int(taken["destination"]["port"][0]),
            )
        one = packet(*sent)
        (flow,) = (flow for flow in flows if flow.packets.common(one))
        assert (flow.forward and flow.forward.row) == taken
        assert flow.rule.row == next((row for row in rules if matches(row, *seen)), {})
        assert flow.certain
        assert flow.delivered.common(packet(*seen))

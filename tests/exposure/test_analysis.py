"""What is reachable through pf, what a change does to that, and which of our entries do nothing."""

import random
from itertools import product

import pytest

from renderer.exposure.analysis import Analysis, changed, findings_of, reachable
from renderer.services.filter.traffic import passages
from renderer.services.filter.traffic.firewall import Firewall
from tests.services.filter.rulesets import config, forward, packet, rule

WEB = rule("pass wan tcp any wanip 8443")
DNS = rule("pass wan udp any wanip 53")
MOVED = {"webgui": {"protocol": "https", "port": "444", "disablehttpredirect": ""}}


def audit(firewall, objects):
    return list(findings_of(Analysis(firewall, objects).join))


def nobody(*_):
    return None


def line(row):
    name = f" {row.host}{row.path}" if row.host else ""
    sources = ",".join(row.sources[:3])
    return f"{row.protocol} {sources} > {row.address} {row.ports}{name}: {row.service}{'' if row.certain else '?'}"


def lines(firewall, interface="wan"):
    return [line(row) for row in reachable(firewall, nobody, [interface])]


def haproxy(*actions, default="", port="443", on="wan_ipv4"):
    """From `HOST` for a route, `!HOST` for a deny, and `!/PATH` for a deny of a path."""
    acls, rows = [], []
    for number, text in enumerate(actions):
        value = text.removeprefix("!")
        test = "path_starts_with" if value[0] == "/" else "host_matches"
        acls.append({"name": f"a{number}", "expression": test, "value": value})
        action = {"action": "use_backend", "use_backendbackend": "app"}
        rows.append({"acl": f"a{number}"} | (action if value == text else {"action": "http-request_deny"}))
    frontend = {"name": "edge", "status": "active", "type": "http", "backend_serverpool": default}
    frontend |= {"a_extaddr": {"item": [{"extaddr": on, "extaddr_port": port}]}}
    frontend |= {"ha_acls": {"item": acls}, "a_actionitems": {"item": rows}}
    servers = {"item": [{"name": "s", "status": "active", "address": "10.0.0.9", "port": "80"}]}
    pools = {"item": [{"name": "app", "ha_servers": servers}]}
    return {"haproxy": {"enable": "", "ha_backends": {"item": [frontend]}, "ha_pools": pools}}


def published(*actions, source="any", system=MOVED, **options):
    return config(
        rule(f"pass wan tcp {source} wanip 443"), system=system, installedpackages=haproxy(*actions, **options)
    )


@pytest.mark.parametrize(
    ("firewall", "expected"),
    [
        (config(), []),
        (config(WEB, wan={"blockpriv": "", "blockbogons": ""}), ["tcp any > 5.5.5.2 8443: firewall"]),
        (config(WEB, wan={"ipaddr": "dhcp"}), ["tcp any > WAN address 8443: firewall"]),
        (config(rule("block wan any any any"), WEB), []),
        (config(rule("block wan any feed any"), WEB), ["tcp any > 5.5.5.2 8443: firewall?"]),
        (config(rule("pass wan tcp names wanip 22")), ["tcp any > 5.5.5.2 22: ssh?"]),
        (
            config(rule("pass wan tcp 192.0.2.7 wanip 22"), wan={"blockbogons": ""}),
            ["tcp 192.0.2.7 > 5.5.5.2 22: ssh?"],
        ),
        (
            config(rule("pass wan tcp 9.9.9.9 wanip 443"), rule("pass wan tcp 8.8.8.8 wanip 443")),
            ["tcp 8.8.8.8,9.9.9.9 > 5.5.5.2 443: gui"],
        ),
        (config(forward("wan tcp any wanip 2222", "127.0.0.1 22", passes=True)), ["tcp any > 5.5.5.2 2222: ssh"]),
        (
            config(forward("wan tcp any wanip 25", "10.0.0.9 2525"), rule("pass wan tcp any 10.0.0.9 2525")),
            ["tcp any > 5.5.5.2 25: forward"],
        ),
        (
            config(forward("wan tcp any wanip 25", "100.64.0.9 2525"), rule("pass wan tcp any 100.64.0.9 2525")),
            ["tcp any > 5.5.5.2 25: forward", "tcp any > LTE address 2525: firewall?"],
        ),
        (config(rule("pass wan tcp any 10.0.0.9 25")), ["tcp any > 10.0.0.9 25: routed"]),
        (
            config(rule("pass wan tcp any feed 25")),
            ["tcp any > any 25: routed?", "tcp any > 5.5.5.2/31, 10.0.0.1, 10.0.2.1, LTE address 25: firewall?"],
        ),
        (
            config(forward("wan tcp any wanip 25", "names"), rule("pass wan tcp any 10.0.0.9 25")),
            ["tcp any > 5.5.5.2 25: forward?", "tcp any > 10.0.0.9 25: routed"],
        ),
        (
            config(
                rule("pass wan tcp mixed wanip 22"), wan={"blockbogons": ""}, aliases={"mixed": "9.9.9.9 192.0.2.7"}
            ),
            ["tcp 9.9.9.9 > 5.5.5.2 22: ssh", "tcp 192.0.2.7 > 5.5.5.2 22: ssh?"],
        ),
        (config(DNS, dnsmasq={"enable": ""}), ["udp any > 5.5.5.2 53: resolver"]),
        (config(DNS, unbound={"enable": "", "active_interface": "lan,lo0"}), ["udp any > 5.5.5.2 53: firewall"]),
        (
            config(installedpackages={"miniupnpd": {"config": [{"enable": "on"}]}}),
            ["tcp/udp any > 5.5.5.2/31, 2a00::2 any: unknown?"],
        ),
        (
            config(installedpackages={"package": [{"name": "squid", "filter_rule_function": "f"}]}),
            ["any any > any any: unknown?"],
        ),
        (
            config(ipsec={"phase1": [{"interface": "wan"}]}),
            ["udp any > 5.5.5.2/31, 2a00::2 500,4500: unknown?", "esp any > 5.5.5.2/31, 2a00::2 any: unknown?"],
        ),
        (config(WEB, captiveportal={"z": {"enable": "", "interface": "wan"}}), ["tcp any > 5.5.5.2 8443: firewall?"]),
        (
            published("a.test", default="app"),
            ["tcp any > 5.5.5.2 443 a.test: haproxy", "tcp any > 5.5.5.2 443 *: haproxy"],
        ),
        (published("a.test", system={}), ["tcp any > 5.5.5.2 443 a.test: haproxy?", "tcp any > 5.5.5.2 443: gui?"]),
    ],
)
def test_rows(firewall, expected):
    assert sorted(lines(firewall)) == sorted(expected)


def test_a_private_source_counts_inside():
    firewall = config(rule("block opt2 any 10.0.2.7 any"), rule("pass opt2 tcp any opt2ip 22"))
    assert [(row.from_anyone, row.barred) for row in reachable(firewall, nobody, ["opt2"])] == [(False, ["10.0.2.7"])]


def test_a_forward_s_own_pass_does_not_skip_blocks_on_the_way_out():
    inward = forward("wan tcp any wanip 25", "10.0.0.9", passes=True)
    outward = rule("block lan tcp any any 25", floating="yes", direction="out", quick="yes")
    ipv6 = forward("wan tcp any wanip 25", "2a00:1::9", passes=True, ipprotocol="inet6")

    assert lines(config(inward, outward)) == ["tcp any > 5.5.5.2 25: forward?"]
    assert lines(config(ipv6)) == ["tcp any > 2a00::2 25: forward"]
    assert lines(config(ipv6, system={"ipv6allow": None})) == []


def test_a_forward_of_any_address_names_the_firewall_s_own_that_it_lacks():
    first, rest = (forward(f"wan tcp any {to} 25", "10.0.0.9", passes=True) for to in ("wanip", "any"))
    assert lines(config(first, rest)) == ["tcp any > 5.5.5.2 25: forward", "tcp any > any but 5.5.5.2 25: forward"]


def test_a_listener_on_one_address_comes_before_one_on_all():
    firewall = published("a.example.com")
    [everywhere] = haproxy("b.example.com", on="any_ipv4")["haproxy"]["ha_backends"]["item"]
    firewall["installedpackages"]["haproxy"]["ha_backends"]["item"].append(everywhere | {"name": "everywhere"})

    assert lines(firewall) == ["tcp any > 5.5.5.2 443 a.example.com: haproxy"]


def test_a_doubt_names_its_cause():
    rows = reachable(config(rule("block wan any feed any"), WEB | {"sched": "day"}), nobody, ["wan"])
    assert rows[0].doubts == (
        "WAN rule 2 may match, depending on its schedule",
        "WAN rule 1 may block it, depending on the members of 'feed', which config.xml does not hold",
    )


def test_everything_is_open_without_the_filter():
    rows = reachable(config(system={"disablefilter": ""}), nobody, ["internet"])
    assert {row.service for row in rows} == {"gui", "ssh", "firewall", "routed"}
    assert {row.interface for row in rows} == {"wan", "opt1"}


def test_the_longest_prefix_decides_whom_the_resolver_answers():
    acls = [
        {"aclaction": action, "row": [{"acl_network": "9.9.9.0", "mask": mask}]}
        for action, mask in (("deny", "25"), ("allow", "24"))
    ]
    firewall = config(DNS, wan={"blockpriv": ""}, unbound={"enable": "", "enablessl": "", "acls": acls})
    allowed, refused = reachable(firewall, nobody, ["wan"])
    assert (allowed.sources, allowed.target) == (["9.9.9.128/25"], "the DNS resolver")
    assert (refused.barred, refused.target) == (
        allowed.sources,
        "the DNS resolver (its access lists may refuse)",
    )


def scattered(count):
    return [rule(f"block wan tcp 9.9.9.{n} 10.0.0.{n + 10} {n + 100}") for n in range(count)]


ROUTED = rule("pass wan tcp any 10.0.0.0/25")
HOST = "tcp any > 5.5.5.2 443 {}: haproxy".format


@pytest.mark.parametrize(
    ("before", "after", "gained", "lost"),
    [
        (config(WEB), config(WEB), [], []),
        (config(WEB), config(rule("pass wan tcp any wanip 8443-8444")), ["tcp any > 5.5.5.2 8444: firewall"], []),
        (config(WEB | {"sched": "day"}), config(WEB), ["tcp any > 5.5.5.2 8443: firewall"], []),
        (config(WEB), config(WEB | {"sched": "day"}), [], []),
        (*(config(forward("wan tcp any wanip 25", to, passes=True)) for to in ("10.0.0.8", "10.0.0.9")), [], []),
        (config(*scattered(40), ROUTED), config(*scattered(39), ROUTED), ["tcp 9.9.9.39 > 10.0.0.49 139: routed?"], []),
        (published("a.test", on="lan_ipv4"), published("a.test"), [HOST("a.test")], []),
        (published("a.test"), published("b.test"), [HOST("b.test")], [HOST("a.test")]),
        (published("a.test", default="app"), published(default="app"), [], []),
        (published("!a.test", default="app"), published(default="app"), [HOST("a.test")], []),
        (published(default="app"), published("a.test", default="app"), [], []),
        (published("!/admin", "a.test"), published("a.test"), [HOST("a.test/admin** (in any case)")], []),
        (
            published("a.test", source="0.0.0.0/1"),
            published("a.test"),
            [HOST("a.test").replace("any", "128.0.0.0/3,160.0.0.0/5,168.0.0.0/8")],
            [],
        ),
    ],
)
def test_difference(before, after, gained, lost):
    assert [list(map(line, rows)) for rows in changed(Analysis(before, nobody), Analysis(after, nobody))] == [
        gained,
        lost,
    ]


def test_entries_that_do_nothing():
    rows = [
        rule("block wan any 9.9.9.0/24 any", tracker="1"),
        rule("pass wan tcp 9.9.9.9 wanip 80", tracker="2"),
        rule("pass wan tcp nothing wanip 81", tracker="3"),
        rule("pass wan tcp any wanip 82", tracker="4"),
        rule("pass wan tcp any wanip 82", tracker="5", disabled=""),
        rule("pass wan tcp any wanip 25", tracker="6"),
        rule("pass wan tcp any 10.0.0.9 25", tracker="7"),
        forward("wan tcp any wanip 25", "10.0.0.9 25"),
    ]
    firewall = config(*rows, installedpackages=haproxy("a.test", port="8443"))
    assert not audit(firewall, nobody)
    assert audit(firewall, lambda *_: ()) == [
        ("haproxy/frontends/edge", "no rule lets anyone reach its listener on 5.5.5.2 port 8443"),
        ("filter/rules/rule-2", "it can never match: all its traffic is taken first by WAN rule 1 (tracking ID '1')"),
        (
            "filter/rules/rule-3",
            "it can never match: it names an empty alias, or an interface or address that is not in use",
        ),
        ("filter/rules/rule-6", "it can never match: all its traffic is taken first by port forward 1"),
    ]
    twice = [rule("pass wan tcp any 172.16.0.9 25", tracker=number) for number in "12"]
    assert [found.entry for found in audit(config(*twice), lambda *_: ())] == ["filter/rules/rule-2"]
    assert not audit(published("a.test"), lambda *_: ())


SOURCES = ["any", "any", "9.9.9.0/24", "!offices", "admins", "feed", "8.8.8.8"]
PLACES = ["any", "wanip", "(self)", "lan", "10.0.0.9", "!lan", "5.5.5.3"]
PORTS = ["", "22", "80-443", "web"]
PROBES = list(product(["tcp", "udp"], ["9.9.9.9", "8.8.8.8"], ["5.5.5.2", "5.5.5.3", "10.0.0.9"], [22, 80, 443, 8080]))


def random_row(pick):
    match = f"wan {pick(['tcp', 'tcp/udp', 'any'])} {pick(SOURCES)} {pick(PLACES)} {pick(PORTS)}"
    extra = pick([{}, {}, {}, {"sched": "day"}, {"floating": "yes", "direction": "in"}])
    if pick(range(5)):
        return rule(f"{pick(['pass', 'block'])} {match}", **extra)
    target = pick(["10.0.0.9 8080", "10.0.0.9", "127.0.0.1 22", "admins"])
    return forward(match, target, passes=pick([True, False]), **pick([{}, {}, {"nordr": ""}]))


@pytest.mark.parametrize("most_holes", [1, 24])
def test_rows_agree_with_single_packets(most_holes, monkeypatch):
    monkeypatch.setattr(passages, "_MOST_HOLES", most_holes)
    for seed in range(40):
        pick = random.Random(seed).choice
        firewall = config(*(random_row(pick) for _ in range(10)))
        rows, pf = reachable(firewall, nobody, ["wan"]), Firewall(firewall)
        for probe in (packet(*fields) for fields in PROBES):
            verdicts = {flow.rule.passes for flow in pf.flows("wan", probe)}
            if True in verdicts:
                assert any(it and it.common(probe) for row in rows for it in (row.packets, row.delivered)), seed
            if False in verdicts:
                assert not any(row.sure and row.sure.common(probe) for row in rows), seed

"""Real packets through the generated rules."""

import itertools
import random

import pytest

from tests.lab.network.host import SILENCE
from tests.lab.pf.generator import generate
from tests.lab.pf.parser import parse
from tests.lab.pf.ruleset import Packet
from tests.lab.pf.site import Site
from tests.lab.samples import VECTORS, vector_config

XML = {vector["name"]: vector["xml"] for vector in VECTORS["vectors"]}
WAN, WAN6, LAN, SERVER, SERVER6 = "198.51.100.2", "2001:db8:0:1::2", "192.0.2.1", "192.0.2.50", "2001:db8:0:2::50"
OUTSIDER, OUTSIDER6, DMZ_HOST = "198.18.0.9", "2001:db8:ffff::9", "203.0.113.9"
# By vector: the device, protocol, source, destination and port of a packet, then where it arrives.
PROBES = {
    "port_ranges": [
        (("em1", "tcp", "192.0.2.9", SERVER, 65535), ("em1", SERVER, 65535)),
        (("em1", "tcp", "192.0.2.9", SERVER, 0), None),
        (("em1", "udp", "192.0.2.9", SERVER, 8000), None),
        (("em1", "tcp", "169.254.0.9", SERVER, 8000), None),
        (("em1", "tcp", OUTSIDER, LAN, 443), ("", LAN, 443)),  # The anti-lockout rule.
        (("em2", "tcp", DMZ_HOST, LAN, 443), None),
    ],
    "aliases": [
        (("em1", "tcp", "192.0.2.9", "192.0.2.12", 80), ("em1", "192.0.2.12", 80)),
        (("em1", "tcp", "192.0.2.9", "192.0.2.13", 80), None),
        (("em1", "tcp", "192.0.2.9", "192.0.2.12", 81), None),
    ],
    "empty_alias": [(("em1", "tcp", "192.0.2.9", SERVER, 443), ("em1", SERVER, 443))],
    "ipv6_and_dual_stack": [
        (("em0", "tcp", OUTSIDER6, SERVER6, 443), ("em1", SERVER6, 443)),
        (("em0", "tcp", OUTSIDER6, WAN6, 443), ("", WAN6, 443)),
        (("em0", "tcp", OUTSIDER6, WAN6, 444), None),
        (("em0", "tcp", OUTSIDER, SERVER, 443), None),
    ],
    "order": [
        (("em2", "tcp", DMZ_HOST, SERVER, 3), ("em1", SERVER, 3)),  # A group.
        (("em2", "tcp", DMZ_HOST, SERVER, 4), ("em1", SERVER, 4)),  # The last match beats the default deny.
        (("em0", "tcp", OUTSIDER, SERVER, 4), None),
        (("em2", "tcp", DMZ_HOST, SERVER, 2), None),
    ],
    "block_private_and_bogons": [(("em0", "tcp", "10.1.2.3", WAN, 443), None)],
    "nat_without_rule": [(("em0", "tcp", OUTSIDER, WAN, 443), None)],
    "nat_pass": [(("em0", "tcp", OUTSIDER, WAN, 443), ("em1", SERVER, 443))],
    "nat_associated": [
        (("em0", "tcp", DMZ_HOST, WAN, 443), ("em1", SERVER, 8443)),  # The rule sees the target.
        (("em0", "tcp", "203.0.113.200", WAN, 443), None),
    ],
    "nat_unknown_port_alias": [(("em0", "tcp", OUTSIDER, WAN, 22), ("em1", SERVER, 443))],
    "nat_on_vip": [
        (("em0", "tcp", OUTSIDER, WAN, 80), ("", WAN, 80)),
        (("em0", "tcp", OUTSIDER, "198.51.100.7", 80), None),
    ],
    "nat_reflection_pure": [(("em2", "tcp", DMZ_HOST, WAN, 443), ("em1", SERVER, 8443))],
    "nat_reflection_proxy": [(("em2", "tcp", DMZ_HOST, WAN, 443), ("", "127.0.0.1", 19000))],
}
PASS_ALL = "".join(
    f"<rule><interface>{interface}</interface><ipprotocol>inet46</ipprotocol>"
    "<source><any/></source><destination><any/></destination></rule>"
    for interface in ("wan", "lan", "opt1")
)
OPEN = f"<filter>{PASS_ALL}</filter>"
# The same, with a rule that passes everything after the vector's own.
PROBES_WHEN_OPEN = {
    "negation_and_self": [
        (("em1", "tcp", "192.0.2.11", WAN, 179), ("", WAN, 179)),
        (("em1", "tcp", "192.0.2.13", WAN, 179), None),
        (("em2", "udp", DMZ_HOST, SERVER, 53), ("em1", SERVER, 53)),
        (("em2", "udp", DMZ_HOST, OUTSIDER, 53), None),
        (("em2", "udp", OUTSIDER6, SERVER6, 53), ("em1", SERVER6, 53)),
    ],
    "nat_tcp_udp_range": [
        (("em0", "udp", OUTSIDER, WAN, 5010), ("em1", SERVER, 6010)),
        (("em0", "tcp", OUTSIDER, WAN, 5003), ("em1", SERVER, 6003)),
        (("em0", "udp", OUTSIDER, WAN, 5011), ("", WAN, 5011)),
    ],
    "nat_alias_target": [(("em0", "tcp", OUTSIDER, WAN, 443), ("em1", f"192.0.2.{n}", 30443)) for n in (11, 12, 11)],
    "nat_ipv6": [(("em0", "tcp", OUTSIDER6, WAN6, 443), ("em1", SERVER6, 8443))],
    "nat_overlap_and_nordr": [
        (("em0", "tcp", DMZ_HOST, WAN, 443), ("", WAN, 443)),
        (("em0", "tcp", OUTSIDER, WAN, 443), ("em1", SERVER, 443)),
    ],
}


def test_packets_go_where_the_vectors_lines_send_them(network):
    for table, more in ((PROBES, ""), (PROBES_WHEN_OPEN, OPEN)):
        for name, probes in table.items():
            network.install(vector_config(XML[name] + more), "master")
            assert [(packet, network.probe(Packet(*packet))) for packet, _ in probes] == probes, name


def test_the_kernel_agrees_with_the_rules_that_judge_the_pusher(network):
    """All loadable filter rules of the vectors at once, shuffled: more than nft takes in one batch."""
    names = [name for name in XML if not name.startswith(("nat", "wrong", "descr", "port_with", "defaults"))]
    config = vector_config("".join(XML[name] for name in names))
    config["filter"]["rule"] *= 4
    random.Random(1).shuffle(config["filter"]["rule"])
    network.install(config)
    site = Site(config, "2.7.2")
    rules = parse(generate(site), site)
    ends = [*itertools.product((OUTSIDER, DMZ_HOST, "192.0.2.11", "10.0.0.1"), (WAN, LAN, SERVER)), (OUTSIDER6, WAN6)]
    choices = itertools.product(("em0", "em1", "em2"), ("tcp", "udp"), ends, (4, 5, 53, 179, 443))
    packets = [Packet(device, protocol, *end, port) for device, protocol, end, port in choices]
    passed = [packet for packet in packets if network.probe(packet)]
    assert passed == [packet for packet in packets if rules.admits(packet)]
    assert 0 < len(passed) < len(packets)


def test_hosts_talk_through_the_firewall(network):
    """Both protocols and families; a reject, outbound NAT, and a connection that outlives its rule."""
    network.install(vector_config(XML["negation_and_self"] + XML["nat_ipv6"] + XML["nat_tcp_udp_range"] + OPEN))
    internet, dmz = network.host("wan", OUTSIDER, OUTSIDER6), network.host("opt1", DMZ_HOST)
    server = network.host("lan", SERVER, SERVER6)
    server.origin(SERVER, 6001, "four")
    server.origin(SERVER6, 8443, "six")
    server.udp_origin(SERVER, 6002, "server")
    internet.udp_origin(OUTSIDER, 53, "internet")

    assert [internet.get(WAN, 5001).text, internet.get(WAN6, 443).text] == ["four", "six"]
    assert server.exchange(OUTSIDER, 53) == f"internet saw {WAN}".encode()
    with pytest.raises(ConnectionRefusedError):
        dmz.exchange(OUTSIDER, 53)
    with pytest.raises(ConnectionRefusedError):
        dmz.connect(OUTSIDER, 53)

    with internet.connect(WAN, 5002, udp=True) as player:
        player.send(b"?")
        assert player.recv(100) == f"server saw {OUTSIDER}".encode()
        network.install(vector_config())
        player.send(b"?")
        assert player.recv(100) == f"server saw {OUTSIDER}".encode()
    with pytest.raises(TimeoutError):
        internet.connect(SERVER, 6001, timeout=SILENCE)

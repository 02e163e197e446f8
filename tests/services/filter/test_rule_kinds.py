"""Rules and forwards as entries: what is refused, what counts as a change, and what the review says."""

import pytest

from renderer.errors import Problems, Where
from renderer.fragments.reader import read_fragment
from renderer.fragments.writer import write_fragments
from renderer.pfsense.changes import Change, Report
from renderer.pfsense.kinds import Entry
from renderer.review.build import build_review
from renderer.services.filter.kinds import FIREWALL_RULE as RULE
from renderer.services.filter.kinds import PORT_FORWARD as FORWARD
from renderer.services.filter.rules import names
from renderer.services.filter.rules.references import faults
from renderer.services.filter.rules.states import warn_of_open_connections

ANY = {"any": "yes"}
WEB = {
    "tracker": "1100000001",
    "type": "pass",
    "interface": "wan",
    "ipprotocol": "inet",
    "protocol": "tcp",
    "source": ANY,
    "destination": {"network": "wanip", "port": "8443"},
    "descr": "[git:web] Shop",
}
GAME = {
    "source": ANY,
    "destination": {"network": "wanip", "port": "2456-2458"},
    "ipprotocol": "inet",
    "protocol": "udp",
    "target": "192.0.2.50",
    "local-port": "3456",
    "interface": "wan",
    "descr": "[git:game] " + "Long words " * 9,
    names.LINK: names.link_for("game"),
}
LINKED = WEB | {
    "tracker": "1100000002",
    "protocol": "udp",
    "destination": {"address": "192.0.2.50", "port": "3456-3458"},
    "descr": f"NAT {GAME['descr']}",
    names.LINK: GAME[names.LINK],
}
SITE = {
    "interfaces": {"wan": {"enable": "", "ipaddr": "dhcp"}, "opt1": {"descr": "DMZ"}},
    "ifgroups": {"ifgroupentry": [{"ifname": "Inside"}]},
    "aliases": {"alias": [{"name": "nodes", "type": "host"}, {"name": "ports", "type": "port"}]},
}


def kind_of(record):
    return FORWARD if "target" in record else RULE


def to(port, **more):
    return {"destination": {"network": "wanip", "port": port} | more}


def reread(record):
    """What the pusher makes of a fragment, which nothing has checked."""
    entry, problems = Entry(kind_of(record), record), Problems()
    text = write_fragments([entry], "demo")[f"{entry.name}.xml"].decode()
    return read_fragment(entry.kind, text, Where(problems)), " ".join(map(str, problems.errors))


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (WEB | {"type": "deny"}, "'deny'"),
        (WEB | {"type": ""}, "'type' is missing"),
        *((WEB | to(port), "Use one port from 1 to 65535") for port in ("0", "70000", "80,443", "9-3", "0-5")),
        (WEB | {"protocol": "any"}, "drops without TCP or UDP"),
        (WEB | {"protocol": ""}, "drops without TCP or UDP"),
        (WEB | {"source": ANY | {"address": "192.0.2.1"}}, "has any and address"),
        (WEB | {"source": {"port": "53"}}, "has no address"),
        (WEB | {"source": ANY | {"not": ""}}, "matches nothing"),
        (WEB | {"source": {"address": "2001:db8::1"}}, "Keep to one family"),
        (WEB | {"source": {"address": "192.0.2.1"}, "ipprotocol": "inet46"}, "Keep to one family"),
        (WEB | {"source": {"address": "nodes/24"}}, "neither an IP address nor a network"),
        (WEB | {"source": {"network": "dmz"}}, "an interface such as lan"),
        (WEB | {"interface": "wan,lan"}, "one interface's key"),
        (WEB | {"descr": "[git:web] a\npass all"}, "line break"),
        (WEB | {"descr": "[git:web] a\\"}, "backslash"),
        (WEB | {"descr": "Shop"}, "does not start with a name"),
        (WEB | {"disabled": "no"}, "takes any text as on"),
        (WEB | {"floating": ""}, "not supported"),
        (WEB | {"tracker": str(2**32)}, "whole number"),
        (GAME | {names.LINK: "pass"}, "skip every filter rule"),
        (GAME | {names.LINK: ""}, "is missing"),
        (GAME | {"destination": ANY}, "every port would be forwarded"),
        (GAME | {"target": "2001:db8::1"}, "Keep to one family"),
        (GAME | {"target": "192.0.2.0/24"}, "is a network"),
        (GAME | {"local-port": "65534"}, "ends past 65535"),
        (GAME | {"local-port": "1-3"}, "is a range"),
        (GAME | to("ports"), "one is an alias"),
        (GAME | {"ipprotocol": "inet6", "target": "nodes", "natreflection": "enable"}, "proxy has no IPv6"),
    ],
)
def test_a_fragment_that_would_fail_open_is_refused(record, message):
    assert message in reread(record)[1]


def test_an_empty_switch_in_a_fragment_is_on():
    entry, errors = reread(WEB | {"source": {"address": "nodes", "not": ""}, "statetype": "keep state"})
    assert (entry.record, errors) == (WEB | {"source": {"address": "nodes", "not": "yes"}}, "")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([WEB, GAME, LINKED, WEB | {"tracker": "7", "descr": "[git:b]", "interface": "Inside"}], ""),
        ([WEB | {"ipprotocol": "inet46"}], ""),
        ([WEB | {"interface": "DMZ"}], "no interface 'DMZ'. Use one of: wan (WAN), opt1 (DMZ)."),
        ([WEB | {"source": {"network": "opt1"}}], "opt1 is disabled"),
        ([WEB | {"ipprotocol": "inet6"}], "wan has no IPv6 address"),
        ([WEB | {"ipprotocol": "inet46"} | to("1", **{"not": ""})], "wan has no IPv6 address"),
        ([WEB | {"source": {"address": "node"}}], "no alias 'node'. Did you mean 'nodes'?"),
        ([WEB | {"source": {"address": "ports"}}], "'ports' holds ports"),
        ([WEB | to("nodes")], "'nodes' holds addresses"),
        ([WEB | to("ports")], "holds no port"),
        ([WEB, WEB | {"descr": "Copy"}], "'Copy' on wan has the same tracker"),
        ([GAME], "its linked rule is missing"),
        ([LINKED], "its port forward is missing"),
        ([GAME | {"target": "nodes"}, LINKED], "not `pass UDP on wan from any to nodes port 3456-3458`"),
        ([GAME | {"destination": {"address": "203.0.113.9", "port": "1-3"}}, LINKED], "nor a virtual IP"),
    ],
)
def test_what_the_firewall_must_have(rows, message):
    lists = {kind.path[0]: {"rule": [row for row in rows if kind_of(row) is kind]} for kind in (RULE, FORWARD)}
    wanted = [Entry(kind_of(row), row) for row in rows if names.given_name(row)]
    found = [f"{fault.problem} {fault.fix}" for fault in faults(SITE | lists, {each.name: each for each in wanted})]
    assert [message in text for text in found] == [True] * bool(message)


def test_a_save_in_the_gui_is_no_change_but_every_choice_is():
    stamp = {"time": "1700000000", "username": "admin"}
    saved = dict.fromkeys(("id", "tag", "max", "os", "statepolicy"), "") | {"created": stamp, "updated": stamp}
    saved |= {"statetype": "keep state", "source": {"any": ""}}
    normalize = RULE.fields.normalize
    assert normalize(RULE.marked(WEB, "demo") | saved) == normalize(WEB)
    assert normalize(LINKED | saved | {"descr": LINKED["descr"][:62], "type": ""}) == normalize(LINKED)
    choices = [{name: ""} for name in ("disabled", "log", "floating", "allowopts", "disablereplyto", "nosync")]
    choices += [{"gateway": "GW"}, {"sched": "Day"}, {"statetype": "none"}, {"max": "1"}, to("8443", **{"not": ""})]
    assert [choice for choice in choices if normalize(WEB | choice) == normalize(WEB)] == []


def test_a_hand_made_row_is_named_after_an_id_that_the_name_gives_back():
    link = "nat_5f3e2a1b4c5d6e.12345678"
    assert RULE.key({"tracker": "1700000001", "descr": "[web] git:web"}) == "rule-1700000001"
    assert names.tracker_for("rule-1700000001") == "1700000001"
    assert names.link_for(FORWARD.key({names.LINK: link})) == link
    assert RULE.key({"tracker": "1700000001", names.LINK: link}) == FORWARD.key({names.LINK: link})
    assert len({RULE.key({}), RULE.key({"source": "odd"}), RULE.key({"source": ANY}), FORWARD.key({})}) == 4


def change(old, new, source="Service apps/game"):
    kind = kind_of(old or new)
    before, after = (kind.fields.normalize(row) if row else {} for row in (old, new))
    return Change(
        "change" if old and new else "add" if new else "remove", kind, kind.key(old or new), before, after, (source,)
    )


class Nothing:
    def owned(self, *_):
        return iter(())

    search = owned


def reviewed(*changes):
    review = build_review(Report(list(changes), ["filter"]), Nothing())
    return review.review_class, [risk.text() for risk in review.risks], [each.text() for each in review.statements]


def test_the_review_s_words():
    block = WEB | {"type": "block", "source": {"network": "lan", "not": ""}, "destination": {"network": "(self)"}}
    traffic = "TCP on wan from not lan subnets to this firewall"
    assert reviewed(change(block, None))[1] == [
        f"firewall rule web no longer blocks {traffic}",
        "firewall rule web is deleted",
    ]
    assert reviewed(change(block, block | {"disabled": ""}))[1] == [f"firewall rule web may no longer block {traffic}"]
    assert reviewed(change(WEB, WEB | {"log": ""})) == ("review", [], ["firewall rule web changes in log"])
    forward = "UDP on wan from any to wan address port 2456-2458 -> 192.0.2.50 port 3456-3458"
    assert reviewed(change(None, GAME), change(None, LINKED))[1:] == (
        [f"port forward game forwards {forward}"],
        [
            f"port forward game is added: {forward}",
            "the linked rule of port forward game is added: pass UDP on wan from any to 192.0.2.50 port 3456-3458",
        ],
    )


def test_only_a_target_that_follows_its_service_is_routine():
    moved = (GAME, GAME | {"target": "192.0.2.51"})
    rule = (LINKED, LINKED | {"destination": LINKED["destination"] | {"address": "192.0.2.51"}})
    assert reviewed(change(*moved), change(*rule))[0] == "routine"
    for changes in (
        [change(*moved, "ConfigMap apps/edge"), change(*rule, "ConfigMap apps/edge")],
        [change(GAME, GAME | to("1-3"))],
        [change(LINKED, LINKED | {"destination": ANY})],
        [change(WEB, WEB | {"destination": LINKED["destination"]})],
    ):
        assert reviewed(*changes)[0] == "review"


def test_open_connections_are_named_when_less_may_pass():
    narrow, problems = WEB | {"source": {"address": "nodes"}}, Problems()
    changes = [change(WEB, narrow), change(GAME, None), change(LINKED, None), change(narrow, WEB)]
    changes += [change(WEB, WEB | {"log": ""}), change(WEB | {"type": "block"}, None)]
    warn_of_open_connections({"filter": {"rule": [WEB, LINKED]}}, changes, problems)
    assert [str(problem).split("`")[1] for problem in problems] == [
        f"pfctl -k label -k id:110000000{n}" for n in (1, 2)
    ]

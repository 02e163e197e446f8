"""The rule generator against what pfSense's own code wrote, and the filter that loads its lines."""

import pytest

from tests.lab.pf.generator import generate
from tests.lab.pf.parser import RulesetError, parse
from tests.lab.pf.site import Site
from tests.lab.samples import RELOAD, VECTORS, assign, call, vector_config

ANY = {"any": ""}
RULE = {"tracker": "7", "interface": "lan", "protocol": "tcp", "source": ANY, "destination": ANY, "descr": "r"}
FORWARD = {"interface": "wan", "protocol": "tcp", "source": ANY, "target": "nodes", "local-port": "8443"}
UNLOADABLE = {"wrong_family": "no valid combination", "descr_line_break": "syntax error"}


def test_the_generator_writes_what_pfsense_does(flavour):
    """Lines, comments and notices; and pf would load all but two."""
    key = {"2.7.2": "v2_7_2"}.get(flavour, flavour)
    base = VECTORS["base_lines"][key]
    assert generate(Site(vector_config(), flavour)).splitlines() == base
    for vector in VECTORS["vectors"]:
        site = Site(vector_config(vector["xml"]), flavour)
        text = generate(site)
        added = [line for line in text.splitlines() if line not in base]
        found = {
            "lines": [line for line in added if not line.startswith("#")],
            "skipped": [line for line in added if line.startswith("#")],
            "notices": site.notices,
            "returned": 0,
        }
        assert found == vector[key], vector["name"]
        if vector["name"] in UNLOADABLE:
            with pytest.raises(RulesetError, match=UNLOADABLE[vector["name"]]):
                parse(text, site)
        else:
            parse(text, site)


def test_a_request_keeps_its_alias_names_and_on_master_its_rules(make_firewall, flavour):
    firewall = make_firewall(VECTORS["base_xml"], flavour=flavour)
    first = assign("aliases/alias/4", {"name": "fresh", "type": "port", "address": "443"})
    first += assign("filter/rule", [{**RULE, "destination": {**ANY, "port": "fresh"}}])
    first += assign("nat/rule", [{**FORWARD, "destination": {"network": "wanip", "port": "fresh"}}])
    rdr = "rdr on em0 inet proto tcp from any to 198.51.100.2{} -> <nodes> port 8443 round-robin"

    call(firewall, f"{first} write_config(); {RELOAD} filter_configure_sync();")
    assert "Unresolvable destination port alias 'fresh'" in firewall.ruleset
    assert firewall.pfctl("-sn")[-1] == rdr.format("")

    second = assign("filter/rule", [{**RULE, "type": "block"}]) + assign("nat/rule", [])
    call(firewall, f"filter_configure_sync(); {second} filter_configure_sync();")
    assert (
        firewall.pfctl("-sr")[-1]
        == {
            "2.7.2": 'block drop in quick on em1 inet proto tcp all flags S/SA label "USER_RULE: r" label "id:7"',
            "master": "pass in quick on em1 inet proto tcp from any to any port = https flags S/SA keep state"
            ' label "id=7" label "tags=user_rule" label "descr=r"',
        }[flavour]
        + " ridentifier 7"
    )
    assert (rdr.format(" port = 443") in firewall.pfctl("-P", "-sn")) == (flavour == "master")


def test_the_loaded_rules_decide_whether_the_pusher_gets_in(make_firewall):
    """The anti-lockout rule beats a block rule, but not a redirect, and covers only the LAN."""
    firewall = make_firewall(VECTORS["base_xml"])

    def gets_in(code=""):
        firewall.php(f"{code} filter_configure_sync();")
        try:
            return call(firewall, "")
        except OSError:
            return False

    no_guard, rules = assign("system/webgui/noantilockout", ""), assign("filter/rule", [RULE])
    block = assign("filter/rule", [{**RULE, "type": "block", "source": {"address": "nodes", "not": ""}}, RULE])
    redirect = assign("nat/rule", [{**FORWARD, "interface": "lan", "destination": {"network": "lanip", "port": "443"}}])
    assert [gets_in(block), gets_in(no_guard + rules)] == [True, True]
    assert [gets_in(no_guard + block), gets_in(redirect)] == [False, False]
    firewall.connect_from("lan", "192.0.2.11")
    assert gets_in(no_guard + block)
    firewall.connect_from("opt1", "203.0.113.9")
    assert not gets_in(rules)

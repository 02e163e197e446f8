"""`exposure`, and `explain --from`, as a user runs them."""

import json
import re

import pytest

from tests.objects import backend, declared, frontend
from tests.review.samples import HOSTILE, SETTINGS, edge, proxy_settings, routed
from tests.support import EMPTY_FIREWALL, FACTORY


def rule(port, descr, source="<any/>", action="pass", more=""):
    return (
        f"<rule><type>{action}</type><interface>wan</interface><ipprotocol>inet</ipprotocol><protocol>tcp</protocol>"
        f"<source>{source}</source><destination><network>wanip</network><port>{port}</port></destination>"
        f"<descr><![CDATA[{descr}]]></descr>{more}</rule>"
    )


def with_rules(*rules):
    """A firewall with its GUI on 8443, whose LAN is described as Office."""
    gui = "<webgui><protocol>https</protocol><port>8443</port><disablehttpredirect/></webgui></system>"
    text = EMPTY_FIREWALL.replace("</system>", gui).replace("<if>em1</if>", "<if>em1</if><descr>Office</descr>")
    return text.replace("<unbound>", f"<filter>{''.join(rules)}</filter><unbound>")


FIREWALL = with_rules(
    rule(80, "pests", "<address>8.8.8.0/24</address>", "block"),
    rule(80, "web"),
    rule(82, "closed", action="reject"),
    rule(8443, "support", "<address>9.9.9.0/24</address>", more="<sched>weekdays</sched>"),
)
GAME = {"type": "port-forward", "name": "game", "listen": "wan_ipv4", "protocol": "tcp", "port": 2456}
SITE = [
    edge(default_backend="web"),
    declared(
        frontend("idle", "web", port=81),
        frontend("shut", "web", port=82),
        GAME | {"target": "10.0.0.5", "allowFrom": ["any"]},
        name="apps/more",
    ),
    routed("apps/shop", "api", "shop.example.com/api", "pay.example.com"),
]
BACKUP = ("--config-xml", "backup.xml")


def rows(result):
    return json.loads(result.out)["reachable"]


def test_a_site_in_each_format_and_through_explain(repo, file_regression):
    repo.render(*SITE, settings=SETTINGS)
    backup = repo.write("backup.xml", FIREWALL.encode())
    commands = [
        ("exposure", *BACKUP),
        ("exposure", *BACKUP, "--from", "OFFICE", "--format", "markdown"),
        ("exposure", *BACKUP, "--from", "internet", "--format", "json"),
        ("explain", "http://shop.example.com/api/v1", *BACKUP),
        *(("explain", f"http://a.example.com:{port}", "--from", "wan", *BACKUP) for port in (81, 82, 83, 2456)),
        ("explain", "https://203.0.113.1:8443", "--from", "wan", *BACKUP),
        ("explain", "new.example.com"),
        ("explain", "haproxy/frontends/www"),
    ]
    shown = (f"$ {' '.join(command)}\n{repo.run(*command).out}" for command in commands)

    file_regression.check("\n".join(shown), basename="site")
    assert backup.read_text() == FIREWALL


def test_a_live_firewall_gives_in_one_call_what_its_backup_gives(repo, make_firewall):
    """The resolver's port and access lists are read for this analysis alone."""
    resolver = "<unbound><port>5353</port><active_interface>lan</active_interface>"
    text = FIREWALL.replace("</filter>", rule(5353, "dns") + "</filter>").replace("<unbound>", resolver)
    repo.render(*SITE, settings=SETTINGS)
    repo.write("backup.xml", text.encode())
    repo.target = live = make_firewall(text)

    assert rows(repo.run("exposure", "--format", "json")) == rows(repo.run("exposure", "--format", "json", *BACKUP))
    assert (live.calls, live.writes) == (1, 0)


def test_explain_takes_the_rules_from_the_facts(repo):
    repo.render(edge(), routed("apps/shop", "web", "shop.example.com"), settings=SETTINGS | {"facts": "facts.json"})
    repo.write("backup.xml", FIREWALL.encode())
    repo.run("facts", "-o", "facts.json", *BACKUP)

    assert "through WAN rule 2" in repo.run("explain", "http://shop.example.com", "--from", "internet").out
    assert "is denied or has no route" in repo.run("explain", "http://other.example.com", "--from", "wan").out
    assert "Give a host name or a URL" in repo.run("explain", "apps/shop", "--from", "wan", code=1).err


@pytest.mark.parametrize("backends", [1, 25])
def test_many_hosts_share_a_line(repo, backends):
    pools = [backend(f"b{number}", "192.0.2.9:80") for number in range(backends)]
    hosts = [routed(f"apps/h{number}", f"b{number % backends}", f"h{number}.example.com") for number in range(25)]
    repo.render(declared(*pools, frontend("www")), *hosts, settings=proxy_settings(compact=True))
    repo.write("backup.xml", with_rules(rule(80, "web")).encode())

    short, full = (repo.run("exposure", "--from", "wan", *BACKUP, *flags).out for flags in ((), ("--all",)))

    assert (short.count("tcp/80"), short.count(".example.com"), full.count(".example.com")) == (1, 10, 25)
    assert "and 15 more" in short
    assert ("25 targets" in short) == (backends > 1)
    (row,) = (row for row in rows(repo.run("exposure", "--format", "json", *BACKUP)) if row["host"] == "h7.example.com")
    assert [name for name in row["objects"] if name.startswith("Ingress")] == ["Ingress apps/h7"]


def test_neither_a_guard_nor_a_secret_stops_it_but_an_error_is_reported(repo):
    stats = {"stats_enabled": "yes", "stats_uri": "/s", "stats_username": "a", "stats_password": {"secret": "STATS"}}
    repo.write("backup.xml", with_rules().encode())
    repo.render(declared(backend("web", "192.0.2.9:80", **stats), frontend("www", "web", 22) | {"allowFrom": ["any"]}))
    refused = repo.run("plan", *BACKUP, code=1).err
    assert "STATS" in refused
    assert "--allow-exposure" in refused
    assert "tcp/22" in repo.run("exposure", *BACKUP).out

    repo.render(declared(frontend("www", "missing") | {"allowFrom": ["any"]}))
    result = repo.run("exposure", *BACKUP, code=1)
    assert "From the internet" in result.out
    assert "missing" in result.err
    assert "may open more than is shown" in result.err


def test_a_long_list_of_sources_is_not_turned_into_anyone_but(repo):
    """Listing the rest of the internet would take fewer networks."""
    members = " ".join(f"10.0.{number}.1" for number in range(200))
    alias = f"<aliases><alias><name>staff</name><type>host</type><address>{members}</address></alias></aliases>"
    text = with_rules(rule(22, "ssh", "<address>staff</address>")).replace("<filter>", alias + "<filter>")
    repo.write("backup.xml", text.encode())

    shown = repo.run("exposure", *BACKUP, "--from", "wan").out

    assert "10.0.0.1" in shown
    assert "and 197 more" in shown


def test_a_wide_rule_gives_a_line_for_each_service(repo):
    wide = "<rule><type>pass</type><interface>wan</interface><source><any/></source><destination><any/></destination>"
    repo.write("backup.xml", with_rules(f"{wide}</rule>").encode())

    short, full = (repo.run("exposure", *BACKUP, "--from", "wan", *flags).out for flags in ((), ("--all",)))

    assert re.search(r"tcp/8443 +3 of its own +anyone +the web GUI", short)
    assert re.search(r"any +any +anyone +routed onward", short)
    assert "tcp but 53,8443" in short
    assert "192.0.2.253" in full


def test_several_firewalls_are_named(repo, make_firewall):
    logins = {
        key.replace("PFSENSE_", f"PFSENSE_{name}_"): value
        for name, port in (("A", 22), ("B", 25))
        for key, value in make_firewall(with_rules(rule(port, "open"))).env.items()
    }
    command = ("exposure", "--firewall", "a", "--firewall", "b", "--from", "wan")

    found = rows(repo.run(*command, "--format", "json", env=logins))

    assert [(row["firewall"], row["ports"]) for row in found] == [("a", "22"), ("b", "25")]
    assert "on WAN, at b" in repo.run(*command, env=logins).out


def test_text_from_a_backup_stays_text(repo):
    repo.write("backup.xml", with_rules(rule(22, f"a|b\n::error::{HOSTILE}")).encode())

    text, markdown = (repo.run("exposure", *BACKUP, "--from", "wan", "--format", f).out for f in ("text", "markdown"))

    assert len(text.splitlines()) == 3
    row = markdown.splitlines()[-1]
    assert row.replace("\\|", "").count("|") == 6
    assert re.search(r"\| (`{2,}) WAN rule 1 .*<img src=x>.* \1 \|$", row)


@pytest.mark.parametrize(
    ("content", "flags", "code", "said"),
    [
        (FACTORY, (), 0, "Nothing is reachable"),
        (FIREWALL, ("--from", "dmz"), 1, "one of: internet, WAN, Office (lan)."),
        (FIREWALL, ("--skip", "haproxy/backends/web"), 1, "Run `pfgitops render`"),
        ("---- BEGIN config.xml ----\nU2FsdGVk\n---- END config.xml ----\n", (), 1, "is an encrypted backup"),
        ("<filter><rule/></filter>", (), 1, "not that of one area"),
        ("<pfsense><version>23.3</version></pfsense>", (), 0, "has no interfaces"),
    ],
    ids=["factory", "interface", "no fragments", "encrypted", "area", "cut"],
)
def test_a_backup_with_no_repository(repo, content, flags, code, said):
    repo.write("backup.xml", content.encode())
    result = repo.run("exposure", *BACKUP, *flags, code=code)
    assert said in result.out + result.err


def test_from_takes_an_interface_group(repo):
    group = "<ifgroups><ifgroupentry><ifname>Inside</ifname><members>lan opt9</members></ifgroupentry></ifgroups>"
    repo.write("backup.xml", with_rules().replace("<filter>", group + "<filter>").encode())

    by_group, by_key = (repo.run("exposure", *BACKUP, "--from", origin).out for origin in ("inside", "lan"))

    assert by_group == by_key
    assert ", Inside." in repo.run("exposure", *BACKUP, "--from", "outside", code=1).err


def test_text_in_place_of_a_section_counts_as_an_empty_one(repo):
    repo.write("backup.xml", b"<pfsense><interfaces>x</interfaces><installedpackages>x</installedpackages></pfsense>")
    assert "has no interfaces" in repo.run("exposure", *BACKUP).err
    assert "has no interfaces" in repo.run("facts", "-o", "facts.json", *BACKUP, code=1).err

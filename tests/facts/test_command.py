"""`pfgitops facts`, its file, and what `plan` and `diff` make of it."""

import base64
import contextlib
import json

import pytest

from renderer.errors import PfgitopsError, Problems
from renderer.exposure.analysis import reachable
from renderer.exposure.reads import READS
from renderer.facts import file
from renderer.facts.extract import extract_facts
from renderer.facts.fields import ALLOWED
from renderer.facts.overlay import laid_over
from renderer.facts.repository import configs_to_compare, load_facts
from renderer.fragments.folder import read_folder
from renderer.fragments.reader import read_fragments
from renderer.pfsense import configxml, tree
from renderer.services.haproxy.fields import BACKEND_FIELDS, FRONTEND_FIELDS
from tests.objects import backend, declared, frontend
from tests.support import FIXTURES, ConfigFile

CANARY = "CANARY"
HAND_MADE = (FIXTURES / "facts" / "config.xml").read_text()
NAMED = {"facts": "facts.json"}
SHOP = {
    "type": "frontend",
    "definition": {
        "name": "shop",
        "status": "active",
        "secondary": "yes",
        "primary_frontend": "public",
        "ha_acls": [{"name": "shop", "expression": "host_matches", "value": "shop.example.com"}],
        "a_actionitems": [{"action": "use_backend", "acl": "shop", "use_backendbackend": "web"}],
    },
}
GAME = {"type": "port-forward", "name": "game", "listen": "wan_ipv4", "protocol": "udp", "port": 2456}
GAME |= {"target": "192.0.2.40", "allowFrom": ["friends"]}
WEB = backend("web", "192.0.2.10:80")


@pytest.fixture
def site(repo, tmp_path):
    """A repository whose committed settings name the facts of a firewall with hand-made entries."""
    repo.target = ConfigFile(tmp_path / "config.xml", HAND_MADE)
    repo.render(declared(WEB), settings=NAMED)
    assert refresh(repo) == "facts.json: written.\n"
    repo.commit()
    return repo


def refresh(repo):
    return repo.run("facts", "--config-xml", repo.target.config_path).out


def edit(repo, old, new):
    text = repo.target.config_path.read_text()
    assert old in text
    repo.target.config_path.write_text(text.replace(old, new))


def fragments(repo):
    return read_fragments(read_folder(repo.path / "rendered"), "rendered")


def rows(config):
    return [row._replace(way=None, holes=None) for row in reachable(config, lambda *_: None)]


def public(config):
    return {(row.ports, row.host) for row in rows(config) if row.internet}


def test_no_field_outside_the_allow_list_is_written():
    config = configxml.parse(HAND_MADE.encode(), "config.xml").config
    clean = file.facts_file(extract_facts(config, "demo"))
    assert CANARY.encode() not in clean
    assert base64.b64encode(b"http-request deny if { hdr(x-key) CANARY }")[:40] not in clean

    def plant(node, depth=0):
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            plant(child, depth + 1)
        if isinstance(node, dict):
            node |= dict.fromkeys(("password", "prv", "added_by_a_later_release"), CANARY)

    plant(config)
    for folder, definition in (("ha_backends", FRONTEND_FIELDS), ("ha_pools", BACKEND_FIELDS)):
        row = tree.rows(config, "installedpackages", "haproxy", folder, "item")[0]
        names = definition.fields.keys() - row.keys() - {"primary_frontend", "backend_serverpool", "stats_uri"}
        row |= dict.fromkeys(names - {"sslclientcert-none"}, CANARY)
    assert CANARY.encode() not in file.facts_file(extract_facts(config, "demo"))


def test_the_allow_list_has_all_that_the_analysis_reads():
    def missing(wanted, allowed):
        if not isinstance(wanted, dict) or callable(allowed):
            return []
        return [name for tag in wanted for name in (missing(wanted[tag], allowed[tag]) if tag in allowed else [tag])]

    assert [name for part in READS for name in missing(part, ALLOWED)] == []


def test_facts_and_fragments_give_the_analysis_of_the_firewall_after_the_apply(site):
    vip = {"type": "virtual-ip", "address": "203.0.113.9/32", "interface": "wan"}
    own = frontend("own", "web", 8080) | {"allowFrom": ["any"]}
    site.publish(declared(WEB, SHOP, GAME, vip, own), settings=NAMED)
    with contextlib.chdir(site.path):
        expected = rows(laid_over(load_facts("HEAD"), fragments(site)))
    assert "stale" not in site.run("apply").err + site.run("plan").err
    assert expected == rows(site.target.config())
    assert {("443", "shop.example.com"), ("2456", None), ("8080", "*")} <= {(r.ports, r.host) for r in expected}
    edit(site, "<time>1700000000</time>", "<time>1800000000</time>")
    assert refresh(site) == "facts.json: unchanged.\n"


def test_plan_names_what_is_stale(site):
    edit(site, "<port>2222</port>", "<port>22</port>")
    edit(site, "198.51.100.7", "198.51.100.8")
    assert (
        "facts.json: is stale, so `diff` may misjudge what is reachable. The firewall differs in firewall alias "
        "'friends', system/ssh/port. Run `pfgitops facts`, and commit the result."
    ) in site.run("plan").err
    (site.path / "facts.json").unlink()
    assert "facts.json: is missing or empty" in site.run("plan", code=1).err
    site.render(declared(WEB))
    assert "facts" not in site.run("plan").err


def test_editing_the_facts_hides_no_opening_and_a_refresh_shows_one(site):
    def gains(base, old, new):
        with contextlib.chdir(site.path):
            found = configs_to_compare(base, None, old, new, problems)
        return [(public(each.after) - public(each.before), each.assumed) for each in found]

    old, problems = fragments(site), Problems()
    site.render(declared(WEB, SHOP), settings=NAMED)
    shop = {("443", "shop.example.com")}
    assert gains("HEAD", old, fragments(site)) == [(shop, False)]
    edit(site, "<port>443</port>", "<port>2222</port>")
    refresh(site)
    assert gains("HEAD", old, fragments(site)) == [(shop, False), ({("2222", None)}, False)]
    site.write("facts.json", "{")
    site.commit()
    refresh(site)
    assert gains("HEAD", old, fragments(site)) == [(shop, True), (set(), False)]
    assert "could not be read before this change" in str(*problems)


def test_diff_reviews_a_change_of_the_facts_alone(site):
    assert site.run("diff", "HEAD").out == "No changes.\n"
    edit(site, "<port>443</port>", "<port>2222</port>")
    refresh(site)
    review = site.run("diff", "HEAD").out
    assert "Class: review." in review
    assert "+ SSH becomes reachable from the internet" in review
    site.write("facts.json", {"version": 1})
    assert "facts.json:1: is not valid JSON" in site.run("diff", "HEAD", code=1).err
    site.render(declared(WEB))
    assert "the firewall's facts change" in site.run("diff", "HEAD").out


def test_without_facts_listeners_are_reached_from_their_own_side(repo):
    def on(name, port, **bind):
        return frontend(name, "gone", a_extaddr=[{"extaddr_port": port, **bind}])

    listeners = [
        on("outer", 80, extaddr="wan_ipv4"),
        on("inner", 81, extaddr="lan_ipv4"),
        on("every", 82, extaddr="any_ipv4"),
        on("private", 83, extaddr_custom="10.0.0.5"),
        on("routed", 84, extaddr_custom="203.0.113.5"),
        on("guests", 85, extaddr="opt2_ipv4"),
        on("local", 86, extaddr_custom="127.0.0.1"),
    ]
    rule = {"name": "shop", "expression": "host_matches", "value": "blog.example.com"}
    blog = SHOP["definition"] | {"name": "blog", "primary_frontend": "other", "ha_acls": [rule]}
    repo.render(declared(WEB, SHOP, SHOP | {"definition": blog}, GAME, *listeners))
    found = {f"{row.interface} {row.ports} {row.host}" for row in rows(laid_over(None, fragments(repo)))}
    outside = {"wan 80 *", "wan 82 *", "wan 84 *", "wan 443 shop.example.com", "wan 2456 None"}
    outside.add("wan 443 blog.example.com")
    assert found == outside | {"lan 81 *", "lan 82 *", "lan 83 *", "opt2 85 *"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"version": 1,,', "facts.json:2: is not valid JSON"),
        ([], "has no whole number as its `version`"),
        ({"version": 2}, "has version 2; this pfgitops reads 1. Upgrade"),
        ({"version": 1}, "firewall: must be a mapping"),
        ({"version": 1, "firewall": {}}, "lists no interfaces"),
        ({"version": 1, "firewall": {"filter": {"rule": {}}}}, "firewall.filter.rule: must be a list"),
        ({"version": 1, "firewall": {"nat": {"rule": [{"ours": 1}]}}}, r"nat.rule\[0\].ours: must be text"),
        ({"version": 1, "firewall": {"filters": {}}}, "has the unknown field 'filters'"),
        (" " * 1001, "is larger than the limit"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused(content, message, monkeypatch):
    monkeypatch.setattr(file, "MAX_BYTES", 1000)
    with pytest.raises(PfgitopsError, match=message):
        file.read_facts((content if isinstance(content, str) else json.dumps(content)).encode(), "facts.json")


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ('"interface": "wan"', '"interface": "WAN"'),
        ('"status": "active"', '"status": "Active"'),
        ('"port": "443"', '"port": "443 "'),
        ('"type": "pass"', '"type": "pass", "disabled": "no"'),
        ('"checksum"', '"note"'),
    ],
)
def test_an_edited_value_is_refused_but_another_layout_is_not(written, typed):
    facts = extract_facts(configxml.parse(HAND_MADE.encode(), "config.xml").config, "demo")
    text = json.dumps(dict(reversed(json.loads(file.facts_file(facts)).items())), indent="\t").replace("\n", "\r\n")
    assert file.read_facts(text.encode("utf-16"), "facts.json") == facts
    with pytest.raises(PfgitopsError, match=r"does not match its `checksum`.* Run `pfgitops facts`"):
        file.read_facts(text.replace(written, typed).encode(), "facts.json")


def test_the_command_needs_no_repository_and_spares_the_backup(repo):
    repo.write("backup.xml", HAND_MADE)
    assert json.loads(repo.run("facts", "--config-xml", "backup.xml").out)["version"] == 1
    assert "Name it under `facts`" in repo.run("facts", "--config-xml", "backup.xml", "-o", "f.json").out
    assert "is the backup" in repo.run("facts", "--config-xml", "backup.xml", "-o", "backup.xml", code=1).err
    repo.write("part.xml", "<pfsense><version>23.3</version></pfsense>")
    assert "has no interfaces" in repo.run("facts", "--config-xml", "part.xml", code=1).err
    repo.run("facts", "--firewall", "a", "--firewall", "b", code=2)


def test_a_live_read_gives_the_facts_of_the_file(repo, make_firewall):
    repo.target = make_firewall(HAND_MADE)
    assert repo.run("facts").out == repo.run("facts", "--config-xml", repo.write("backup.xml", HAND_MADE)).out

"""Assertions, from the settings to the exit codes, on a config.xml file."""

import json
from itertools import pairwise

import pytest

from renderer.errors import Problems, Where
from renderer.exposure.assertions import ASSERTIONS
from renderer.exposure.breaches import Inspection, breaches, judge
from renderer.pfsense import configxml
from tests.objects import backend, declared, frontend, ingress
from tests.support import EMPTY_FIREWALL, ConfigFile

SHOP, LAN = "https://shop.example.com/", "*.lan.example.com"
ISSUED = [
    {"from": "internet", "reaches": SHOP},
    {"from": "internet", "never": LAN},
    {"from": "internet", "only": ["tcp/80", "tcp/443", "udp/2456"]},
]
PROXY = {"enabled": True, "defaultFrontend": "public", "defaultBackend": "web"}
PLUGINS = {"haproxy-declarative": {"enabled": True}, "haproxy-ingress-proxy": PROXY}


def rule(port=None, protocol="tcp", source="<any/>", kind="pass", on="wan", to="<network>wanip</network>", more=""):
    return (
        f"<rule><type>{kind}</type><interface>{on}</interface><ipprotocol>inet</ipprotocol>"
        f"<protocol>{protocol}</protocol><source>{source}</source><descr>by hand</descr>{more}"
        f"<destination>{to}{f'<port>{port}</port>' if port else ''}</destination></rule>"
    )


def firewall(*rules):
    gui = "<system><webgui><protocol>https</protocol><port>8443</port><disablehttpredirect/></webgui>"
    text = EMPTY_FIREWALL.replace("<system>", gui).replace("<if>em1</if>", "<if>em1</if><descr>Office</descr>")
    return text.replace("<unbound>", f"<filter>{''.join(rules)}</filter><unbound>")


def inspection(*rules):
    return Inspection(configxml.parse(firewall(*rules).encode(), "config.xml").config, lambda *_: None)


def read(verb, value, origin="internet"):
    problems = Problems()
    found = ASSERTIONS.read([{"from": origin, verb: value}], Where(problems))
    return "\n".join(map(str, problems)) or found


def publish(repo, *hosts, assertions=ISSUED, default=None, allow=("any",), more=(), settings=None):
    listener = [{"extaddr": "wan_ipv4", "extaddr_port": 443}]
    public = frontend("public", default, type="https", a_extaddr=listener) | {"allowFrom": list(allow)}
    routes = [ingress(f"apps/{host.partition('.')[0]}", host) for host in hosts]
    settings = {"plugins": PLUGINS, "assert": assertions} | (settings or {})
    repo.publish(declared(backend("web", "192.0.2.20:443"), public, *more), *routes, settings=settings)


@pytest.mark.parametrize(
    ("verb", "value", "message"),
    [
        ("reaches", "shop.example.com", "neither a URL nor one port. Write it like https://"),
        ("reaches", "https://*.example.com/", "Name one host"),
        ("reaches", "https://me:hunter2@shop.example.com/", "the URL has a login"),
        ("reaches", "https://shop.example.com:99999/", "not an http or https URL"),
        ("never", "https://shop.example.com/admin/*", "has a * in its path"),
        ("reaches", "ftp://shop.example.com/", "not an http or https URL"),
        ("never", "22", "not a host pattern, a URL or a port"),
        ("never", "lan.*.com", "not a host pattern"),
        ("never", "tcp:22", "Write it like tcp/443"),
        ("only", ["tcp/80", "443"], "only[1]: '443' is not a protocol with its ports"),
        ("only", ["udp/9-1"], "not a protocol with its ports"),
        ("only", None, "has no value"),
        ("from", "lan", "has nothing but `from`"),
        ("nevr", "tcp/22", "Did you mean 'never'?"),
    ],
)
def test_a_bad_assertion_is_told_its_fix(verb, value, message):
    assert message in read(verb, value)
    assert "hunter2" not in read(verb, value)


SERVER = "<address>192.0.2.9</address>"
OFFICE = "<address>9.9.9.0/24</address>"


@pytest.mark.parametrize(
    ("rules", "assertion", "message"),
    [
        ([rule(443), rule("2456-2458", "udp")], ("only", ["TCP/443", "udp/2456:2458"]), None),
        ([rule("443-444")], ("only", ["tcp/443"]), "tcp from 198.51.100.7 on wan to 203.0.113.1 port 444 reaches"),
        ([rule(443)], ("only", []), "port 443"),
        ([rule(protocol="icmp")], ("only", ["tcp"]), "add icmp to the list"),
        ([rule(protocol="icmp")], ("only", ["icmp"]), None),
        ([rule(22, more="<sched>nights</sched>")], ("never", "tcp/22"), "uncertain, which is never taken for closed"),
        ([rule(22, source=OFFICE)], ("never", "tcp/20-25"), "from 9.9.9.1 on wan"),
        ([rule(22, kind="block"), rule()], ("never", "tcp/22"), None),
        ([rule(443, to=SERVER)], ("never", LAN), "port 443) may reach 192.0.2.9"),
        ([rule(5432, to=SERVER), rule(8443)], ("never", LAN), None),
        ([rule(8443)], ("never", "https://203.0.113.1:8443"), "port 8443"),
        ([rule(8443)], ("never", "https://203.0.113.2:8443"), None),
        ([rule(source=OFFICE, kind="block"), rule(5432, to=SERVER)], ("reaches", "tcp/5432"), None),
        ([rule(5432, source=OFFICE, to=SERVER)], ("reaches", "tcp/5432"), "only from 9.9.9.0/24"),
        ([rule(5432, to=SERVER, more="<sched>x</sched>")], ("reaches", "tcp/5432"), "uncertain does not satisfy"),
        ([rule(5432)], ("reaches", "tcp/5432"), "nothing serves it"),
        ([rule(8443)], ("reaches", "https://shop.example.com:8443/"), "nothing serves it"),
        ([rule(80, on="lan", source="<network>lan</network>", to="<any/>")], ("reaches", "tcp/80", "office"), None),
        ([], ("never", "tcp/8443", "LAN"), "tcp from 192.0.2.2 on lan"),
        ([], ("never", "tcp/22", "lann"), "the firewall has no interface 'lann'. Did you mean 'lan'?"),
    ],
)
def test_what_breaches_an_assertion(rules, assertion, message):
    found = list(map(str, breaches(read(*assertion), inspection(*rules))))
    assert [message in text for text in found] == [True] if message else not found, found


def test_only_a_wider_breach_is_a_new_one():
    narrow, wide = inspection(rule(22, source=OFFICE)), inspection(rule(22, source="<address>9.9.0.0/16</address>"))
    ((breach, is_new),) = judge(read("never", "tcp/22"), narrow, wide)
    assert (is_new, "from 9.9.0.1 " in str(breach)) == (True, True)
    assert [is_new for _, is_new in judge(read("never", "tcp/22"), wide, narrow)] == [False]

    doubtful = rule(22, to=SERVER, more="<sched>nights</sched>")
    worse = [inspection(doubtful), inspection(rule(22, source=OFFICE, to=SERVER)), inspection()]
    pairs = [*pairwise(worse), worse[:0:-1], (worse[0], inspection(rule(source=OFFICE, kind="block"), doubtful))]
    verdicts = [is_new for pair in pairs for _, is_new in judge(read("reaches", "tcp/22"), *pair)]
    assert verdicts == [True, True, False, False]


def test_the_file_follows_the_settings(repo):
    repo.write("manifests/none.yaml", "# nothing")
    repo.write("pfgitops.yaml", "sources: [manifests]\nassert:\n  - {from: wan, only: []}\n  - {never: tcp/22}\n")
    assert "pfgitops.yaml:4: assert[1]: 'from' is missing" in repo.run("render", code=1).err
    repo.render(settings={"assert": ISSUED})
    assert json.loads(repo.read("rendered/assertions.json"))["assert"] == ISSUED
    assert "- rendered/assertions.json" in repo.render(flags=["--check"], code=3).out
    repo.run("render")
    assert list(repo.files()) == ["pfgitops.json"]


def test_an_apply_is_held_to_the_committed_assertions(repo, tmp_path):
    repo.target = ConfigFile(tmp_path / "config.xml", firewall(rule(22, to=SERVER)))
    publish(repo, "shop.example.com", "nas.lan.example.com")
    untouched = repo.target.config()
    repo.render(settings={"assert": []})  # in the work tree only
    refusal = repo.run("apply", "--allow-exposure", code=4).err
    assert "https://nas.lan.example.com/ (tcp from 198.51.100.7 on wan to 203.0.113.1 port 443)" in refusal
    assert ("Ingress apps/nas" in refusal, "edit the assertion" in refusal) == (True, True)
    assert repo.target.config() == untouched

    publish(repo, "shop.example.com")
    assert "port 22" in repo.apply().err  # the rule from the GUI only warns
    audit = ("exposure", "--from", "lan", "--config-xml", repo.target.config_path, "--format")
    assert [one["assertion"] for one in json.loads(repo.run(*audit, "json", code=4).out)["breaches"]] == ISSUED[2:]
    assert "to 192.0.2.9 port 22` reaches" in repo.run(*audit, "markdown", code=4).out
    publish(repo, "shop.example.com", default="web")
    assert "A default backend passes on any host name" in repo.run("plan", code=4).err
    publish(repo, "shop.example.com", allow=["9.9.9.0/24"])
    assert "gets through only from 9.9.9.0/24" in repo.run("plan", "--allow-deletes", code=4).err
    repo.run("plan", "--only", "haproxy")

    publish(repo, "shop.example.com", default="web", assertions=ISSUED[:1])
    assert f'never: "{LAN}"}} is removed' in repo.apply().out
    publish(repo, "shop.example.com", "blog.example.com", default="web")
    assert "stops no apply" in repo.apply().err
    publish(repo, "shop.example.com", "nas.lan.example.com", default="web")
    assert "https://nas.lan.example.com/" in repo.run("plan", code=4).err
    publish(repo, "shop.example.com", assertions=[{"from": "opt9", "only": []}])
    assert "no interface 'opt9'" in repo.run("plan", code=1).err


def diff(repo, code=0):
    review = json.loads(repo.run("diff", "HEAD^", "HEAD", "--format", "json", code=code).out)
    return review["class"], [risk["text"] for risk in review["attention"] if risk["topic"] in ("breach", "assertion")]


def test_diff_fails_on_a_breach_that_the_repository_can_mend(repo, tmp_path):
    publish(repo, "shop.example.com")
    publish(repo, "shop.example.com", "nas.lan.example.com")
    for form in ("text", "markdown"):
        assert "https://nas.lan.example.com/ (tcp" in repo.run("diff", "HEAD^", "--format", form, code=4).out
    publish(repo, "shop.example.com", "nas.lan.example.com", assertions=[{"from": "lan", "only": []}, *ISSUED[::2]])
    removed, added = f'{{from: internet, never: "{LAN}"}} is removed', "{from: lan, only: []} is added"
    assert diff(repo) == ("review", [f"the assertion {removed}", f"the assertion {added}"])
    assert "cannot be checked: without facts" in repo.run("diff", "HEAD").err
    publish(repo, "shop.example.com", "nas.lan.example.com")
    assert "is breached" in diff(repo, code=4)[1][0]

    # What the facts reveal is on the firewall already.
    config = ConfigFile(tmp_path / "config.xml", firewall(rule(22, to=SERVER))).config_path
    repo.run("facts", "-o", "facts.json", "--config-xml", config)
    publish(repo, "shop.example.com", settings={"facts": "facts.json"})
    assert "port 22 reaches" in repo.run("diff", "HEAD^", "HEAD").err
    publish(repo, "shop.example.com", settings={"facts": "facts.json"}, assertions=[{"from": "opt9", "only": []}])
    assert "no interface 'opt9'" in diff(repo, code=4)[1][0]

    repo.write("rendered/assertions.json", '{"format": 1, "owner": "demo"}')
    assert "has no list of assertions" in repo.run("diff", "HEAD", code=1).err
    repo.commit()
    repo.run("render")
    assert "assertions.json could not be read before" in repo.run("diff", "HEAD", code=4).out


def test_a_url_covers_its_path_and_all_below_it(repo):
    """With no facts, the parent is taken to be on the URL's port."""
    settings = {"plugins": PLUGINS, "assert": [{"from": "wan", "never": "http://shop.example.com/admin"}, ISSUED[2]]}
    repo.publish(settings=settings)
    for path, code in (("/api", 0), ("/administer", 0), ("/admin/users", 4), ("/", 4)):
        repo.render(ingress("apps/shop", f"shop.example.com{path}"), settings=settings)
        assert ("http://shop.example.com/admin" in repo.run("diff", "HEAD", code=code).err) == bool(code)


@pytest.mark.parametrize(("test", "code"), [("host_contains", 0), ("host_ends_with", 4)])
def test_the_advised_deny_closes_a_default_backend(repo, test, code):
    repo.commit()
    acl = {"name": "inside", "expression": test, "value": LAN[1:]}
    deny = {"action": "http-request_deny", "acl": "inside"}
    public = frontend("public", "web", ha_acls=[acl], a_actionitems=[deny]) | {"allowFrom": ["any"]}
    repo.render(declared(backend("web", "192.0.2.20:80"), public), settings={"assert": ISSUED[1:]})
    assert ("is uncertain" in repo.run("diff", "HEAD", code=code).out) == bool(code)

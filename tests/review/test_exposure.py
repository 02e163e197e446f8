"""What becomes reachable, in `diff` and `plan`."""

import pytest

from renderer.exposure import analysis
from renderer.review.side import Side
from renderer.services.filter.kinds import FIREWALL_ALIAS, FIREWALL_RULE
from tests.objects import backend, declared, frontend, service
from tests.pusher.samples import entry
from tests.review.samples import acl, child, compact, pool, primary, put, server, stage, texts, use
from tests.review.samples import whole_document as document
from tests.support import EMPTY_FIREWALL, ROOT, ConfigFile

WEB = pool(server("s1", "192.0.2.11"))
DENY = {"action": "http-request_deny", "acl": "host !lan"}
ON_LAN = {"a_extaddr": [{"extaddr": "lan_ipv4", "extaddr_port": "80"}]}


def compare(repo, before, after):
    stage(repo, before, after)
    return document(repo)


def told(shown, key="attention"):
    return texts(item for item in shown[key] if item["topic"] == "exposure")


def admin(condition, *first, network="192.0.2.0/25"):
    acls = [acl("host", "host_matches", "admin.example.com"), acl("lan", "source_ip", network)]
    return [WEB, primary(acls, [*first, use("web", condition)])]


def site(name, host="", to="web"):
    return child(name, [acl(name, "host_matches", host or f"{name}.example.com")], [use(to, name)])


def rule(source, port):
    sides = {"source": source, "destination": {"network": "wanip", "port": port}}
    usual = {"tracker": "1100000001", "type": "pass", "interface": "wan", "ipprotocol": "inet", "protocol": "tcp"}
    return entry(FIREWALL_RULE, descr="[git:in] In", **usual, **sides)


def test_a_listener_that_moves_names_its_hosts(repo):
    """Each format opens with them, and a default backend stands for any name."""
    default = {"backend_serverpool": "web"}
    shown = compare(
        repo, [WEB, primary(**ON_LAN, **default), compact("a b")], [WEB, primary(**default), compact("a b")]
    )
    subjects = ["any host name", "a.example.com", "b.example.com"]
    assert [text.partition(" becomes reachable from the internet (wan) at ")[0] for text in told(shown)] == subjects
    assert "every host of an ingress controller" in shown["attention"][0]["text"]
    assert shown["attention"][1]["sources"] == ["Ingress apps/a"]
    *lost, note = told(shown, "statements")
    assert [text.partition(" is no longer reachable from lan at ")[0] for text in lost] == subjects
    assert "assumes that listeners on wan are public" in note
    text, markdown = (repo.run("diff", "HEAD", "--format", form).out for form in ("text", "markdown"))
    assert text.split("\n\n")[1].startswith("Exposure:\n  + any host name becomes")
    assert f"Deserves a look:\n  ! exposure widens for {', '.join(subjects)}\n" in text
    assert markdown.split("### ")[1].startswith("Becomes reachable\n\n- `any host name` becomes")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (admin("host lan"), admin("host")),
        (admin("host", DENY), admin("host")),
        (admin("host", DENY), admin("host", DENY, network="0.0.0.0/0")),
    ],
    ids=["condition", "deny", "sources"],
)
def test_a_lifted_restriction_deserves_a_look(repo, before, after):
    """Putting it back is only a loss."""
    (gain,) = told(compare(repo, before, after))
    assert gain.startswith("admin.example.com becomes reachable from the internet")
    back = compare(repo, after, before)
    assert not told(back)
    assert told(back, "statements")[0].startswith("admin.example.com is no longer reachable from the internet")


def test_only_a_node_that_gains_access_needs_a_person(repo):
    def nodes(*more):
        members = entry(FIREWALL_ALIAS, name="nodes", type="host", address=" ".join(["198.51.100.1", *more]))
        return [members, rule({"address": "nodes"}, "179")]

    shown = compare(repo, nodes(), nodes("198.51.100.2"))
    assert shown["class"] == "review"
    assert told(shown)[0].endswith("tcp/179, for the sources 198.51.100.2")
    assert compare(repo, nodes("198.51.100.3", "198.51.100.4"), nodes("198.51.100.3"))["class"] == "routine"


def test_another_target_is_no_news(repo):
    """Nor is the assumption then stated."""
    pools = [WEB, pool(server("s1", "192.0.2.12"), name="api"), primary()]
    stage(repo, [*pools, site("a")], [*pools, site("a", to="api")])
    assert "xposure" not in repo.run("diff", "HEAD").out


def test_a_new_host_needs_only_the_fragments_that_concern_it(repo, monkeypatch):
    """A host that another frontend routes already is no gain."""
    read, parse = set(), Side.entry
    monkeypatch.setattr(Side, "entry", lambda side, path: read.add(path) or parse(side, path))
    staying = [WEB, pool(server("s1", "192.0.2.12"), name="far"), primary(), site("a"), site("far", to="far")]
    shown = compare(repo, staying, [*staying, site("b"), site("twin", "a.example.com")])
    assert [text.split()[0] for text in told(shown)] == ["b.example.com"]
    assert not [path for path in read if "far" in path]


def test_a_plan_tells_whether_a_new_listener_is_reached(repo, tmp_path):
    repo.target = ConfigFile(tmp_path / "config.xml", EMPTY_FIREWALL)
    entries = [WEB, primary(port="8080"), site("a")]
    put(repo, entries)
    shown = document(repo, "plan")
    assert not [text for text in told(shown) if "internet" in text]
    assert "www: no rule lets anyone reach its listener" in told(shown, "statements")[0]
    put(repo, [*entries, rule({"any": "yes"}, "8080")])
    shown = document(repo, "plan")
    assert told(shown)[0].startswith("a.example.com becomes reachable from the internet")
    assert not told(shown, "statements")


def test_what_cannot_be_analysed_is_not_taken_for_closed(repo, monkeypatch):
    """A pool's servers need no analysis, so they stay routine."""
    monkeypatch.setattr(analysis, "changed", lambda *_: {}["odd"])
    assert compare(repo, [WEB], [pool(server("s1", "192.0.2.12"))])["class"] == "routine"
    shown = compare(repo, admin("host"), admin("host lan"))
    assert told(shown) == ["what becomes reachable is not known, since the analysis failed: KeyError: 'odd'"]
    repo.write("rendered/filter/aliases/torn.xml", "<pfsense>")
    repo.commit()
    repo.write(
        "rendered/haproxy/frontends/www.xml", repo.read("rendered/haproxy/frontends/www.xml").replace("80", "81")
    )
    assert "torn.xml" in told(document(repo))[0]


def test_markdown_names_more_hosts_than_it_has_sentences_for(repo):
    hosts = compact(*(" ".join(f"h{row}-{n}" for n in range(40)) for row in range(10)))
    stage(repo, [WEB, primary(**ON_LAN), hosts], [WEB, primary(), hosts])
    gains = repo.run("diff", "HEAD", "--format", "markdown").out.split("### ")[1]
    assert gains.count("becomes reachable") < gains.count(".example.com`") == 400


def test_a_hand_made_parent_is_assumed_alike_on_both_sides(repo):
    """Another parent that comes must not make the first one's hosts seem to move."""
    wild = child("wild", [acl("w", "host_ends_with", ".example.org")], [use("web", "w")])
    other = child("b", [acl("b", "host_matches", "b.example.com")], [use("web", "b")], primary_frontend="edge")
    shown = compare(repo, [wild], [wild, other])
    assert [text.split()[0] for text in told(shown)] == ["b.example.com"]
    assert told(shown, "statements")[1].startswith("frontend edge is not among the fragments")


def test_the_facts_decide_what_diff_reports(repo, tmp_path):
    """No rule of this firewall lets the internet in, so nothing is gained, and nothing is assumed."""
    backup = ConfigFile(tmp_path / "config.xml", EMPTY_FIREWALL).config_path
    repo.write("pfgitops.yaml", {"controller-id": "demo", "facts": "facts.json"})
    repo.run("facts", "--config-xml", backup)
    shown = compare(repo, [WEB], [WEB, primary(port="8080"), site("a")])
    assert not told(shown)
    (note,) = told(shown, "statements")
    assert "no rule lets anyone reach its listener" in note


def test_a_forward_that_follows_its_service_stays_routine(repo):
    """Its linked rule moves along, which is no gain even where the target's address is public."""
    keys = {"listen": "wan_ipv4", "protocol": "tcp", "port": 2456, "serviceName": "game", "allowFrom": ["any"]}
    forward = declared({"type": "port-forward", "name": "game"} | keys)
    ports = {2456: None}
    repo.publish(forward, service("apps/game", "192.0.2.50", ports=ports))
    repo.render(forward, service("apps/game", "192.0.2.51", ports=ports))
    shown = document(repo)
    assert (shown["class"], told(shown, "statements")) == ("routine", [])


def without_admin(**case):
    deny = {"action": "http-request_deny", "acl": "admin"}
    return [WEB, primary([acl("admin", "path_starts_with", "/admin", **case)], [deny], backend_serverpool="web")]


INSIDE = pool(server("s1", "192.0.2.12"), name="inside")
OPEN = primary(backend_serverpool="web")


@pytest.mark.parametrize(
    ("before", "after", "subject"),
    [
        (without_admin(), without_admin(casesensitive="yes"), "/admin** (in any case) on any host name"),
        ([WEB, INSIDE, OPEN], [WEB, INSIDE, primary(backend_serverpool="inside")], "any host name"),
        ([pool(), OPEN], [WEB, OPEN], "any host name"),
    ],
    ids=["case of a deny", "another default backend", "first server"],
)
def test_a_widening_with_no_new_route_or_listener(repo, before, after, subject):
    shown = compare(repo, before, after)
    assert shown["class"] == "review"
    assert [text.partition(" becomes reachable from the internet")[0] for text in told(shown)] == [subject]


def test_passthrough_says_that_other_names_may_be_served(repo):
    put(repo, [WEB, primary(type="https", port="8443"), compact("a", sni=True)])
    opened = "<rule><interface>wan</interface><source><any/></source><destination><any/></destination></rule>"
    repo.write("backup.xml", EMPTY_FIREWALL.replace("<unbound>", f"<filter>{opened}</filter><unbound>").encode())
    assert "Only the name in TLS is tested" in repo.run("exposure", "--config-xml", "backup.xml").out


def test_what_two_rules_let_in_is_said_once(repo, tmp_path):
    """The anti-lockout rule and the LAN's own both lead to the GUI at a new address."""
    repo.target = ConfigFile(tmp_path / "config.xml", (ROOT / "fixtures/factory/config.xml").read_text())
    repo.publish(declared({"type": "virtual-ip", "interface": "lan", "address": "192.0.2.253/24"}))
    lines = [line for line in repo.run("plan").out.splitlines() if "the web GUI becomes" in line]
    assert lines == ["  + the web GUI becomes reachable from lan at 192.0.2.253 tcp/8443"]


def test_without_facts_a_virtual_ip_and_a_listener_on_443_open_only_themselves(repo):
    """The address's subnet does not join the LAN, and the GUI does not move."""
    allow = {"type": "firewall-rule", "name": "lan", "interface": "lan", "action": "pass", "from": "lan:network"}
    address = {"type": "virtual-ip", "interface": "lan", "address": "192.0.2.80/24"}
    inside = frontend("in", "web", a_extaddr=[{"extaddr": "192.0.2.80_ipv4", "extaddr_port": 443}])
    repo.publish(declared(allow))
    repo.render(declared(allow, address, backend("web", "192.0.2.11:80"), inside))
    shown = document(repo)
    ways = [text for text in told(shown) + told(shown, "statements") if " reachable from " in text]
    assert {text.partition(" from lan at ")[2].split()[0] for text in ways} == {"192.0.2.80"}


def test_an_address_that_is_routed_to_is_named_once(repo):
    repo.publish(declared())
    repo.render(declared({"type": "firewall-rule", "name": "all", "interface": "lan", "action": "pass"}))
    assert "any address becomes reachable from lan" in told(document(repo))

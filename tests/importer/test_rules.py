"""`pfgitops import` of rules, forwards and virtual IPs."""

from renderer.services.filter.kinds import FIREWALL_RULE, PORT_FORWARD
from renderer.services.vip.kinds import VIRTUAL_IP
from tests.importer.test_import import resources, xml
from tests.objects import declared
from tests.support import EMPTY_FIREWALL, FACTORY, ConfigFile

ANY = {"any": ""}
CARP = {"mode": "carp", "interface": "wan", "vhid": "9", "advskew": "0", "advbase": "1", "password": "marker-7f3a"}
CARP |= {"uniqid": "65a1b2c3d4e60", "type": "single", "subnet_bits": "24", "subnet": "203.0.113.9"}


def rule(number, descr="", **more):
    usual = {"id": "", "tracker": f"17000000{number:02}", "type": "pass", "interface": "wan", "ipprotocol": "inet"}
    usual |= {"tag": "", "statetype": "keep state", "protocol": "tcp", "source": ANY}
    return usual | {"destination": {"network": "wanip", "port": f"90{number:02}"}, "descr": descr} | more


def link(number):
    return {"associated-rule-id": f"nat_65a1b2c3d4e5f{number}.12345678"}


def forward(number, descr="", **more):
    usual = {"source": ANY, "destination": {"network": "wanip", "port": f"50{number}0-50{number}5"}, "protocol": "udp"}
    return (
        usual | {"target": "192.0.2.5", "local-port": "6000", "interface": "wan", "descr": descr} | link(number) | more
    )


def linked(number, **more):
    row = rule(50 + number, "NAT x", protocol="udp", destination={"address": "192.0.2.5", "port": "6000-6005"})
    return {tag: value for tag, value in row.items() if tag != "type"} | link(number) | more


RULES = [
    rule(1, "floating", floating="yes"),
    rule(2, "Tom & Jerry", type="block", source={"address": "198.51.100.0/24"}, log=""),
    rule(3, "gateway", gateway="WAN_DHCP"),
    linked(1, log=""),
    rule(4, "negated", source={"address": "198.51.100.1", "not": ""}),
    rule(5, ipprotocol="inet46", disabled=""),
    linked(2),
    linked(4, source={"address": "198.51.100.7"}),
    rule(6, "source port", source=ANY | {"port": "53"}),
    rule(7, "no protocol", protocol=""),
    rule(8, "orphan", **link(9)),
    rule(9, "pfB_Top"),
    *[rule(10, "twice")] * 2,
    rule(11, interface="lan", protocol="", source={"network": "lan"}, destination={"network": "(self)"}),
    rule(12, "vpn", interface="openvpn"),
    rule(13, "last"),
    linked(3),
    linked(7),
    linked(8),
]
FORWARDS = [
    forward(3, "crossed"),
    forward(1, "game", natreflection="purenat", tracker="1427494600"),
    forward(2, destination={"address": "203.0.113.9", "port": "5020-5025"}),
    forward(4, "edited"),
    forward(5, "rdr pass", **{"associated-rule-id": "pass"}),
    forward(7, "everything", destination={"network": "wanip"}),
    forward(8, "passing by", destination=ANY | {"port": "53"}),
]
REASONS = {
    "floating": "a floating rule",
    "gateway": "it sets gateway",
    "negated": "negates an address",
    "source port": "a source port",
    "no protocol": "pfSense ignores a port",
    "orphan": "a forward that does not exist",
    "pfB_Top": "pfBlockerNG's",
    "twice": "several rows",
    "vpn": "a group or a VPN tab",
    "crossed": "stand in different orders",
    "edited": "would change source",
    "rdr pass": "no linked filter rule",
    "everything": "or all ports",
    "passing by": "not one address",
}


def meaning(config):
    return [
        kind.fields.normalize(row) for kind in (FIREWALL_RULE, PORT_FORWARD, VIRTUAL_IP) for row in kind.records(config)
    ]


def test_adopted_rules_keep_their_meaning_and_their_places(repo, tmp_path):
    """What the resources can say is taken in order, between rules that stay; each of those gets its reason."""
    lists = f"{xml('vip', [CARP])}</virtualip><filter>{xml('rule', RULES)}</filter><nat>{xml('rule', FORWARDS)}</nat>"
    target = repo.target = ConfigFile(tmp_path / "config.xml", EMPTY_FIREWALL.replace("</virtualip>", lists))
    before = meaning(target.config())

    result = repo.run("import", "-o", "manifests")

    warnings = result.err.splitlines()
    assert len(warnings) == len(REASONS)
    for descr, reason in REASONS.items():
        assert any(f"('{descr}'): left out" in line and reason in line for line in warnings), descr
    taken = [resource["name"][-12:].partition("-1234")[0] for resource in resources(repo, "firewall-rules")]
    assert taken == ["e-1700000002", "5f1", "e-1700000005", "5f2", "e-1700000013", "e-1700000011"]
    assert "PFGITOPS_SECRET_VIP_203_0_113_9_PASSWORD" in result.out
    assert CARP["password"] not in result.out + "".join(repo.files("manifests").values())

    repo.write("pfgitops.yaml", {"controller-id": "demo", "sources": ["manifests"]})
    repo.run("render")
    repo.commit()
    repo.apply("--adopt", env={"PFGITOPS_SECRET_VIP_203_0_113_9_PASSWORD": CARP["password"]})
    assert meaning(target.config()) == before

    later = target.config_path.read_text().replace("</filter>", f"{xml('rule', [rule(20)])}</filter>")
    target.config_path.write_text(later)
    assert "rule-1700000020: left out: git already has entries" in repo.run("import", "-o", "again").err


def test_a_carp_address_is_imported_without_its_password(repo, make_firewall):
    """A live read withholds it, which is no reason to leave the address out."""
    repo.target = make_firewall(EMPTY_FIREWALL.replace("</virtualip>", f"{xml('vip', [CARP])}</virtualip>"))
    assert "2 entries in manifests, 0 left out" in repo.run("import", "-o", "manifests").out


def test_the_default_ipv6_rule_of_a_lan_without_ipv6_draws_no_warning(repo, tmp_path):
    """A new pass like it is warned of once. A block that pfSense would leave out stays an error."""
    repo.target = ConfigFile(tmp_path / "config.xml", FACTORY)
    repo.publish(declared())
    repo.run("import", "-o", "manifests/imported")
    repo.publish(declared())
    assert "rule-0100000102.xml" in repo.files("rendered/filter/rules")
    assert [repo.run("apply", "--adopt").err, repo.run("plan").err] == ["", ""]

    new = {"type": "firewall-rule", "name": "six", "interface": "lan", "from": "lan:network", "ipFamily": "IPv6"}
    for action, code, severity in (("pass", 0, "warning"), ("block", 1, "error")):
        repo.render(declared(new | {"action": action}))
        problem = f"{severity}: filter/rules/six: source: lan has no IPv6 address"
        assert problem in repo.run("plan", code=code).err

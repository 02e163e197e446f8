"""The rules and forwards that resources and annotations ask for, rendered in memory."""

import pytest

from renderer import yaml_writer
from renderer.errors import PfgitopsError, Problems
from renderer.project.rendering import RenderInputs
from renderer.project.settings import load_settings
from renderer.services.filter.kinds import FIREWALL_RULE, PORT_FORWARD
from tests.objects import backend, declared, frontend, node, service

PREFIX = "haproxy-service-proxy.pfsense.org/"
VIP = {"type": "virtual-ip", "interface": "opt1", "address": "192.0.2.253/24"}
ALIAS = {"type": "firewall-alias", "name": "bad", "addresses": ["198.51.100.9"]}
NODE = node("one", "192.0.2.11")


def rule(name="r", **keys):
    return {"type": "firewall-rule", "name": name, "interface": "wan", "action": "pass"} | keys


def forward(**keys):
    usual = {"type": "port-forward", "name": "f", "listen": "wan_ipv4", "protocol": "udp", "port": 53}
    return usual | ({} if "serviceName" in keys else {"target": "192.0.2.5"}) | {"allowFrom": ["any"]} | keys


def opened(address, port=443, sources=("any",), on=None, name="web", **definition):
    bind = {"extaddr": address} if "_ipv" in address else {"extaddr": "custom", "extaddr_custom": address}
    resource = frontend(name, a_extaddr=[bind | {"extaddr_port": port}], **definition)
    return resource | {"allowFrom": list(sources)} | ({"allowOn": on} if on else {})


def udp(*ips, ports=((53, 30053),), ranges=(), name="apps/dns", spec=None, **annotations):
    rows = [{"name": f"p{port}", "protocol": "UDP", "port": port, "nodePort": node_port} for port, node_port in ports]
    spec = {"ports": rows, "loadBalancerSourceRanges": list(ranges)} | (spec or {})
    return service(name, *ips, spec=spec, annotations={PREFIX + key: value for key, value in annotations.items()})


def line(entry):
    record = entry.record
    ends = [
        " ".join(value if tag != "any" else tag for tag, value in record[end].items())
        for end in ("source", "destination")
    ]
    text = f"{record['interface']} {record['ipprotocol']} {record.get('protocol', 'any')} {ends[0]} > {ends[1]}"
    if entry.kind is PORT_FORWARD:
        return f"rdr {text} -> {record['target']} {record['local-port']}"
    return f"{record.get('type', 'pass')} {text}"


@pytest.fixture
def ask(tmp_path):
    """Render resources and objects. Gives each rule and forward as a line, and all the problems as one text."""

    def render(*items, policy=None, observed=None):
        resources, objects = ([item for item in items if ("kind" in item) is side] for side in (False, True))
        plugins = {"haproxy-declarative": {"enabled": True}, "haproxy-service-proxy": {"enabled": True}}
        settings = {"controller-id": "demo", "sources": ["in.yaml"], "plugins": plugins}
        (tmp_path / "pfgitops.yaml").write_text(yaml_writer.dump(settings | ({"policy": policy} if policy else {})))
        (tmp_path / "in.yaml").write_text(yaml_writer.dump(declared(*resources), *objects))
        (tmp_path / "cluster.yaml").write_text(yaml_writer.dump(NODE, *observed or ()))
        problems, entries = Problems(), []
        settings = load_settings(tmp_path / "pfgitops.yaml", problems)
        inputs = RenderInputs(settings, snapshot=tmp_path / "cluster.yaml", keep_going=observed is not None)
        try:
            entries = inputs.render(problems).entries
        except PfgitopsError as error:
            problems += error.problems
        render.names = [entry.name for entry in entries]
        lines = sorted(line(entry) for entry in entries if entry.kind in (FIREWALL_RULE, PORT_FORWARD))
        return lines, "\n".join(f"{problem.severity}: {problem}" for problem in problems)

    return render


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([frontend("web")], []),
        ([opened("wan_ipv4", sources=[])], []),
        ([opened("wan_ipv4", status="disabled")], []),
        ([opened("localhost_ipv4")], []),
        ([opened("wan_ipv6", sources=["192.0.2.0/24", "admins"])], ["pass wan inet6 tcp admins > wanip 443"]),
        (
            [opened("wan_ipv4", "80,8000:8010")],
            ["pass wan inet tcp any > wanip 80", "pass wan inet tcp any > wanip 8000-8010"],
        ),
        ([opened("any_ipv4", "web_ports", on=["lan"])], ["pass lan inet tcp any > (self) web_ports"]),
        ([opened("192.0.2.253_ipv4"), VIP], ["pass opt1 inet tcp any > 192.0.2.253 443"]),
        ([opened("192.0.2.1"), VIP], ["pass opt1 inet tcp any > 192.0.2.1 443"]),
        ([declared(frontend("web"), name="a/older", created=2020), opened("wan_ipv4")], []),
        ([rule()], ["pass wan inet any any > any"]),
        ([rule(action="block", to="self")], ["block wan inet46 any any > (self)"]),
        ([rule(**{"from": []})], []),
        (
            [rule(protocol="udp", port="5:6", to=["lan_ipv4", "lan_ipv6"], **{"from": ["::/0", "opt1:network"]})],
            [
                "pass wan inet udp opt1 > lanip 5-6",
                "pass wan inet6 udp any > lanip 5-6",
                "pass wan inet6 udp opt1 > lanip 5-6",
            ],
        ),
        ([forward(allowFrom=[])], []),
        (
            [forward(port="53-54", targetPort=5353)],
            ["pass wan inet udp any > 192.0.2.5 5353-5354", "rdr wan inet udp any > wanip 53-54 -> 192.0.2.5 5353"],
        ),
        (
            [
                forward(serviceName="dns", port=5, allowFrom="10.0.0.0/8, 172.16.0.1"),
                udp("192.0.2.8", ranges=["10.1.0.0/16"]),
            ],
            ["pass wan inet udp 10.1.0.0/16 > 192.0.2.8 53", "rdr wan inet udp 10.1.0.0/16 > wanip 5 -> 192.0.2.8 53"],
        ),
        (
            [udp("192.0.2.8", ranges=["0.0.0.0/0"], listen="lan_ipv4", allowFrom="admins")],
            ["pass lan inet udp admins > 192.0.2.8 53", "rdr lan inet udp admins > lanip 53 -> 192.0.2.8 53"],
        ),
        ([udp("192.0.2.8", listen="lan_ipv4")], []),
        ([udp("192.0.2.8", ranges=["2001:db8::/32"], listen="lan_ipv4", allowFrom="any")], []),
        ([forward(serviceName="dns"), udp("2001:db8::8")], []),
        ([forward(serviceName="dns"), udp(ports=[(53, 0)])], []),
    ],
)
def test_exactly_what_is_asked_is_opened(ask, items, expected):
    """Address, family and port are the listener's own, and what does not listen gets no rule."""
    lines, problems = ask(*items)
    assert "error" not in problems
    assert lines == expected


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (
            [opened("192.0.2.253")],
            "allowFrom: no declared virtual-ip says which interface has 192.0.2.253. Add allowOn",
        ),
        ([opened("0.0.0.0")], "no interface of its own. Add allowOn"),
        (
            [opened("any_ipv4", on=["wan"]), opened("lan_ipv4", name="inside", sources=[])],
            "also open frontend 'inside'",
        ),
        ([opened("some_alias")], "only the firewall knows what 'some_alias' stands for"),
        ([opened("wan_ipv4", "0")], "'0' is neither ports nor an alias"),
        ([opened("wan_ipv4", secondary=True, primary_frontend="public")], "Put allowFrom on public"),
        ([opened("wan_ipv4", sources=["192.0.2.7/24"])], "a network with no host bits"),
        ([rule(action="deny")], "action: 'deny' is not known"),
        ([rule(interface="DMZ")], "interface: 'DMZ' is not valid"),
        ([rule(port=22)], "resources[0].port: pfSense ignores a port"),
        ([rule(protocol="tcp", port=0)], "port: '0' is not valid"),
        ([rule(protocol="tcp", port="80,443")], "port: '80,443' is not valid"),
        ([rule(protocol="tcp", port="")], "port: has no value"),
        ([rule(**{"from": ""})], "from: has no value"),
        ([rule(to="lan")], "Write lan:network"),
        ([rule(to="any_ipv4")], "known only to HAProxy"),
        ([rule(to="lan_ipv4", **{"from": "2001:db8::1"})], "is IPv6, and the other end is not"),
        ([rule(to="lan_ipv4", ipFamily="IPv6")], "is IPv4, and ipFamily is not"),
        ([rule(description="a\npass all")], "line break"),
        ([rule(), declared(rule(action="block"), name="apps/other")], "firewall rule 'r' is also declared by"),
        ([forward(target="2001:db8::1")], "is IPv6, and `listen` is not"),
        (
            [forward(port="50-60"), udp("192.0.2.8", listen="wan_ipv4", allowFrom="admins")],
            "already takes udp port 53",
        ),
        ([forward(target="any")], "is not one host"),
        ([forward(target="")], "needs either `serviceName` or `target`"),
        ([forward(servicePort=1)], "does not go with `target`"),
        ([forward(port="1-3", targetPort=65535)], "targetPort: starts a range that ends past 65535"),
        ([forward(listen="127.0.0.1")], "loopback"),
        ([forward(serviceName="dns", port="53-54"), udp()], "has no UDP port 54"),
        ([forward(serviceName="dns", port="53-54"), udp(ports=[(53, 30001), (54, 30005)])], "not in a row"),
        ([forward(serviceName="dns", protocol="tcp/udp"), udp()], "one forward for tcp and one for udp"),
        ([forward(serviceName="dns"), udp(spec={"type": "ClusterIP"})], "out of the firewall's reach"),
        ([udp(ranges=["10.0.0.0/8"], listen="wan_ipv4", allowFrom="admins")], "may hold clients outside"),
    ],
)
def test_what_would_fail_open_or_vanish_is_an_error(ask, items, message):
    """The error is at a line of the user's file."""
    errors = [problem for problem in ask(*items)[1].splitlines() if problem.startswith("error")]
    assert any(message in error and "in.yaml" in error for error in errors), errors


def test_names_survive_a_longer_list_and_another_node(ask):
    """Nothing is deleted and added again when a source or a node joins."""
    before = [rule(to=["a"]), opened("wan_ipv4", sources=["a"]), forward(serviceName="dns", allowFrom=["a"]), udp()]
    ask(*before)
    names = set(ask.names)
    longer = [item | {key: ["a", "b"] for key in ("to", "allowFrom") if key in item} for item in before]
    ask(*longer, node("two", "192.0.2.12"))
    assert names < set(ask.names)
    assert len(ask.names) == len(names) + 4


@pytest.mark.parametrize(
    ("item", "grant"),
    [
        (rule(), {"resources": ["firewall-rule"]}),
        (opened("wan_ipv4", sources=["10.1.0.0/16"]), {"allowFrom": ["10.0.0.0/8"]}),
        (opened("lan_ipv4", on=["wan"]), {"allowFrom": ["any"], "allowOn": ["wan"]}),
        (forward(), {"resources": ["port-forward"], "allowFrom": ["*"], "listen": ["wan_ipv4:53"]}),
        (udp(listen="wan_ipv4", allowFrom="admins"), {"allowFrom": ["admins"], "listen": ["wan_ipv4"]}),
    ],
)
def test_a_tenant_needs_each_grant(ask, item, grant):
    """A policy that was generous before there were rules grants none."""
    usual = {"resources": ["*"], "frontends": ["*"], "listen": ["*:443"], "allowFrom": ["10.1.0.0/24"]}
    assert ask(item, policy={"apps": usual | grant})[0]
    for key in grant:
        lacking = usual | {other: value for other, value in grant.items() if other != key}
        assert f"policy['apps'].{key} does not allow" in ask(item, policy={"apps": lacking})[1]


def test_a_tenant_forwards_only_to_its_own_services(ask):
    """Another namespace's Service is refused."""
    policy = {"apps": {"resources": ["port-forward"], "allowFrom": ["any"], "listen": ["*"]}}
    items = forward(serviceName="dns", serviceNamespace="other"), udp(name="other/dns")
    assert "which is in another namespace" in ask(*items, policy=policy)[1]


BLOCK, BROKEN = rule("b", action="block", **{"from": "bad"}), {"type": "dns-host"}
NOT_YAML = declared(name="apps/other") | {"data": {"data": "resources: [{type: firewall-rule"}}


@pytest.mark.parametrize(
    ("items", "observed", "expected"),
    [
        ([BLOCK | {"port": 0}, rule()], [], None),
        ([BLOCK | {"action": "deny"}], [declared(BLOCK)], None),
        ([ALIAS | {"addresses": ["x"]}, declared(BLOCK, name="apps/other")], [], None),
        ([NOT_YAML], [], None),
        ([NOT_YAML | {"data": {"data": {"resources": [BLOCK]}}}], [], None),
        ([BLOCK, BROKEN], [declared(rule())], ["block wan inet46 any bad > any"]),
        ([BLOCK, BROKEN], [declared(BLOCK)], ["block wan inet46 any bad > any"]),
        ([rule(to="192.0.2.300")], [declared(rule())], []),
        ([opened("wan_ipv4", sources=["10.0.0.0/33"])], [declared(opened("wan_ipv4"))], []),
        ([udp(listen="wan_ipv4", allowFrom="10.0.0.0/33")], [udp(listen="wan_ipv4", allowFrom="any")], []),
    ],
)
def test_keeping_going_opens_nothing(ask, items, observed, expected):
    """An older version that is more open never stands in, and a block that cannot be rendered stops the render."""
    lines, problems = ask(*items, observed=observed)
    assert ("It is not passed over" in problems) == ("error: " in problems) == (expected is None)
    assert lines == (expected or [])
    assert ("haproxy/frontends/web" in ask.names) == (items[0].get("type") == "frontend")


def test_a_tenants_refused_block_stops_nobody(ask):
    """It would never have counted."""
    policy = {"apps": {"resources": []}, "ops": {"trusted": True}}
    assert ask(BLOCK, declared(rule(), name="ops/edge"), policy=policy, observed=[])[0] == [
        "pass wan inet any any > any"
    ]


def test_a_live_config_map_with_a_password_does_not_lose_its_block(repo):
    """No part of it may reach the snapshot, so the refresh stops."""
    leaky = declared(BLOCK, backend("web", stats_password="marker-7f3a"))
    repo.write("cluster.yaml", leaky)
    result = repo.run("snapshot", "-f", "cluster.yaml", "-o", "snapshot.yaml", "--keep-going", code=1)
    assert "It is not passed over" in result.err
    assert "marker-7f3a" not in result.err

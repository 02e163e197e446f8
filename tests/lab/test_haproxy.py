"""The HAProxy package's stand-in drives real HAProxy."""

import base64
from pathlib import Path

import pytest

from tests.lab.firewall import Firewall
from tests.lab.fixtures import MakeFirewall
from tests.lab.haproxy.admin import ask
from tests.lab.haproxy.confine import Confinement
from tests.lab.loopback import AddressMap
from tests.lab.samples import CONFIG, WAN, assign, call, items
from tests.lab.tree import Tree

NODE = "192.0.2.11"


def frontend(port: int = 80, ssl: str = "", **fields: object) -> Tree:
    """Return a primary on the WAN address."""
    binds = items({"extaddr": "wan_ipv4", "extaddr_port": port, "extaddr_ssl": ssl})
    return {"name": "edge", "status": "active", "type": "http", "a_extaddr": binds, **fields}


def secondary(**fields: object) -> Tree:
    """Return a frontend that shares the primary."""
    return {"name": "shared", "status": "active", "secondary": "yes", "primary_frontend": "edge", **fields}


def backend(name: str, port: int, server: Tree | None = None, **fields: object) -> Tree:
    """Return a backend with one server."""
    return {
        "name": name,
        "ha_servers": items({"name": "node", "address": NODE, "port": port, **(server or {})}),
        **fields,
    }


def route(expression: str, value: str, to: str) -> Tree:
    """Return the fields that send matching requests to a backend."""
    return {
        "ha_acls": items({"name": "match", "expression": expression, "value": value}),
        "a_actionitems": items({"action": "use_backend", "acl": "match", "use_backendbackend": to}),
    }


def load(firewall: Firewall, frontends: list[Tree], backends: list[Tree], reload: int = 1) -> list[object]:
    """Check, and perhaps run, an in-memory configuration; return the result and the messages."""
    code = assign("installedpackages/haproxy/ha_backends", items(*frontends))
    code += assign("installedpackages/haproxy/ha_pools", items(*backends))
    code += f"require_once 'haproxy/haproxy.inc'; $result = haproxy_check_and_run($messages, {reload});"
    return list(call(firewall, f"{code} $toreturn = [$result, (string) $messages];"))


def test_shared_frontend(make_firewall: MakeFirewall) -> None:
    """A secondary's rule and the primary's default each reach their server, and an unnamed backend is left out."""
    firewall = make_firewall(CONFIG)
    firewall.origin(NODE, 30080, "shop")
    firewall.origin(NODE, 80, "rest", proxy_protocol=True)
    frontends = [frontend(backend_serverpool="rest"), secondary(**route("host_matches", "shop.test", "shop"))]
    shop = backend("shop", 30080, check_type="HTTP", httpcheck_method="GET")
    assert load(firewall, frontends, [shop, backend("rest", 80, {"advanced": "send-proxy-v2"}), backend("x", 1)])[0]
    assert [firewall.get(WAN, 80, host).text for host in ("SHOP.test", "other.test")] == ["shop", "rest"]
    assert f"frontend edge-merged\n\tbind {WAN}:80 " in firewall.haproxy_cfg
    assert "backend x" not in firewall.haproxy_cfg
    assert firewall.restarts == {"haproxy": 1}


@pytest.mark.parametrize("ports", [(30080, 30081), (80, 81)])
def test_saved_state(make_firewall: MakeFirewall, ports: tuple[int, int]) -> None:
    """A server that keeps its name keeps its old port, until the admin socket sets the new one."""
    firewall = make_firewall(CONFIG)
    for port, name in zip(ports, ("old", "new"), strict=True):
        firewall.origin(NODE, port, name)
        load(firewall, [frontend(backend_serverpool="web")], [backend("web", port)])
    assert firewall.get(WAN, 80).text == "old"
    socket = firewall.tmp_path / "haproxy.socket"
    state = ask(socket, "show servers state").splitlines()[2].split()
    assert state[18] == str(ports[0])
    ask(socket, f"set server web_ipvANY/node addr {state[4]} port {ports[1]}")
    assert firewall.get(WAN, 80).text == "new"


def test_check(make_firewall: MakeFirewall) -> None:
    """The check returns pfSense's string or false, and starts nothing."""
    firewall = make_firewall(CONFIG)
    assert load(firewall, [], [], reload=0) == ["Configuration file is valid", ""]
    for frontends, backends in (
        ([frontend(backend_serverpool="missing")], []),
        ([frontend(443, "yes")], []),
        ([secondary()], []),
        ([frontend(**route("ssl_sni_matches", "a.test", "web"))], [backend("web", 1)]),
        ([frontend(backend_serverpool="web")], [backend("web", 1, check_type="HTTP")]),
    ):
        result, messages = load(firewall, frontends, backends)
        assert result is False
        assert str(messages).startswith("Errors found while starting haproxy<br/>")
    assert not firewall.restarts


def test_tls(make_firewall: MakeFirewall) -> None:
    """Offloading serves each frontend's certificate by name, and passthrough serves the origin's."""
    firewall = make_firewall(CONFIG)
    firewall.add_certificate("a1", "A", "a.test")
    firewall.add_certificate("b2", "B", "b.test")
    firewall.origin(NODE, 30080, "plain")
    firewall.origin(NODE, 30443, "secure", tls=True)
    frontends = [
        frontend(443, "yes", ssloffloadcert="a1", ssloffloadacl_an="yes", backend_serverpool="plain"),
        secondary(ssloffload="yes", ssloffloadcert="b2"),
        frontend(8443, name="through", type="https", **route("ssl_sni_matches", "c.test", "secure")),
    ]
    assert load(firewall, frontends, [backend("plain", 30080), backend("secure", 30443)])[0] is True
    targets = ((443, "a.test"), (443, "b.test"), (8443, "c.test"), (8443, "d.test"))
    seen = [(r.status, r.common_name) for r in (firewall.get(WAN, port, sni=sni) for port, sni in targets)]
    assert seen == [(200, "a.test"), (503, "b.test"), (200, "secure"), (0, None)]


def test_carp_backup(make_firewall: MakeFirewall) -> None:
    """On a CARP backup, a reload kills the daemon and reports success."""
    firewall = make_firewall(CONFIG)
    firewall.gui_save(assign("installedpackages/haproxy/carpdev", "203.0.113.2"))
    firewall.boot()
    assert firewall.php("$toreturn = isvalidpid($g['varrun_path'] . '/haproxy.pid');")
    firewall.carp("BACKUP")
    assert load(firewall, [], []) == [True, ""]
    assert not firewall.running("haproxy")


def test_busy_port(make_firewall: MakeFirewall) -> None:
    """A busy port passes the check and fails the start."""
    firewall = make_firewall(CONFIG)
    firewall.occupy(WAN, 80)
    result, messages = load(firewall, [frontend()], [])
    assert result is False
    assert "cannot bind socket" in str(messages)


def test_gui_resave(make_firewall: MakeFirewall) -> None:
    """A save with no edit adds ids, `_index`, drop-down defaults and CR LF, and still passes the check."""
    firewall = make_firewall(CONFIG)
    web = backend("web", 80, advanced_backend=base64.b64encode(b"# a\n# b").decode())
    firewall.gui_save(
        assign("installedpackages/haproxy/ha_pools", items(web))
        + assign("installedpackages/haproxy/ha_backends", items(frontend(**route("host_matches", "a.test", "web"))))
    )
    firewall.gui_resave()
    section = firewall.config()["installedpackages"]["haproxy"]
    saved = section["ha_pools"]["item"][0]
    assert (saved["id"], saved["balance"], saved["ha_servers"]["item"][0]["_index"]) == ("100", "", "")
    assert base64.b64decode(saved["advanced_backend"]) == b"# a\r\n# b"
    assert section["ha_backends"]["item"][0]["ha_acls"]["item"][0]["backendservercountbackend"] == "web"
    firewall.boot()
    assert firewall.running("haproxy")


def test_confinement(tmp_path: Path) -> None:
    """No example address or name is left in the file that HAProxy reads, even from raw text."""
    text = """global
        log 192.0.2.1 local0
    resolvers dns
        nameserver one 192.0.2.2:53
    listen raw
        bind 192.0.2.3:80,:81
        source 192.0.2.4
        server a host.example:80 check addr 192.0.2.5 resolvers dns
        "server" b 2001:db8::1:80
        tcp-check connect addr 192.0.2.6"""
    addresses = AddressMap()
    confined = Confinement(text, addresses, tmp_path)
    addresses.close()
    assert not [word for word in ("192.0.2.", "2001:", "example", "dns") if word in confined.text]
    assert confined.bound == {("192.0.2.3", 80), ("0.0.0.0", 81)}

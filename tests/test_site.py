"""The guide "A site from scratch", as it is written: from a new firewall and the real API server to real packets."""

import os
import re
import ssl
import subprocess
import urllib.parse

import pytest

from tests.lab import traffic
from tests.lab.bgpd import speaker
from tests.lab.loopback import wait_until
from tests.lab.network.host import SILENCE
from tests.lab.pf.ruleset import Packet
from tests.objects import node, service
from tests.services.certs.samples import encoded, issue
from tests.support import FACTORY, ROOT

GUIDE = (ROOT / "docs" / "site-from-scratch.md").read_text(encoding="utf-8")
WAN, LAN, APPS, API = "203.0.113.1", "192.0.2.1", "192.0.2.80", "192.0.2.253"
VISITOR, LAPTOP = "198.18.0.9", "192.0.2.100"
NODES = CONTROL_PLANE, WORKER = "192.0.2.10", "192.0.2.11"
SECTIONS = re.compile("virtualip|ha_pools|ha_backends|frr[a-z]*")
CERTIFICATE = issue("shop.example.com")


def steps():
    """The guide's blocks, as shell scripts. Its YAML is saved where it says."""
    for language, block in re.findall(r"^```(sh|yaml)\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE):
        yield block.replace(" && ", "\n") if language == "sh" else f"cat > manifests/edge.yaml <<'END'\n{block}END\n"


def cluster_objects():
    game = {"ports": [{"port": 2456, "nodePort": 32456, "protocol": "UDP"}]}
    secret = {"name": "shop-tls", "namespace": "infrastructure"}
    return [
        node("cp-1", CONTROL_PLANE, labels={"node-role.kubernetes.io/control-plane": ""}),
        node("worker-1", WORKER),
        service("infrastructure/public", ports={80: 30080}),
        service("infrastructure/internal", ports={80: 30081}),
        service("infrastructure/game", spec=game),
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": secret,
            "data": {k: encoded(v) for k, v in CERTIFICATE.items()},
        },
    ]


def start_nodes(network, cluster):
    """Fill the cluster, and put its Nodes on the LAN with servers at their node ports. Gives the worker."""
    cluster.apply(cluster_objects())
    nodes = {address: network.host("lan", address) for address in NODES}
    for address, host in nodes.items():
        host.origin(address, 30080, "the shop")
        host.origin(address, 30081, "an app")
        host.udp_origin(address, 32456, "the game")
    nodes[CONTROL_PLANE].relay(CONTROL_PLANE, 6443, urllib.parse.urlsplit(cluster.url).port)
    return nodes[WORKER]


def meaning(config):
    """A config without its revision, and without the empty sections that pfSense takes for absent. Flags stay."""
    kept = {key: meaning(value) if isinstance(value, dict) else value for key, value in config.items()}
    return {k: v for k, v in kept.items() if k != "revision" and (v or not SECTIONS.fullmatch(k))}


def open_from_outside(network):
    """Where the site's ports, and the firewall's own, lead for a visitor, at each of the site's addresses."""
    ports = (22, 53, 80, 179, 443, 2456, 6443, 8443, 30080, 30081)
    return [
        (protocol, address, port)
        for protocol in ("tcp", "udp")
        for address in (WAN, LAN, APPS, API, *NODES)
        for port in ports
        if network.probe(Packet("em0", protocol, VISITOR, address, port))
    ]


def test_a_site_from_scratch(command_on_path, make_firewall, cluster, flavour, tmp_path):
    firewall = make_firewall(FACTORY, flavour=flavour, packages=("haproxy", "frr"), wired=True)
    network, before = firewall.network, firewall.config()
    firewall.frr.run_real(network.firewall.enter)
    firewall.boot()
    visitor, laptop = network.host("wan", VISITOR), network.host("lan", LAPTOP)
    worker = start_nodes(network, cluster)

    def follow(script, folder=tmp_path / "site"):
        env = os.environ | firewall.env | {"KUBECONFIG": str(cluster.kubeconfig), "TMPDIR": str(tmp_path)}
        done = subprocess.run(
            ["bash", "-e", "-c", script], cwd=folder, env=env, input="", text=True, capture_output=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    start, *build, status, go_back = steps()
    follow(start, tmp_path)
    assert open_from_outside(network) == []
    built = follow("".join(build))
    assert "confirmed" in built.stdout
    assert "warning" not in built.stderr
    assert firewall.writes == 1

    shop = visitor.get(WAN, 443, sni="shop.example.com")
    assert shop.text == "the shop"
    assert ssl.DER_cert_to_PEM_cert(shop.certificate).encode() == CERTIFICATE["tls.crt"]
    assert visitor.exchange(WAN, 2456) == f"the game saw {VISITOR}".encode()

    assert laptop.resolve("wiki.apps.example.com", LAN) == [APPS]
    assert visitor.get(WAN, 443, "wiki.apps.example.com", sni="").text != "an app"
    with pytest.raises(TimeoutError):
        visitor.resolve("wiki.apps.example.com", WAN, timeout=SILENCE)
    with pytest.raises(TimeoutError):
        visitor.connect(APPS, 80, timeout=SILENCE)
    assert open_from_outside(network) == [("tcp", WAN, 443), ("udp", WAN, 2456)]

    # With the default rules gone from the running filter, only the site's own rules let the LAN in.
    firewall.php("array_splice($config['filter']['rule'], 0, 2); filter_configure_sync();")
    assert not network.probe(Packet("em1", "tcp", LAPTOP, LAN, 179))
    assert laptop.get(APPS, 80, "wiki.apps.example.com").text == "an app"
    login = {"Authorization": f"Bearer {cluster.token}"}
    assert WORKER in traffic.get(laptop.connect(API, 6443), API, "/api/v1/nodes/worker-1", "", login).text
    routes = ["198.51.100.7/32", "203.0.113.7/32"]
    with speaker(worker.enter, address=WORKER, asn=64512, peer=LAN, peer_asn=64500, routes=routes):
        wait_until(firewall.frr.routes, "a route", interval=0.1)
        assert firewall.frr.routes() == {"198.51.100.7/32": [WORKER]}
        firewall.php("filter_configure_sync();")
        assert re.search(rf"{WORKER}: Established.* 198.51.100.7/32", follow(status).stdout)

    follow(go_back)
    after = firewall.config()
    [ledger] = after["installedpackages"].pop("pfgitops")["item"]
    assert set(ledger) == {"owner", "commit", "time"}
    assert meaning(after) == meaning(before)
    assert open_from_outside(network) == firewall.addresses == []
    assert laptop.resolve("wiki.apps.example.com", LAN) == []
    assert [firewall.running(name) for name in ("haproxy", "frr")] == [False, False]
    firewall.wait_idle()  # the timer looks five times a second
    assert firewall.leftovers == []

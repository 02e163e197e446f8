"""Load balancers over nodes and Services, with real traffic."""

import http.client
import json
import re
import ssl
from urllib.parse import urlsplit

import pytest
from tenacity import Retrying, stop_after_delay, wait_fixed

from tests.objects import declared, frontend, node, service
from tests.support import FIXTURES

PREFIX = "haproxy-service-proxy.pfsense.org/"
LAN = "192.0.2.1"
CONTROL_PLANE = {
    "node-role.kubernetes.io/control-plane": "",
    "node.kubernetes.io/exclude-from-external-load-balancers": "",
}


def proxy(**options):
    return {
        "plugins": {"haproxy-declarative": {"enabled": True}, "haproxy-service-proxy": {"enabled": True, **options}}
    }


def balancer(name="api", **options):
    return {"type": "load-balancer", "name": name, "listen": "lan_ipv4", "port": 6443} | options


def test_the_real_api_server_is_reached_through_its_load_balancer(repo, firewall, cluster):
    """By the name that the resource declares, with the server's own certificate verified end to end."""
    server = urlsplit(cluster.url)
    cluster.apply([node("cp-1", server.hostname, labels=CONTROL_PLANE), node("worker-1", "192.0.2.21")])
    resource = balancer(listen="192.0.2.253", targetPort=server.port, role="control-plane", hostname="k8s.example.com")
    repo.write("manifests/api.yaml", declared(resource))
    repo.run("render", "-f", "manifests", "--live", "--kubeconfig", cluster.kubeconfig)
    repo.commit()
    repo.apply()

    (address,) = firewall.resolve("k8s.example.com")
    context = ssl.create_default_context(cafile=cluster.ca_file)
    context.check_hostname = False
    connection = http.client.HTTPSConnection(*firewall.endpoint(address, 6443), context=context, timeout=10)
    connection.request("GET", "/api/v1/nodes/cp-1", headers={"Authorization": f"Bearer {cluster.token}"})
    assert json.load(connection.getresponse())["metadata"]["name"] == "cp-1"
    connection.close()


def test_each_tcp_port_of_a_service_is_proxied_with_the_proxy_protocol(repo, firewall):
    """The origins accept nothing else."""
    for port in (30080, 30081):
        firewall.origin("192.0.2.11", port, f"port {port}", proxy_protocol=True)
    web = service("apps/web", ports={80: 30080, 81: 30081}, annotations={PREFIX + "proxyProtocol": "v1"})
    repo.publish(node("node-a", "192.0.2.11"), web, settings=proxy(defaultListen="lan_ipv4"))
    repo.apply()

    assert [firewall.get(LAN, port).text for port in (80, 81)] == ["port 30080", "port 30081"]


@pytest.mark.parametrize(("value", "option"), [("V1", ["send-proxy"]), ("Yes", ["send-proxy-v2"]), ("off", [])])
def test_the_proxy_protocol_may_be_typed_like_any_flag(repo, value, option):
    """On means version 2."""
    web = service("apps/web", "203.0.113.10", annotations={PREFIX + "proxyProtocol": value})
    repo.render(web, settings=proxy(defaultListen=LAN))

    assert re.findall("send-proxy[^<]*", repo.read("rendered/haproxy/backends/apps.web.80-demo.xml")) == option


def test_a_local_service_is_checked_on_its_health_check_node_port(repo, firewall):
    """So only the nodes that run its pods get traffic."""
    firewall.origin("192.0.2.11", 30080, "pod")
    checked = firewall.origin("192.0.2.11", 31999, "healthy")
    spec = {"externalTrafficPolicy": "Local", "healthCheckNodePort": 31999}
    web = service("apps/web", "203.0.113.10", ports={80: 30080}, spec=spec, annotations={PREFIX + "listen": LAN})
    repo.publish(node("node-a", "192.0.2.11"), web, settings=proxy())
    repo.apply()

    assert firewall.get(LAN, 80).text == "pod"
    Retrying(stop=stop_after_delay(10), wait=wait_fixed(0.05))(lambda: checked.requests[0])
    assert checked.requests[0][0] == "/healthz"


def test_the_metrics_example_can_be_scraped(repo, firewall):
    """HAProxy's own Prometheus exporter answers on the LAN, and nothing else does there."""
    repo.run("render", "-f", FIXTURES / "golden" / "haproxy-prometheus-metrics" / "cluster.yaml")
    repo.commit()
    repo.apply()

    assert 'haproxy_frontend_status{proxy="metrics",state="UP"} 1' in firewall.get(LAN, 8405, path="/metrics").text
    assert firewall.get(LAN, 8405, path="/").status == 503


@pytest.mark.parametrize(
    ("objects", "code", "message"),
    [
        ([service("apps/web", annotations={PREFIX + "enabled": "true"})], 1, "has no address to listen on"),
        ([service("apps/web", annotations={PREFIX + "listen": " "})], 1, "has no address to listen on"),
        ([service("apps/web", annotations={PREFIX + "proxyProtocol": "v3"})], 1, "Use v1, v2, true or false"),
        ([service("apps/web", annotations={PREFIX + "listen": "lan"})], 1, "nor a key such as lan_ipv4"),
        ([service("apps/web", annotations={PREFIX + "listen": LAN, PREFIX + "enabled": "no"})], 0, "enabled is off"),
        (
            [service("apps/web", spec={"type": "ClusterIP"}, annotations={PREFIX + "listen": LAN})],
            0,
            "it is a ClusterIP",
        ),
        (
            [service(name, annotations={PREFIX + "listen": LAN}) for name in ("apps/one", "apps/two")],
            1,
            f"Service apps/two: frontend 'apps.one.80-demo' of Service apps/one already listens on {LAN}:80",
        ),
        (
            [
                declared(
                    balancer(), frontend("old", a_extaddr=[{"extaddr": "lan_ipv4", "extaddr_port": "80,6000:7000"}])
                )
            ],
            1,
            "already listens on lan_ipv4:",
        ),
        ([declared(balancer(hostname="k8s.example.com"))], 0, "only the firewall knows which address"),
    ],
)
def test_what_cannot_be_balanced_is_reported(repo, objects, code, message):
    """As an error if it can never work, and otherwise with the reason for the skip."""
    assert message in repo.render(node("node-a", "192.0.2.11"), *objects, settings=proxy(), code=code).err


def test_a_listener_that_a_hand_made_frontend_has_is_refused(repo, make_target):
    """Even when one names the interface and the other its address."""
    make_target((FIXTURES / "controller" / "ingress-http" / "before.xml").read_text())
    repo.publish(node("node-a", "192.0.2.11"), declared(balancer(listen="203.0.113.1", port=443)))

    assert "the frontend 'sni-443' listens on 203.0.113.1:443 too" in repo.run("apply", code=1).err

"""A certificate for each Ingress, by real handshakes."""

from tests.objects import frontend, ingress
from tests.plugins.conftest import WAN
from tests.support import FIXTURES

CERTIFICATE = "haproxy-ingress-proxy.pfsense.org/certificate"
OFFLOADING = frontend(
    "tls",
    a_extaddr=[{"extaddr": "wan_ipv4", "extaddr_port": 8443, "extaddr_ssl": True}],
    ssloffloadcert={"certificate": "Default"},
)


def shop():
    return ingress("apps/shop", "shop.example.com", annotations={CERTIFICATE: "Shop & Co"})


def test_offload_shows_the_chosen_certificate_and_passthrough_the_clusters(edge):
    """The choice holds even though the parent's own certificate covers the name too."""
    firewall = edge.firewall
    firewall.add_certificate("aaa111", "Default", "*.example.com")
    firewall.add_certificate("bbb222", "Shop & Co", "shop.example.com")
    edge.route(shop(), ingress("apps/www", "www.example.com"), parent="tls", resources=[OFFLOADING])

    replies = [firewall.get(WAN, 8443, host=name, sni=name) for name in ("shop.example.com", "www.example.com")]
    assert [(reply.common_name, reply.text) for reply in replies] == [
        ("shop.example.com", "one"),
        ("*.example.com", "one"),
    ]

    edge.route(shop(), parent="sni")
    reply = firewall.get(WAN, 443, sni="shop.example.com")
    assert reply.text == "one"
    assert reply.common_name not in ("shop.example.com", "*.example.com")
    assert "certificate has no effect" in edge.repo.run("render").err


def test_a_certificate_under_a_parent_that_ends_no_tls_is_refused(repo, make_firewall):
    """The package would ignore it."""
    repo.target = make_firewall((FIXTURES / "controller" / "ingress-http" / "before.xml").read_text())
    repo.target.add_certificate("bbb222", "Shop & Co", "shop.example.com")
    options = {"enabled": True, "defaultFrontend": "http-80", "defaultBackend": "traefik"}
    repo.publish(shop(), settings={"plugins": {"haproxy-ingress-proxy": options}})

    assert "its parent 'http-80' does not offload TLS" in repo.run("apply", code=1).err

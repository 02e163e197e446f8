"""What no enabled plugin reads has no effect, and is named on request."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

from renderer.cli import console
from renderer.cluster import watch
from renderer.cluster.api import Api
from tests.custom_objects import EXTERNAL_DNS, OLD_TRAEFIK, TRAEFIK, definition, dns_endpoint, ingress_route
from tests.lab.loopback import wait_until
from tests.objects import service
from tests.support import ROOT

RBAC = (ROOT / "templates/init/common/rbac.yaml").read_text()
HOSTNAME = "external-dns.alpha.kubernetes.io/hostname"
PLUGINS = {
    "pfsense-dns-traefik": {"enabled": True, "service": "edge/traefik"},
    "pfsense-dns-endpoints": {"enabled": True},
    "pfsense-dns-services": {"enabled": True, "externalDns": True},
}
DEFINITIONS = [
    definition("IngressRoute", TRAEFIK),
    definition("IngressRouteTCP", TRAEFIK),
    definition("IngressRoute", OLD_TRAEFIK),
    definition("DNSEndpoint", EXTERNAL_DNS),
]
UNREAD = b"""
apiVersion: route.openshift.io/v1
kind: Route
metadata: {name: shop, namespace: apps}
spec: {host: shop.example.com, tls: {key: hunter2}}
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: {name: edge, namespace: apps}
spec: {servers: [{hosts: [apps/shop.example.com]}]}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: TCPRoute, metadata: [], spec: 1}
---
{apiVersion: externaldns.k8s.io/v1alpha1, kind: DNSEndpoint, metadata: {name: twice}, spec: {}, spec: {}}
"""


def test_what_is_not_read_is_named_but_stays_out_of_the_snapshot(repo):
    """Nor does a fault inside it stop anything, or a key inside it show."""
    broken = ingress_route("broken", routes="none")
    others = (ingress_route("web", "Host(`shop.example.com`)"), broken)
    repo.write("pfgitops.yaml", {"sources": ["in"]})
    repo.write("in/unread.yaml", UNREAD)
    repo.write("in/others.yaml", *others, service("apps/mqtt", "192.0.2.10", annotations={HOSTNAME: "mqtt.lan"}))
    repo.write("plain.yaml", service("apps/mqtt", "192.0.2.10"))

    assert not repo.run("render").err
    verbose, explained = repo.run("render", "-v").err, repo.run("explain", "shop.example.com").out
    for reason in ("OpenShift's Route", "Istio's Gateway", "it needs haproxy-traefik-proxy or pfsense-dns-traefik"):
        assert reason in verbose
        assert reason in explained
    assert "Gateway API's TCPRoute" in verbose
    assert "hunter2" not in verbose + explained
    assert "Istio's Gateway" in repo.run("explain", "Gateway apps/edge").out
    assert "externalDns: true" in repo.run("explain", "apps/mqtt").out
    assert repo.run("snapshot", "-f", "in").out == repo.run("snapshot", "-f", "plain.yaml").out

    repo.write("pfgitops.yaml", {"sources": ["in"], "plugins": PLUGINS})
    assert "IngressRoute apps/broken: spec.routes" in repo.run("render", code=1).err


def test_a_kind_is_listed_and_needed_only_for_an_enabled_plugin(repo, cluster, monkeypatch):
    """On the real API server: absent, then forbidden, then read from both of Traefik's groups."""
    asked, get = [], Api.get
    monkeypatch.setattr(Api, "get", lambda api, path, query: asked.append(path) or get(api, path, query))
    live = ("render", "--live", "--kubeconfig", cluster.reader_kubeconfig)
    cluster.grant(
        RBAC.replace(", ingressroutetcps", "")
        .replace("[dnsendpoints]", "[other]")
        .replace("name: pfgitops", "name: old")
    )
    cluster.apply(service("edge/traefik", "192.0.2.10", annotations={HOSTNAME: "edge.lan"}))
    repo.write("pfgitops.yaml", {"snapshot": "cluster.yaml", "plugins": PLUGINS})
    assert "the cluster does not serve ingressroutes.traefik.io" in repo.run(*live, code=1).err

    cluster.apply(DEFINITIONS)
    cluster.apply(
        [
            ingress_route("a", "Host(`a.lan`)"),
            ingress_route("a", "Host(`replaced.lan`)", group=OLD_TRAEFIK),
            ingress_route("b", "Host(`b.lan`)", group=OLD_TRAEFIK),
            ingress_route("c", "HostSNI(`c.lan`)", kind="IngressRouteTCP"),
            dns_endpoint("d", "d.lan CNAME edge.lan"),
        ]
    )
    refusal = repo.run(*live, code=1).err
    assert "may not list ingressroutetcps.traefik.io" in refusal
    assert "may not list dnsendpoints.externaldns.k8s.io" in refusal

    repo.write("pfgitops.yaml", {"snapshot": "cluster.yaml"})
    asked.clear()
    assert not repo.run(*live).err
    assert not [path for path in asked if "traefik" in path or "externaldns" in path]
    assert ".lan" not in repo.read("cluster.yaml")

    cluster.grant(RBAC)
    repo.write("pfgitops.yaml", {"snapshot": "cluster.yaml", "plugins": PLUGINS})
    repo.run(*live)
    assert list(repo.files("rendered/unbound/hosts")) == [f"{name}.lan.xml" for name in ("a", "b", "c", "d", "edge")]
    repo.run("render", "--check")


def test_the_kinds_that_plugins_need_are_watched(repo, cluster, monkeypatch):
    """A change in any of their groups is rendered."""
    monkeypatch.setattr(watch, "PAUSE", 0.05)
    cluster.grant(RBAC)
    cluster.apply([*DEFINITIONS, service("edge/traefik", "192.0.2.10")])
    repo.write("pfgitops.yaml", {"snapshot": "cluster.yaml", "plugins": PLUGINS})
    changes = {
        "a": ingress_route("a", "Host(`a.lan`)"),
        "b": ingress_route("b", "Host(`b.lan`)", group=OLD_TRAEFIK),
        "c": ingress_route("c", "HostSNI(`c.lan`)", kind="IngressRouteTCP"),
        "d": dns_endpoint("d", "d.lan A 192.0.2.9"),
    }

    def drive():
        try:
            for name, change in changes.items():
                cluster.apply(change)
                wait_until((repo.path / f"rendered/unbound/hosts/{name}.lan.xml").exists, name, timeout=60)
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    with console.handling({signal.SIGTERM: lambda *_: None}), ThreadPoolExecutor() as pool:
        driver = pool.submit(drive)
        repo.run("render", "--live", "--watch", "--kubeconfig", cluster.reader_kubeconfig, "--settle", "0.05")
        driver.result()

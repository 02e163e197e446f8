"""The main job, from a real Kubernetes API to requests through a real HAProxy."""

from renderer.pfsense import tree
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from tests.support import EMPTY_FIREWALL, FIXTURES, ROOT

NODES = ("192.0.2.11", "192.0.2.12", "192.0.2.13")


def test_the_first_run_gives_the_right_entries_on_each_target(repo, make_target):
    """Both list spellings, a bare `yes` and both kinds of Service arrive as pfSense needs them."""
    target = make_target()
    repo.run("render", "-f", FIXTURES / "first-run" / "cluster.yaml")
    repo.commit()
    repo.apply()

    servers = {row["name"]: row["ha_servers"]["item"] for row in tree.rows(target.config(), *BACKEND.path)}
    assert [(s["address"], s["port"], s["checkssl"]) for s in servers["ingress-https"]] == [
        ("198.51.100.10", "443", "yes")
    ]
    assert [(s["address"], s["port"]) for s in servers["ingress-http"]] == [(node, "30080") for node in NODES]
    assert {row["backend_serverpool"]: row["a_extaddr"] for row in tree.rows(target.config(), *FRONTEND.path)} == {
        "ingress-http": {"item": [{"extaddr": "192.0.2.253_ipv4", "extaddr_port": "80"}]},
        "ingress-https": {"item": [{"extaddr": "192.0.2.253_ipv4", "extaddr_port": "443"}]},
    }


def test_a_request_follows_a_changed_node_port(repo, cluster, make_firewall, flavour):
    """Each change costs two calls, one write and one reload; no change costs one call."""
    firewall = repo.target = make_firewall(EMPTY_FIREWALL, flavour=flavour)
    for node in NODES:
        firewall.origin(node, 30080, "old port")
        firewall.origin(node, 30090, "new port")
    cluster.apply((FIXTURES / "first-run" / "cluster.yaml").read_text())
    cluster.grant((ROOT / "templates/init/common/rbac.yaml").read_text())

    def follow_the_cluster():
        repo.run("render", "--live", "--kubeconfig", cluster.reader_kubeconfig)
        repo.commit()
        return repo.apply().cost

    assert follow_the_cluster() == (2, 1, {"haproxy": 1})
    assert firewall.get("192.0.2.253", 80).text == "old port"
    assert follow_the_cluster() == (1, 0, {})

    ports = [{"name": "http", "port": 80, "nodePort": 30090}]
    cluster.patch("Service", "ingress", "public-nodes", {"spec": {"ports": ports}})
    assert follow_the_cluster() == (2, 1, {"haproxy": 1})
    assert {firewall.get("192.0.2.253", 80).text for _ in NODES} == {"new port"}
    assert repo.git("rev-parse", "HEAD") in firewall.config()["revision"]["description"]

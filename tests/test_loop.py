"""The whole loop, through real Gitea, a real Kubernetes API and real HAProxy."""

from tests.objects import backend, declared, frontend, ingress, lookup, node, service
from tests.support import EMPTY_FIREWALL, Repo

WAN, HOST = "203.0.113.1", "shop.apps.example.com"


def set_up(repo, cluster):
    """Commit what `init` writes, with Ingresses routed from the WAN to the Nodes."""
    repo.run("init", ".", "--forge", "gitea")
    cluster.grant(repo.read("rbac.yaml"))
    off = "haproxy-ingress-proxy:\n    enabled: false"
    repo.write("pfgitops.yaml", repo.read("pfgitops.yaml").replace(off, off.replace("false", "true")))
    edge = backend("ingress", lookup("infrastructure/traefik")), frontend("http")
    repo.write("manifests/edge.yaml", declared(*edge, name="infrastructure/edge"))
    repo.run("render", "--live", "--kubeconfig", cluster.reader_kubeconfig)
    repo.commit("Start")


def test_an_ingress_is_proposed_merged_and_served_and_its_revert_stays(repo, gitea, cluster, make_firewall, tmp_path):
    owner, bot = gitea.user("owner"), gitea.user("bot")
    name = gitea.repository(owner, bot)
    firewall = make_firewall(EMPTY_FIREWALL)
    firewall.origin("192.0.2.11", 30080, "the shop")
    cluster.apply([node("one", "192.0.2.11"), service("infrastructure/traefik")])

    def forge(path):
        return gitea.request(owner, "GET", f"repos/{name}/{path}")

    def statuses():
        return [(each["context"], each["status"]) for each in forge("commits/main/status")["statuses"]]

    def served():
        return firewall.get(WAN, 80, HOST).text == "the shop"

    # The owner pushes the repository, and a host inside the site clones it.
    set_up(repo, cluster)
    repo.git("remote", "add", "origin", gitea.remote(owner, name))
    repo.git("push", "-qu", "origin", "main")
    repo.git("clone", "-q", gitea.remote(bot, name), str(tmp_path / "site"))
    site = Repo(tmp_path / "site")
    site.target = firewall
    env = {"PFGITOPS_FORGE": "gitea", "PFGITOPS_FORGE_TOKEN": bot.token, "KUBECONFIG": str(cluster.reader_kubeconfig)}

    # A new Ingress becomes a pull request, and is not served before that is merged.
    cluster.apply(ingress("shop/shop", HOST))
    site.run("sync", "--refresh", env=env)
    [request] = forge("pulls?state=open")
    assert (request["user"]["login"], request["head"]["ref"]) == (bot.name, "pfgitops/refresh")
    assert HOST in request["body"]
    assert not served()

    gitea.merge(owner, name, request["number"])
    site.run("sync", env=env)
    assert served()
    assert statuses() == [("pfgitops/sync", "success")]
    repo.git("pull", "-q")
    assert repo.git("rev-parse", "HEAD") in firewall.config()["revision"]["description"]

    # The Ingress is still in the cluster, so it is proposed again, for a person to decide.
    def revert_stays():
        repo.git("pull", "-q")
        repo.git("revert", "--no-edit", "HEAD")
        repo.git("push", "-q")
        site.run("sync", "--refresh", env=env)
        [again] = forge("pulls?state=open")
        assert "undoes" in again["body"]
        assert "not routine" in site.run("forge", "merge", env=env).out
        firewall.reset_counts()
        site.run("sync", "--refresh", env=env)
        assert (firewall.writes, statuses()) == (0, [("pfgitops/sync", "success")])
        assert forge("branches/main")["commit"]["id"] == repo.git("rev-parse", "HEAD")
        assert [each["head"]["sha"] for each in forge("pulls?state=open")] == [again["head"]["sha"]]

    revert_stays()
    assert not served()

    # Once the Ingress is gone, a new Node is routine and merges unattended. After a revert, it no longer does.
    cluster.delete("Ingress", "shop", "shop")
    cluster.apply(node("two", "192.0.2.12"))
    site.run("sync", "--refresh", env=env)
    assert "Merged" in site.run("forge", "merge", env=env).out
    site.run("sync", env=env)
    assert "192.0.2.12" in firewall.config_path.read_text()
    revert_stays()
    assert "192.0.2.12" not in firewall.config_path.read_text()

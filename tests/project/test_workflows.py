"""The generated jobs under real `act`: with the real API server and the lab firewall, GitHub's mock and real Gitea."""

import pytest
from ruamel.yaml import YAML

from renderer.pfsense import tree
from renderer.services.haproxy.kinds import BACKEND
from tests.cli.test_secrets import RBAC, kube
from tests.forge.mocks import REPOSITORY, GitHub
from tests.lab.control_plane import READER
from tests.lab.loopback import wait_until
from tests.objects import backend, declared, frontend, lookup, node, service
from tests.project.act import Act, pull_request
from tests.project.test_init import PIN
from tests.services.certs.samples import SHOP, encoded, issue, shop

pytestmark = [pytest.mark.lab, pytest.mark.usefixtures("command_on_path")]
BRANCH = "pfgitops/refresh"


@pytest.fixture
def hub(tmp_path):
    with GitHub(tmp_path / "remote.git") as started:
        yield started


def set_up(repo, hub, cluster=None, firewall=None):
    """Give the jobs what the README asks for."""
    act = Act(repo, repo.path.parent, hub.remote, hub.env)
    repo.git("remote", "add", "origin", str(hub.remote))
    if cluster:
        cluster.grant(repo.read("rbac.yaml"))
        act.secrets["KUBECONFIG_YAML"] = cluster.reader_kubeconfig.read_text()
    if firewall:
        act.variables |= {"PFSENSE_URL": firewall.url, "PFSENSE_SSLFINGERPRINT": firewall.fingerprint}
        act.secrets |= {"PFSENSE_PASSWORD": firewall.password, "PFGITOPS_SECRET_STATS": "hunter2"}
    return act


def push(repo, *objects, branch="main", flags=()):
    repo.write("manifests/edge.yaml", *objects)
    repo.run("render", *flags)
    repo.commit()
    repo.git("push", "-q", "origin", f"HEAD:refs/heads/{branch}")


def add_a_node(repo, cluster):
    """Push a backend on one node, and then give the cluster a second."""
    cluster.apply([node("a", "192.0.2.11"), service("infrastructure/web")])
    web = backend("web", lookup("infrastructure/web"), stats_enabled=True, stats_password={"secret": "STATS"})
    push(repo, declared(web, name="infrastructure/edge"), flags=["--live", "--kubeconfig", cluster.reader_kubeconfig])
    cluster.apply(node("b", "192.0.2.12"))


def servers(firewall):
    return [row["address"] for row in tree.rows(firewall.config(), *BACKEND.path)[0]["ha_servers"]["item"]]


def test_a_new_node_reaches_the_firewall(repo, hub, cluster, firewall):
    """It is proposed, merged as routine and applied, with the snapshot wherever the settings put it."""
    repo.run("init", *PIN)
    repo.write("pfgitops.yaml", repo.read("pfgitops.yaml").replace("cluster.yaml", "seen.yaml"))
    (repo.path / "cluster.yaml").unlink()
    act = set_up(repo, hub, cluster, firewall)
    add_a_node(repo, cluster)
    act.variables["PFGITOPS_AUTO_MERGE"] = "true"
    hub.permissions = YAML().load(repo.read(".github/workflows/refresh.yml"))["jobs"]["refresh"]["permissions"]
    hub.permissions["actions"] = "write"

    act.run("refresh", "workflow_dispatch", refresh=True, merge=True)
    assert (hub.dispatched, "192.0.2.12" in hub.git("show", "main:seen.yaml")) == ([("apply.yml", "main")], True)

    del act.secrets["KUBECONFIG_YAML"]  # with no certificates, Apply needs no cluster
    log = act.run("apply", "push", plan=True, apply=True).log
    assert (servers(firewall), "::warning" in log, "eachable" in log) == (["192.0.2.11", "192.0.2.12"], False, True)


def test_drift_is_reported_and_needs_its_flag(repo, hub, firewall):
    """A manual run passes on its guards' flags and the entries to skip, and no shell reads their text."""
    repo.run("init", *PIN)
    act = set_up(repo, hub, firewall=firewall)
    web = backend("web", "192.0.2.11:80")
    push(repo, declared(web, name="infrastructure/edge"))
    repo.run("apply")
    path = "['installedpackages']['haproxy']['ha_pools']['item'][0]['ha_servers']['item'][0]['address']"
    firewall.gui_save(f"$config{path} = '192.0.2.98';")
    assert "192.0.2.98" in act.run("drift", "schedule", drift=False).log

    push(repo, declared(web, frontend("shop", "missing"), name="infrastructure/edge"))
    act.variables["PFGITOPS_SKIP"] = "$(false)"
    inputs = {"overwrite-drift": "true", "skip": "haproxy/frontends/shop"}
    log = act.run("apply", "workflow_dispatch", {"inputs": inputs}, plan=True, apply=True).log
    assert (servers(firewall), "'$(false)' is neither" in log) == (["192.0.2.11"], True)


def test_a_renewal_applies_no_commit_that_waits(repo, hub, cluster, firewall):
    """The newest commit names another Secret and adds a backend. Neither reaches the firewall, but the renewal does."""

    def store(name, host):
        data = {file: encoded(content) for file, content in issue(host).items()}
        cluster.apply(kube("v1", "Secret", name, type="kubernetes.io/tls", data=data))

    repo.run("init", *PIN)
    repo.write("pfgitops.yaml", {"controller-id": "home", "sources": ["manifests"]})
    act = set_up(repo, hub, cluster, firewall)
    rule = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"], "resourceNames": ["shop-tls", "other"]}
    binding = {"roleRef": {"kind": "Role", "name": "tls"}, "subjects": [{"kind": "User", "name": READER}]}
    cluster.apply(
        [kube(f"{RBAC}/v1", "Role", "tls", rules=[rule]), kube(f"{RBAC}/v1", "RoleBinding", "tls", **binding)]
    )
    store("shop-tls", "first.example.com")
    push(repo, shop(SHOP))
    assert "has no commit of the owner 'home'" in repo.run("status", "--last-commit", code=1).err
    act.run("apply", "push", plan=True, apply=True)

    store("shop-tls", "renewed.example.com")
    store("other", "unapproved.example.com")
    push(repo, shop(SHOP | {"secretName": "other"}, backend("new", "192.0.2.20:80")))
    act.run("apply", "schedule", renew=True)
    address = tree.text(firewall.config(), "interfaces", "wan", "ipaddr")
    assert firewall.presented(address, 443) == "renewed.example.com"
    assert [row["name"] for row in tree.rows(firewall.config(), *BACKEND.path)] == ["web"]


def test_the_one_comment_is_never_stale(repo, hub):
    """A breach is posted before it fails the job, a failed check replaces the review, and a fork posts nothing."""
    repo.run("init", "--apply", "pull", *PIN)
    repo.write("pfgitops.yaml", repo.read("pfgitops.yaml") + "assert: [{from: internet, never: tcp/81}]\n")
    act = set_up(repo, hub)
    hub.permissions = YAML().load(repo.read(".github/workflows/review.yml"))["jobs"]["review"]["permissions"]
    web, event = backend("web", "192.0.2.11:80"), pull_request(7, REPOSITORY)
    push(repo, declared(web, name="infrastructure/edge"))
    opened = frontend("open", "web", 81) | {"allowFrom": ["any"]}
    push(repo, declared(web, opened, name="infrastructure/edge"), branch="change")
    act.run("review", "pull_request", event, checkout="change", review=False)
    assert ["Breached assertions" in each["body"] for each in hub.comments] == [True]

    repo.write("manifests/edge.yaml", declared(web, name="infrastructure/edge"))  # and not rendered
    repo.commit()
    repo.git("push", "-q", "origin", "HEAD:change")
    act.run("review", "pull_request", event, checkout="change", review=False)
    assert ["has no review" in each["body"] for each in hub.comments] == [True]

    hub.writes.clear()
    push(repo, declared(web, name="infrastructure/edge"), branch="change")
    act.run("review", "pull_request", pull_request(7, REPOSITORY, "fork/firewall"), checkout="change", review=True)
    assert hub.writes == []


def test_another_forge_is_refused(repo, hub):
    """Only the job that says so runs. Enterprise Server, whose API ends in /api/v3, gets the real one."""
    repo.run("init", *PIN)
    act = set_up(repo, hub)
    repo.commit()
    act.env["GITHUB_API_URL"] = f"{hub.url}/api/v1"
    runs = {"push": ["apply"], "schedule": ["apply", "drift", "refresh"], "pull_request": ["review"]}
    for event, names in runs.items():
        for name in names:
            assert "init --forge gitea" in act.run(name, event, refuse=False).log
    act.env["GITHUB_API_URL"] = f"{hub.url}/api/v3"
    act.run("drift", "schedule", drift=False)  # at its checkout, since nothing is pushed


def test_gitea_reviews_the_whole_branch(repo, gitea):
    """Both of its commits count, and what main has gained meanwhile does not."""
    owner = gitea.user("owner")
    name = gitea.repository(owner)
    repo.run("init", "--forge", "gitea", *PIN)
    repo.git("remote", "add", "origin", gitea.remote(owner, name))
    job = {"GITHUB_SERVER_URL": gitea.url, "GITHUB_API_URL": f"{gitea.url}/api/v1", "GITHUB_REPOSITORY": name}
    act = Act(repo, repo.path.parent, gitea.remote(owner, name), job | {"GITHUB_TOKEN": owner.token})

    def commit(*names):
        pools = (backend(each, "192.0.2.11:80") for each in names)
        repo.write("manifests/edge.yaml", declared(*pools, name="infrastructure/edge"))
        repo.run("render")
        return repo.commit()

    start, main = commit("web"), commit("web", "meanwhile")
    repo.git("reset", "-q", "--hard", start)
    commit("web", "earlier"), commit("web", "earlier", "later")
    repo.git("push", "-q", "origin", f"{main}:refs/heads/main", "HEAD:refs/heads/change")
    wait_until(lambda: len(gitea.request(owner, "GET", f"repos/{name}/branches") or []) == 2, "the push", 60, 0.1)
    gitea.request(owner, "POST", f"repos/{name}/pulls", {"title": "Change", "base": "main", "head": "change"})

    act.run("review", "pull_request", pull_request(1, name), checkout="refs/pull/1/head", review=True)
    (comment,) = gitea.request(owner, "GET", f"repos/{name}/issues/1/comments")
    assert [word in comment["body"] for word in ("earlier", "later", "meanwhile")] == [True, True, False]


def test_the_jobs_of_the_last_release_still_work(repo, hub, cluster, firewall, released_code):
    """They keep their own shell script, and run today's pfgitops."""
    assert repo.start("init", *PIN, env={"PYTHONPATH": str(released_code)}).wait() == 0
    assert "forge.sh" in repo.files(".github/pfgitops")
    act = set_up(repo, hub, cluster, firewall)
    # Unlike GitHub, act gives a step a terminal, on which their `apply` would ask.
    act.env["BASH_ENV"] = repo.write("../no-terminal.sh", "exec </dev/null")
    add_a_node(repo, cluster)
    act.run("refresh", "schedule", refresh=True)
    act.run("review", "pull_request", pull_request(1, REPOSITORY), checkout=BRANCH, review=True)
    assert ["192.0.2.12" in each["body"] for each in hub.requests + hub.comments] == [True, True]

    hub.git("update-ref", "refs/heads/main", BRANCH)
    act.run("apply", "push", plan=True, apply=True)
    act.run("drift", "schedule", drift=True)
    assert servers(firewall) == ["192.0.2.11", "192.0.2.12"]

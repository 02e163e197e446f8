"""The workflows' shell steps, against a bare remote, the real API server, the lab firewall and a stand-in forge."""

import threading

import pytest

from renderer.pfsense import tree
from renderer.services.haproxy.kinds import BACKEND
from tests.lab import require
from tests.objects import backend, declared, frontend, lookup, node, service
from tests.project.forge import REPOSITORY, Forge
from tests.project.runner import Runner
from tests.project.test_init import PIN

BRANCH = "pfgitops/refresh"


@pytest.fixture
def forge(tmp_path):
    require("curl"), require("jq")
    with Forge(tmp_path / "remote.git") as started:
        threading.Thread(target=started.serve_forever, args=[0.01], daemon=True).start()
        yield started
        started.shutdown()


@pytest.fixture
def runner(repo, forge, cluster, firewall, tmp_path, command_on_path):
    """A repository from `init`, with a backend on one node, is pushed and applied."""
    repo.run("init", *PIN)
    cluster.grant(repo.read("rbac.yaml"))
    cluster.apply([node("a", "192.0.2.11"), service("infrastructure/web")])
    web = backend("web", lookup("infrastructure/web"), stats_enabled=True, stats_password={"secret": "STATS"})
    repo.write("manifests/edge.yaml", declared(web, name="infrastructure/edge"))
    repo.run("render", "--live", "--kubeconfig", cluster.reader_kubeconfig)
    repo.commit()
    repo.git("push", "-q", str(forge.remote), "main")
    repo.run("apply", env={"PFGITOPS_SECRET_STATS": "hunter2"})

    login = {"vars.PFSENSE_URL": firewall.url, "vars.PFSENSE_SSLFINGERPRINT": firewall.fingerprint}
    login |= {"secrets.PFSENSE_PASSWORD": firewall.password, "secrets.PFGITOPS_SECRET_STATS": "hunter2"}
    made = Runner(forge, tmp_path)
    made.environments = {"firewall": login, "firewall-plan": login}
    made.environments["cluster"] = {"secrets.KUBECONFIG_YAML": cluster.reader_kubeconfig.read_text()}
    return made


def servers(firewall):
    return [row["address"] for row in tree.rows(firewall.config(), *BACKEND.path)[0]["ha_servers"]["item"]]


def review(runner, pull, origin=REPOSITORY, expect=None):
    event = {"github.event.pull_request.number": str(pull["number"])}
    event["github.event.pull_request.head.repo.full_name"] = origin
    return runner.run("review", "pull_request", event, commit=runner.forge.merge_commit(pull), expect=expect)


def test_a_new_node_reaches_the_firewall_through_a_pull_request(runner, forge, cluster, firewall):
    """A pull request appears, is reviewed and merged, the firewall changes, and then nothing is left to do."""
    cluster.apply(node("b", "192.0.2.12"))
    runner.run("refresh", "schedule", expect={"refresh": 0})
    (pull,) = forge.open_pulls
    assert "192.0.2.12" in pull["body"]

    # Someone else's comments fill the first page, and carry the marker.
    copied = {"number": 1, "user": {"login": "someone"}, "body": "<!-- pfgitops review -->"}
    forge.comments += [copied | {"id": index} for index in range(100)]
    assert "192.0.2.12" in review(runner, pull, "fork/firewall").summary
    review(runner, pull)
    forge.comments[100]["body"] = copied["body"]
    review(runner, pull)
    assert (forge.writes, forge.comments[0]["body"]) == (["POST", "POST", "PATCH"], copied["body"])
    assert "192.0.2.12" in forge.comments[100]["body"]

    forge.merge(pull)
    run = runner.run("apply", "push", expect={"plan": 0, "apply": 0})
    assert ("192.0.2.12" in run.summary, "hunter2" in run.summary + run.log) == (True, False)
    assert servers(firewall) == ["192.0.2.11", "192.0.2.12"]

    forge.writes.clear()
    runner.run("refresh", "schedule", expect={"refresh": 0})
    runner.run("drift", "schedule", expect={"drift": 0})
    assert forge.writes == []


def test_the_one_pull_request_follows_the_cluster(runner, forge, cluster):
    """The snapshot alone is proposed only by hand, and a change that has gone away is withdrawn."""
    cluster.apply(service("apps/unused", ports={80: 30081}))
    runner.run("refresh", "schedule")
    assert forge.pulls == []
    runner.run("refresh", "workflow_dispatch")
    runner.run("refresh", "schedule")
    (pull,) = forge.open_pulls

    cluster.apply(node("b", "192.0.2.12"))
    runner.run("refresh", "schedule")
    assert (forge.pulls, "192.0.2.12" in pull["body"]) == ([pull], True)

    cluster.delete("Node", None, "b")
    runner.run("refresh", "schedule")
    assert (pull["state"], forge.git("branch", "--list", BRANCH)) == ("closed", "")


def test_only_a_routine_change_is_merged_unasked(runner, forge, cluster):
    """A refused merge is tried again with no new push, Apply is started, and a new backend waits for a person."""
    runner.context["vars.PFGITOPS_AUTO_MERGE"] = "true"
    cluster.apply(node("b", "192.0.2.12"))
    forge.protected = True
    assert "was not merged" in runner.run("refresh", "schedule").log
    assert forge.dispatched == []
    proposed, forge.protected = forge.git("rev-parse", BRANCH), False
    cluster.apply(service("apps/unused", ports={80: 30081}))
    runner.run("refresh", "schedule")
    assert (forge.git("rev-parse", "main^2"), forge.dispatched) == (proposed, [("apply.yml", "main")])

    cluster.apply(declared(backend("new", "192.0.2.20:80"), name="infrastructure/more"))
    runner.run("refresh", "schedule", expect={"refresh": 0})
    assert len(forge.open_pulls) == 1


def test_a_manifest_that_lost_its_service_stops_no_job(runner, forge, cluster):
    """The pull request gives the cause, and the deletion guard asks before the backend loses its last server."""
    cluster.delete("Service", "infrastructure", "web")
    runner.run("refresh", "schedule", expect={"refresh": 0})
    (pull,) = forge.open_pulls
    assert "Service infrastructure/web does not exist" in pull["body"]
    assert "Service infrastructure/web does not exist" in review(runner, pull).summary

    forge.merge(pull)
    assert "--allow-deletes" in runner.run("apply", "push", expect={"plan": 4}).log
    cluster.apply(declared(backend("new", "192.0.2.20:80"), name="infrastructure/more"))
    runner.run("refresh", "schedule", expect={"refresh": 0})
    assert "192.0.2.20" in forge.open_pulls[0]["body"]


def test_a_breach_is_proposed_and_posted_before_it_fails_review(runner, repo, forge, cluster):
    repo.write("pfgitops.yaml", repo.read("pfgitops.yaml") + "assert: [{from: internet, never: tcp/81}]\n")
    repo.run("render")
    repo.commit()
    repo.git("push", "-q", str(forge.remote), "main")
    cluster.apply(declared(frontend("open", "web", 81) | {"allowFrom": ["any"]}, name="infrastructure/more"))
    runner.run("refresh", "schedule", expect={"refresh": 0})
    review(runner, forge.open_pulls[0], expect={"review": 4})
    assert "Breached assertions" in forge.comments[0]["body"]


def test_drift_is_reported_and_needs_its_flag(runner, firewall):
    """A manual run can overwrite it, but not if the firewall changes between the plan and its approval."""

    def edit(address):
        path = "['installedpackages']['haproxy']['ha_pools']['item'][0]['ha_servers']['item'][0]['address']"
        firewall.gui_save(f"$config{path} = '{address}';")

    edit("192.0.2.98")
    assert "192.0.2.98" in runner.run("drift", "schedule", expect={"drift": 4}).summary
    assert "::error title=pfgitops::" in runner.run("apply", "push", expect={"plan": 4}).log

    inputs = {"inputs.overwrite-drift": True}
    runner.run("apply", "workflow_dispatch", {"inputs.skip": "haproxy/backends/web"}, expect={"plan": 0})
    runner.before_job = lambda name: name == "apply" and edit("192.0.2.99")
    runner.run("apply", "workflow_dispatch", inputs, expect={"plan": 0, "apply": 4})
    runner.before_job = lambda _: None
    runner.run("apply", "workflow_dispatch", inputs, expect={"plan": 0, "apply": 0})
    assert servers(firewall) == ["192.0.2.11"]


def test_a_variable_lets_the_others_past_a_broken_reference(runner, repo, forge, firewall):
    """Apply and Drift both take it, and no shell reads its text."""
    broken, sound = frontend("shop", "missing"), backend("new", "192.0.2.20:80")
    repo.write("manifests/more.yaml", declared(broken, sound, name="infrastructure/more"))
    repo.run("render")
    repo.commit()
    repo.git("push", "-q", str(forge.remote), "main")
    assert "--skip haproxy/frontends/shop" in runner.run("apply", "push", expect={"plan": 1}).log

    runner.context["vars.PFGITOPS_SKIP"] = "haproxy/frontends/shop $(false)"
    assert "'$(false)' is neither" in runner.run("apply", "push", expect={"plan": 0, "apply": 0}).log
    assert [row["name"] for row in tree.rows(firewall.config(), *BACKEND.path)] == ["web", "new"]
    runner.run("drift", "schedule", expect={"drift": 0})

"""What sync tells the forge."""

import pytest

from tests.forge.mocks import REPOSITORY, TOKEN, GitHub
from tests.objects import backend, declared, lookup, node, service
from tests.sync.conftest import port, rounds, sync, web


@pytest.fixture
def hub(repo, clone, tmp_path, monkeypatch):
    """A forge that is the clone's upstream."""
    with GitHub(tmp_path / "remote.git") as hub:
        hub.user = "bot"
        repo.git("remote", "add", "origin", str(hub.remote))
        repo.git("push", "-qu", "origin", "main")
        clone.git("remote", "set-url", "origin", str(hub.remote))
        for name, value in {"": "github", "_URL": hub.url, "_REPOSITORY": REPOSITORY, "_TOKEN": TOKEN}.items():
            monkeypatch.setenv(f"PFGITOPS_FORGE{name}", value)
        yield hub


def test_each_result_is_reported_once_and_the_forge_stops_nothing(repo, clone, hub):
    first, path = repo.git("rev-parse", "HEAD"), clone.target.config_path
    away = path.rename(path.with_name("away"))
    sync(clone, code=1)
    away.rename(path)
    hub.permissions = {}
    assert f"warning: the status of commit {first[:12]} was not set" in sync(clone).err
    assert port(clone) == 8080
    hub.permissions = None
    sync(clone)
    sync(clone)
    path.rename(away)
    sync(clone, code=1)
    repo.write("manifests/objects.yaml", web(9090))
    second = repo.commit()
    repo.git("push", "-q")
    sync(clone, code=1)
    assert [(status["commit"], status["state"], status["context"]) for status in hub.statuses] == [
        (first, "pending", "pfgitops/sync"),
        (first, "success", "pfgitops/sync"),
        (second, "failure", "pfgitops/sync"),
    ]


def test_a_success_claims_no_more_than_was_done(clone, hub):
    sync(clone, "--only=unbound")
    assert port(clone) is None
    sync(clone)
    assert [status["description"] for status in hub.statuses] == [
        "Applied in part to a file, not to a firewall.",
        "Applied to a file, not to a firewall.",
    ]


def test_a_forge_that_is_not_set_up(clone):
    assert "no token is given" in sync(clone, "--refresh", code=1).err
    assert "no commit's status can be set" in sync(clone, env={"PFGITOPS_FORGE_TOKEN": TOKEN}).err
    assert port(clone) == 8080


def test_refresh_proposes_and_only_the_merge_is_applied(repo, clone, hub, cluster, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig))
    assert "warning: pfgitops.yaml: names no `snapshot`" in sync(clone, "--refresh").err
    cluster.apply([node("worker-1", "192.0.2.11"), service("apps/web")])
    repo.write("pfgitops.yaml", {"controller-id": "demo", "sources": ["manifests"], "snapshot": "cluster.yaml"})
    repo.write("manifests/objects.yaml", declared(backend("web", lookup("apps/web"))))
    repo.run("render", "--live")
    (repo.path / "site").mkdir()
    for name in ("pfgitops.yaml", "cluster.yaml", "manifests", "rendered"):
        (repo.path / name).rename(repo.path / "site" / name)
    repo.commit()
    repo.git("push", "-q")
    monkeypatch.setenv("PFGITOPS_CONFIG", "site/pfgitops.yaml")

    def merge():
        assert "192.0.2.12" not in clone.target.config_path.read_text()
        hub.merge(*hub.open_requests)

    steps = lambda: cluster.apply(node("worker-2", "192.0.2.12")), None, merge
    said = rounds(clone, monkeypatch, *steps, flags=["--refresh"])
    assert said[1].startswith("Opened pull request 1 ")
    assert said[2] == ""
    assert "192.0.2.12" in clone.target.config_path.read_text()
    assert [request["state"] for request in hub.requests] == ["merged"]
    assert clone.git("status", "--porcelain") == ""

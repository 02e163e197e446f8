"""The snapshot: what it holds, what it remembers, and what never gets into it."""

import pytest

from tests.objects import backend, declared, ingress, lookup, node, service

EDGE = declared(backend("web", lookup("apps/web")))
WEB = "rendered/haproxy/backends/web.xml"
NODE = node("a", "192.0.2.11")


@pytest.fixture
def refresh(repo):
    """Gives a function that refreshes the snapshot from a dump of these objects."""
    repo.write("pfgitops.yaml", {"sources": ["manifests"], "snapshot": "cluster.yaml"})
    (repo.path / "manifests").mkdir()

    def run(*objects, flags=(), code=0):
        return repo.run("snapshot", "-f", repo.write(".dump.yaml", *objects), *flags, code=code)

    return run


def test_nothing_that_changes_by_itself_is_kept(repo, refresh):
    """Order, versions, conditions, other taints and other tools' annotations leave the file unchanged."""
    refresh(NODE, service("apps/web"), ingress("apps/unused", "a.example.com"))
    noisy = node("a", "192.0.2.11", annotations={"heartbeat": "1"}, spec={"taints": [{"key": "not-ready"}]})
    noisy["metadata"] |= {"resourceVersion": "7", "uid": "u", "managedFields": [{}]}
    noisy["status"]["conditions"] = [{"type": "Ready"}]
    assert (
        refresh(ingress("apps/unused", "a.example.com"), service("apps/web"), noisy).out
        == "cluster.yaml: 3 objects, unchanged.\n"
    )


def test_a_manifest_gives_the_spec_and_the_snapshot_the_rest(repo, refresh):
    """A node port comes from the snapshot unless the manifest fixes it."""
    refresh(NODE, service("apps/web", ports={80: 30080}))
    for given, expected in ((None, 30080), (31000, 31000)):
        repo.write("manifests/a.yaml", EDGE, service("apps/web", ports={80: given, 81: None}))
        repo.run("render")
        assert f"<port>{expected}</port>" in repo.read(WEB)


def test_the_snapshot_is_not_a_manifest_even_among_the_sources(repo, refresh):
    """With `sources: [.]`, an object that has left the cluster is still missed."""
    repo.write("pfgitops.yaml", {"sources": ["."], "snapshot": "cluster.yaml"})
    refresh(EDGE, NODE, service("apps/web"))
    assert "Service apps/web does not exist" in refresh(EDGE, NODE, code=1).err


def test_files_replace_the_snapshot(repo, refresh):
    """With -f the snapshot is not read."""
    refresh(NODE, service("apps/web"))
    assert "does not exist" in repo.run("render", "-f", repo.write("a.yaml", EDGE), code=1).err


@pytest.mark.parametrize(
    "whole", [NODE, service("apps/web", "192.0.2.11"), ingress("apps/a", "a.example.com", ips=["192.0.2.11"])]
)
def test_a_lost_address_is_remembered_until_the_object_goes(repo, refresh, whole):
    """The last address is kept with a warning, and forgotten with the object."""
    refresh(whole)
    assert "has lost its address" in refresh(whole | {"status": {}}).err
    assert "192.0.2.11" in repo.read("cluster.yaml")
    refresh(node("other", "192.0.2.99"))
    assert refresh(whole | {"status": {}}).err == ""
    assert "192.0.2.11" not in repo.read("cluster.yaml")


def test_an_error_leaves_the_snapshot_alone(repo, refresh):
    """With --keep-going the object keeps its previous version instead, and is rendered in part once that fails too."""
    refresh(EDGE, NODE, service("apps/web"))
    before, broken = repo.read("cluster.yaml"), declared(backend("web", lookup("apps/absent")))
    refresh(broken, NODE, service("apps/web"), code=1)
    assert "previous version is kept" in refresh(broken, NODE, service("apps/web"), flags=["--keep-going"]).err
    assert repo.read("cluster.yaml") == before
    assert "is left out" in refresh(broken, NODE, flags=["--keep-going"]).err
    assert "keeps its other servers" in repo.run("render").err


def test_a_cluster_object_with_two_faults_keeps_its_previous_version(repo, refresh):
    """It is set aside once, not once for each fault."""
    refresh(service("apps/web"))
    before = repo.read("cluster.yaml")
    result = refresh(service("apps/web", ports={"x": "y"}), flags=["--keep-going"])
    assert result.err.count("previous version is kept") == 2
    assert repo.read("cluster.yaml") == before


@pytest.mark.parametrize("broken", [service("apps/web", ports={"x": 1}), declared(backend("web", balance="x"))])
def test_a_broken_manifest_falls_back_to_the_cluster(repo, refresh, broken):
    """The cluster's sound copy stays in the snapshot and is rendered."""
    repo.write("manifests/a.yaml", broken)
    refresh(EDGE, NODE, service("apps/web"), flags=["--keep-going"])
    assert "The cluster's version is used." in repo.run("render", "--keep-going").err
    assert "<port>30080</port>" in repo.read(WEB)


def test_keep_going_works_with_the_controllers_configuration(repo):
    """A malformed object does not stop the settings from being read out of the inputs."""
    repo.copy("first-run")
    repo.write("bad.yaml", service("apps/web", ports={"x": 1}))
    assert "is left out" in repo.run("render", "-f", "cluster.yaml", "-f", "bad.yaml", "--keep-going").err


def test_keep_going_does_not_pass_over_a_broken_file(repo):
    """Nobody can tell which objects it held."""
    assert "is not valid YAML" in repo.run("render", "--keep-going", "-f", repo.write("a.yaml", "a: ["), code=1).err


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize(
    "definition",
    [
        "stats_password: hunter2",
        "stats_pasword: hunter2",
        "stats_password: [hunter2]",
        "stats_password: {secret: A, value: hunter2}",
        "haproxy_cookie_dynamic_cookie_key: hunter2",
        "# stats_password: hunter2",
        "stats_password: 'hunter2",
        "row: [{parameters: tcp md5sig password, parmvalue: hunter2}]",
    ],
)
def test_a_literal_password_never_reaches_the_snapshot(repo, refresh, definition, enabled):
    """Nor any message, whether or not a plugin reads the ConfigMap."""
    repo.write("pfgitops.yaml", {"snapshot": "cluster.yaml", "plugins": {"haproxy-declarative": {"enabled": enabled}}})
    leaky = EDGE | {"data": {"data": f"resources:\n- type: backend\n  definition:\n    name: a\n    {definition}\n"}}
    refused, kept_going = refresh(leaky, NODE, code=1), refresh(leaky, NODE, flags=["--keep-going"])
    assert "hunter2" not in refused.err + kept_going.err + repo.read("cluster.yaml")


def test_a_named_secret_may_be_in_the_snapshot(repo, refresh):
    """A reference is no password, in a comment or out of one."""
    edge = declared(backend("a", stats_password={"secret": "STATS"}))
    edge["data"]["data"] += "# stats_password: {secret: OLD}\n# password:\n"
    assert refresh(edge).err == ""
    assert "secret: STATS" in repo.read("cluster.yaml")


@pytest.mark.parametrize(
    ("text", "expected"),
    [(b"", "the snapshot is empty"), ("metadata: {annotations: {pfgitops/format: 2}}", "has format '2'")],
)
def test_an_unusable_snapshot_is_not_an_empty_cluster(repo, refresh, text, expected):
    """Rendering from it would delete every entry."""
    repo.write("cluster.yaml", text)
    assert expected in repo.run("render", code=1).err

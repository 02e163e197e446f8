"""Impersonation, and credentials that change while a command runs."""

import pytest

from renderer.cluster.access.kubeconfig import read_document
from renderer.cluster.access.session import Session
from renderer.cluster.api import Api
from renderer.errors import PfgitopsError
from tests.cluster.access.mocks import Cluster, connect, node_names, write
from tests.lab.loopback import wait_until


def test_impersonation_is_sent(prod, tmp_path):
    """Each group and each extra value has a header of its own."""
    extra = {"example.com/team": ["a", "b"]}
    user = {"token": "hunter2", "as": "zoë", "as-uid": "7", "as-groups": ["x", "y, z"], "as-user-extra": extra}
    node_names(connect(tmp_path, prod.kubeconfig(user)))
    assert [pair for pair in prod.requests[0].items() if pair[0].startswith("Impersonate")] == [
        ("Impersonate-User", "zoë".encode().decode("latin-1")),
        ("Impersonate-Uid", "7"),
        ("Impersonate-Group", "x"),
        ("Impersonate-Group", "y, z"),
        ("Impersonate-Extra-example.com%2Fteam", "a"),
        ("Impersonate-Extra-example.com%2Fteam", "b"),
    ]
    with pytest.raises(PfgitopsError, match="need `as`"):
        connect(tmp_path, prod.kubeconfig(user | {"as": ""}))


def test_the_real_api_grants_only_what_the_impersonated_user_has(cluster, tmp_path):
    """An administrator loses the right to list, and a user without the right to impersonate is told so."""
    assert node_names(Api(cluster.kubeconfig, None)) == []
    for path, expected in ((cluster.kubeconfig, "to list nodes"), (cluster.reader_kubeconfig, "to impersonate")):
        document = read_document(path)
        document["users"][0]["user"]["as"] = "nobody"
        with pytest.raises(PfgitopsError, match=f"Allow this user {expected}"):
            node_names(connect(tmp_path, document))


def test_a_rotated_token_is_used_before_the_old_one_is_refused(prod, tmp_path):
    """It may be in a token file, which wins over `token`, or in the kubeconfig itself."""
    write(tmp_path / "token", "hunter2")
    api = connect(tmp_path, prod.kubeconfig({"tokenFile": "token", "token": "stale"}))
    assert node_names(api) == ["prod"]
    prod.token = "second"
    write(tmp_path / "token", "second")
    assert node_names(api) == ["prod"]
    prod.token = "third"
    write(tmp_path / "kubeconfig", prod.kubeconfig())
    assert node_names(api) == ["prod"]
    assert len(prod.requests) == 3


def test_a_context_that_now_names_another_server_is_refused(prod, serve, tmp_path):
    """Many clusters' kubeconfigs use one name. A file that is put right again works again."""
    staging, api = serve(Cluster("staging")), connect(tmp_path, prod.kubeconfig())
    write(tmp_path / "kubeconfig", prod.kubeconfig(cluster={"server": staging.url}))
    with pytest.raises(PfgitopsError, match=f"now names {staging.url} in place of {prod.url}"):
        node_names(api)
    write(tmp_path / "kubeconfig", prod.kubeconfig())
    assert node_names(api) == ["prod"]


def test_a_watch_outlives_its_token_and_stays_with_its_cluster(prod, serve, repo, tmp_path):
    """It renders what joins after the rotation, though the current context has become another."""
    staging, chooser = serve(Cluster("staging")), write(tmp_path / "chooser", "")
    paths = [chooser, write(tmp_path / "prod", prod.kubeconfig()), write(tmp_path / "staging", staging.kubeconfig())]
    repo.write("pfgitops.yaml", {"snapshot": "cluster.yaml"})
    process = repo.start(
        "render", "--live", "--watch", "--settle", "0.05", env={"KUBECONFIG": ":".join(map(str, paths))}
    )
    try:
        wait_until((repo.path / "cluster.yaml").exists, "the first render")
        write(chooser, {"current-context": "staging"})
        prod.token = "rotated"
        write(tmp_path / "prod", prod.kubeconfig())
        prod.nodes = ["prod", "joined"]
        wait_until(lambda: "joined" in repo.read("cluster.yaml"), "the new Node")
    finally:
        process.terminate()
        process.communicate()
    assert not staging.requests


@pytest.mark.parametrize(
    ("user", "header"),
    [
        ({"username": "ann", "password": "hunter2"}, "Basic YW5uOmh1bnRlcjI="),
        ({"auth-provider": {"name": "gcp", "config": {"access-token": "hunter2"}}}, "Bearer hunter2"),
        ({"auth-provider": {"name": "other"}, "token": "hunter2"}, "Bearer hunter2"),
    ],
)
def test_older_kinds_of_login(prod, tmp_path, user, header):
    """A password, and the providers that kubectl once had built in."""
    write(tmp_path / "kubeconfig", prod.kubeconfig(user))
    assert Session(tmp_path / "kubeconfig", None, 5).login().headers["Authorization"] == header

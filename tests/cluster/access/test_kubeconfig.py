"""Which cluster a list of kubeconfigs names."""

import json
import os
from pathlib import Path

import pytest

from renderer.cluster.access.kubeconfig import read_context
from renderer.cluster.api import Api
from renderer.errors import PfgitopsError
from tests.cluster.access.mocks import Cluster, connect, node_names, write
from tests.lab import tls


@pytest.mark.parametrize(
    ("listed", "context", "expected"),
    [
        ("prod:staging", None, "prod"),
        ("staging:prod", None, "staging"),
        ("prod:staging", "staging", "staging"),
        ("blank:prod", None, "prod"),
        ("prod:blank", None, "prod"),
        ("missing::empty:comment:prod:empty:prod", None, "prod"),
        ("chooser:prod:staging", None, "staging"),
        ("prod:namesake", None, "prod"),
        ("namesake:prod", None, "staging"),
    ],
)
def test_the_first_file_wins(prod, serve, tmp_path, monkeypatch, listed, context, expected):
    """It does so for the current context and for each name. Missing and empty files count for nothing."""
    staging = serve(Cluster("staging"))
    files = {
        "prod": prod.kubeconfig(),
        "staging": staging.kubeconfig(),
        "blank": staging.kubeconfig() | {"current-context": ""},
        "chooser": "current-context: staging\nclusters: null\n",
        "namesake": prod.kubeconfig(cluster={"server": staging.url}),
        "empty": "",
        "comment": "# nothing yet\n",
    }
    for name, content in files.items():
        write(tmp_path / name, content)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", listed)
    assert node_names(Api(None, context)) == [expected]


def test_a_relative_path_starts_at_its_own_file(prod, tmp_path, monkeypatch):
    """The cluster and the user may come from different folders."""
    whole = prod.kubeconfig({"tokenFile": "token"}, {"certificate-authority": "ca", "certificate-authority-data": ""})
    users = write(tmp_path / "a" / "config", {"users": whole.pop("users")})
    write(tmp_path / "a" / "token", "hunter2\r\n")
    write(tmp_path / "b" / "ca", tls.authority().cert_pem.bytes().decode())
    monkeypatch.setenv("KUBECONFIG", f"{write(tmp_path / 'b' / 'config', whole)}:{users}")
    assert node_names(Api(None, None)) == ["prod"]


def test_a_kubeconfig_may_be_a_pipe(prod):
    """`--kubeconfig <(…)` can be read only once."""
    reader, writer = os.pipe()
    os.write(writer, json.dumps(prod.kubeconfig()).encode())
    os.close(writer)
    assert node_names(Api(Path(f"/dev/fd/{reader}"), None)) == ["prod"]
    os.close(reader)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "missing or empty: "),
        ("users: []", "no file sets current-context"),
        ("{current-context: prd, contexts: [{name: prod}]}", "no context 'prd'. Did you mean 'prod'?"),
        ("{current-context: a, contexts: [{name: a}, {name: a}]}", "defines the context 'a' more than once"),
        ("users:\n- token: hunter2: x", "kubeconfig:2 is not valid YAML"),
        ("hunter2", "is not a kubeconfig"),
        ("{current-context: a, contexts: hunter2}", "cannot be used"),
    ],
)
def test_an_unusable_kubeconfig_is_named_but_not_quoted(tmp_path, monkeypatch, content, expected):
    """Nor does a pod's own cluster take its place."""
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    with pytest.raises(PfgitopsError) as raised:
        connect(tmp_path, content)
    assert expected in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        ({"insecure-skip-tls-verify": "false"}, "must be true or false, with no quotes"),
        ({"certificate-authority-data": "abc"}, "a certificate or a key is not PEM"),
    ],
)
def test_a_tls_setting_that_kubectl_refuses_is_refused(prod, tmp_path, cluster, expected):
    with pytest.raises(PfgitopsError, match=expected):
        connect(tmp_path, prod.kubeconfig(cluster=cluster))


def test_a_server_s_scheme_may_be_in_capitals_or_left_out(prod, tmp_path):
    """With none it is plain HTTP, as for `kubectl proxy`."""
    assert node_names(connect(tmp_path, prod.kubeconfig(cluster={"server": prod.url.upper()}))) == ["prod"]
    bare = write(tmp_path / "bare", prod.kubeconfig(cluster={"server": "localhost:8001"}))
    assert read_context([bare], None).cluster["server"] == "http://localhost:8001"

"""Credential plugins: what they are told, when they run again, and how they fail."""

import json
import os
import pty
import ssl
import subprocess
import sys

import pytest

from renderer.errors import PfgitopsError
from tests.cluster.access.mocks import Cluster, connect, node_names, write
from tests.lab import tls
from tests.support import ROOT

VERSION = "client.authentication.k8s.io/v1"


def plugin(folder, script, **options):
    write(folder / "plugin", f"#!/bin/sh\ncd {folder}\necho >>runs\n{script}\n").chmod(0o755)
    return {"exec": {"apiVersion": VERSION, "command": "./plugin", "interactiveMode": "Never"} | options}


def answer(folder, **status):
    write(folder / "reply", {"apiVersion": VERSION, "kind": "ExecCredential", "status": status})


@pytest.mark.parametrize(("expiry", "runs"), [(None, 1), ("2999-01-01T00:00:00Z", 1), ("2001-01-01T00:00:00Z", 3)])
def test_a_credential_is_kept_until_it_expires(prod, tmp_path, expiry, runs):
    """Only then does the plugin run for each request."""
    answer(tmp_path, token="hunter2", expirationTimestamp=expiry)
    api = connect(tmp_path, prod.kubeconfig(plugin(tmp_path, "cat reply")))
    assert node_names(api) == node_names(api) == ["prod"]
    assert len((tmp_path / "runs").read_text()) == runs


def test_a_refused_credential_is_fetched_again(prod, tmp_path):
    """A new one is tried at once, and the same one is not."""
    answer(tmp_path, token="hunter2")
    api = connect(tmp_path, prod.kubeconfig(plugin(tmp_path, "cat reply")))
    prod.token = "rotated"
    with pytest.raises(PfgitopsError, match="does not accept the credentials"):
        node_names(api)
    assert len(prod.requests) == 1
    answer(tmp_path, token="rotated")
    assert node_names(api) == ["prod"]


def test_a_plugin_may_give_a_certificate(serve, tmp_path):
    """It is presented to the server, and the plugin is told of the cluster if it asks."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.certificate("127.0.0.1").configure_cert(context)
    tls.authority().configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    prod, mine = serve(Cluster("prod", context)), tls.certificate("me.example.com")
    prod.token = None
    certificate, key = mine.cert_chain_pems[0].bytes().decode(), mine.private_key_pem.bytes().decode()
    answer(tmp_path, clientCertificateData=certificate, clientKeyData=key)
    user = plugin(tmp_path, 'echo "$KUBERNETES_EXEC_INFO" >told; cat reply', provideClusterInfo=True)
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": 7}}]
    assert node_names(connect(tmp_path, prod.kubeconfig(user, {"extensions": extensions}))) == ["prod"]
    assert prod.client["subjectAltName"] == (("DNS", "me.example.com"),)
    told = json.loads((tmp_path / "told").read_text())["spec"]
    assert (told["interactive"], told["cluster"]["server"]) == (False, prod.url)
    assert told["cluster"]["config"] == {"audience": 7}


@pytest.mark.parametrize(
    ("script", "options", "expected"),
    [
        ("echo hunter2; echo expired >&2; exit 3", {}, 'plugin ended with status 3 and said "expired"'),
        ('echo "bad $1" >&2; exit 1', {"args": ["--secret=hunter2"]}, "bad --secret=***"),
        ('echo "bad $KEY" >&2; exit 1', {"env": [{"name": "KEY", "value": "hunter2"}]}, "bad ***"),
        ("echo hunter2", {}, "did not print an ExecCredential"),
        ("""echo '{"apiVersion": "v0", "status": {"token": "hunter2"}}'""", {}, "did not print an ExecCredential"),
        ("read password", {}, "ended with status 1"),
        ("echo waiting >&2; sleep 600", {}, 'did not end within 1 s and said "waiting"'),
        ("", {"command": "./absent", "installHint": "Ask for\nit."}, "No such file or directory. Ask for it."),
    ],
)
def test_a_failing_plugin_is_explained(prod, tmp_path, monkeypatch, script, options, expected):
    """No request is sent, no secret is shown, and nothing waits for ever."""
    monkeypatch.setenv("PFGITOPS_KUBE_TIMEOUT", "1")
    with pytest.raises(PfgitopsError) as raised:
        connect(tmp_path, prod.kubeconfig(plugin(tmp_path, script, **options)))
    assert expected in str(raised.value)
    assert "hunter2" not in str(raised.value)
    assert not prod.requests


def test_on_a_terminal_a_plugin_may_ask(prod, tmp_path):
    """It reads the answer itself, and its failure is still explained."""
    user = plugin(tmp_path, 'read name; echo "no $name" >&2; exit 3', interactiveMode="IfAvailable")
    path = write(tmp_path / "kubeconfig", prod.kubeconfig(user))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"entry\n")
    command = [sys.executable, "-m", "renderer", "snapshot", "--kubeconfig", path]
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=tmp_path, env=env, stdin=terminal, capture_output=True, text=True, check=False)
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == 1
    assert done.stderr.startswith("no entry\n")
    assert "plugin ended with status 3." in done.stderr

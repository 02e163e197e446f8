"""Reading the live API: a real one for the result, and a scripted one on loopback for what goes wrong."""

import base64
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from kubernetes.config import incluster_config
from tenacity import wait_none

from renderer.cluster import api, live
from tests.lab import tls
from tests.objects import node
from tests.support import FIXTURES, ROOT

HANG = object()


def page(*names, token=""):
    return 200, {"metadata": {"continue": token}, "items": [node(name, "192.0.2.11") for name in names]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, reply = urlsplit(self.path), page()
        if url.path == "/api/v1/nodes":
            self.server.queries.append(dict(parse_qsl(url.query)))
            self.server.logins.add(self.headers.get("Authorization", "").lower())
            script = self.server.script
            reply = script.pop(0) if len(script) > 1 else script[0]
        if reply is HANG:
            self.server.finished.wait()
            return
        status, body, headers = (*reply, {})[:3]
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(data)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class ScriptedApi(ThreadingHTTPServer):
    """Answers requests for Nodes from `script`, whose last reply repeats. Every other list is empty."""

    def __init__(self, repo):
        super().__init__(("127.0.0.1", 0), Handler)
        self.socket = tls.server_context("127.0.0.1").wrap_socket(self.socket, server_side=True)
        self.repo, self.script, self.queries, self.logins = repo, [page("a")], [], set()
        self.finished = threading.Event()
        self.authority = tls.authority().cert_pem.bytes()

    def snapshot(self, *script, user=None, cluster=None, flags=(), **options):
        self.script = list(script) or self.script
        trust = {"certificate-authority-data": base64.b64encode(self.authority).decode()}
        kubeconfig = {
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [
                {"name": "a", "cluster": {"server": f"https://127.0.0.1:{self.server_port}"} | trust | (cluster or {})}
            ],
            "users": [{"name": "a", "user": user or {"token": "hunter2"}}],
        }
        path = self.repo.write("kubeconfig", json.dumps(kubeconfig))
        result = self.repo.run("snapshot", "-v", "--kubeconfig", path, *flags, **options)
        assert "hunter2" not in result.out + result.err
        return result


@pytest.fixture
def server(repo, monkeypatch):
    monkeypatch.setattr(api, "BACKOFF", wait_none())
    monkeypatch.setenv("HOME", str(repo.path))
    monkeypatch.setenv("NO_PROXY", "*")
    with ScriptedApi(repo) as started:
        threading.Thread(target=started.serve_forever, args=[0.01], daemon=True).start()
        yield started
        started.finished.set()
        started.shutdown()


def test_the_real_api_gives_what_the_files_give(repo, cluster, monkeypatch):
    """The shipped RBAC is needed and is enough, pages are followed, and the snapshot renders alike offline."""
    monkeypatch.setattr(live, "PAGE_SIZE", 2)
    manifests = FIXTURES / "first-run" / "cluster.yaml"
    cluster.apply(manifests.read_text())
    render = "render", "--live", "--kubeconfig", cluster.reader_kubeconfig
    assert "forbidden. Allow this user to list" in repo.run(*render, code=1).err
    cluster.grant((ROOT / "templates/init/common/rbac.yaml").read_text())

    repo.run(*render)
    repo.run("render", "-f", manifests, "-o", "from-files")
    assert repo.files() == repo.files("from-files")

    repo.write("pfgitops.yaml", {"controller-id": "lab", "snapshot": "cluster.yaml"})
    repo.run(*render, "--check")
    assert not (repo.path / "cluster.yaml").exists()
    assert repo.run(*render).out == "~ cluster.yaml\n4 fragments in rendered: up to date.\n"
    assert repo.run(*render).out == repo.run("render", "--check").out == "4 fragments in rendered: up to date.\n"


def test_only_an_empty_token_ends_a_list(server):
    """An empty page does not, and each request repeats the other parameters."""
    result = server.snapshot(page("a", token="1"), (200, {"metadata": {"continue": "2"}, "items": None}), page("b"))
    assert result.out.count("kind: Node") == 2
    assert server.queries == [{"limit": "500"} | more for more in ({}, {"continue": "1"}, {"continue": "2"})]


def test_an_expired_list_is_begun_again(server):
    """What was read before the 410 is dropped."""
    result = server.snapshot(page("gone", token="1"), (410, {"metadata": {"continue": "2"}}), page("kept"))
    assert ("gone" in result.out, "kept" in result.out, server.queries[-1]) == (False, True, {"limit": "500"})


def test_passing_failures_are_retried_after_the_stated_delay(server, monkeypatch):
    """429, 5xx and a reply that is cut short are tried again."""
    waits = []
    monkeypatch.setattr("tenacity.nap.time.sleep", waits.append)
    failures = (429, {}, {"Retry-After": "7"}), (503, b""), (200, b"{", {"Content-Length": 99})
    assert "kind: Node" in server.snapshot(*failures, page("a")).out
    assert waits == [7, 0, 0]


@pytest.mark.parametrize(
    ("reply", "requests", "expected"),
    [
        ((500, {"message": "etcd is down"}), 5, "HTTP 500: 'etcd is down'"),
        ((401, {}), 1, "does not accept the credentials"),
        ((404, b"none"), 1, "HTTP 404"),
        ((302, b"", {"Location": "/api/v1/nodes"}), 1, "HTTP 302"),
        ((410, {}), 3, "expired 3 times"),
        ((200, b"<html>"), 1, "did not answer with JSON"),
        ((200, {"metadata": {}}), 1, "did not answer with a list"),
        ((200, {"metadata": {}, "items": 1}), 1, "did not answer with a list"),
        ((200, b" " * 2000), 1, "sent more than the limit"),
        (page("a", token="same"), 2, "the same page"),
    ],
)
def test_a_failed_list_is_an_error(server, monkeypatch, reply, requests, expected):
    """It is never an empty list, even with --keep-going, and only what may pass is retried."""
    monkeypatch.setattr(api, "MAX_REPLY_BYTES", 1000)
    result = server.snapshot(reply, flags=["--keep-going"], code=1)
    assert expected in result.err
    assert (result.out, len(server.queries)) == ("", requests)


def test_a_silent_server_times_out(server, monkeypatch):
    """The request is given up, with a message."""
    monkeypatch.setattr(api, "ATTEMPTS", 1)
    assert "timed out" in server.snapshot(HANG, env={"PFGITOPS_KUBE_TIMEOUT": "0.2"}, code=1).err


@pytest.mark.parametrize("text", ["soon", "0", "9" * 30])
def test_a_bad_timeout_is_refused(server, text):
    """The variable is named."""
    assert "PFGITOPS_KUBE_TIMEOUT" in server.snapshot(env={"PFGITOPS_KUBE_TIMEOUT": text}, code=1).err


def test_an_unknown_authority_is_refused(server):
    """No request is sent."""
    server.authority = tls.certificate("other.example.com").cert_chain_pems[0].bytes()
    assert "TLS to https://127.0.0.1" in server.snapshot(code=1).err
    assert not server.queries


def plugin(code):
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", code]}}


def test_an_exec_plugin_gives_the_token(server):
    """Its token is the one sent."""
    reply = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "made"}}
    server.snapshot(user=plugin(f"print({json.dumps(reply)!r})"))
    assert server.logins == {"bearer made"}


def test_a_token_file_may_end_in_a_line_break(server, repo):
    """That is how `kubectl create token > file` leaves it."""
    server.snapshot(user={"tokenFile": str(repo.write("token", "hunter2\n"))})
    assert server.logins == {"bearer hunter2"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"user": plugin("raise SystemExit('please log in')")}, "credential plugin failed"),
        ({"user": {"token": "hunter2\nhunter2"}}, "token holds a line break"),
        ({"flags": ["--context", "absent"]}, "the kubeconfig cannot be used"),
        ({"cluster": {"certificate-authority-data": ["hunter2"]}}, "the kubeconfig cannot be used"),
    ],
)
def test_unusable_credentials_stop_before_any_request(server, options, expected):
    """The message says which part failed, and holds no credential."""
    assert expected in server.snapshot(code=1, **options).err
    assert not server.logins


def test_a_login_in_the_address_is_never_shown(server):
    """Messages name the server without it."""
    address = f"127.0.0.1:{server.server_port}"
    assert f"GET https://{address}/" in server.snapshot(cluster={"server": f"https://me:hunter2@{address}"}).err


def test_inside_a_pod_the_service_account_is_used(server, repo, monkeypatch):
    """With no kubeconfig, the mounted token and authority are."""
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(repo.write("token", "mounted")))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(repo.write("ca.crt", server.authority)))
    pod = {
        "KUBECONFIG": None,
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(server.server_port),
    }
    assert "kind: Node" in repo.run("snapshot", env=pod).out
    assert server.logins == {"bearer mounted"}

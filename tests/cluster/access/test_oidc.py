"""The `oidc` auth provider, against an issuer whose refresh tokens work once."""

import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

import pytest
from ruamel.yaml import YAML

from renderer.cluster.access import oidc
from renderer.cluster.api import Api
from renderer.errors import PfgitopsError
from tests.cluster.access.mocks import JsonHandler, TlsServer, connect, encoded, node_names, write
from tests.lab import tls


def jwt(seconds_left):
    claims = json.dumps({"exp": int(time.time()) + seconds_left}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"


class Issuer(JsonHandler):
    def do_GET(self):  # noqa: N802 - http.server names it
        self.reply(200, {"token_endpoint": f"{self.server.url}/token"})

    def do_POST(self):  # noqa: N802 - http.server names it
        server, form = self.server, dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        server.requests.append(form)
        if server.wants_form and form.get("client_id") != "kubectl":
            self.reply(401, {"error": "invalid_client"})
        elif form["refresh_token"] != server.valid:
            self.reply(400, {"error": "invalid_grant"})
        else:
            server.valid += "-next"
            self.reply(200, {"id_token": server.id_token, "refresh_token": server.valid})


@pytest.fixture
def issuer(serve, prod):
    server = serve(TlsServer(Issuer))
    server.valid, server.wants_form = "hunter2", False
    server.id_token = prod.token = jwt(3600)
    server.settings = {
        "client-id": "kubectl",
        "idp-issuer-url": server.url,
        "idp-certificate-authority-data": encoded(tls.authority().cert_pem),
        "id-token": jwt(-1),
        "refresh-token": "hunter2",
    }
    server.kubeconfig = prod.kubeconfig({"auth-provider": {"name": "oidc", "config": server.settings}})
    return server


def saved(path):
    return YAML().load(path)["users"][0]["user"]["auth-provider"]["config"]


@pytest.mark.parametrize("wants_form", [False, True])
def test_new_tokens_are_saved_in_the_file_that_defines_the_user(issuer, tmp_path, monkeypatch, wants_form):
    """Its comments, its mode and a link to it stay, and other files are not touched."""
    issuer.wants_form = wants_form
    users = write(tmp_path / "users", f"# mine\nusers: {json.dumps(issuer.kubeconfig.pop('users'))}\n")
    users.chmod(0o600)
    (tmp_path / "link").symlink_to(users)
    first = write(tmp_path / "first", issuer.kubeconfig)
    monkeypatch.setenv("KUBECONFIG", f"{first}:{tmp_path / 'link'}")
    assert node_names(Api(None, None)) == ["prod"]
    assert saved(users) == issuer.settings | {"id-token": issuer.id_token, "refresh-token": "hunter2-next"}
    assert (users.read_text()[:7], users.stat().st_mode & 0o777) == ("# mine\n", 0o600)
    assert first.read_text() == json.dumps(issuer.kubeconfig)


def test_runs_at_the_same_time_renew_once(issuer, tmp_path):
    """The later ones take the tokens that the first one saved."""
    path = write(tmp_path / "kubeconfig", issuer.kubeconfig)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: node_names(Api(path, None)), range(4))) == [["prod"]] * 4
    assert len(issuer.requests) == 1


def test_a_token_that_is_still_good_is_not_renewed(issuer, prod, tmp_path):
    """Some issuers' tokens last only a minute."""
    issuer.settings["id-token"] = prod.token = jwt(60)
    assert node_names(connect(tmp_path, issuer.kubeconfig)) == ["prod"]
    assert not issuer.requests


def test_a_refresh_token_is_not_spent_if_the_next_cannot_be_saved(issuer, tmp_path, monkeypatch):
    """So kubectl's login outlives a run on a read-only copy."""

    def refuse(*_, **__):
        raise PfgitopsError("read-only")

    monkeypatch.setattr(oidc, "replace_files", refuse)
    with pytest.raises(PfgitopsError, match="new tokens could not be saved"):
        connect(tmp_path, issuer.kubeconfig)
    assert not issuer.requests


def test_a_refresh_token_is_saved_even_from_a_useless_reply(issuer, tmp_path):
    """The old one has been spent."""
    issuer.id_token = None
    with pytest.raises(PfgitopsError, match="sent no ID token"):
        connect(tmp_path, issuer.kubeconfig)
    assert saved(tmp_path / "kubeconfig")["refresh-token"] == "hunter2-next"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"refresh-token": "hunter2-spent"}, "the issuer answered 'invalid_grant'. Log in again"),
        ({"refresh-token": ""}, "has no refresh token"),
        ({"idp-certificate-authority-data": ""}, "TLS to the issuer failed"),
    ],
)
def test_a_failed_renewal_changes_nothing(issuer, tmp_path, change, expected):
    """The message gives the cause, and no token."""
    issuer.settings.update(change)
    with pytest.raises(PfgitopsError, match=expected) as raised:
        connect(tmp_path, issuer.kubeconfig)
    assert "hunter2" not in str(raised.value)
    assert (tmp_path / "kubeconfig").read_text() == json.dumps(issuer.kubeconfig)

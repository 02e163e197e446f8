"""Certificate authorities as pfSense 2.7.2 makes them."""

import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler

import pytest

from renderer.errors import Problems
from renderer.pusher.applying import probes
from tests.lab.loopback import Listener

OPENSSL = """
[req]
distinguished_name = name
[name]
[authority]
basicConstraints = CA:true
keyUsage = cRLSign, keyCertSign
[server]
subjectAltName = IP:127.0.0.1
"""


@pytest.fixture(autouse=True)
def strict_defaults(monkeypatch):
    """Give every Python the defaults of 3.13."""
    create = ssl.create_default_context

    def create_strict(**options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_strict)


@pytest.fixture
def url(tmp_path):
    """A server that answers 501, and whose authority's basic constraints are not critical."""
    (tmp_path / "openssl.cnf").write_text(OPENSSL)
    for name, signer in (("authority", ""), ("server", "-CA authority.pem -CAkey authority.key")):
        command = (
            "openssl req -x509 -config openssl.cnf -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
            f"-extensions {name} -subj /CN={name} -keyout {name}.key -out {name}.pem {signer}"
        )
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")

    def serve(connection):
        with context.wrap_socket(connection, server_side=True) as stream:
            BaseHTTPRequestHandler(stream, ("127.0.0.1", 0), None)

    listener = Listener(("127.0.0.1", 0), serve)
    yield f"https://127.0.0.1:{listener.address[1]}"
    listener.close()


def test_the_login_accepts_the_authority(repo, url, tmp_path):
    """Only if it is named."""
    env = {"PFSENSE_URL": url, "PFSENSE_PASSWORD": "word"}
    assert "is not trusted" in repo.run("status", env=env, code=1).err
    env["PFSENSE_SSLCAFILE"] = str(tmp_path / "authority.pem")
    assert "is not trusted" not in repo.run("status", env=env, code=1).err


def test_a_probe_accepts_the_authority(url, tmp_path, monkeypatch):
    """The name is still checked."""
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    right, wrong = probes.read_probes([f"{url}/ status=501", f"{url}/ status=501 host=example.com"], Problems())
    assert probes.failures([right], 5, threading.Event()) == []
    assert "mismatch" in probes.failures([wrong], 0.5, threading.Event())[0]

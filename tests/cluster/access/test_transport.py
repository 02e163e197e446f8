"""Certificate authorities and proxies."""

import json
import select
import socket
import ssl
import subprocess
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from renderer.errors import PfgitopsError
from renderer.proxies import proxy_from_environment
from tests.cluster.access.mocks import Cluster, connect, node_names
from tests.lab import tls

OPENSSL = """
printf '[req]\\ndistinguished_name=dn\\n[dn]\\n[ca]\\nbasicConstraints=critical,CA:true\\n' >conf
printf '[leaf]\\nsubjectAltName=DNS:k8s.example.com\\n' >>conf
new='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -config conf'
for ca in ca other; do openssl req -x509 $new -extensions ca -subj /CN=ca -keyout $ca.key -out $ca.pem; done
openssl req $new -subj /CN=k8s -keyout key | openssl x509 -req -CA ca.pem -CAkey ca.key -set_serial 1 \\
    -extfile conf -extensions leaf -out leaf.pem
"""


class Proxy(BaseRequestHandler):
    """A CONNECT and SOCKS 5 proxy, which leads to one mock whatever it is asked for."""

    def handle(self):
        client = self.request
        self.server.greetings.append(client.recv(4096))
        if self.server.greetings[-1].startswith(b"\5"):
            client.sendall(b"\5\2")
            self.server.greetings.append(client.recv(600))
            client.sendall(b"\1\0")
            client.recv(300)
            client.sendall(b"\5\0\0\1" + bytes(6))
        else:
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(self.server.target) as target:
            while data := (sender := select.select([client, target], [], [])[0][0]).recv(65536):
                (target if sender is client else client).sendall(data)


def test_an_authority_needs_no_key_usage(serve, tmp_path):
    """Python 3.13 would refuse it. The chain and the name are still checked."""
    subprocess.run(["sh", "-ec", OPENSSL], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "leaf.pem", tmp_path / "key")
    prod = serve(Cluster("prod", context))
    trust = {"certificate-authority": "ca.pem", "certificate-authority-data": "", "tls-server-name": "k8s.example.com"}
    assert node_names(connect(tmp_path, prod.kubeconfig(cluster=trust))) == ["prod"]
    for fault in (
        {"certificate-authority": "other.pem"},
        {"tls-server-name": "x.example.com"},
        {"tls-server-name": ""},
    ):
        with pytest.raises(PfgitopsError, match="CERTIFICATE_VERIFY_FAILED"):
            node_names(connect(tmp_path, prod.kubeconfig(cluster=trust | fault)))


def test_only_a_true_value_turns_the_check_off(serve, tmp_path, caplog):
    """YAML's `no` is false, and `yes` gets a warning."""
    prod = serve(Cluster("prod", tls.server_context("other.example.com")))
    text = json.dumps(prod.kubeconfig(cluster={"insecure-skip-tls-verify": "?", "certificate-authority-data": ""}))
    with pytest.raises(PfgitopsError, match="CERTIFICATE_VERIFY_FAILED"):
        node_names(connect(tmp_path, text.replace('"?"', "no")))
    assert node_names(connect(tmp_path, text.replace('"?"', "yes"))) == ["prod"]
    assert caplog.text.count("turns off the check") == 1


@pytest.mark.parametrize(("scheme", "login"), [("http", b"Basic bWU6cEBzcw=="), ("socks5", b"\2me\4p@ss")])
def test_proxy_url_is_used_with_its_login(prod, serve, tmp_path, monkeypatch, scheme, login):
    """NO_PROXY has no say in it, and the cluster does not see the login."""
    proxy = serve(ThreadingTCPServer(("127.0.0.1", 0), Proxy))
    proxy.target, proxy.greetings = prod.server_address, []
    monkeypatch.setenv("NO_PROXY", "*")
    url = f"{scheme}://me:p%40ss@127.0.0.1:{proxy.server_address[1]}"
    assert node_names(connect(tmp_path, prod.kubeconfig(cluster={"proxy-url": url}))) == ["prod"]
    assert login in proxy.greetings[-1]
    assert "Proxy-Authorization" not in prod.requests[0]


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_is_down_is_named_without_its_login(prod, tmp_path, scheme):
    """Nor is the cluster then tried directly."""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        api = connect(tmp_path, prod.kubeconfig(cluster={"proxy-url": f"{scheme}://me:hunter2@{address}"}))
        with pytest.raises(PfgitopsError, match=f"through the proxy {scheme}://{address}: .*refused") as raised:
            node_names(api)
    assert "hunter2" not in str(raised.value)
    assert not prod.requests


@pytest.mark.parametrize(
    ("address", "no_proxy", "proxied"),
    [
        ("https://k8s.example.com", "", True),
        ("http://k8s.example.com", "", False),
        ("https://127.0.0.2:6443", "", False),
        ("https://[::1]:6443", "", False),
        ("https://localhost", "", False),
        ("https://192.0.2.1", "*", False),
        ("https://k8s.example.com", "*", False),
        ("https://k8s.example.com", "a, EXAMPLE.com", False),
        ("https://k8s.example.com", "*.example.com", False),
        ("https://k8s.example.com", "ample.com,", True),
        ("https://example.com", ".example.com", True),
        ("https://example.com", "example.com:443", False),
        ("https://example.com:6443", "example.com:443", True),
        ("https://192.0.2.1:6443", "192.0.2.0/24", False),
        ("https://192.0.2.1:6443", "192.0.2.128/25", True),
        ("https://[2001:db8::1]:6443", "[2001:db8::1]:6443", False),
    ],
)
def test_the_proxy_variables_mean_what_they_mean_to_kubectl(monkeypatch, address, no_proxy, proxied):
    """Upper case wins, the scheme may be left out, and ALL_PROXY is not read."""
    variables = {"HTTPS_PROXY": "127.0.0.1:1", "https_proxy": "127.0.0.1:2", "ALL_PROXY": "127.0.0.1:3"}
    for name, value in (variables | {"no_proxy": no_proxy}).items():
        monkeypatch.setenv(name, value)
    assert proxy_from_environment(address) == ("http://127.0.0.1:1" if proxied else "")

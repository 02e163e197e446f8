"""The processes of a Kubernetes control plane: etcd and kube-apiserver on loopback, with no controllers."""

import contextlib
import http.client
import json
import secrets
import socket
import ssl
import subprocess
from pathlib import Path
from typing import Any

from tests.lab import tls
from tests.lab.loopback import wait_until
from tests.lab.programs import require

READER = "reader"


class ApiError(Exception):
    """The API server refused a request."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class ControlPlane:
    """Has a privileged token and a token with no rights."""

    def __init__(self, root: Path) -> None:
        self._programs = {name: require(name) for name in ("etcd", "kube-apiserver")}
        self.root = Path(root).absolute()
        self.root.mkdir(parents=True, exist_ok=True)
        self._port, self._etcd_port, self._peer_port = _free_ports(3)
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self.url = f"https://127.0.0.1:{self._port}"
        self.token, self.reader_token = secrets.token_hex(16), secrets.token_hex(16)
        self.ca_file = self.root / "ca.pem"
        self._write_credentials()
        self._context = ssl.create_default_context(cafile=self.ca_file)
        self.kubeconfig = self._write_kubeconfig("admin", self.token)
        self.reader_kubeconfig = self._write_kubeconfig(READER, self.reader_token)
        try:
            self._start_etcd()
            self._start_apiserver()
        except BaseException:
            self.stop()
            raise

    def request(self, method: str, path: str, body: object = None, token: str | None = None) -> Any:
        """Return the decoded answer, or raise ApiError. A PATCH is a merge patch."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {token or self.token}", "Content-Type": kind}
        content = None if body is None else json.dumps(body, default=lambda time: f"{time:%Y-%m-%dT%H:%M:%SZ}")
        connection = http.client.HTTPSConnection("127.0.0.1", self._port, context=self._context, timeout=30)
        with contextlib.closing(connection):
            connection.request(method, path, content, headers)
            response = connection.getresponse()
            answer = response.read().decode()
        if response.status >= http.HTTPStatus.BAD_REQUEST:
            raise ApiError(response.status, f"{method} {path}: {answer}")
        return json.loads(answer) if "json" in response.getheader("Content-Type", "") else answer

    def restart_apiserver(self) -> None:
        """Kill the API server, and start it again on the same port and data."""
        self._end("kube-apiserver")
        self._start_apiserver()

    def stop(self) -> None:
        """End both processes."""
        for name in reversed(list(self._processes)):
            self._end(name)

    def _end(self, name: str) -> None:
        process = self._processes.pop(name)
        process.kill()
        process.wait()

    def _spawn(self, name: str, flags: dict[str, object]) -> None:
        command = [self._programs[name], *(f"--{flag}={value}" for flag, value in flags.items())]
        with (self.root / f"{name}.log").open("ab") as log:
            self._processes[name] = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=self.root, env={}, start_new_session=True
            )

    def _start_etcd(self) -> None:
        client, peer = f"http://127.0.0.1:{self._etcd_port}", f"http://127.0.0.1:{self._peer_port}"
        flags: dict[str, object] = {"data-dir": "etcd", "initial-cluster": f"default={peer}"}
        flags |= {"listen-client-urls": client, "advertise-client-urls": client}
        flags |= {"listen-peer-urls": peer, "initial-advertise-peer-urls": peer}
        self._spawn("etcd", {**flags, "heartbeat-interval": 20, "election-timeout": 100, "unsafe-no-fsync": "true"})

    def _start_apiserver(self) -> None:
        flags: dict[str, object] = {
            "etcd-servers": f"http://127.0.0.1:{self._etcd_port}",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self._port,
            "tls-cert-file": "server.pem",
            "tls-private-key-file": "server.key",
            "token-auth-file": "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-key-file": "server.key",
            "service-account-signing-key-file": "server.key",
            "service-account-issuer": self.url,
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.96.0.0/16,fd00:96::/112",
            # Webhooks would make it dial the addresses in a test's objects.
            "disable-admission-plugins": "MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
        }
        self._spawn("kube-apiserver", flags)
        wait_until(self._ready, "kube-apiserver", timeout=120, interval=0.1)

    def _ready(self) -> bool:
        for name, process in self._processes.items():
            if process.poll() is not None:
                raise RuntimeError(f"{name} ended: {(self.root / f'{name}.log').read_text()[-2000:]}")
        try:
            self.request("GET", "/readyz")
            self.request("GET", "/api/v1/namespaces/default/services/kubernetes")
        except (OSError, ApiError):
            return False
        return True

    def _write_credentials(self) -> None:
        issued = tls.certificate("kube-apiserver", "127.0.0.1")
        self.ca_file.write_bytes(tls.authority().cert_pem.bytes())
        (self.root / "server.pem").write_bytes(issued.cert_chain_pems[0].bytes())
        (self.root / "server.key").write_bytes(issued.private_key_pem.bytes())
        (self.root / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n{self.reader_token},{READER},2\n")

    def _write_kubeconfig(self, user: str, token: str) -> Path:
        content = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": {"server": self.url, "certificate-authority": str(self.ca_file)}}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": user}}],
            "current-context": "lab",
        }
        path = self.root / f"{user}.kubeconfig"
        path.write_text(json.dumps(content, indent=2))
        return path


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]

"""Servers on loopback, and a home folder with no kubeconfig."""

import os
import threading

import pytest
from tenacity import wait_none

from renderer.cluster import api
from tests.cluster.access.mocks import Cluster


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    """Keep this machine's kubeconfig and proxies away."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(api, "BACKOFF", wait_none())
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def serve():
    """Start a server, which stops with the test."""
    servers = []

    def start(server):
        server.daemon_threads, server.handle_error = True, lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def prod(serve):
    """A cluster whose one Node is named prod."""
    return serve(Cluster("prod"))

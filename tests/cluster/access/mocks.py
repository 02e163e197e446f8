"""A small API server that checks a token, and kubeconfigs for it."""

import base64
import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from renderer.cluster.api import Api
from tests.lab import tls
from tests.objects import node


class JsonHandler(BaseHTTPRequestHandler):
    def reply(self, status, body):
        data = json.dumps(body).encode() + b"\n"
        self.send_response(status)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class ClusterHandler(JsonHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.headers)
        server.client = self.connection.getpeercert()
        nodes = [node(name, f"192.0.2.{11 + index}") for index, name in enumerate(server.nodes)]
        items = nodes if self.path.startswith("/api/v1/nodes") else []
        if self.headers.get("Authorization") != (server.token and f"Bearer {server.token}"):
            self.reply(401, {})
        elif "watch=" in self.path:
            time.sleep(0.05)
            raw = (items or [{"metadata": {}}])[-1]
            raw["metadata"]["resourceVersion"] = "1"
            self.reply(200, {"type": "ADDED" if items else "BOOKMARK", "object": raw})
        else:
            self.reply(200, {"metadata": {}, "items": items})


class TlsServer(ThreadingHTTPServer):
    def __init__(self, handler, context=None):
        super().__init__(("127.0.0.1", 0), handler)
        self.socket = (context or tls.server_context("127.0.0.1")).wrap_socket(self.socket, server_side=True)
        self.url, self.requests = f"https://127.0.0.1:{self.server_port}", []


class Cluster(TlsServer):
    def __init__(self, name, context=None):
        super().__init__(ClusterHandler, context)
        self.name, self.nodes, self.token = name, [name], "hunter2"

    def kubeconfig(self, user=None, cluster=None):
        entry = {"server": self.url, "certificate-authority-data": encoded(tls.authority().cert_pem)} | (cluster or {})
        return {
            "current-context": self.name,
            "contexts": [{"name": self.name, "context": {"cluster": self.name, "user": self.name}}],
            "clusters": [{"name": self.name, "cluster": entry}],
            "users": [{"name": self.name, "user": user or {"token": self.token}}],
        }


def encoded(pem):
    return base64.b64encode(pem.bytes()).decode()


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    staged = path.with_suffix(".new")
    staged.write_text(content if isinstance(content, str) else json.dumps(content))
    return staged.replace(path)


def connect(folder, kubeconfig):
    return Api(write(folder / "kubeconfig", kubeconfig), None)


def node_names(api):
    return [item["metadata"]["name"] for item in api.get("/api/v1/nodes", {})["items"]]

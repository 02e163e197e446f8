"""A stand-in for the few calls of GitHub's API that the workflows make, over a local bare repository."""

import json
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

REPOSITORY = "team/firewall"
TOKEN = "made-up-token"
BOT = {"login": "github-actions[bot]"}


class Forge(HTTPServer):
    """`writes` lists the calls that changed something; `permissions` are those of the running job."""

    def __init__(self, remote):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.remote, self.url = remote, f"http://127.0.0.1:{self.server_port}"
        self.pulls, self.comments, self.dispatched, self.writes = [], [], [], []
        self.permissions, self.protected = {}, False
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", remote], check=True)

    def git(self, *arguments):
        return subprocess.check_output(["git", "--git-dir", self.remote, *arguments], text=True).strip()

    @property
    def open_pulls(self):
        return [pull for pull in self.pulls if pull["state"] == "open"]

    def merge_commit(self, pull):
        """The branches here never diverge, so the merge has the head's tree."""
        head = pull["head"]
        return self.git("commit-tree", "-p", pull["base"], "-p", head, "-m", "Merge", f"{head}^{{tree}}")

    def merge(self, pull):
        self.git("update-ref", "refs/heads/main", self.merge_commit(pull))
        pull["state"] = "merged"

    def read(self, path, query):
        if path == ["pulls"]:
            return [
                pull
                for pull in self.pulls
                if (pull["state"], f"team:{pull['head']}") == (query["state"], query["head"])
            ]
        size, page = int(query["per_page"]), int(query["page"])
        return [each for each in self.comments if each["number"] == int(path[1])][size * (page - 1) : size * page]

    def write(self, method, path, body):
        """Gives the permission that the call needs, and a function that carries it out."""
        match method, *path:
            case "POST", "pulls":
                pull = body | {"number": len(self.pulls) + 1, "state": "open"}
                return "pull-requests", lambda: self.pulls.append(pull) or pull
            case "PATCH", "pulls", number:
                return "pull-requests", lambda: self.pulls[int(number) - 1].update(body)
            case "PUT", "pulls", number, "merge":
                pull = self.pulls[int(number) - 1]
                allowed = not self.protected and body["sha"] == self.git("rev-parse", pull["head"])
                return allowed and "contents", lambda: self.merge(pull)
            case "POST", "issues", number, "comments":
                comment = body | {"number": int(number), "id": len(self.comments), "user": BOT}
                return "pull-requests", lambda: self.comments.append(comment)
            case "PATCH", "issues", "comments", index:
                return "pull-requests", lambda: self.comments[int(index)].update(body)
        assert (method, *path[:2], path[3]) == ("POST", "actions", "workflows", "dispatches")
        return "actions", lambda: self.dispatched.append((path[2], body["ref"]))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        forge, url = self.server, urlsplit(self.path)
        path = url.path.removeprefix(f"/repos/{REPOSITORY}/").split("/")
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.reply(401)
        if self.command == "GET":
            return self.reply(200, forge.read(path, dict(parse_qsl(url.query))))
        needed, action = forge.write(
            self.command, path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        )
        if forge.permissions.get(needed) != "write":
            return self.reply(403)
        forge.writes.append(self.command)
        return self.reply(200, action())

    do_POST = do_PATCH = do_PUT = do_GET  # noqa: N815 - the base class's names

    def reply(self, status, body=None):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body or []).encode())

    def log_message(self, *_):
        pass

"""Stand-ins for GitHub and GitLab on loopback: the calls that pfgitops makes, and git over HTTP on a bare repository.

They are written from general knowledge of the two APIs, and were compared with neither the services nor their docs.
"""

import base64
import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

REPOSITORY = "team/firewall"
TOKEN = "made-up-token"
PAGE_SIZE = 2  # less than is asked for, so that a short page is not the last


class RefusalError(Exception):
    """Has an HTTP status and a message."""


class Mock(ThreadingHTTPServer):
    """`writes` lists the calls that changed something. `canned` holds (status, headers, text) for the next calls."""

    def __init__(self, remote):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.remote, self.url = remote, f"http://127.0.0.1:{self.server_port}"
        self.requests, self.comments, self.statuses, self.dispatched = [], [], [], []
        self.calls, self.writes, self.canned = [], [], []
        self.permissions, self.protected = None, False
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", remote], check=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def git(self, *arguments):
        identity = ["-c", "user.name=Forge", "-c", "user.email=forge@example.com"]
        return subprocess.check_output(["git", *identity, "--git-dir", self.remote, *arguments], text=True).strip()

    @property
    def open_requests(self):
        return [request for request in self.requests if request["state"] == "open"]

    def add_request(self, branch, base="main", title="Mine", body="", author=None, fork=False):
        request = {"number": len(self.requests) + 1, "state": "open", "branch": branch, "base": base, "fork": fork}
        self.requests.append(request | {"title": title, "body": body, "author": author or self.user})
        return self.requests[-1]

    def add_comment(self, number, body, author=None):
        comment = {"id": len(self.comments) + 1, "number": int(number), "body": body, "author": author or self.user}
        self.comments.append(comment)

    def head(self, request):
        return self.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{request['branch']}")

    def merge(self, request, commit=None):
        """Squash. The branches here never diverge, so the result has the head's tree."""
        if self.protected:
            raise RefusalError(405, "At least 1 approving review is required")
        if commit not in (None, self.head(request)):
            raise RefusalError(409, "Head branch was modified")
        squashed = self.git("commit-tree", "-p", request["base"], "-m", "Merge", f"{request['branch']}^{{tree}}")
        self.git("update-ref", f"refs/heads/{request['base']}", squashed)
        request["state"] = "merged"

    def need(self, permission):
        if self.permissions is not None and self.permissions.get(permission) != "write":
            raise RefusalError(403, "Resource not accessible by integration")


class GitHub(Mock):
    """The token is a job's, with these `permissions` (None for all), unless `user` is set to a person's name."""

    user, prefix = "github-actions[bot]", f"/api/v3/repos/{REPOSITORY}/"

    @property
    def env(self):
        addresses = {"GITHUB_SERVER_URL": self.url, "GITHUB_API_URL": f"{self.url}/api/v3"}
        return addresses | {"GITHUB_REPOSITORY": REPOSITORY, "GITHUB_REF_NAME": "main", "GITHUB_TOKEN": TOKEN}

    def account(self):
        if self.user.endswith("[bot]"):
            raise RefusalError(403, "Resource not accessible by integration")
        return {"login": self.user}

    def show(self, request):
        head = {"ref": request["branch"], "sha": self.head(request), "repo": {"id": 1 + request["fork"]}}
        ends = {"head": head, "base": {"ref": request["base"], "repo": {"id": 1}}}
        return request | ends | {"user": {"login": request["author"]}, "mergeable": True}

    def read(self, path, query):
        match path:
            case ["pulls"]:
                return [self.show(each) for each in self.open_requests if query["head"] == f"team:{each['branch']}"]
            case "pulls", number:
                return self.show(self.requests[int(number) - 1])
            case "issues", number, "comments":
                return [c | {"user": {"login": c["author"]}} for c in self.comments if c["number"] == int(number)]
        raise RefusalError(404, "Not Found")

    def write(self, method, path, body):
        needs = {"merge": "contents", "dispatches": "actions"}
        self.need("statuses" if path[0] == "statuses" else needs.get(path[-1], "pull-requests"))
        if len(body.get("body", "")) > 65_536 or len(body.get("description", "")) > 140:
            raise RefusalError(422, "Validation Failed")
        match method, *path:
            case "POST", "pulls":
                return self.add_request(body["head"], body["base"], body["title"], body["body"])
            case "PATCH", "pulls", number:
                self.requests[int(number) - 1].update(body)
            case "PUT", "pulls", number, "merge":
                self.merge(self.requests[int(number) - 1], body["sha"])
            case "POST", "issues", number, "comments":
                self.add_comment(number, body["body"])
            case "PATCH", "issues", "comments", index:
                self.comments[int(index) - 1].update(body)
            case "POST", "statuses", commit:
                self.statuses.append(body | {"commit": commit})
            case "POST", "actions", "workflows", workflow, "dispatches":
                self.dispatched.append((workflow, body["ref"]))
            case _:
                raise RefusalError(404, "Not Found")
        return {}


class GitLab(Mock):
    """`quick_actions` lists the commands in notes and descriptions. Unlike GitLab, it also finds those in code."""

    user, prefix = "project_1_bot", "/api/v4/projects/team%2Ffirewall/"

    @property
    def env(self):
        addresses = {"GITLAB_CI": "true", "CI_SERVER_URL": self.url, "CI_API_V4_URL": f"{self.url}/api/v4"}
        return addresses | {"CI_PROJECT_PATH": REPOSITORY, "CI_COMMIT_BRANCH": "main", "GITLAB_TOKEN": TOKEN}

    @property
    def quick_actions(self):
        texts = (each["body"].replace("\r", "").strip() for each in (*self.requests, *self.comments))
        return [command for text in texts for command in re.findall(r"^/\w+", text, re.MULTILINE)]

    def account(self):
        return {"username": self.user}

    def show(self, request):
        text = {"iid": request["number"], "title": request["title"], "description": request["body"] or None}
        ends = {"source_project_id": 1 + request["fork"], "target_project_id": 1, "target_branch": request["base"]}
        state = {"sha": self.head(request), "detailed_merge_status": "mergeable"}
        return text | ends | state | {"author": {"username": request["author"]}}

    def read(self, path, query):
        match path:
            case ["merge_requests"]:
                return [self.show(each) for each in self.open_requests if query["source_branch"] == each["branch"]]
            case "merge_requests", number:
                return self.show(self.requests[int(number) - 1])
            case "merge_requests", number, "notes":
                return [c | {"author": {"username": c["author"]}} for c in self.comments if c["number"] == int(number)]
        raise RefusalError(404, "404 Not Found")

    def write(self, method, path, body):
        match method, *path:
            case "POST", "merge_requests":
                ends = body["source_branch"], body["target_branch"]
                return self.show(self.add_request(*ends, body["title"], body["description"]))
            case "PUT", "merge_requests", number:
                closed = body.get("state_event") == "close"
                self.requests[int(number) - 1].update({"state": "closed"} if closed else {"body": body["description"]})
            case "PUT", "merge_requests", number, "merge" if body.keys() == {"sha", "squash"}:
                self.merge(self.requests[int(number) - 1], body["sha"])
            case "POST", "merge_requests", number, "notes":
                self.add_comment(number, body["body"])
            case "PUT", "merge_requests", _, "notes", index:
                self.comments[int(index) - 1].update(body)
            case "POST", "statuses", commit if body["state"] in ("pending", "running", "success", "failed"):
                status = body | {"commit": commit, "context": body["name"]}
                if body["state"] == "pending" and self.statuses[-1:] == [status]:
                    raise RefusalError(400, "Cannot transition status via :enqueue from :pending")
                self.statuses.append(status)
            case _:
                raise RefusalError(400, "400 Bad request")
        return {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        forge, url = self.server, urlsplit(self.path)
        content = self.rfile.read(int(self.headers["Content-Length"] or 0))
        forge.calls.append(f"{self.command} {self.path}")
        try:
            if forge.canned:
                status, headers, text = forge.canned.pop(0)
                self.reply(status, headers, text.encode())
            elif url.path.startswith(f"/{REPOSITORY}.git/"):
                self.serve_git(url, content)
            else:
                self.serve_api(url, content)
        except RefusalError as refusal:
            self.reply(refusal.args[0], {}, json.dumps({"message": refusal.args[1]}).encode())

    do_POST = do_PATCH = do_PUT = do_GET  # noqa: N815 - the base class's names

    def serve_api(self, url, content):
        forge, query, headers = self.server, dict(parse_qsl(url.query)), {}
        path = url.path.removeprefix(forge.prefix).split("/")
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            raise RefusalError(401, "Bad credentials")
        if path[-1] == "user":
            answer = forge.account()
        elif self.command == "GET":
            answer = forge.read(path, query)
        else:
            answer = forge.write(self.command, path, json.loads(content))
            forge.writes.append(self.command)
        if isinstance(answer, list):
            end = int(query.get("page", 1)) * PAGE_SIZE
            if end < len(answer):
                headers["Link"] = f'<{forge.url}{url.path}?page={int(query["page"]) + 1}>; rel="next"'
            answer = answer[end - PAGE_SIZE : end]
        self.reply(200, headers, json.dumps(answer).encode())

    def serve_git(self, url, content):
        logins = [base64.b64decode(each.split()[-1]).decode() for each in self.headers.get_all("Authorization", [])]
        if [login.partition(":")[2] for login in logins] != [TOKEN]:
            raise RefusalError(401, "Bad credentials")
        if "receive-pack" in self.path:
            self.server.need("contents")
        env = {"PATH": os.environ["PATH"], "GIT_HTTP_EXPORT_ALL": "1", "GIT_PROJECT_ROOT": str(self.server.remote)}
        env |= {"PATH_INFO": url.path.partition(".git")[2], "QUERY_STRING": url.query, "REMOTE_USER": "bot"}
        env |= {"REQUEST_METHOD": self.command, "CONTENT_TYPE": self.headers["Content-Type"] or ""}
        env |= {"HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or ""}
        output = subprocess.run(["git", "http-backend"], input=content, env=env, capture_output=True, check=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        self.reply(200, dict(line.split(": ", 1) for line in head.decode().splitlines()), body)

    def reply(self, status, headers, content):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass

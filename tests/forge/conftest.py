"""A clone whose forge is the real Gitea or a mock, and what a person does there."""

import pytest
from tenacity import wait_none

from renderer.forge import api
from tests.forge import mocks
from tests.lab.loopback import wait_until
from tests.objects import backend, declared, lookup, node, service

BRANCH = "pfgitops/refresh"
SETTINGS = {"snapshot": "state/live.yaml", "plugins": {"haproxy-declarative": {"enabled": True}}}


class Site:
    """`repo` is rendered from a snapshot, at a path of its own, and pushed to main."""

    def __init__(self, repo, remote, env):
        self.repo, self.env = repo, env
        self.observe(1)
        repo.publish(declared(backend("web", lookup("apps/web"))), settings=SETTINGS)
        repo.git("remote", "add", "origin", str(remote))
        repo.git("push", "-q", "origin", "main")

    def observe(self, nodes, *others):
        workers = [node(f"worker-{n}", f"192.0.2.{n}") for n in range(1, nodes + 1)]
        self.repo.write(SETTINGS["snapshot"], service("apps/web"), *workers, *others)

    def refresh(self, nodes, *flags, others=(), code=0):
        self.observe(nodes, *others)
        self.repo.run("render")
        return self.forge("propose", *flags, code=code)

    def forge(self, *arguments, env=None, **options):
        return self.repo.run("forge", *arguments, env=self.env | (env or {}), **options)

    def head(self, branch=BRANCH):
        return self.repo.git("ls-remote", "origin", f"refs/heads/{branch}").partition("\t")[0]

    def push_by_hand(self, branch, parent="HEAD"):
        commit = self.repo.git("commit-tree", "-p", parent, "-m", "By hand", f"{parent}^{{tree}}")
        self.repo.git("push", "-q", "origin", f"{commit}:refs/heads/{branch}")
        return commit


class MockSite(Site):
    def __init__(self, repo, mock):
        self.mock = mock
        super().__init__(repo, mock.remote, mock.env)

    def requests(self):
        return [(each["state"], each["body"]) for each in self.mock.requests]

    def comments(self, number):
        return [each["body"] for each in self.mock.comments if each["number"] == number]

    def statuses(self, commit):
        return [(each["context"], each["state"]) for each in self.mock.statuses if each["commit"] == commit]

    def open_by_hand(self, branch, body):
        return self.mock.add_request(branch, body=body, author="alice")["number"]

    def open_from_fork(self, body):
        self.mock.add_request(BRANCH, body=body, fork=True)

    def comment_by_hand(self, number, body):
        self.mock.add_comment(number, body, "alice")

    def protect(self, on):
        self.mock.protected = on


class GiteaSite(Site):
    """Outside a job, so the clone's remote says where the forge is."""

    def __init__(self, repo, gitea, owner, bot):
        self.gitea, self.owner, self.bot, self.name = gitea, owner, bot, gitea.repository(owner, bot)
        env = {"PFGITOPS_FORGE": "gitea", "PFGITOPS_FORGE_TOKEN": bot.token}
        super().__init__(repo, gitea.remote(owner, self.name), env)

    def ask(self, method, path, body=None, user=None):
        return self.gitea.request(user or self.owner, method, f"repos/{self.name}/{path}", body)

    def requests(self):
        pulls = sorted(self.ask("GET", "pulls?state=all"), key=lambda pull: pull["number"])
        return [("merged" if each["merged"] else each["state"], each["body"]) for each in pulls]

    def comments(self, number):
        return [each["body"] for each in self.ask("GET", f"issues/{number}/comments")]

    def statuses(self, commit):
        found = sorted(self.ask("GET", f"statuses/{commit}"), key=lambda status: status["id"])
        return [(each["context"], each["status"]) for each in found]

    def open_by_hand(self, branch, body):
        wait_until(lambda: branch in [each["name"] for each in self.ask("GET", "branches") or ()], branch, 30, 0.1)
        return self.ask("POST", "pulls", {"head": branch, "base": "main", "title": "Mine", "body": body})["number"]

    def open_from_fork(self, body):
        """By the token's own account, so that only the repository tells it apart."""
        fork = self.ask("POST", "forks", {}, self.bot)["full_name"]
        self.gitea.request(self.bot, "POST", f"repos/{fork}/contents/a", {"content": "YQ==", "new_branch": BRANCH})
        pull = {"head": f"{self.bot.name}:{BRANCH}", "base": "main", "title": "Follow the cluster", "body": body}
        self.ask("POST", "pulls", pull, self.bot)

    def comment_by_hand(self, number, body):
        self.ask("POST", f"issues/{number}/comments", {"body": body})

    def protect(self, on):
        if on:
            self.ask("POST", "branch_protections", {"rule_name": "main", "required_approvals": 1})
        else:
            self.ask("DELETE", "branch_protections/main")


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(api, "BACKOFF", wait_none())
    for name in ("GITLAB_CI", "GITLAB_TOKEN", "GITEA_TOKEN", "CI_COMMIT_BRANCH", "CI_MERGE_REQUEST_IID"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def hub(tmp_path):
    with mocks.GitHub(tmp_path / "hub.git") as mock:
        yield mock


@pytest.fixture
def lab(tmp_path):
    with mocks.GitLab(tmp_path / "lab.git") as mock:
        yield mock


@pytest.fixture(scope="session")
def accounts(gitea):
    return gitea.user("owner"), gitea.user("bot")


@pytest.fixture(
    params=["hub", "lab", pytest.param("gitea", marks=[pytest.mark.lab, pytest.mark.xdist_group("cluster")])]
)
def site(request, repo):
    """Run the test on each forge."""
    server = request.getfixturevalue(request.param)
    if request.param == "gitea":
        return GiteaSite(repo, server, *request.getfixturevalue("accounts"))
    return MockSite(repo, server)


@pytest.fixture
def hub_site(repo, hub):
    return MockSite(repo, hub)

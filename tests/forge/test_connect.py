"""Which forge the variables and the remote name. The addresses here are only read, never called."""

import json
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from renderer.errors import PfgitopsError
from renderer.forge import job
from renderer.forge.connect import connect
from tests.lab.loopback import wait_until

GITEA = {"PFGITOPS_FORGE": "Gitea"}


@pytest.fixture
def connect_with(monkeypatch):
    def run(remote, env):
        with monkeypatch.context() as inside:
            for name, value in ({"PFGITOPS_FORGE_TOKEN": "secret\n"} | env).items():
                inside.setenv(name, value)
            forge = connect(remote)
        return f"{type(forge).__name__} {forge.api.url} {forge.repository} {forge.api.token}"

    return run


def test_a_remote_names_its_forge(connect_with):
    folder = GITEA | {"PFGITOPS_FORGE_URL": "https://example.com/git/"}
    for remote, env, expected in [
        ("git@github.com:a/b.git", {}, "GitHub https://api.github.com a/b"),
        ("https://me:pw@gitlab.com/a/b/c.git/", {}, "GitLab https://gitlab.com/api/v4 a/b/c"),
        ("ssh://git@example.com:2222/a/b", GITEA, "Gitea https://example.com/api/v1 a/b"),
        ("http://[2001:db8::1]:3000/a/b", GITEA, "Gitea http://[2001:db8::1]:3000/api/v1 a/b"),
        ("example.com:a/b", {"PFGITOPS_FORGE": "github"}, "GitHub https://example.com/api/v3 a/b"),
        ("https://example.com/git/a/b.git", folder, "Gitea https://example.com/git/api/v1 a/b"),
        ("/srv/b.git", folder | {"PFGITOPS_FORGE_REPOSITORY": "a/b"}, "Gitea https://example.com/git/api/v1 a/b"),
    ]:
        assert connect_with(remote, env) == f"{expected} secret"


def test_what_is_missing_is_named_without_any_secret(connect_with):
    gitlab = {"GITLAB_CI": "true", "CI_PROJECT_PATH": "a/b", "CI_JOB_TOKEN": "secret", "PFGITOPS_FORGE_TOKEN": ""}
    gitlab |= {"CI_SERVER_URL": "https://example.com", "CI_API_V4_URL": "https://example.com/api/v4"}
    for remote, env, said in [
        ("https://me:secret@example.com/a/b", {}, "at example.com is not known"),
        ("https://example.com/a/b", {"PFGITOPS_FORGE": "gogs"}, "'gogs' is not a known forge"),
        ("https://me:secret@example.com:port/a/b", GITEA, "set PFGITOPS_FORGE_URL"),
        ("/srv/b.git", GITEA | {"PFGITOPS_FORGE_URL": "https://me:secret@example.com"}, "with no login"),
        ("/srv/b.git", GITEA | {"PFGITOPS_FORGE_URL": "https://example.com"}, "Set PFGITOPS_FORGE_REPOSITORY"),
        ("https://example.com/a/b", {"PFGITOPS_FORGE_TOKEN": "secret\nsecret"}, "holds a blank"),
        ("", gitlab, "no token is given. Set PFGITOPS_FORGE_TOKEN or GITLAB_TOKEN"),
    ]:
        with pytest.raises(PfgitopsError, match=said) as error:
            connect_with(remote, env)
        assert "secret" not in str(error.value)


def test_a_job_names_its_request(monkeypatch, tmp_path):
    (tmp_path / "event").write_text('{"pull_request": {"number": 1}}')
    found = {"GITHUB_EVENT_PATH": tmp_path / "event", "GITHUB_REF": "refs/pull/2/head", "CI_MERGE_REQUEST_IID": 3}
    for number, (name, value) in enumerate(found.items(), 1):
        monkeypatch.setenv(name, str(value))
        assert job.request_number() == number


@pytest.mark.lab
@pytest.mark.xdist_group("cluster")
def test_the_token_of_a_real_gitea_job_keeps_one_comment(gitea, accounts, repo):
    """The test takes a runner's place, to be handed the job."""
    owner, name = accounts[0], gitea.repository(accounts[0])

    def as_runner(call, body, **headers):
        url = f"{gitea.url}/api/actions/runner.v1.RunnerService/{call}"
        headers["Content-Type"] = "application/json"
        with build_opener(ProxyHandler({})).open(Request(url, json.dumps(body).encode(), headers)) as answer:
            return json.load(answer)

    repo.write(".gitea/workflows/a.yml", "{on: [push], jobs: {a: {runs-on: lab, steps: [{run: ls}]}}}")
    repo.commit()
    repo.git("push", "-q", gitea.remote(owner, name), "main")
    gitea.request(owner, "POST", f"repos/{name}/issues", {"title": "Comments are alike on an issue"})
    token = gitea.request(owner, "POST", f"repos/{name}/actions/runners/registration-token")["token"]
    runner = as_runner("Register", {"name": "lab", "token": token, "labels": ["lab"]})["runner"]
    login, task = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}, {}
    wait_until(lambda: task.update(as_runner("FetchTask", {}, **login).get("task", {})) or task, "a job", 30, 0.1)
    env = {f"GITHUB_{key.upper()}": task["context"][key] for key in ("server_url", "api_url", "repository", "token")}

    for text in ("One", "Two"):
        repo.run("forge", "comment", "-", "--number", 1, stdin=text, env=env)
    (comment,) = gitea.request(owner, "GET", f"repos/{name}/issues/1/comments")
    assert (comment["user"]["login"], comment["body"][-3:]) == ("gitea-actions", "Two")

"""What is proposed and merged. That does not depend on the forge, so GitHub's mock stands for all three."""

import subprocess

from renderer.forge.clone import Clone
from tests.forge.conftest import BRANCH, SETTINGS, MockSite
from tests.forge.mocks import TOKEN
from tests.objects import backend, declared, frontend, lookup, service
from tests.support import Repo

UNUSED = service("apps/unused")
OLD_BOT = "41898282+github-actions[bot]@users.noreply.github.com"


def test_a_scheduled_run_passes_over_the_snapshot_and_pushes_nothing_twice(hub_site, hub, tmp_path):
    site = hub_site
    site.repo.write("kubeconfig", "a stray file")
    site.env |= {"GITHUB_EVENT_NAME": "schedule", "GITHUB_OUTPUT": str(tmp_path / "out")}
    site.env |= {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    assert site.refresh(1, others=[UNUSED]).out == "Nothing to propose.\n"
    assert "class is none" in site.forge("propose", "--manual").out
    assert hub.git("diff", "--name-only", "main", BRANCH) == SETTINGS["snapshot"]
    assert "stays open" in site.forge("propose").out

    site.refresh(2)
    first, writes = site.head(), len(hub.writes)
    assert "Kept" in site.refresh(2, others=[UNUSED]).out
    assert (site.head(), len(hub.writes)) == (first, writes)
    assert (tmp_path / "out").read_text().endswith(f"number=1\ncommit={first}\nclass=routine\n")
    assert "192.0.2.2" in (tmp_path / "summary").read_text()
    assert "Closed" in site.refresh(1, others=[UNUSED]).out


def test_a_breach_is_proposed_but_not_merged(hub_site, hub):
    settings = SETTINGS | {"assert": [{"from": "internet", "never": "tcp/81"}]}
    hub_site.repo.publish(declared(backend("web", lookup("apps/web"))), settings=settings)
    hub_site.repo.git("push", "-q", "origin", "main")
    opened = declared(frontend("open", "web", 81) | {"allowFrom": ["any"]}, name="apps/more")

    assert "class is review" in hub_site.refresh(1, "--merge", others=[opened]).out
    assert "its class is review, not routine" in hub_site.forge("merge", "--start", "apply.yml").out
    assert "Breached assertions" in hub.open_requests[0]["body"]
    assert hub.dispatched == []


def test_a_persons_commit_stays_even_if_it_comes_during_the_run(hub_site, hub, monkeypatch):
    site, push = hub_site, Clone.push
    site.refresh(2)
    ours = site.head()
    theirs = site.push_by_hand(BRANCH, ours)
    assert "someone else has committed" in site.refresh(3, code=1).err
    assert "someone else has committed" in site.forge("merge", "--commit", theirs).out
    assert site.refresh(1).out == "Nothing to propose.\n"

    def push_second(*arguments, **options):
        hub.git("update-ref", f"refs/heads/{BRANCH}", theirs)
        push(*arguments, **options)

    hub.git("update-ref", f"refs/heads/{BRANCH}", ours)
    monkeypatch.setattr(Clone, "push", push_second)
    assert "stale info" in site.refresh(3, code=1).err
    assert (site.head(), hub.writes) == (theirs, ["POST"])


def test_an_older_scripts_request_is_taken_up_but_not_merged_with_other_files(hub_site, hub):
    site, repo = hub_site, hub_site.repo
    site.observe(2)
    repo.run("render")
    repo.write("README.md", "More than the cluster")
    repo.commit("Follow the cluster", GIT_AUTHOR_EMAIL=OLD_BOT, GIT_COMMITTER_EMAIL=OLD_BOT)
    repo.git("push", "-q", "origin", f"HEAD:refs/heads/{BRANCH}")
    repo.git("reset", "-q", "HEAD^")
    hub.add_request(BRANCH, title="Follow the cluster", body="## Routine change")

    assert "changes more than the fragments" in site.forge("merge").out
    assert "Updated pull request 1" in site.forge("propose").out
    site.push_by_hand("main")
    assert "its base has moved" in site.forge("merge").out


def test_a_jobs_token_merges_from_a_shallow_checkout_and_starts_apply(hub_site, hub, tmp_path, monkeypatch):
    """Another account proposed. The token is in no argument, and the checkout's own login is not sent with it."""
    hub.user = "alice"
    hub_site.repo.commit()
    hub_site.repo.git("push", "-q", "origin", "main")
    hub_site.refresh(2)
    commit, hub.user = hub_site.head(), "github-actions[bot]"
    hub_site.repo.git("clone", "-q", "--depth=1", f"file://{hub.remote}", str(tmp_path / "job"))
    job, commands, run = Repo(tmp_path / "job"), [], subprocess.Popen
    job.git("config", f"http.{hub.url}/.extraheader", "Authorization: Basic YTpi")
    monkeypatch.setattr(subprocess, "Popen", lambda command, **more: commands.append(command) or run(command, **more))
    merge = ["forge", "merge", "-v", "--start", "apply.yml", "--commit", commit]

    assert "by alice" in job.run("forge", "merge", env=hub.env).out
    hub.permissions = {}
    assert "403: Resource not accessible by integration" in job.run(*merge, env=hub.env, code=1).err
    hub.permissions = {"contents": "write", "actions": "write"}
    log = job.run(*merge, env=hub.env).err
    assert (hub.requests[0]["state"], hub.dispatched) == ("merged", [("apply.yml", "main")])
    assert job.git("rev-parse", "--is-shallow-repository") == "false"
    assert "fetch" in str(commands)
    assert not any(secret in f"{log}{commands}" for secret in (TOKEN, "Basic"))


def test_what_cannot_be_done_is_named(repo, lab, hub):
    site = MockSite(repo, lab)
    assert "has no branch trunk" in site.forge("propose", "--base", "trunk", code=1).err
    assert "outside the repository" in site.forge("propose", env={"PFGITOPS_OUTPUT": "../out"}, code=1).err
    assert "Leave out --start" in site.forge("merge", "--start", "apply.yml", code=2).err
    assert "is empty" in site.forge("comment", "-", stdin="\n", code=1).err
    assert "--number" in site.forge("comment", "-", stdin="Text", code=1).err
    lab.canned = [(200, {}, "[]"), (302, {"Location": f"{hub.url}/team/firewall.git/info/refs"}, "")]
    assert "302" in site.forge("propose", code=1).err
    assert hub.calls == []
    repo.git("checkout", "-q", "--detach")
    assert "--base" in site.forge("propose", env={"CI_COMMIT_BRANCH": ""}, code=1).err


def test_unpushed_commits_do_not_ride_along_under_a_routine_review(hub_site, hub):
    hub_site.repo.write("README.md", "Not pushed")
    hub_site.repo.commit()
    assert "is not on the forge's main" in hub_site.refresh(2, code=1).err
    assert (hub_site.head(), hub.requests) == ("", [])

"""The GitLab jobs, run by gitlab-ci-local against the mock of GitLab, the real API server and the lab firewall."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.forge.mocks import GitLab
from tests.lab import require
from tests.objects import backend, declared, lookup, node, service
from tests.project.test_init import PIN
from tests.pusher.samples import WAN, port_of
from tests.services.certs.samples import SHOP, encoded, issue, shop


class Pipelines:
    """Starts pipelines, each in a new clone. `variables` are the project's, as gitlab-ci-local's file has them."""

    def __init__(self, repo, forge, folder):
        self.repo, self.forge, self.folder, self.runs = repo, forge, folder, 0
        self.token = forge.env["GITLAB_TOKEN"]
        self.variables = {
            name: value for name, value in forge.env.items() if name not in ("GITLAB_TOKEN", "CI_COMMIT_BRANCH")
        }

    def start(self, *flags):
        """Make a repository whose jobs use the pfgitops under test."""
        self.repo.run("init", "--forge", "gitlab", *flags, *PIN)
        self.repo.write(".gitlab/pfgitops/install.sh", "")

    def push(self, branch="main"):
        commit = self.repo.commit()
        self.repo.git("push", "-q", str(self.forge.remote), f"HEAD:refs/heads/{branch}")
        return commit

    def run(self, source, *flags, at="main", **variables):
        """Whether each job that ran has passed. The pipeline includes no file, so gitlab-ci-local fetches nothing."""
        self.runs += 1
        self.clone = self.folder / f"pipeline{self.runs}"
        self.repo.git("clone", "-q", "--no-checkout", str(self.forge.remote), str(self.clone))
        self.repo.git("-C", str(self.clone), "checkout", "-q", at)
        given = {"CI_PIPELINE_SOURCE": source, "CI_COMMIT_BRANCH": "main", "CI_COMMIT_REF_PROTECTED": "true"}
        (self.clone / ".gitlab-ci-local-variables.yml").write_text(json.dumps(self.variables | given | variables))
        program = require("gitlab-ci-local")
        path = os.pathsep.join([os.environ["PATH"], str(Path(require("rsync")).parent)])
        command = [
            Path(program).with_name("node"),
            program,
            "--force-shell-executor",
            "--shell-isolation",
            "--no-color",
        ]
        done = subprocess.run(
            [*command, f"--json-schema-validation={str(self.runs == 1).lower()}", *flags],
            cwd=self.clone,
            env=os.environ | {"PATH": path, "HOME": str(self.folder), "NODE_COMPILE_CACHE": str(self.folder / "node")},
            text=True,
            capture_output=True,
            check=False,
        )
        self.log = done.stdout + done.stderr
        print(self.log)  # noqa: T201 - pytest shows it when the test fails
        return {job: result == "PASS" for result, job in re.findall(r"^ (PASS|FAIL) +(\w+)", self.log, re.MULTILINE)}

    def review(self, branch):
        request = {"CI_MERGE_REQUEST_IID": "1", "CI_COMMIT_REF_PROTECTED": "false"}
        request["CI_MERGE_REQUEST_DIFF_BASE_SHA"] = self.forge.git("merge-base", "main", branch)
        return self.run("merge_request_event", at=branch, CI_COMMIT_BRANCH="", **request)


@pytest.fixture
def pipelines(repo, tmp_path, command_on_path):
    with GitLab(tmp_path / "remote.git") as forge:
        yield Pipelines(repo, forge, tmp_path)


@pytest.fixture
def site(pipelines, firewall, cluster):
    """The four duties, with the variables that the README asks for, each in its scope."""
    pipelines.start()
    kubeconfig = cluster.kubeconfig.read_text()
    pipelines.variables |= {name: {"values": {"firewall*": value}} for name, value in firewall.env.items()}
    pipelines.variables["KUBECONFIG"] = {"type": "file", "values": {"cluster": kubeconfig, "firewall*": kubeconfig}}
    pipelines.variables["GITLAB_TOKEN"] = {"values": {"cluster": pipelines.token}}
    return pipelines


def test_pulling_has_the_review_alone_and_it_covers_every_commit_of_a_request(pipelines, repo):
    pipelines.start("--apply", "pull")
    repo.run("render")
    pipelines.push()
    repo.write("manifests/more.yaml", declared(backend("first", "192.0.2.7:80"), name="infrastructure/more"))
    repo.run("render")
    repo.commit()
    pipelines.push("change")

    assert pipelines.review("change") == {"review": True}
    assert "first" in (pipelines.clone / "review.md").read_text()
    assert not re.search("TOKEN|PFSENSE|tags:", repo.read(".gitlab-ci.yml"))


def test_a_new_node_is_proposed_reviewed_and_merged(site, repo, cluster):
    """A check that fails replaces the review."""
    forge = site.forge
    cluster.apply([node("a", "192.0.2.11"), service("infrastructure/web")])
    repo.write(
        "manifests/edge.yaml", declared(backend("web", lookup("infrastructure/web")), name="infrastructure/edge")
    )
    repo.run("render", "--live", "--kubeconfig", cluster.kubeconfig)
    site.push()
    cluster.apply(node("b", "192.0.2.12"))
    assert site.run("schedule", PFGITOPS_JOB="refresh") == {"refresh": True}
    assert [(each["state"], "192.0.2.12" in each["body"]) for each in forge.requests] == [("open", True)]

    site.variables["PFGITOPS_REVIEW_TOKEN"] = site.token
    assert site.review("pfgitops/refresh") == {"review": True, "comment": True}
    assert ["192.0.2.12" in each["body"] for each in forge.comments] == [True]
    repo.write("manifests/edge.yaml", declared(backend("web", "192.0.2.7:80"), name="infrastructure/edge"))
    site.push("unrendered")
    assert site.review("unrendered") == {"review": False, "comment": True}
    assert ["has no review" in each["body"] for each in forge.comments] == [True]

    assert site.run("schedule", PFGITOPS_JOB="refresh", PFGITOPS_AUTO_MERGE="true") == {"refresh": True}
    assert [each["state"] for each in forge.requests] == ["merged"]


def test_main_is_applied_by_hand_and_its_certificate_renewed(site, repo, cluster, firewall):
    """An old pipeline takes main's head. Only a person's pipeline passes a guard, and a renewal applies no more."""

    def issue_secret(name):
        data = {file: encoded(content) for file, content in issue(name).items()}
        metadata = {"name": "shop-tls", "namespace": "infrastructure"}
        cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})

    def publish(*more):
        objects = shop(SHOP, *more)
        objects["metadata"]["namespace"] = "infrastructure"
        repo.write("manifests/edge.yaml", objects)
        repo.run("render")
        return site.push()

    firewall.gui_save("$config['installedpackages']['haproxy']['ha_pools'] = ['item' => [['name' => 'web']]]")
    issue_secret("shop.example.com")
    old = publish()
    publish(backend("extra", "192.0.2.7:80"))
    site.variables["GUARD_FLAGS"] = "--adopt"
    assert (site.run("web", CI_COMMIT_REF_PROTECTED="false"), "not protected" in site.log) == ({"plan": False}, True)
    assert (site.run("push"), "--adopt" in site.log) == ({"plan": False}, True)
    site.run("push", "--list")
    assert re.search(r"^apply +test +manual +false", site.log, re.MULTILINE)
    assert site.run("web", "--manual", "apply", at=old) == {"plan": True, "apply": True}
    assert (port_of(firewall, "extra"), firewall.presented(WAN, 443)) == (80, "shop.example.com")

    publish(backend("extra", "192.0.2.7:81"))
    assert (site.run("schedule", PFGITOPS_JOB="drift"), "From the internet" in site.log) == ({"drift": False}, True)
    issue_secret("new.example.com")
    assert site.run("schedule", PFGITOPS_JOB="renew") == {"renew": True}
    assert (firewall.presented(WAN, 443), port_of(firewall, "extra")) == ("new.example.com", 80)

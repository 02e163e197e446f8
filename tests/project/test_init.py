"""`pfgitops init`, and the commit that it pins."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
from jsonschema import validate
from ruamel.yaml import YAML

from renderer.project import install_pin
from tests.lab import require
from tests.objects import backend, declared, ingress
from tests.support import ROOT, Repo

INSTALLER = ".github/pfgitops/install.sh"
COMMIT = "0123456789" * 4
URL = "https://git.example.com/team/pfgitops.git"
PIN = "--source", f"{URL}@{COMMIT}"


def test_the_repository_renders_as_it_stands(repo):
    """It needs no cluster, gives no warning even with its RBAC among the manifests, and fits its schema."""
    assert f"install {URL}@{COMMIT}." in repo.run("init", *PIN).out
    assert f"url='{URL}'\ncommit='{COMMIT}'\n" in repo.read(INSTALLER)
    assert repo.run("render").err == ""
    repo.write("manifests/rbac.yaml", repo.read("rbac.yaml"))
    assert repo.run("render", "--check").err == ""
    assert "haproxy/backends/ingress.xml" in repo.files()
    settings = repo.read("pfgitops.yaml")
    schema = settings.splitlines()[0].removeprefix("# yaml-language-server: $schema=")
    validate(YAML().load(settings), json.loads(repo.read(schema)))


def test_the_examples_work_and_the_policy_limits_tenants(repo):
    """With every plugin on, a tenant gets its own host names, and neither another's nor a backend."""
    repo.run("init", *PIN)
    repo.write("pfgitops.yaml", repo.read("pfgitops.yaml").replace("enabled: false", "enabled: true"))

    def render(tenant, code):
        repo.write("manifests/tenant.yaml", tenant)
        return repo.run("render", code=code).err

    render(ingress("shop/web", "www.shop.apps.example.com", ips=["192.0.2.10"]), 0)
    assert "unbound/hosts/www.shop.apps.example.com.xml" in repo.files()
    assert "policy['*'].domains" in render(ingress("shop/web", "www.bank.apps.example.com", ips=["192.0.2.10"]), 1)
    assert "policy['*'].resources" in render(declared(backend("ingress"), name="shop/edge"), 1)


def test_nothing_is_overwritten(repo):
    """Files and links stay, the rest is added, and a --source that comes too late is pointed out."""
    repo.write("new/README.md", "Mine")
    (repo.path / "new" / "cluster.yaml").symlink_to("elsewhere")
    assert "= new/README.md (exists" in repo.run("init", "new", *PIN).out
    before = repo.files("new")
    assert (before["README.md"], "elsewhere" in before, ".gitattributes" in before) == ("Mine", False, True)
    again = repo.run("init", "new", "--source", f"{URL}@{'f' * 40}")
    assert ("0 files written" in again.out, "has no effect" in again.err, repo.files("new")) == (True, True, before)


@pytest.mark.parametrize("forge", ["github", "gitea"])
def test_the_workflows_pass_the_linters(repo, forge):
    """Neither actionlint nor zizmor finds anything, and checkout is pinned as in our own CI."""
    repo.run("init", "--forge", forge, *PIN)
    workflows = repo.files(f".{forge}/workflows")
    paths = [f".{forge}/workflows/{name}" for name in workflows]
    for command in ([require("actionlint")], [Path(sys.executable).with_name("zizmor"), "--offline"]):
        done = subprocess.run([*command, *paths], cwd=repo.path, text=True, capture_output=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
    used = {line.strip() for text in workflows.values() for line in text.splitlines() if "uses:" in line}
    assert [line in (ROOT / ".github/workflows/ci.yml").read_text() for line in used] == [True]
    assert [word for word in ("secrets.", "self-hosted", "environment:") if word in workflows["review.yml"]] == []


def test_each_job_has_its_environment(repo):
    """They mean nothing to act, and only `firewall` asks for an approval."""
    repo.run("init", *PIN)
    jobs = {
        key: job for text in repo.files(".github/workflows").values() for key, job in YAML().load(text)["jobs"].items()
    }
    assert '--expect "$DIGEST"' in jobs["apply"]["steps"][-1]["run"]
    found = {key: job.get("environment") for key, job in jobs.items() if "secrets." in str(job)}
    assert found == {"refresh": "cluster", "apply": "firewall"} | dict.fromkeys(
        ["plan", "renew", "drift"], "firewall-plan"
    )


@pytest.mark.parametrize(("forge", "flags"), [("github", ["--apply", "pull"]), ("gitea", [])])
def test_pulling_gets_review_alone_and_a_unit(repo, forge, flags):
    """Workflows that an earlier `init` left are pointed out."""
    repo.run("init", "old", *PIN)
    result = repo.run("init", "--forge", forge, *flags, *PIN)
    assert (list(repo.files(f".{forge}")), result.err) == (["pfgitops/install.sh", "workflows/review.yml"], "")
    assert ("cannot keep a secret" in result.out) == (forge == "gitea")
    assert [word in repo.read("README.md") for word in ("pfgitops-sync.service", "self-hosted", "@FORGE")] == [1, 0, 0]
    assert "apply.yml: belongs to another set-up" in repo.run("init", "old", "--forge", forge, *flags).err


def test_gitea_cannot_push(repo):
    err = repo.run("init", "new", "--forge", "gitea", "--apply", "push", code=2).err
    assert ("cannot keep a secret from pull requests" in err, repo.files("new")) == (True, {})


def test_the_unit_is_valid_and_hardened(repo):
    """It is checked without starting anything. No exit code restarts it, and no stop is forced."""
    repo.run("init", "--apply", "pull", *PIN)
    text = repo.read("pfgitops-sync.service")
    assert {"Restart=on-abnormal", "KillMode=mixed", "TimeoutStopSec=infinity"} < set(text.splitlines())
    unit = repo.write("pfgitops-sync.service", text.replace("/opt/pfgitops/bin/pfgitops", sys.executable))
    for check in (["verify"], ["security", "--offline=true", "--threshold=20"]):
        done = subprocess.run([require("systemd-analyze"), *check, unit], text=True, capture_output=True, check=False)
        assert (done.returncode, unit.name in done.stderr) == (0, False), done.stdout + done.stderr


@pytest.mark.parametrize(
    "text",
    [
        f"{URL}@main",
        f"https://me:hunter2@example.com/a@{COMMIT}",
        f"https://example.com/it's@{COMMIT}",
        f"../a@{COMMIT}",
    ],
)
def test_a_bad_source_is_refused(repo, text):
    """Nothing is written, and the text is not repeated."""
    err = repo.run("init", "new", "--source", text, code=2).err
    assert ("--source: it must" in err, "hunter2" in err, repo.files("new")) == (True, False, {})


@pytest.mark.parametrize(
    ("remote", "known"),
    [
        (URL, True),
        ("https://me:hunter2@git.example.com/team/pfgitops.git?token=hunter2", True),
        ("git@git.example.com:team/pfgitops.git", True),
        ("ssh://git@git.example.com:2222/team/pfgitops.git", True),
        ("/srv/git/pfgitops", False),
    ],
)
def test_a_checkout_pins_its_remote_and_head(repo, monkeypatch, remote, known):
    """The address is one that a hosted runner can fetch, with no login."""
    repo.git("remote", "add", "origin", remote)
    head = repo.commit()
    monkeypatch.setattr(install_pin, "CHECKOUT", repo.path)
    assert install_pin.installed_source() == ((URL, head) if known else None)


def test_an_installed_copy_pins_what_the_installer_recorded(repo, monkeypatch):
    """That is a commit, or a folder that has one; never the repository that the copy happens to lie in."""
    repo.git("remote", "add", "origin", URL)
    head = repo.commit()
    monkeypatch.setattr(install_pin, "CHECKOUT", repo.path / "site-packages")

    def recorded(record):
        text = json.dumps(record) if isinstance(record, dict) else record
        monkeypatch.setattr(metadata, "distribution", lambda _: SimpleNamespace(read_text=lambda _: text))
        return install_pin.installed_source()

    assert recorded({"url": URL, "vcs_info": {"commit_id": COMMIT}}) == (URL, COMMIT)
    assert recorded({"url": repo.path.as_uri(), "dir_info": {}}) == (URL, head)
    assert recorded({"url": (repo.path / "unpacked").as_uri(), "dir_info": {}}) is None
    assert (recorded(None), recorded("{")) == (None, None)
    monkeypatch.setenv("PATH", "")
    assert recorded({"url": repo.path.as_uri(), "dir_info": {}}) is None


def test_an_unknown_source_says_what_to_fill_in(repo, monkeypatch):
    """Both init and the workflows' first step do."""
    monkeypatch.setattr(install_pin, "installed_source", lambda: None)
    assert f"warning: {INSTALLER}: where this pfgitops came from" in repo.run("init").err
    done = subprocess.run(["bash", INSTALLER], cwd=repo.path, text=True, capture_output=True, check=False)
    assert (done.returncode, "Fill in url and commit" in done.stdout) == (1, True)


@pytest.mark.lab
def test_the_workflows_install_the_pinned_commit(repo, tmp_path):
    """The branch has moved on, and the installed copy's own init writes the same files."""
    ours = Repo(tmp_path / "source")
    for name in ("renderer", "templates"):
        shutil.copytree(ROOT / name, ours.path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "requirements.lock"):
        shutil.copy(ROOT / name, ours.path)
    pin = "--source", f"{ours.path.as_uri()}@{ours.commit()}"
    ours.write("pyproject.toml", "broken")
    ours.commit()
    repo.run("init", "first", *pin)

    # Offline: the dependencies and the build backend are borrowed from this environment.
    offline = {f"PIP_{name}": "1" for name in ("NO_INDEX", "NO_DEPS", "IGNORE_INSTALLED")}
    offline |= {"PIP_NO_BUILD_ISOLATION": "0", "PYTHONPATH": sysconfig.get_path("purelib")}  # 0 turns it off
    runner = {"RUNNER_TEMP": str(tmp_path), "GITHUB_PATH": str(tmp_path / "path")}
    env = os.environ | offline | runner | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", INSTALLER], cwd=repo.path / "first", env=env, check=True)
    command = Path((tmp_path / "path").read_text().strip(), "pfgitops")
    subprocess.run([command, "init", "second", *pin], cwd=repo.path, env=env, check=True)
    assert repo.files("second") == repo.files("first")


@pytest.mark.parametrize("name", ["pfgitops.yaml", "pfgitops.yml"])
def test_a_folder_with_settings_renders_as_before(repo, name):
    """It gets the workflows, but no settings that would hide its own, no example backend and no empty snapshot."""
    repo.copy("example")
    (repo.path / "pfgitops.yaml").rename(repo.path / name)
    (repo.path / "manifests/edge.yaml").rename(repo.path / "manifests/mine.yaml")
    result = repo.run("init", *PIN)
    assert (result.err, "+ .github/workflows/apply.yml" in result.out, "edge.yaml" in result.out) == ("", True, False)
    repo.run("render", "--check")


def test_a_folder_inside_a_repository_gets_a_warning(repo):
    """Its workflows would never run."""
    assert "only the workflows at a repository's root" in repo.run("init", "firewall", *PIN).err

"""The project as others get it: installed, run from the README, and checked in CI."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.lab.programs import require
from tests.support import FIXTURES, ROOT

WORKFLOW = ROOT / ".github" / "workflows" / "ci.yml"


def run(*command, cwd=None, **env):
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, text=True, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shipped(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.lab
def test_an_installed_copy_works_outside_the_checkout(repo, tmp_path, source):
    """It holds every module, template and PHP file, and runs the demo to the output that the README shows."""
    for name in ("renderer", "templates"):
        shutil.copytree(ROOT / name, repo.path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, repo.path)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", repo.path)
        requirement = next((tmp_path / "dist").glob("*.whl"))
    else:
        repo.commit()
        requirement = f"git+{repo.path.as_uri()}"
    site = tmp_path / "site"
    offline = "--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--disable-pip-version-check"
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, requirement)

    templates = {Path("templates") / path for path in shipped(repo.path / "templates")}
    assert shipped(site / "renderer") == shipped(repo.path / "renderer") | templates
    where = "from renderer.files import templates_folder; print(templates_folder())"
    assert run(sys.executable, "-c", where, cwd=tmp_path, PYTHONPATH=str(site)).startswith(str(site))
    output = run(FIXTURES / "demo", cwd=tmp_path, PFGITOPS=str(site / "bin" / "pfgitops"), PYTHONPATH=str(site))
    review = output[output.index("$ pfgitops plan") :].partition("\n\n+ ")[0]  # up to the entries' fields
    assert f"```console\n{review}\n```" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_example_is_up_to_date_and_quiet(repo):
    """Its committed fragments and snapshot are what the commands would write, with no warning."""
    repo.copy("example")
    assert repo.run("render", "--check").err == ""
    assert "unchanged" in repo.run("snapshot", "-f", "cluster.yaml").out


def test_the_lock_pins_every_dependency():
    """Each line is an exact version, and each requirement is met by one."""
    lines = [line for line in (ROOT / "requirements.lock").read_text().splitlines() if not line.startswith("#")]
    pins = {canonicalize_name(name): version for name, version in (line.split("==") for line in lines)}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"] + project["optional-dependencies"]["test"]):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier


def test_the_workflow_is_sound():
    """It runs the one CI script, and passes actionlint and zizmor."""
    assert "- run: .ci/run\n" in WORKFLOW.read_text()
    assert run(require("actionlint"), WORKFLOW) == ""
    assert "No findings" in run(Path(sys.executable).with_name("zizmor"), "--offline", WORKFLOW)

"""Finding the settings and the fragments, and noticing that the fragments are out of date."""

import shutil

import pytest

from renderer import yaml_writer
from renderer.project import staleness
from tests.pusher.samples import port_of, site
from tests.support import EMPTY_FIREWALL, ConfigFile

HINT = "Run `pfgitops render`"


@pytest.fixture(autouse=True)
def published(repo, tmp_path, isolated):
    repo.target = ConfigFile(tmp_path / "config.xml", EMPTY_FIREWALL)
    repo.publish(site())


def test_a_forgotten_render_is_pointed_out(repo):
    """In the work tree and in commits, until it is made up for."""
    first = repo.git("rev-parse", "HEAD")
    repo.write("manifests/objects.yaml", site(9090))
    assert HINT in repo.run("plan").err
    assert HINT in repo.run("apply").err
    stale = repo.commit()
    assert HINT in repo.run("plan").err
    assert HINT in repo.run("apply").err
    repo.run("render")
    assert repo.run("plan").err == ""
    repo.commit()
    assert repo.run("apply").err == ""
    assert HINT in repo.run("plan", "--rev", stale, "--allow-older").err
    assert repo.run("plan", "--rev", first, "--allow-older").err == ""


def test_an_edit_that_changes_no_fragment_gives_no_warning(repo):
    """Nor does a checkout that lacks the manifests."""
    repo.write("pfgitops.yaml", repo.read("pfgitops.yaml") + "# A remark.\n")
    assert repo.run("plan").err == ""
    repo.commit()
    assert repo.run("plan").err == repo.run("apply").err == ""
    shutil.rmtree(repo.path / "manifests")
    assert repo.run("plan").err == repo.run("apply").err == ""


def test_an_ordinary_plan_renders_nothing(repo, monkeypatch):
    """The cheap tests decide."""
    monkeypatch.setattr(staleness, "_render", lambda _: pytest.fail("rendered"))
    repo.run("plan")
    repo.render(site(9090))
    repo.run("plan")
    repo.commit()
    repo.run("apply")


def test_the_settings_are_found_from_a_subfolder(repo):
    """But not from within another repository."""
    repo.write("manifests/objects.yaml", site(9090))
    repo.path /= "manifests"
    assert "~ ../rendered/haproxy/backends/web.xml" in repo.run("render").out
    assert "9090" in repo.run("diff", "HEAD").out
    assert "9090" in repo.run("explain", "haproxy/backends/web").out
    repo.commit()
    repo.apply()
    assert port_of(repo.target) == 9090
    repo.git("init", "-q")
    assert "nothing to read" in repo.run("render", code=1).err


@pytest.mark.parametrize("layout", ["relative", "absolute", "apart"])
def test_the_variables_of_a_git_hook_are_honoured(repo, tmp_path, layout):
    """Git sets them for the hook's own working folder."""
    repo.publish(site(9090))
    env = {"GIT_DIR": ".git", "GIT_INDEX_FILE": ".git/index"}
    if layout == "absolute":
        env = {"GIT_DIR": str(repo.path / ".git")}
    if layout == "apart":
        (repo.path / ".git").rename(tmp_path / "apart.git")
        env = {"GIT_DIR": "../apart.git", "GIT_WORK_TREE": "."}
    assert "9090" in repo.run("diff", "HEAD^", "HEAD", env=env).out
    assert repo.apply(env=env).err == ""
    assert port_of(repo.target) == 9090


def test_the_output_in_the_controllers_config_map_counts_everywhere(repo):
    """Plan and apply read the folder that render wrote."""
    plugins = {"haproxy-declarative": {"enabled": True}}
    config = yaml_writer.dump({"controller-id": "demo", "sources": ["manifests"], "output": "out", "plugins": plugins})
    repo.write(
        "pfgitops.yaml",
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"config": config}},
    )
    repo.write("manifests/objects.yaml", site(9090))
    repo.run("render")
    repo.commit()
    repo.apply()
    assert port_of(repo.target) == 9090

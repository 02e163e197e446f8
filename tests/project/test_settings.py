"""Where the settings come from, and which wins."""

import json

import pytest

from renderer import yaml_writer
from tests.objects import backend, declared

EDGE = declared(backend("web"))
ON = {"haproxy-declarative": {"enabled": True}}


def configuration(owner, name="controller", **more):
    data = {"config": yaml_writer.dump({"controller-id": owner, "plugins": ON} | more)}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def owner(repo, folder="rendered"):
    return json.loads(repo.read(f"{folder}/pfgitops.json"))["owner"]


def test_each_source_of_settings_beats_the_one_before(repo):
    """Defaults, the controller's ConfigMap, pfgitops.yaml, the environment, the flag."""
    repo.run("render", "-f", repo.write("in.yaml", EDGE))
    assert owner(repo) == "default"
    repo.write("in.yaml", EDGE, configuration("among"))
    assert "The next apply will need --take-over default" in repo.run("render", "-f", "in.yaml").err
    assert owner(repo) == "among"
    repo.write("pfgitops.yaml", {"controller-id": "file"})
    repo.run("render", "-f", "in.yaml")
    assert owner(repo) == "file"
    env = {"PFGITOPS_CONFIG": str(repo.write("env.yaml", {"controller-id": "env"}))}
    repo.run("render", "-f", "in.yaml", env=env)
    assert owner(repo) == "env"
    repo.run(
        "render", "-f", "in.yaml", "--config", repo.write("flag.json", json.dumps([configuration("flag")])), env=env
    )
    assert owner(repo) == "flag"


def test_paths_are_relative_to_the_settings_and_flags_beat_them(repo):
    """The output folder is the flag's, else the environment's, else the file's."""
    repo.write("site/s.yaml", {"sources": "a.yaml, b.yaml", "output": "out"})
    repo.write("site/a.yaml", EDGE)
    repo.write("site/b.yaml", "# nothing yet")
    env = {"PFGITOPS_OUTPUT": "env"}
    assert "in site/out:" in repo.run("render", "--config", "site/s.yaml").out
    assert "in env:" in repo.run("render", "--config", "site/s.yaml", env=env).out
    assert "in flag:" in repo.run("render", "--config", "site/s.yaml", "-o", "flag", env=env).out


def test_a_config_map_among_the_inputs_chooses_no_paths(repo):
    """Whoever can edit a ConfigMap cannot move the output."""
    repo.run("render", "-f", repo.write("in.yaml", EDGE, configuration("a", output="elsewhere")))
    assert (owner(repo), repo.files("elsewhere")) == ("a", {})


def test_two_configurations_are_not_guessed_between(repo):
    """Both are named."""
    repo.write("in.yaml", configuration("a", "one"), configuration("b", "two"))
    assert "ConfigMap default/one and ConfigMap default/two" in repo.run("render", "-f", "in.yaml", code=1).err


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("output: a\nsorces: [a]", "pfgitops.yaml:2: sorces: unknown key. Did you mean 'sources'?"),
        ("output: a\noutput: b", "pfgitops.yaml:2: the key 'output' is already on line 1"),
        ('output: "a\\0"', "output: 'a\\x00' is not valid"),
        ("sources: {a: b}", "sources: expected a list"),
        ("controller-id:", "controller-id: is empty"),
        ("controller-id: a b", "controller-id: 'a b' is not valid"),
        ("enabled: false", "rendering nothing would delete every entry"),
        ("plugins: [a]", "plugins: expected a mapping"),
        ("plugins: {haproxy-declarative: true}", "plugins.haproxy-declarative: expected a mapping"),
        ("plugins: {haproxy-declarativ: {enabled: true}}", "Did you mean 'haproxy-declarative'?"),
        ("plugins: {haproxy-declarative: {enable: true}}", "Did you mean 'enabled'?"),
        ("externalFrontends: [a]", "externalFrontends: expected a mapping"),
        ("a: 1\n---\nb: 1", "holds several YAML documents"),
        ("kind: Secret", "holds no ConfigMap"),
        ("text", "expected a mapping"),
        ("# empty", "there is nothing to read"),
        ("snapshot: cluster.yaml", "the snapshot does not exist yet"),
    ],
)
def test_bad_settings(repo, text, expected):
    """Each is an error that says what to do."""
    repo.write("pfgitops.yaml", text)
    assert expected in repo.run("render", code=1).err


def test_commands_that_push_check_the_output_path_too(repo):
    """They read only that key of the settings."""
    repo.write("pfgitops.yaml", 'output: "a\\0"')
    assert "output: 'a\\x00' is not valid" in repo.run("plan", "--config-xml", "config.xml", code=1).err


def test_disabled_plugins_are_not_validated(repo):
    """Placeholders pass, and a plugin that is off by omission is pointed out."""
    plugins = {"made-up": {"enabled": False, "a": ["b"]}, "haproxy-declarative": None}
    assert "does not say `enabled: true`" in repo.render(EDGE, settings={"plugins": plugins}).err
    assert list(repo.files()) == ["pfgitops.json"]


def test_settings_saved_on_windows(repo):
    """UTF-16 with CRLF reads alike."""
    repo.write("pfgitops.yml", "controller-id: win\r\n".encode("utf-16"))
    repo.run("render", "-f", repo.write("in.yaml", EDGE))
    assert owner(repo) == "win"


@pytest.mark.parametrize("arguments", [("render", "--context", "a"), ("snapshot", "-f", "a", "--context", "a")])
def test_cluster_flags_without_a_cluster_are_bad_usage(repo, arguments):
    """They would otherwise be ignored."""
    assert "--kubeconfig and --context" in repo.run(*arguments, code=2).err

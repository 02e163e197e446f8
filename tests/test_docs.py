"""The docs: their commands run, their examples render, their links lead somewhere, and the reference is whole."""

import os
import re
import subprocess

import pytest

from renderer import yaml_reader
from renderer.plugins.sources.declarative import DATA
from renderer.project.settings import SETTINGS
from tests.lab import require
from tests.migration.recordings import recorded_firewall, recorded_inputs
from tests.objects import backend, declared, frontend, ingress, node, service
from tests.support import EMPTY_FIREWALL, FIXTURES, ROOT

PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
HAND_MADE = (FIXTURES / "controller" / "dns-aliases" / "before.xml").read_text()
# Lines that other tests run, or that are not ours to run.
ELSEWHERE = (
    "kubectl -n kube-system scale",  # the lab has no controller to stop
    "pfgitops render --live --watch",  # never ends; see tests/pipeline/test_watch.py
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def follow(command_on_path, repo):
    """Run the shell blocks of a page in order, in the repository, and give what they print."""

    def run(page, env, cwd=repo.path):
        lines = [line for block in blocks(page, "sh") for line in block.splitlines() if not line.startswith(ELSEWHERE)]
        script = "\n".join(line.replace(" && ", "\n") for line in lines)  # so that every failure stops the shell
        shell = ["bash", "-e", "-o", "pipefail", "-c", script]
        done = subprocess.run(
            shell, cwd=cwd, env=os.environ | env, text=True, capture_output=True, check=False, input=""
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_getting_started_leads_from_init_to_an_apply(follow, firewall, cluster, tmp_path):
    """The backup is only read."""
    (tmp_path / "backup.xml").write_text(EMPTY_FIREWALL)
    cluster.apply(node("worker-1", "192.0.2.11"))

    assert "applied; restarted haproxy" in follow(
        "getting-started", firewall.env | {"KUBECONFIG": str(cluster.kubeconfig)}, tmp_path
    )
    assert (tmp_path / "backup.xml").read_text() == EMPTY_FIREWALL


def test_the_pipelines_plain_commands_apply_the_plan(follow, firewall, cluster, tmp_path):
    """Here the repository's own main stands in for origin's."""
    require("jq")
    (tmp_path / "template" / "refs" / "remotes" / "origin").mkdir(parents=True)
    (tmp_path / "template" / "refs" / "remotes" / "origin" / "main").write_text("ref: refs/heads/main\n")
    env = firewall.env | {"KUBECONFIG": str(cluster.kubeconfig), "GIT_TEMPLATE_DIR": str(tmp_path / "template")}

    assert "applied; restarted haproxy" in follow("pipeline", env, tmp_path)


def test_migrating_takes_over_a_recorded_firewall(follow, make_firewall, cluster, repo):
    """From the live cluster, with no --adopt."""
    config = recorded_firewall("dns-services")
    repo.write("backup.xml", config)
    cluster.apply((FIXTURES / "golden" / "controller-dns-services" / "cluster.yaml").read_text())
    cluster.apply(recorded_inputs("dns-services")[-1])

    output = follow("migrating", make_firewall(config).env | {"KUBECONFIG": str(cluster.kubeconfig)})
    assert "taken over from the controller" in output
    assert ": applied" in output


def test_importing_restarts_nothing(follow, make_firewall, repo):
    """One write records the ownership."""
    firewall = make_firewall(HAND_MADE)
    repo.publish()
    follow("importing", firewall.env)

    assert (firewall.writes, dict(firewall.restarts)) == (1, {})


def test_the_review_and_safety_pages_run(follow, make_firewall, repo):
    """With a site to explain, and three firewalls."""
    proxy = {"enabled": True, "defaultFrontend": "www", "defaultBackend": "api"}
    settings = {"plugins": {"haproxy-declarative": {"enabled": True}, "haproxy-ingress-proxy": proxy}}
    repo.publish(
        declared(frontend("www"), backend("api", "192.0.2.7:80")),
        ingress("apps/shop", "shop.example.com/api"),
        settings=settings,
    )
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    firewalls = {name: make_firewall(EMPTY_FIREWALL) for name in "ABC"}
    named = {
        k.replace("PFSENSE_", f"PFSENSE_EDGE_{n}_"): v for n, each in firewalls.items() for k, v in each.env.items()
    }

    assert "shop.example.com/api" in follow("review", firewalls["A"].env)
    follow("safety", named)
    assert [each.writes for each in firewalls.values()] == [1, 1, 1]


def test_no_other_page_has_commands():
    """Those of the README and the benchmark run in tests/test_packaging.py and tests/benchmark."""
    run_here = {"getting-started", "pipeline", "migrating", "importing", "review", "safety"}
    assert {page for page in PAGES if blocks(page, "sh")} == run_here | {"README", "performance"}


EXAMPLES = [(page, text) for page in ("reference", "recipes", "tenants") for text in blocks(page, "yaml")]


@pytest.mark.parametrize(("page", "text"), EXAMPLES, ids=[page for page, _ in EXAMPLES])
def test_each_example_renders(repo, page, text):
    """Resources give fragments and no message; settings are at least accepted."""
    (example,) = yaml_reader.parse(text, page)
    control_plane = node("cp-1", "192.0.2.11", labels={"node-role.kubernetes.io/control-plane": ""})
    objects = [control_plane, node("worker-1", "192.0.2.21"), service("ingress/traefik")]
    if "resources" in example:
        assert repo.render(*objects, declared(*example["resources"])).err == ""
        assert len(repo.files()) > 1
    else:
        repo.write("cluster.yaml", *objects)
        assert "error" not in repo.render(*objects, settings=example).err


def test_the_example_template_adds_its_field_only_where_it_is_missing(repo):
    """A second `retries` would be refused."""
    repo.write("templates/backend.xml.j2", *blocks("templates", "jinja"))
    repo.render(declared(backend("one"), backend("two", retries=2)), settings={"templates": "templates"})

    assert [re.findall("<retries>(.)", text) for text in repo.files("rendered/haproxy").values()] == [["5"], ["2"]]


def _keys(schema):
    """The keys of a schema, other than those of config.xml's own definitions."""
    for keyword, value in schema.items() if isinstance(schema, dict) else enumerate(schema):
        if keyword == "properties":
            yield from value
            yield from _keys([part for name, part in value.items() if name not in ("definition", "template")])
        elif isinstance(value, dict | list):
            yield from _keys(value)


def test_the_reference_names_every_key():
    """A new option cannot go undocumented."""
    words = set(
        re.findall(r"[\w-]+", "".join(PAGES[page].read_text(encoding="utf-8") for page in ("reference", "tenants")))
    )
    keys = set(_keys([SETTINGS.schema(), DATA.schema()]))

    assert len(keys) > 50
    assert keys - words == set()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    """To a file of the repository, and to a heading in it."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", PAGES[page].read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], link

"""The docs: their commands run, their examples render, and their links lead somewhere."""

import os
import re
import subprocess
import textwrap

import pytest

from renderer import yaml_reader
from tests.lab import require, traffic
from tests.lab.pf.ruleset import Packet
from tests.migration.recordings import recorded_firewall, recorded_inputs
from tests.objects import backend, declared, frontend, ingress, node, service
from tests.pusher.samples import WAN
from tests.services.certs.samples import SHOP, encoded, issue, shop
from tests.support import EMPTY_FIREWALL, FACTORY, FIXTURES, ROOT

PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
HAND_MADE = (FIXTURES / "controller" / "dns-aliases" / "before.xml").read_text()
NOT_RUN = "kubectl -n kube-system scale"  # the lab has no controller to stop


def blocks(page, language):
    text = PAGES[page].read_text(encoding="utf-8")
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in found]


@pytest.fixture
def follow(command_on_path, repo):
    """Run the shell blocks of a page in order, in the repository, and give what they print."""

    def run(page, env, cwd=repo.path):
        lines = [line for block in blocks(page, "sh") for line in block.splitlines() if not line.startswith(NOT_RUN)]
        script = "\n".join(line.replace(" && ", "\n") for line in lines)  # so that every failure stops the shell
        shell = ["bash", "-e", "-o", "pipefail", "-c", script]
        done = subprocess.run(
            shell, cwd=cwd, env=os.environ | env, text=True, capture_output=True, check=False, input=""
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_getting_started_leads_from_init_to_an_apply(follow, firewall, cluster, repo, tmp_path):
    """The backup is only read. A bare repository stands in for the forge."""
    repo.git("init", "-q", "--bare", "-b", "main", str(tmp_path / "forge.git"))
    env = {"KUBECONFIG": str(cluster.kubeconfig), "REPOSITORY_URL": str(tmp_path / "forge.git"), "HOME": str(tmp_path)}
    (tmp_path / "backup.xml").write_text(EMPTY_FIREWALL)
    cluster.apply(node("worker-1", "192.0.2.11"))

    assert "applied; restarted haproxy" in follow("getting-started", firewall.env | env, tmp_path)
    assert (tmp_path / "backup.xml").read_text() == EMPTY_FIREWALL


def test_the_pipelines_plain_commands_apply_the_plan(follow, firewall, cluster, repo):
    """Here the repository's own main stands in for origin's."""
    require("jq")
    repo.run("init")
    repo.run("render")
    repo.commit()
    repo.git("symbolic-ref", "refs/remotes/origin/main", "refs/heads/main")
    env = firewall.env | {"KUBECONFIG": str(cluster.kubeconfig), "TMPDIR": str(repo.path.parent)}

    assert "applied; restarted haproxy" in follow("pipeline", env)


def test_an_audit_needs_only_a_backup(follow, tmp_path):
    """A new firewall lets nothing in from the internet, and lets the LAN reach its GUI."""
    (tmp_path / "backup.xml").write_text(FACTORY)
    internet, _, inside = follow("audit", {}, tmp_path).partition("From LAN")

    assert ("the web GUI" in internet, "the web GUI" in inside) == (False, True)


def test_publishing_keeps_the_wiki_on_the_lan_and_leaving_keeps_both_apps(follow, make_firewall, cluster, repo):
    """Each file begins with a comment that names it. The lines that the guide quotes are printed."""
    firewall = make_firewall(FACTORY)
    firewall.boot()
    sides = {"public": 30443, "internal": 31443}
    cluster.apply([node("worker-1", "192.0.2.11")])
    for name, port in sides.items():
        cluster.apply([service(f"infrastructure/{name}", ports={443: port})])
        firewall.origin("192.0.2.11", port, name, tls=True)
    for text in blocks("publishing", "yaml"):
        repo.write(text.split()[1], text)
    gains, breach = (text.replace(" …", "").splitlines() for text in blocks("publishing", "text"))

    output = follow("publishing", firewall.env | {"KUBECONFIG": str(cluster.kubeconfig)})
    assert [line for line in gains if line not in output] == []
    repo.write("manifests/apps.yaml", repo.read("manifests/apps.yaml").replace("Name: internal", "Name: public"))
    repo.run("render")
    assert breach[0] in repo.run("diff", "HEAD", code=4).out

    follow("recovery", firewall.env)
    assert "managed by pfgitops" not in firewall.config_path.read_text()
    hosts = ("shop.example.com", "wiki.lan.example.com")
    served = [firewall.get(address, 443, sni=host).text for address in (WAN, "192.0.2.80") for host in hosts]
    assert served == ["public", "", "", "internal"]
    assert list(firewall.resolve("wiki.lan.example.com")) == ["192.0.2.80"]


def test_the_recipes_for_a_redirect_and_allow_lists_hold_for_real_packets(make_firewall, repo):
    """The redirect has the exception for ACME that its text gives."""
    recipes = [yaml_reader.parse(text, "recipes")[0].get("resources", []) for text in blocks("recipes", "yaml")]
    named = {each.get("definition", each).get("name"): each for resources in recipes for each in resources}
    acl, exception = re.findall(r"`(\{name: challenge.*?|acl: .*?)`", PAGES["recipes"].read_text(encoding="utf-8"))
    redirect = named["http-80"]["definition"]
    redirect["ha_acls"] = list(yaml_reader.parse(acl, "recipes"))
    redirect["a_actionitems"][0] |= yaml_reader.parse(exception, "recipes")[0]
    for name in ("partners", "web"):
        named[name]["definition"]["backend_serverpool"] = "traefik"
    switch = {"type": "haproxy-settings", "definition": {"enable": True, "maxconn": 100}}
    resources = [named[name] for name in ("http-80", "acme", "offices", "partners", "web")]
    repo.publish(declared(switch, backend("traefik", "192.0.2.11:80"), *resources))
    firewall = make_firewall(FACTORY, wired=True)
    firewall.boot()
    firewall.network.host("lan", "192.0.2.11").origin("192.0.2.11", 80, "app")
    office, visitor = (firewall.network.host("wan", address) for address in ("198.51.100.9", "198.18.0.9"))
    repo.run("apply", env=firewall.env)

    paths = ("/cart?id=1", "/.well-known/acme-challenge/x")
    moved, challenge = (traffic.get(visitor.connect(WAN, 80), "shop.example.com", path, None, {}) for path in paths)
    assert (moved.status, moved.headers["location"]) == (301, "https://shop.example.com/cart?id=1")
    assert challenge.text == "app"
    assert office.get(WAN, 8080).text == "app"
    assert not firewall.network.probe(Packet("em0", "tcp", "198.18.0.9", WAN, 8080))
    hosts = ("shop.example.com", "admin.example.com", "ADMIN.example.com.:8081")
    assert [visitor.get(WAN, 8081, host).status for host in hosts] == [200, 403, 403]
    assert [office.get(WAN, 8081, host).status for host in hosts] == [200, 200, 200]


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
    firewall.boot()
    repo.publish()
    follow("importing", firewall.env)

    assert (firewall.writes, dict(firewall.restarts)) == (1, {})


def test_the_pages_on_reviewing_and_several_firewalls_run(follow, make_firewall, repo):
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
    assert "shop.example.com/api" in follow("explain", {})
    follow("several-firewalls", named)
    assert [each.writes for each in firewalls.values()] == [1, 1, 1]


def test_upgrading_finds_nothing_to_change(follow, firewall, repo):
    """In a repository whose fragments are applied, the steps renew the schemas and write nothing to the firewall."""
    repo.publish(declared(backend("api", "192.0.2.7:80")))
    repo.write(".schemas/settings.json", "{}")
    repo.run("apply", env=firewall.env)
    follow("upgrading", firewall.env)

    assert "controller-id" in (repo.path / ".schemas" / "settings.json").read_text()
    assert firewall.writes == 1


def test_a_secret_gets_from_the_cluster_to_a_handshake(follow, firewall, cluster, repo, tmp_path):
    """The page's commands fetch it and apply it."""
    data = {name: encoded(content) for name, content in issue("shop.example.com").items()}
    metadata = {"name": "shop-tls", "namespace": "apps"}
    cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})
    repo.publish(shop(SHOP))
    follow("secrets", firewall.env | {"KUBECONFIG": str(cluster.kubeconfig), "TMPDIR": str(tmp_path)})

    assert firewall.presented(WAN, 443) == "shop.example.com"


def test_no_other_page_has_commands():
    """Every page with commands is followed by some test."""
    run_here = {"getting-started", "pipeline", "migrating", "importing", "upgrading"}
    run_here |= {"review", "explain", "audit", "publishing", "recovery", "several-firewalls", "secrets"}
    # These by the tests of packaging, the benchmark, the watch and the whole site.
    run_elsewhere = {"README", "performance", "cluster-access", "site-from-scratch"}
    assert {page for page in PAGES if blocks(page, "sh")} == run_here | run_elsewhere


def test_the_readme_shows_the_examples_config_map_and_its_review(repo):
    """The review is the real one, up to the entries' fields."""
    repo.copy("example")
    (console,) = blocks("README", "console")
    command, _, review = console.partition("\n")

    assert blocks("README", "yaml") == [repo.read("manifests/edge.yaml")]
    assert "shop.example.com becomes reachable from the internet" in review
    assert repo.run(*command.split()[2:]).out.startswith(f"{review}\n+ ")


def test_the_readme_links_to_every_page():
    """A new page can be found from the README."""
    linked = re.findall(r"\(docs/([\w-]+)\.md\)", PAGES["README"].read_text(encoding="utf-8"))
    assert {"README", *linked} == set(PAGES)


EXAMPLE_PAGES = ("settings", "resources", "recipes", "tenants", "compact")
EXAMPLES = [(page, text) for page in EXAMPLE_PAGES for text in blocks(page, "yaml")]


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


def test_the_example_templates_do_what_their_page_says(repo):
    """Each example begins with a comment that names its file."""
    for text in blocks("templates", "jinja"):
        repo.write(text.split()[1], text)
    (settings,) = yaml_reader.parse(*blocks("templates", "yaml"), "templates")
    proxy = {"haproxy-ingress-proxy": {"enabled": True, "defaultFrontend": "www", "defaultBackend": "one"}}
    balancer = {"type": "load-balancer", "name": "api", "listen": "192.0.2.1", "port": 6443, "role": "all"}
    objects = [node("a", "192.0.2.11"), ingress("apps/shop", "shop.example.com", labels={"team": "sales"})]
    plugins = {"plugins": proxy | {"haproxy-declarative": {"enabled": True}}}
    repo.render(*objects, declared(backend("one"), backend("two", retries=2), balancer), settings=settings | plugins)

    backends = repo.files("rendered/haproxy/backends").values()
    assert [re.findall("<retries>(.)", text) for text in backends] == [["5"], ["5"], ["2"]]
    assert "<balance>leastconn</balance>" in repo.read("rendered/haproxy/backends/api.xml")
    assert "apps/shop, team sales (managed" in repo.read("rendered/haproxy/frontends/www-apps-shop-demo.xml")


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

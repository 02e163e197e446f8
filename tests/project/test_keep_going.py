"""With --keep-going, a resource in error affects only itself and what needs it."""

import json

import pytest

from tests.objects import backend, declared, frontend, ingress, lookup, node, service
from tests.support import EMPTY_FIREWALL, ConfigFile

NODE, GAME = node("a", "192.0.2.11"), service("games/game", "192.0.2.12")
API = {"type": "load-balancer", "name": "k8s-api", "listen": "lan_ipv4", "port": 6443}
ALIAS = {"type": "firewall-alias", "name": "game", "serviceNamespace": "games", "serviceName": "game"}
EDGE = declared(API, ALIAS, backend("game", lookup("games/game"), "192.0.2.13:80"), frontend("web", "game"))
KEEP_GOING = ["--keep-going"]


def refresh(repo, *objects):
    """Do as the Refresh job does."""
    repo.run("snapshot", "-f", repo.write(".dump.yaml", *objects), *KEEP_GOING)
    repo.run("render", *KEEP_GOING)
    repo.run("render", "--check", *KEEP_GOING)
    repo.commit()


def review(repo):
    return repo.run("diff", "HEAD~1", "HEAD").out


@pytest.fixture
def site(repo, tmp_path):
    repo.target = ConfigFile(tmp_path / "config.xml", EMPTY_FIREWALL)
    repo.write("pfgitops.yaml", {"sources": ["manifests"], "snapshot": "cluster.yaml"})
    repo.write("manifests/edge.yaml", "# Nothing yet.")
    return repo


@pytest.mark.parametrize("places", ["git", "cluster", "git and cluster"])
def test_a_deleted_service_takes_only_its_own_addresses(site, places):
    """The review gives the cause once, later refreshes go on, and the Service's return mends it."""
    others = [EDGE] if "cluster" in places else []
    if "git" in places:
        site.write("manifests/edge.yaml", EDGE)
    refresh(site, NODE, GAME, *others)
    site.apply()
    before = site.files()

    refresh(site, NODE, *others)
    after = site.files()
    assert after.keys() == before.keys()
    changed = [name for name in after if after[name] != before[name]]
    assert changed == ["filter/aliases/game.xml", "haproxy/backends/game.xml", "pfgitops.json"]
    assert "192.0.2.12" not in "".join(after.values())
    assert "Service games/game does not exist" in review(site)
    site.apply()
    site.run("render", "--check", code=1 if "git" in places else 0)

    refresh(site, NODE, node("b", "192.0.2.14"), *others)
    assert "Class: routine" in review(site)
    refresh(site, NODE, GAME, *others)
    assert site.files() == before


def test_a_config_map_that_is_rendered_in_part_still_follows_its_edits(site):
    """Its previous version has the same error, so it is no better."""
    refresh(site, NODE, declared(ALIAS, API))
    refresh(site, NODE, declared(ALIAS, API | {"port": 7443}))
    assert "7443" in site.read("rendered/haproxy/frontends/k8s-api.xml")


def test_a_new_error_in_a_manifest_fails_the_check_until_it_is_rendered(repo):
    """So no pull request can bring one in unseen, even if no entry changes."""
    repo.publish(declared(API), NODE)
    repo.render(declared(API, {"type": "dns-host"}), NODE, flags=["--check", *KEEP_GOING], code=3)
    repo.run("render", *KEEP_GOING)
    repo.commit()
    assert "'hostname' is missing" in review(repo)
    assert json.loads(repo.run("diff", "HEAD~1", "HEAD", "--format", "json").out)["class"] == "review"


def test_a_broken_backend_stays_empty_for_the_frontends_that_use_it(site):
    """Without it, the plan would refuse them."""
    site.render(declared(backend("game", "192.0.2.13:80", balance="x"), frontend("web", "game")), flags=KEEP_GOING)
    site.commit()
    assert "192.0.2.13" not in site.read("rendered/haproxy/backends/game.xml")
    assert "haproxy/frontends/web.xml" in site.files()
    site.apply()


@pytest.mark.parametrize(("namespace", "routes"), [("apps", []), ("team", ["web-apps-shop-demo.xml"])])
def test_a_broken_frontend_takes_its_routes_along_unless_it_is_a_tenants(repo, namespace, routes):
    """A tenant could otherwise remove everyone's routes, by naming the hand-made parent."""
    proxy = {"enabled": True, "defaultFrontend": "web", "defaultBackend": "one"}
    plugins = {"haproxy-declarative": {"enabled": True}, "haproxy-ingress-proxy": proxy}
    broken = declared(frontend("web", type="x"), name=f"{namespace}/edge")
    settings = {"plugins": plugins, "policy": {"apps": {"trusted": True}}}
    repo.render(broken, ingress("apps/shop", "shop.example.com"), settings=settings, flags=KEEP_GOING)
    assert list(repo.files("rendered/haproxy/frontends")) == routes


def test_a_resource_that_the_policy_refuses_leaves_the_others(repo):
    """And nothing stands in for it."""
    names = ({"type": "dns-host", "hostname": f"{host}.example.com", "addresses": "192.0.2.7"} for host in "ab")
    policy = {"*": {"resources": ["dns-host"], "domains": ["a.example.com"]}}
    repo.render(declared(*names, backend("sso")), settings={"policy": policy}, flags=KEEP_GOING)
    assert list(repo.files()) == ["pfgitops.json", "unbound/hosts/a.example.com.xml"]

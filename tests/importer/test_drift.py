"""`pfgitops import ENTRY`, which brings an edit on the firewall into git."""

import pytest

from tests.objects import backend, declared, frontend, ingress, lookup, service
from tests.pusher.samples import edit, site
from tests.support import EMPTY_FIREWALL, ConfigFile

WEB = "haproxy/backends/web"
MANIFEST = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: edge, namespace: apps, labels: {pfsense.org/type: declarative}}
data:
  data: |
    resources:
      # The shop.
      - type: backend
        definition:
          name: web  # not www
          stats_password: {secret: MINE}
        ha_servers:
          - type: node-static
            definition: {name: one, address: 192.0.2.10, port: 8080}

      - {type: dns-host, hostname: shop.example.com, addresses: [192.0.2.20]}
"""


@pytest.fixture
def target(repo, tmp_path):
    repo.target = ConfigFile(tmp_path / "config.xml", EMPTY_FIREWALL)
    return repo.target


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_emergency_fix_changes_only_its_values(repo, target, line_end):
    """The refusal names the command, comments and secrets' names stay, and the next apply changes no entry."""
    path = repo.write("manifests/edge.yaml", MANIFEST.replace("\n", line_end).encode())
    repo.publish()
    repo.apply(env={"PFGITOPS_SECRET_MINE": "word"})
    edit(target, ">8080<", ">9090<")
    edit(target, ">192.0.2.20<", ">192.0.2.21<")
    assert f"`pfgitops import {WEB}`" in repo.run("plan", code=4).err
    assert f"`pfgitops import {WEB}`" in repo.run("import", "-o", "other").err
    assert f"~ manifests/edge.yaml:8  ({WEB})" in repo.run("import", WEB, "unbound/hosts/shop.example.com").out
    expected = MANIFEST.replace("8080", "9090").replace("192.0.2.20", "192.0.2.21")
    assert path.read_bytes() == expected.replace("\n", line_end).encode()
    repo.publish()
    assert repo.apply().out.startswith("Plan: 2 to record as ours.")


def test_a_server_that_was_added_is_imported(repo, target):
    """It becomes a static server."""
    repo.publish(site())
    repo.apply()
    edit(
        target, "</ha_servers>", "<item><name>b</name><address>192.0.2.11</address><port>81</port></item></ha_servers>"
    )
    repo.run("import", WEB)
    repo.run("render")
    assert "already so on the firewall" in repo.run("plan").out


def test_a_change_in_git_is_not_overwritten(repo, target):
    """Neither when the firewall has not changed, nor when both have."""
    repo.publish(site(8080))
    repo.apply()
    repo.render(site(8081))
    before = repo.files("manifests")
    assert "has not drifted" in repo.run("import", WEB).out
    edit(target, ">8080<", ">9090<")
    assert "has changed in git too" in repo.run("import", WEB, code=1).err
    assert f"Did you mean '{WEB}'" in repo.run("import", f"{WEB}s", code=1).err
    assert repo.files("manifests") == before


def test_what_the_cluster_gives_is_explained(repo, target):
    """A lookup is never replaced by static servers, and a route names its Ingress."""
    proxy = {"enabled": True, "defaultFrontend": "www", "defaultBackend": "web"}
    repo.publish(
        declared(backend("web", lookup("apps/shop")), frontend("www", "web")),
        service("apps/shop", "192.0.2.30"),
        ingress("apps/shop", "shop.example.com"),
        settings={"plugins": {"haproxy-declarative": {"enabled": True}, "haproxy-ingress-proxy": proxy}},
    )
    repo.apply()
    before = repo.files("manifests")
    edit(target, ">192.0.2.30<", ">192.0.2.31<")
    edit(target, ">web</use_backendbackend>", ">other</use_backendbackend>")
    (route,) = (name[:-4] for name in repo.files() if "frontends/" in name and not name.endswith("/www.xml"))
    errors = repo.run("import", WEB, route, code=1).err
    assert "its servers are looked up in the cluster" in errors
    assert "is composed from Ingress apps/shop" in errors
    assert repo.files("manifests") == before

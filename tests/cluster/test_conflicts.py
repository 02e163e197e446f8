"""Who wins when two objects want one name, route or listener."""

import pytest

from tests.objects import backend, declared, frontend, ingress, service

POLICY = {
    "infra": {"trusted": True},
    "*": {"domains": ["*"], "frontends": ["www"], "backends": ["*"], "listen": ["wan_ipv4"]},
}
PLUGINS = {
    "haproxy-declarative": {"enabled": True},
    "haproxy-service-proxy": {"enabled": True},
    "haproxy-ingress-proxy": {"enabled": True, "defaultFrontend": "www"},
    "pfsense-dns-services": {"enabled": True},
}


def named(namespace, year, number):
    annotations = {"dns.pfsense.org/hostname": "sso.example.com"}
    return service(f"{namespace}/app", f"192.0.2.{number}", created=year, annotations=annotations)


def routed(namespace, year, number):
    annotations = {"haproxy-ingress-proxy.pfsense.org/backend": f"pool{number}"}
    return ingress(f"{namespace}/app", "sso.example.com", created=year, annotations=annotations)


def listening(namespace, year, number):
    annotations = {"haproxy-service-proxy.pfsense.org/listen": "wan_ipv4"}
    return service(f"{namespace}/app", f"192.0.2.{number}", created=year, annotations=annotations)


def pooled(namespace, year, number):
    return declared(backend("web", f"192.0.2.{number}:80"), name=f"{namespace}/app", created=year)


def render(repo, in_git, in_cluster, **settings):
    """Render with --keep-going. Gives the warnings, and the text of all fragments."""
    metadata = {"annotations": {"pfgitops/format": "1"}}
    repo.write("cluster.yaml", {"apiVersion": "v1", "kind": "List", "metadata": metadata, "items": in_cluster})
    settings |= {"plugins": PLUGINS, "snapshot": "cluster.yaml"}
    edge = declared(frontend("www", port=8080), name="infra/edge")
    result = repo.render(edge, *in_git, settings=settings, flags=["--keep-going"])
    return result.err, "".join(text for path, text in repo.files().items() if path.endswith(".xml"))


@pytest.mark.parametrize("make", [named, routed, listening])
def test_a_trusted_namespace_beats_an_older_tenant_in_git(repo, make):
    """Trust counts for more than git and age, and both `render` and `explain` say so."""
    warnings, fragments = render(repo, [make("a", 2020, 66)], [make("infra", 2026, 10)], policy=POLICY)
    assert ("infra/app" in fragments, "a/app" in fragments.replace("infra/app", "")) == (True, False)
    assert "wins since its namespace is trusted" in warnings
    assert "wins since its namespace is trusted" in repo.run("explain", "a/app").out


@pytest.mark.parametrize("make", [named, routed, listening, pooled])
def test_a_manifest_beats_an_older_object_in_the_cluster(repo, make):
    """That holds before the manifest is deployed, and when the snapshot is given to -f."""
    warnings, fragments = render(repo, [make("z", None, 10)], [make("b", 2020, 66)])
    assert ("z/app" in fragments, "b/app" in fragments) == (True, False)
    assert "wins since it has a manifest in git" in warnings
    repo.run("render", "--check", "--keep-going", "-f", "cluster.yaml", "-f", "manifests")


def test_objects_that_agree_keep_their_order(repo):
    """There is no conflict, so trust and git do not change the fragment."""
    _, fragments = render(repo, [named("infra", 2026, 10)], [named("b", 2020, 10)], policy=POLICY)
    assert 'sources="Service b/app,\n\tService infra/app"' in fragments


def test_explaining_an_entry_says_why_the_others_lose(repo):
    """The loser is the older one here."""
    render(repo, [pooled("z", None, 10)], [pooled("b", 2020, 66)])
    explanation = repo.run("explain", "haproxy/backends/web").out
    assert "but loses to ConfigMap z/app, which wins since it has a manifest in git" in explanation

"""Traefik's routes: traffic, the choice of routes, and the policy."""

from tests.custom_objects import ingress_route
from tests.objects import service

PROXY, DNS = "haproxy-traefik-proxy", "pfsense-dns-traefik"
TO_TWO = {f"{PROXY}.pfsense.org/backend": "two"}
NAMES = {"plugins": {DNS: {"enabled": True, "service": "edge/traefik"}}}


def test_a_path_prefix_is_a_string_and_the_more_specific_rule_wins(edge):
    """`/api` takes `/api2`, from a rule for the whole host and up to a longer prefix."""
    edge.route(
        ingress_route("site", "Host(`a.example.com`)", "Host(`b.example.com`) && PathPrefix(`/api/v`)"),
        ingress_route("api", "Host(`a.example.com`, `b.example.com`) && PathPrefix(`/api`)", annotations=TO_TWO),
        plugin=PROXY,
    )

    paths = ("/", "/ap", "/api", "/api2", "/api/", "/api/v1")
    assert [edge.http("a.example.com", path) for path in paths] == ["one", "one", "two", "two", "two", "two"]
    assert [edge.http("b.example.com", path) for path in paths] == [None, None, "two", "two", "two", "one"]
    assert "a.example.com/api** on web goes to backend two" in edge.repo.run("explain", "apps/api").out


def test_a_tcp_route_passes_through_by_its_server_name(edge):
    """A route for `*` has no name, and must not take every connection."""
    rules = ("HostSNI(`db.example.com`) && ALPN(`h2`)", "HostSNI(`*`)")
    edge.route(ingress_route("db", *rules, kind="IngressRouteTCP"), plugin=PROXY, parent="sni")

    assert [edge.tls(name) for name in ("db.example.com", "other.example.com")] == ["one", None]


def test_the_address_needs_the_service(repo):
    """A Service that is missing is an error, since the names would otherwise be deleted."""
    route = ingress_route("shop", "Host(`shop.example.com`)")
    assert "Service edge/traefik does not exist" in repo.render(route, settings=NAMES, code=1).err
    assert "Set `service` of" in repo.render(route, settings={"plugins": {DNS: {"enabled": True}}}).err


def test_the_policy_limits_a_tenants_hosts(repo):
    """A negated host leaves a rule with no host, which needs its own permission."""
    proxy = {"enabled": True, "defaultFrontend": "web", "defaultBackend": "one"}
    allowed = {"domains": ["shop.example.com"], "frontends": ["web"], "backends": ["one"]}
    settings = {"plugins": NAMES["plugins"] | {PROXY: proxy}, "policy": {"apps": allowed}}
    traefik = service("edge/traefik", "192.0.2.10")

    repo.render(traefik, ingress_route("a", "Host(`shop.example.com`)"), settings=settings)
    for rule, breach in (("Host(`bank.example.com`)", "bank.example.com"), ("!Host(`shop.example.com`)", "no host")):
        assert breach in repo.render(traefik, ingress_route("a", rule), settings=settings, code=1).err


def test_a_key_in_a_rule_stays_out_of_the_snapshot(repo):
    """The snapshot is committed."""
    rule = 'Host(`a.example.com`) && (Header(`Key`, `hunter2)`) || query("token", "hunter2"))'
    repo.write("pfgitops.yaml", NAMES)
    repo.write("dump.yaml", service("edge/traefik", "192.0.2.10"), ingress_route("a", rule))

    result = repo.run("snapshot", "-f", "dump.yaml")

    assert "a.example.com" in result.out
    assert "hunter2" not in result.out
    assert not result.err


def test_a_proxied_host_and_its_annotated_names_become_aliases(repo):
    """A public target that we do not publish leaves them pointing at the firewall."""
    prefix = "external-dns.kubernetes.io/"
    aliases = {"enabled": True, "externalDns": True, "frontends": {"web": {"hostname": "edge.lan"}}}
    proxy = {"enabled": True, "defaultFrontend": "web", "defaultBackend": "one"}
    result = repo.render(
        ingress_route("a", "Host(`a.lan`)", annotations={f"{prefix}hostname": "more.lan"}),
        ingress_route("b", "Host(`b.lan`)", annotations={f"{prefix}target": "tunnel.example.net"}),
        settings={"plugins": {PROXY: proxy, "pfsense-dns-haproxy-ingress-proxy": aliases}},
    )

    assert "warning" not in result.err
    for name in ("a.lan", "more.lan", "b.lan"):
        assert f"{name} is an alias of edge.lan" in repo.run("explain", name).out

"""Which objects the plugins take, and what they say of the others."""

import pytest

from tests.objects import declared, ingress, node, service

PROXY = "haproxy-ingress-proxy"
HOSTNAME = "dns.pfsense.org/hostname"
IPS = ["203.0.113.10"]


def render(repo, plugin, options, *objects, code=0):
    defaults = {"defaultFrontend": "web", "defaultBackend": "one"} if plugin == PROXY else {}
    return repo.render(*objects, settings={"plugins": {plugin: {"enabled": True} | defaults | options}}, code=code)


def sources(repo):
    return sorted(text.split('"')[3].partition("/")[2] for name, text in repo.files().items() if name.endswith(".xml"))


@pytest.mark.parametrize("plugin", [PROXY, "pfsense-dns-ingresses"])
@pytest.mark.parametrize(
    ("options", "taken", "reason"),
    [
        ({}, ["field", "old", "plain"], "it is a cert-manager solver"),
        ({"ignoreAcmeSolvers": False}, ["field", "old", "plain", "solver"], ""),
        ({"ingressClassNames": ["external"]}, ["field", "old"], "its class is not external"),
        ({"ingressLabelSelector": "tier=edge"}, ["plain"], "its labels do not match 'tier=edge'"),
        ({"ingressFieldSelector": "metadata.name=old"}, ["old"], "its fields do not match"),
        ({"ingressLabelSelector": None, "allowedHostRegex": "/^OLD\\./i"}, ["old"], "does not match allowedHostRegex"),
        ({"defaultEnabled": "no"}, ["field"], "enabled annotation"),
    ],
)
def test_options_choose_ingresses_and_each_other_one_gets_its_reason(repo, plugin, options, taken, reason):
    """Both Ingress plugins select alike."""
    on = {"dns.pfsense.org/enabled": "True", f"{PROXY}.pfsense.org/enabled": "1"}
    objects = [
        ingress("apps/field", "field.example.com", ips=IPS, spec={"ingressClassName": "external"}, annotations=on),
        ingress("apps/old", "old.example.com", ips=IPS, annotations={"kubernetes.io/ingress.class": "external"}),
        ingress("apps/plain", "plain.example.com", ips=IPS, labels={"tier": "edge"}, annotations=dict.fromkeys(on, "")),
        ingress("apps/solver", "solver.example.com", ips=IPS, labels={"acme.cert-manager.io/http01-solver": "true"}),
    ]
    result = render(repo, plugin, options, *objects)

    assert sources(repo) == taken
    assert reason in result.err
    assert all(f"Ingress apps/{name}" in result.err for name in {"field", "old", "plain", "solver"} - set(taken))


def test_many_skipped_hosts_do_not_bury_the_rest_of_the_output(repo):
    """Each has a reason of its own, since that names the host."""
    objects = [ingress(f"apps/n{number}", f"h{number}.example.com") for number in range(50)]
    lines = render(repo, PROXY, {"allowedHostRegex": "/lan$/"}, *objects).err.splitlines()

    assert lines[20:] == ["skipped: 30 more (--verbose lists them)"]
    assert repo.run("render", "--verbose").err.count("does not match allowedHostRegex") == 50


@pytest.mark.parametrize(
    ("annotation", "value", "message"),
    [
        ("enabled", "maybe", "neither on nor off"),
        ("backend", "a b\nuse_backend x", "is not valid"),
        ("frontend", "web, ../x", "is not valid"),
        ("frontendDefinitionTemplate", "{not json", "is not valid JSON"),
        ("frontendDefinitionTemplate", "[]", "must be a JSON object"),
        ("frontendDefinitionTemplate", '{"ha_acls": [{"name": "xx"}]}', "'expression' is missing"),
        ("frontendDefinitionTemplate", '{"stats_password": "hunter2"}', "may hold a password"),
    ],
)
def test_a_bad_annotation_is_an_error_that_names_it(repo, annotation, value, message):
    """The controller ignored these without a word."""
    key = f"{PROXY}.pfsense.org/{annotation}"
    result = render(repo, PROXY, {}, ingress("apps/web", "example.com", annotations={key: value}), code=1)

    assert f"Ingress apps/web: annotation {key}" in result.err
    assert message in result.err
    assert "hunter2" not in result.err


@pytest.mark.parametrize(
    ("options", "rule", "code", "message"),
    [
        ({"defaultBackend": None}, "example.com", 0, "has no backend, so it is skipped"),
        ({"defaultFrontend": None}, "example.com", 0, "has no frontend, so it is skipped"),
        ({}, "not a name", 0, "is not a valid host name"),
        ({}, ("example.com", "api", "Prefix"), 1, "Start it with '/'"),
    ],
)
def test_an_ingress_that_cannot_be_routed_is_reported(repo, options, rule, code, message):
    """Nothing is rendered for it."""
    assert message in render(repo, PROXY, options, ingress("apps/web", rule), code=code).err
    assert not sources(repo)


def test_an_internal_and_an_external_ingress_that_share_a_host_are_reported(repo):
    """The older wins, and the warning names both."""
    inside = ingress("apps/inside", "www.example.com", ips=["192.0.2.5"], created=2020)
    outside = ingress("apps/a-outside", "www.example.com", ips=IPS, created=2024)
    result = render(repo, "pfsense-dns-ingresses", {}, inside, outside)

    assert "Ingress apps/a-outside: www.example.com is also claimed by Ingress apps/inside" in result.err
    assert "<ip>192.0.2.5</ip>" in repo.read("rendered/unbound/hosts/www.example.com.xml")


def test_a_target_gives_any_service_a_name_and_must_be_an_address(repo):
    """A host override cannot be a CNAME."""

    def with_target(target):
        return service("apps/web", annotations={HOSTNAME: "www.example.com", "dns.pfsense.org/target": target})

    render(repo, "pfsense-dns-services", {}, with_target("2001:DB8::1, 192.0.2.1"))
    assert "<ip>192.0.2.1,2001:db8::1</ip>" in repo.read("rendered/unbound/hosts/www.example.com.xml")
    assert (
        "is not an IP address" in render(repo, "pfsense-dns-services", {}, with_target("cdn.example.net"), code=1).err
    )


def test_a_service_can_opt_out_of_dns(repo):
    """As an Ingress can."""
    off = service("apps/web", *IPS, annotations={HOSTNAME: "www.example.com", "dns.pfsense.org/enabled": "false"})

    assert "dns.pfsense.org/enabled is off" in render(repo, "pfsense-dns-services", {}, off).err
    assert not sources(repo)


@pytest.mark.parametrize(
    ("plugin", "options", "code", "message"),
    [
        ("pfsense-dns-services", {"dnsBackends": {"unbound": {"enabled": False}}}, 0, "enables neither"),
        (
            "pfsense-dns-services",
            {"serviceFieldSelector": "spec.ports=80"},
            1,
            "cannot select this kind by 'spec.ports'",
        ),
        ("pfsense-dns-haproxy-ingress-proxy", {}, 0, "Enable haproxy-ingress-proxy too"),
        ("pfsense-dns-haproxy-ingress-proxy", {"frontends": {"web": {"hostname": "a b"}}}, 1, "not a valid name"),
        (
            "metallb",
            {"nodeLabelSelector": "no=such", "options": {"frr": {"template": {"asnum": 1}}}},
            0,
            "no Node is selected",
        ),
        ("metallb", {}, 1, "neither asnum nor peergroup"),
        ("metallb", {"options": {"frr": {"template": {"asnum": 1, "password": "hunter2"}}}}, 1, "{secret: PASSWORD}"),
        (
            "metallb",
            {"options": {"frr": {"template": {"asnum": 1, "password": {"secret": "A"}}}}},
            0,
            "without a password_type",
        ),
        ("metallb", {"options": {"frr": {"template": {"asnum": 1, "descr": "a\nrouter bgp 1"}}}}, 1, "line break"),
    ],
)
def test_options_that_would_do_nothing_or_harm_are_reported(repo, plugin, options, code, message):
    """BGP once did nothing and said nothing."""
    result = render(repo, plugin, options, node("node-a", "192.0.2.11"), code=code)

    assert message in result.err
    assert "hunter2" not in result.err


@pytest.mark.parametrize(
    ("resources", "code", "message"),
    [
        ([{"hostname": "a.example.com", "addresses": ["192.0.2.1"]}] * 2, 1, "declared twice"),
        ([{"hostname": "a.example.com", "addresses": []}], 1, "Give at least one"),
        ([{"hostname": "a.example.com", "addresses": ["192.0.2.256"]}], 1, "is not an IP address"),
        ([{"hostname": "x" * 64 + ".example.com", "addresses": "192.0.2.1"}], 0, "not a valid name"),
    ],
)
def test_a_fixed_name_is_validated(repo, resources, code, message):
    """One bad name would stop the resolver."""
    assert message in repo.render(declared(*({"type": "dns-host"} | each for each in resources)), code=code).err
    assert not sources(repo)

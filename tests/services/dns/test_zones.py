"""`dns-zone`: a domain override for each server."""

import pytest

from renderer.pfsense import tree
from tests.objects import declared
from tests.pusher.samples import edit, refused
from tests.services.dns.test_wildcards import config, name, options_of
from tests.support import ConfigFile

BY_HAND = "<domainoverrides><domain>{}</domain><ip>{}</ip><descr></descr></domainoverrides>"


def zone(domain, *servers, service="unbound"):
    backends = {service: {"enabled": True}}
    return {"type": "dns-zone", "domain": domain, "servers": list(servers), "dnsBackends": backends}


@pytest.mark.parametrize("service", ["unbound", "dnsmasq"])
def test_a_zone_is_verified_and_leaves_no_trace(repo, make_firewall, service):
    """A restart that does not take is rolled back."""
    firewall = repo.target = make_firewall(config(service, hosts=BY_HAND.format("corp.example.com", "192.0.2.9")))
    firewall.boot()
    before = tree.rows(firewall.config(), service, "domainoverrides")
    repo.publish(declared(zone("k8s.example.com", "192.0.2.53", "2001:DB8::53", service=service)))
    firewall.ignore_restarts(service, 1)
    assert "forward k8s.example.com 192.0.2.53 is absent" in repo.run("apply", code=1).err
    assert f"in {service}, queries for k8s.example.com now go to 2001:db8::53" in repo.apply().out

    repo.publish(declared())
    repo.apply("--allow-deletes")
    assert tree.rows(firewall.config(), service, "domainoverrides") == before


def test_a_zone_below_a_wildcard_is_let_through(repo, tmp_path):
    """Without a zone of its own, the wildcard would answer for it."""
    target = repo.target = ConfigFile(tmp_path / "config.xml", config(options="# none"))
    repo.publish(declared(name("*.example.com", "192.0.2.80"), zone("k8s.example.com", "192.0.2.53")))
    repo.apply()
    assert 'local-zone: "k8s.example.com." transparent' in options_of(target)
    assert "any other query in k8s.example.com goes to 192.0.2.53" in repo.run("explain", "a.k8s.example.com").out


def test_a_hand_made_server_is_adopted_or_named(repo, tmp_path):
    """Its spelling makes no difference."""
    rows = BY_HAND.format("K8s.example.com.", "192.0.2.53") + BY_HAND.format("k8s.example.com", "192.0.2.9")
    repo.target = ConfigFile(tmp_path / "config.xml", config(options="# none", hosts=rows))
    repo.publish(declared(zone("k8s.example.com", "192.0.2.53")))
    assert "was made by hand" in refused(repo, code=4)
    assert "also has a domain override to 192.0.2.9" in repo.apply("--adopt").err
    assert len(tree.rows(repo.target.config(), "unbound", "domainoverrides")) == 2
    edit(repo.target, "<ip>192.0.2.53</ip>", "<ip>192.0.2.53</ip><forward_tls_upstream></forward_tls_upstream>")
    assert "emergency fix. Make the same change in git, or use" in refused(repo, code=4)  # import cannot


@pytest.mark.parametrize(
    ("options", "domain", "zone_name"),
    [("# none", "k8s.test", "test"), ('local-zone: "example.com." static', "k8s.example.com", "example.com")],
)
def test_a_zone_that_unbound_would_never_forward_is_refused(repo, tmp_path, options, domain, zone_name):
    """The lines that the message gives mend it."""
    repo.target = ConfigFile(tmp_path / "config.xml", config(options=options))
    repo.publish(declared(zone(domain, "192.0.2.53")))
    assert f"Unbound answers for {zone_name} by itself" in refused(repo, code=1)
    mended = config(options=f'{options}\nserver:\nlocal-zone: "{domain}." transparent')
    repo.target = ConfigFile(tmp_path / "config.xml", mended)
    repo.apply()


@pytest.mark.parametrize(
    ("resource", "message"),
    [
        (zone("*.example.com", "192.0.2.53"), "is not a domain"),
        (zone('a"\nb.example.com', "192.0.2.53"), "is not a domain"),
        (zone("example.com", "192.0.2.53:53"), "as in 192.0.2.53@5353"),
        (zone("example.com", "192.0.2.53@0"), "is not a server"),
        (zone("example.com", "192.0.2.53@5353", service="dnsmasq"), "dnsmasq cannot take the port"),
        (zone("example.com"), "is empty"),
    ],
)
def test_bad_input_is_an_error(repo, resource, message):
    """Each names the fix."""
    assert message in repo.render(declared(resource), code=1).err


def test_a_tenant_needs_the_names_below_too(repo):
    """A zone answers for all of them."""
    policy = {"policy": {"apps": {"resources": ["dns-zone"], "domains": ["example.com"]}}}
    result = repo.render(declared(zone("example.com", "192.0.2.53")), settings=policy, code=1)
    assert "the host '*.example.com'" in result.err

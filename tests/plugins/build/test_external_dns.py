"""external-dns's annotations, and CNAMEs."""

import re

import pytest

from tests.custom_objects import dns_endpoint
from tests.objects import ingress, service
from tests.plugins.sources.test_gateway_api import gateway, route

OLD, NEW = "external-dns.alpha.kubernetes.io/", "external-dns.kubernetes.io/"
ON = {"enabled": True, "externalDns": True}
PLUGINS = {f"pfsense-dns-{kinds}": ON for kinds in ("services", "ingresses", "gateways")}
SETTINGS = {"plugins": PLUGINS | {"pfsense-dns-endpoints": {"enabled": True}}}


def answers(repo, *objects):
    repo.render(*objects, settings=SETTINGS)
    files = repo.files("rendered/unbound/hosts")
    return {name.removesuffix(".lan.xml"): re.search("<ip>(.*)</ip>", text)[1] for name, text in files.items()}


@pytest.mark.parametrize("prefix", [OLD, NEW])
@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ({}, {"own": 1, "more": 1}),
        ({"ingress-hostname-source": "annotation-only"}, {"more": 1}),
        ({"ingress-hostname-source": "defined-hosts-only"}, {"own": 1}),
        ({"controller": "none"}, {}),
        ({"controller": "dns-controller"}, {"own": 1, "more": 1}),
        ({"target": "192.0.2.2"}, {"own": 2, "more": 2}),
        ({"target": "Edge.lan."}, {"own": 9, "more": 9}),
        ({"target": "tunnel.example.net"}, {"own": 1}),
    ],
)
def test_the_annotations_choose_the_names_and_their_address(repo, prefix, annotations, expected):
    """A target that we do not publish takes away no name that the object has without the annotations."""
    annotations = {prefix + key: value for key, value in ({"hostname": " More.lan., "} | annotations).items()}
    shop = ingress("apps/shop", "own.lan", ips=["192.0.2.1"], annotations=annotations)

    found = answers(repo, shop, service("apps/edge", "192.0.2.9", annotations={f"{prefix}hostname": "edge.lan"}))

    assert found == {name: f"192.0.2.{last}" for name, last in (expected | {"edge": 9}).items()}


def test_a_gateways_target_holds_for_its_routes(repo):
    """The names are on the route, and the target is on the Gateway."""
    edge = gateway(annotations={f"{OLD}target": "edge.lan"})
    shop = route("shop.lan", annotations={f"{OLD}hostname": "more.lan"})

    found = answers(repo, edge, shop, dns_endpoint("edge", "edge.lan A 192.0.2.9"))

    assert found == dict.fromkeys(("edge", "shop", "more"), "192.0.2.9")


def test_a_cname_that_leads_nowhere_wins_no_conflict(repo):
    """The public record of a name often stands beside the object that gives its LAN address."""
    public = dns_endpoint("a", "edge.lan CNAME tunnel.example.net", "www.lan CNAME edge.lan")

    assert answers(repo, public, dns_endpoint("b", "edge.lan A 192.0.2.9")) == {"edge": "192.0.2.9", "www": "192.0.2.9"}


def test_a_long_chain_is_followed(repo):
    """Its length is no limit of Python's stack."""
    chain = (f"n{number}.lan CNAME n{number + 1}.lan" for number in range(1100))

    assert answers(repo, dns_endpoint("a", *chain, "n1100.lan A 192.0.2.9"))["n0"] == "192.0.2.9"


def test_the_policy_limits_a_tenants_records(repo):
    """A CNAME claims its name as an address does."""
    settings = SETTINGS | {"policy": {"apps": {"domains": ["shop.lan"]}}}
    records = dns_endpoint("a", "shop.lan A 192.0.2.9", "bank.lan CNAME shop.lan")

    assert "bank.lan" in repo.render(records, settings=settings, code=1).err


def test_a_name_that_starts_to_follow_another_object_is_not_routine(repo):
    """Whoever publishes a CNAME's target decides the address, so the review must name that object."""
    shop = ingress("apps/shop", "shop.lan", ips=["192.0.2.1"], annotations={NEW + "target": "edge.lan"})
    edge = ingress("apps/edge", "edge.lan", ips=["192.0.2.1"])
    for last in (edge, ingress("team/edge", "edge.lan", ips=["192.0.2.66"])):
        repo.publish(shop, last, settings=SETTINGS)

    review = repo.run("diff", "HEAD~1", "HEAD").out

    assert "shop.lan now comes from Ingress team/edge, not Ingress apps/edge" in review

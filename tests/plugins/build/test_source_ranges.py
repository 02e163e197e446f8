"""A Service's source ranges, with real connections from inside and outside them."""

import http.client
import re

import pytest

from tests.objects import backend, declared, lookup, node, service

LAN = "192.0.2.1"
OLD_ANNOTATION = "service.beta.kubernetes.io/load-balancer-source-ranges"
SETTINGS = {"plugins": {"haproxy-declarative": {"enabled": True}, "haproxy-service-proxy": {"enabled": True}}}
FRAGMENT = "rendered/haproxy/frontends/apps.web.80-demo.xml"


def limited(*ranges, annotation="", listen=LAN):
    annotations = {"haproxy-service-proxy.pfsense.org/listen": listen, OLD_ANNOTATION: annotation}
    return service("apps/web", "203.0.113.10", spec={"loadBalancerSourceRanges": list(ranges)}, annotations=annotations)


def is_served(firewall, source):
    connection = http.client.HTTPConnection(*firewall.endpoint(LAN, 80), timeout=10, source_address=(source, 0))
    try:
        connection.request("GET", "/")
        return connection.getresponse().read() == b"pod"
    except ConnectionError:
        return False
    finally:
        connection.close()


@pytest.mark.parametrize(
    ("ranges", "served"),
    [
        ([*(f"10.{number}.0.0/16" for number in range(200)), " 127.9.1.7/24 ", "2001:db8::/32"], [True, False]),
        (["127.9.1.0/24", "::/0"], [True, False]),
        (["::/0"], [False, False]),
    ],
    ids=["many", "all-of-ipv6", "only-ipv6"],
)
def test_only_a_client_in_a_range_is_served(repo, firewall, ranges, served):
    """An IPv6 range admits no IPv4 client, and a tenant needs no right to raw text."""
    firewall.origin("203.0.113.10", 80, "pod")
    repo.publish(limited(*ranges), settings=SETTINGS | {"policy": {"apps": {"listen": [LAN]}}})

    assert "raw" not in repo.apply().out
    assert [is_served(firewall, source) for source in ("127.9.1.1", "127.9.2.1")] == served


@pytest.mark.parametrize(
    ("web", "values"),
    [
        (limited("2001:DB8::1/32", " 198.51.100.7/24 ", "198.51.100.0/24"), ["198.51.100.0/24", "2001:db8::/32"]),
        (limited(annotation=" 10.0.0.0/8, 192.0.2.0/24"), ["10.0.0.0/8", "192.0.2.0/24"]),
        (limited("192.0.2.0/24", annotation="10.0.0.0/8"), ["192.0.2.0/24"]),
        (limited("0.0.0.0/0", "2001:db8::/32", listen="lan_ipv6"), ["0.0.0.0/0", "2001:db8::/32"]),
        (limited("0.0.0.0/0", "10.0.0.0/8"), []),
        (limited(), []),
    ],
)
def test_ranges_are_read_as_kubernetes_reads_them(repo, web, values):
    """The field wins over the annotation, and a Service that admits everyone gets no rule."""
    repo.render(web, settings=SETTINGS)

    assert re.findall("<value>(.*)</value>", repo.read(FRAGMENT)) == values
    assert ("reject" in repo.read(FRAGMENT)) == bool(values)


@pytest.mark.parametrize("bad", ["", None, "lan", "10.0.0.1", "10.0.0.0/33", "010.0.0.0/8", "fe80::%a b/64"])
def test_a_bad_range_opens_no_listener(repo, bad):
    """Not with --keep-going either."""
    assert "is not a range of addresses" in repo.render(limited(bad), settings=SETTINGS, code=1).err
    repo.run("render", "--keep-going", code=None)

    assert not repo.files("rendered/haproxy")


def test_a_template_keeps_its_own_rules_and_cannot_lose_the_ranges(repo):
    """The refusal comes first."""
    repo.write(
        "templates/entries/service-frontend.xml.j2",
        """
        {% extends "builtin/entries/service-frontend.xml.j2" %}
        {% block extra %}<a_actionitems><item><action>tcp-request_connection_accept</action></item></a_actionitems>
        {% endblock %}
        """,
    )
    repo.render(limited("10.0.0.0/8"), settings=SETTINGS | {"templates": "templates"})

    assert re.findall("connection_([a-z]+)", repo.read(FRAGMENT)) == ["reject", "accept"]


def test_ranges_from_the_real_api_server_reach_the_snapshot(repo, cluster):
    """It stores padding and host bits as typed."""
    cluster.apply(limited(" 198.51.100.7/24 ", annotation="10.0.0.0/8"))
    repo.write("pfgitops.yaml", SETTINGS | {"controller-id": "demo", "snapshot": "cluster.yaml"})
    repo.run("render", "--live", "--kubeconfig", cluster.kubeconfig)

    assert "<value>198.51.100.0/24</value>" in repo.read(FRAGMENT)
    repo.run("render", "--check")


OWN_ACL = {"a_acl": [{"name": "office", "expression": "source_ip", "value": "10.0.0.0/8"}]}


@pytest.mark.parametrize(
    ("spec", "definition", "warning"),
    [
        ({"loadBalancerSourceRanges": ["10.0.0.0/8"]}, {}, "this backend passes on every client"),
        ({"loadBalancerSourceRanges": ["10.0.0.0/8"]}, OWN_ACL, ""),
        ({"loadBalancerSourceRanges": ["0.0.0.0/0"]}, {}, ""),
        ({"externalTrafficPolicy": "Local"}, {"check_type": "none"}, "Nodes without one of its pods get requests"),
        ({"externalTrafficPolicy": "Local"}, {}, ""),
        ({}, {"check_type": "none"}, ""),
    ],
)
def test_a_lookup_warns_of_what_its_backend_does_not_do_for_the_service(repo, spec, definition, warning):
    """A backend that does it gets no warning."""
    edge = declared(backend("web", lookup("apps/web"), **definition))
    messages = repo.render(node("a", "192.0.2.11"), service("apps/web", spec=spec), edge).err

    assert warning in messages
    assert bool(messages) == bool(warning)


@pytest.mark.parametrize("place", ["git", "cluster"])
@pytest.mark.parametrize(
    "faulty",
    [limited("192.0.2.0/33"), limited({"cidr": "192.0.2.0/24"}), limited("192.0.2.0/24", listen="nowhere!")],
    ids=["bad-range", "unreadable", "other-error"],
)
@pytest.mark.parametrize("earlier", [[], ["0.0.0.0/0"], ["10.0.0.0/8"]], ids=["none", "all", "limited"])
def test_keeping_going_never_falls_back_to_an_open_listener(repo, place, faulty, earlier):
    """A version in error that limits the clients gives way only to one that limits them too."""
    repo.write("pfgitops.yaml", SETTINGS | {"controller-id": "demo", "sources": ["m"], "snapshot": "cluster.yaml"})
    repo.write("m/web.yaml", "# Nothing yet.")
    repo.run("snapshot", "-f", repo.write(".dump.yaml", node("a", "192.0.2.11"), limited(*earlier)))
    repo.write("m/web.yaml" if place == "git" else ".dump.yaml", node("a", "192.0.2.11"), faulty)

    repo.run("snapshot", "-f", ".dump.yaml", "--keep-going")
    repo.run("render", "--keep-going")
    repo.run("render", "--check", "--keep-going")

    frontends = list(repo.files("rendered/haproxy/frontends").values())
    assert ["10.0.0.0/8" in text for text in frontends] == ([True] if earlier == ["10.0.0.0/8"] else [])
    assert place == "cluster" or "Service" in repo.read("cluster.yaml")

"""What the pusher refuses in fragments and references before it writes anything."""

import pytest

from tests.objects import backend, declared, frontend
from tests.support import EMPTY_FIREWALL, ConfigFile

SERVICES = {name: {"enabled": True} for name in ("unbound", "dnsmasq")}
ENTRIES = declared(
    {"type": "dns-host", "hostname": "www.example.com", "addresses": "192.0.2.7", "dnsBackends": SERVICES},
    {"type": "firewall-alias", "name": "nodes", "addresses": "192.0.2.7"},
)


@pytest.fixture(autouse=True)
def target(repo, tmp_path):
    repo.target = ConfigFile(tmp_path / "config.xml", EMPTY_FIREWALL)
    return repo.target


@pytest.mark.parametrize(
    ("entry", "old", "new", "message"),
    [
        ("unbound/hosts/www.example.com", "192.0.2.7", "192.0.2.7, 192.0.2.8", "joined by commas with no spaces"),
        ("unbound/hosts/www.example.com", "<host>www", "<host>*", "is not a valid host name"),
        ("dnsmasq/hosts/www.example.com_ipv4", "192.0.2.7", "192.0.2.7,192.0.2.8", "dnsmasq takes one address"),
        ("filter/aliases/nodes", "192.0.2.7", "example.com", "neither an IP address nor a network"),
        ("filter/aliases/nodes", "192.0.2.7", "192.0.2.0/24", "an alias of type host cannot"),
    ],
)
def test_a_fragment_that_was_edited_into_nonsense_is_refused(repo, entry, old, new, message):
    """One such entry would stop the resolver or the filter."""
    repo.render(ENTRIES)
    repo.write(f"rendered/{entry}.xml", repo.read(f"rendered/{entry}.xml").replace(old, new))

    assert message in repo.run("plan", code=1).err


@pytest.mark.parametrize(
    ("resource", "message"),
    [
        (frontend("web", "absent"), "the backend 'absent', which does not exist"),
        (frontend("web", secondary=True, primary_frontend="absent"), "its parent 'absent' does not exist"),
        (frontend("web", a_errorfiles=[{"errorcode": 503, "errorfile": "sorry"}]), "the error file 'sorry'"),
        (frontend("web", a_extaddr=[{"extaddr": "opt9_ipv4", "extaddr_port": 80}]), "would listen on all addresses"),
        (frontend("web", a_extaddr=[{"extaddr_custom": "absent", "extaddr_port": 80}]), "Correct extaddr_custom"),
        (frontend("web", port="absent"), "neither a port nor a port alias"),
        (backend("web", {"type": "node-static", "definition": {"name": "ss", "forwardto": "x"}}), "not a primary"),
    ],
)
def test_a_name_that_the_firewall_lacks_is_refused(repo, resource, message):
    """The package would drop it, or fail as a whole."""
    repo.render(declared(resource))

    assert message in repo.run("plan", code=1).err

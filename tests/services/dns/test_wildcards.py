"""Wildcard names: marked blocks in custom options that the administrator shares."""

import base64

import pytest

from renderer.pfsense import tree
from tests.objects import declared
from tests.pusher.samples import edit, hand_host, refused
from tests.support import EMPTY_FIREWALL, ConfigFile

THEIRS = {"unbound": "# clé s3cret\r\nserver:include: /var/unbound/pfb_dnsbl.*conf\n", "dnsmasq": "txt-record=a,s3cret"}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def config(service="unbound", options=None, hosts=""):
    section = f"<enable></enable><custom_options>{encoded(options or THEIRS[service])}</custom_options>{hosts}"
    return EMPTY_FIREWALL.replace("<unbound>\n\t\t<enable></enable>\n\t</unbound>", f"<{service}>{section}</{service}>")


def name(hostname, address, service="unbound"):
    return {
        "type": "dns-host",
        "hostname": hostname,
        "addresses": [address],
        "dnsBackends": {service: {"enabled": True}},
    }


def options_of(target, service="unbound"):
    return tree.decoded(target.config(), service, "custom_options")


@pytest.mark.parametrize("service", THEIRS)
def test_a_wildcard_is_served_beside_host_overrides_and_leaves_no_trace(repo, make_firewall, service):
    """Overrides below it keep their addresses, whether hand-made or added later; a stale daemon is noticed."""
    firewall = repo.target = make_firewall(config(service, hosts=hand_host("nas", "192.0.2.5")))
    firewall.boot()
    wildcard, shop = name("*.example.com", "192.0.2.80", service), name("shop.example.com", "192.0.2.7", service)
    for resources, address in (([wildcard, shop], "192.0.2.7"), ([wildcard], "192.0.2.80")):
        repo.publish(declared(*resources))
        repo.apply()
        answers = [firewall.resolve(f"{host}.example.com", "A", service) for host in ("a.b", "nas", "shop")]
        assert answers == [["192.0.2.80"], ["192.0.2.5"], [address]]

    saved = encoded(options_of(firewall, service).replace("192.0.2.80", "192.0.2.81"))
    firewall.gui_save(f"$config['{service}']['custom_options'] = '{saved}';")
    repo.publish(declared(name("*.example.com", "192.0.2.81", service)))
    assert "record *.example.com 192.0.2.81 is absent" in repo.apply().out

    repo.publish(declared())
    repo.apply("--allow-deletes")
    assert options_of(firewall, service) == THEIRS[service]


@pytest.mark.parametrize(("old", "new", "code"), [("s3cret", "other", 1), ("192.0.2.80", "192.0.2.9", 5)])
def test_an_undo_keeps_what_was_saved_meanwhile(repo, make_firewall, old, new, code):
    """An edit beside the block survives its undo. An edit inside it is kept, and reported."""
    firewall = repo.target = make_firewall(config())
    firewall.boot()
    repo.publish(declared(name("*.example.com", "192.0.2.80")))
    pause = firewall.inject("after-restart", "pause")
    firewall.inject("after-restart", "error")
    with repo.start("apply") as process:
        assert pause.reached()
        saved = options_of(firewall).replace(old, new) + "\n# more"
        firewall.gui_save(f"$config['unbound']['custom_options'] = '{encoded(saved)}';")
        pause.release()
        assert process.wait() == code, process.stderr.read()
    assert options_of(firewall) == (saved if code == 5 else THEIRS["unbound"].replace(old, new) + "\n# more")


def test_a_line_added_inside_the_block_is_drift_and_is_not_shown(repo, tmp_path):
    """In a file too, the other lines stay byte for byte."""
    target = repo.target = ConfigFile(tmp_path / "config.xml", config(options="# s3cret\r\n"))
    repo.publish(declared(name("*.example.com", "192.0.2.80")))
    repo.apply()
    applied = options_of(target)
    assert applied.startswith("# s3cret\r\n\n# pfgitops begin example.com\nserver:\n")
    edit(target, encoded(applied), encoded(applied.replace("server:", "server:\nkey: s3cret")))
    assert "was edited on the firewall" in refused(repo, code=4)
    result = repo.apply("--overwrite-drift")
    assert "s3cret" not in result.out + result.err
    assert options_of(target) == applied


@pytest.mark.parametrize(
    ("config_xml", "hostname", "service", "message"),
    [
        (config(), "*.home.arpa", "unbound", "the firewall's own domain"),
        (config(options='local-zone: "example.com" redirect'), "*.example.com", "unbound", "hand-made lines"),
        (config("dnsmasq", "address=/example.com/192.0.2.1"), "*.example.com", "dnsmasq", "hand-made lines"),
        (config(hosts=hand_host("nas", "192.0.2.5")), "*.nas.example.com", "unbound", "also a host override"),
        (config(options="x").replace(encoded("x"), "plain: text"), "*.example.com", "unbound", "not base64"),
    ],
    ids=["own domain", "unbound lines", "dnsmasq lines", "override", "plain text"],
)
def test_a_wildcard_that_cannot_work_is_refused(repo, tmp_path, config_xml, hostname, service, message):
    """The plan names the cause, and nothing is written."""
    repo.target = ConfigFile(tmp_path / "config.xml", "")
    repo.target.config_path.write_bytes(config_xml.encode())
    repo.publish(declared(name(hostname, "192.0.2.80", service)))
    assert message in refused(repo, code=1)


def test_a_tenant_needs_the_domain_itself_too(repo):
    """A wildcard also answers for the name that it stands below."""
    policy = {"policy": {"apps": {"resources": ["dns-host"], "domains": ["*.example.com"]}}}
    result = repo.render(declared(name("*.example.com", "192.0.2.80")), settings=policy, code=1)
    assert "the host 'example.com'" in result.err


def test_explain_gives_the_nearest_wildcard(repo):
    """A name with no entry of its own is answered by the longest domain above it."""
    repo.render(declared(name("*.example.com", "192.0.2.80"), name("*.apps.example.com", "192.0.2.81")))
    out = repo.run("explain", "shop.apps.example.com").out
    assert "in unbound, *.apps.example.com resolves to 192.0.2.81" in out
    assert "192.0.2.80" not in out

"""Entries that pfSense saves without a word, and then refuses or serves otherwise."""

import base64

import pytest

from tests.objects import backend, declared, frontend, static
from tests.pusher.samples import alias, commit_entries, config_with, edit, host, refused
from tests.support import ConfigFile

TLS_SERVER = {"name": "s1", "address": "192.0.2.10", "port": 443, "ssl": "yes", "sslserververify": "yes"}
MAPPING = "<staticmap><ipaddr>192.0.2.77</ipaddr><hostname>nas</hostname></staticmap>"
REDIRECT = 'server:\nlocal-zone: "apps.example.com." redirect\nlocal-data: "apps.example.com. A 192.0.2.50"\n'


@pytest.fixture(params=["file", "live"])
def aim(request, repo, tmp_path, make_firewall):
    def make(text):
        repo.target = ConfigFile(tmp_path / "config.xml", text) if request.param == "file" else make_firewall(text)
        return repo.target

    return make


@pytest.fixture
def file(repo, tmp_path):
    repo.target = ConfigFile(tmp_path / "config.xml", config_with())
    return repo.target


def used(*backends):
    names = [row["definition"]["name"] for row in backends]
    return [*backends, *(frontend(f"f{port}", name, port=port) for port, name in enumerate(names, 8000))]


def verifying(**more):
    return backend("web", {"type": "node-static", "definition": TLS_SERVER | more})


def with_resolver(settings, top=""):
    return config_with(top=top).replace("</unbound>", f"{settings}</unbound>")


def with_options(text):
    return with_resolver(f"<custom_options>{base64.b64encode(text.encode()).decode()}</custom_options>")


SERVER = static("s1", "192.0.2.10", 80)
REFUSED = {
    "sslserververify but no certificate authority": used(verifying()),
    "without persist_stick_tablesize": used(backend("web", SERVER, persist_sticky_type="stick_sourceipv4")),
    "without agent_inter": used(backend("web", SERVER, agent_check="yes", agent_port=9000)),
    "'1.1' and '1.10' for one": used(backend("1.1", SERVER), backend("1.10", SERVER)),
    "ha_certificates but no ssloffloadcert": [
        frontend(
            "a", a_extaddr=[{"extaddr": "wan_ipv4", "extaddr_port": 444, "extaddr_ssl": "yes"}], ssloffloadcert="c1"
        ),
        frontend(
            "b", secondary=True, primary_frontend="a", ssloffload=True, ha_certificates=[{"ssl_certificate": "c1"}]
        ),
    ],
}


@pytest.mark.parametrize("message", REFUSED)
def test_plan_names_what_haproxys_check_would_refuse(repo, make_firewall, monkeypatch, message):
    """The firewall's own check refuses the same entries, without naming the field."""
    repo.target = make_firewall(config_with())
    repo.target.add_certificate("c1", "shop", "shop.example.com")
    repo.publish(declared(*REFUSED[message]))

    assert message in refused(repo, code=1)
    monkeypatch.setattr("renderer.services.haproxy.references.refusals", lambda *_: ())
    assert "Errors found while starting haproxy" in repo.run("apply", code=1).err


@pytest.mark.usefixtures("file")
def test_a_backend_that_is_not_written_into_haproxy_cfg_only_warns(repo):
    """It does no harm until a frontend names it, and that plan is refused."""
    repo.publish(declared(verifying()))
    assert "no certificate authority" in repo.run("apply").err

    repo.publish(declared(*used(verifying())))
    assert "no certificate authority" in refused(repo, code=1)


@pytest.mark.usefixtures("file")
def test_an_authority_in_raw_text_counts(repo):
    """HAProxy does not care which field named the file."""
    repo.publish(declared(*used(verifying(advanced="ca-file /etc/ssl/cert.pem"))))

    assert "certificate authority" not in repo.run("plan").err


@pytest.mark.parametrize(
    ("gui", "port", "message"),
    [
        ("<protocol>https</protocol>", 443, "the web GUI also listens on port 443"),
        ("<protocol>https</protocol><port>8443</port>", 80, "the web GUI's redirect also listens on port 80"),
        ("<protocol>https</protocol><port>8443</port><disablehttpredirect/>", "80,443", None),
    ],
)
def test_a_new_listener_on_a_port_of_the_gui_warns_once(repo, aim, gui, port, message):
    """The rule that lets visitors reach HAProxy would show them the GUI while it is down."""
    aim(config_with().replace("</system>", f"<webgui>{gui}</webgui></system>"))
    repo.publish(declared(frontend("www", port=port)))

    warnings = repo.run("apply").err
    assert message in warnings if message else "GUI" not in warnings
    assert "GUI" not in repo.run("plan").err


def test_a_name_that_pfsense_registers_itself_warns(repo, aim):
    """A host override does not replace the firewall's own name or a DHCP mapping."""
    target = aim(with_resolver("<regdhcpstatic/>", f"<dhcpd><lan><enable/>{MAPPING}</lan></dhcpd>"))
    edit(target, "<domain>home.arpa</domain>", "<domain>example.com</domain>")
    commit_entries(repo, host("nas", "192.0.2.30"), alias("fw", "nas"))

    warnings = repo.run("plan").err
    assert "nas.example.com is also a DHCP mapping to 192.0.2.77" in warnings
    assert "is also the firewall's own name" in warnings

    commit_entries(repo, host("nas", "192.0.2.77"))
    assert "is also" not in repo.run("plan").err


def test_a_host_below_a_redirect_zone_is_refused(repo, aim):
    """Unbound would not start."""
    aim(with_options(REDIRECT))
    repo.publish(declared(dns_host("web.apps.example.com")))

    assert "web.apps.example.com lies below the redirect zone apps.example.com" in refused(repo, code=1)


@pytest.mark.parametrize(
    "options",
    [
        f'{REDIRECT}local-zone: "web.apps.example.com." transparent',
        '# local-zone: "apps.example.com." redirect',
        'view:\nname: "guests"\nlocal-zone: "apps.example.com." redirect',
        'server:local-zone: "web.apps.example.com" redirect',
    ],
)
def test_a_host_that_no_redirect_zone_covers_is_accepted(repo, aim, options):
    """A nearer zone, a comment, a view and the zone's own name all load."""
    aim(with_options(options))
    repo.publish(declared(dns_host("web.apps.example.com")))

    assert "redirect zone" not in repo.run("plan").err


def dns_host(name):
    backends = {"unbound": {"enabled": True}}
    return {"type": "dns-host", "hostname": name, "addresses": "192.0.2.7", "dnsBackends": backends}


def firewall_alias(name):
    return declared({"type": "firewall-alias", "name": name, "addresses": "192.0.2.7"})


@pytest.mark.parametrize("name", ["LAN__NETWORK", "opt2__network", "_private4_", "_nat64reserved_", "pfB_nodes"])
def test_a_reserved_alias_name_is_reported_by_render_and_refused_by_plan(repo, file, name):
    """PfSense or pfBlockerNG would replace or delete the alias."""
    edit(file, "<installedpackages>", "<installedpackages><package><name>pfBlockerNG</name></package>")

    assert "is reserved" in repo.render(firewall_alias(name)).err
    assert "is reserved" in repo.run("plan", code=1).err


def test_an_alias_with_a_reserved_name_that_is_already_there_only_warns(repo, file):
    """An upgrade, of pfgitops or of the firewall, must not block every other change."""
    repo.publish(firewall_alias("pfB_nodes"))
    assert "pfBlockerNG deletes" in repo.run("apply").err
    edit(file, "<installedpackages>", "<installedpackages><package><name>pfBlockerNG</name></package>")

    assert "pfBlockerNG deletes" in repo.run("plan", "--exit-code").err

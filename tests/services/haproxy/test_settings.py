"""HAProxy's global settings: single fields of a section that the administrator shares."""

import pytest

from tests.objects import declared
from tests.pusher.samples import WAN, edit, refused, site
from tests.support import EMPTY_FIREWALL, ConfigFile

FACTORY = EMPTY_FIREWALL.replace("<haproxy>\n\t\t\t<enable></enable>", "<haproxy>\n\t\t\t<nbthread>2</nbthread>")
SECTION = "$config['installedpackages']['haproxy']"


def settings(**definition):
    return {"type": "haproxy-settings", "definition": definition}


def stored(target):
    section = target.config()["installedpackages"]["haproxy"]
    return {name: section[name] for name in ("enable", "maxconn", "nbthread") if name in section}


def test_one_apply_switches_haproxy_on_and_a_revert_switches_it_off(repo, make_firewall):
    """Whether a service is off is judged on the config after the plan."""
    firewall = repo.target = make_firewall(FACTORY)
    firewall.origin("192.0.2.10", 8080, "web")
    repo.publish(site(8080, settings(enable=True, maxconn=300)))
    assert "restarted haproxy" in repo.apply().out
    assert "web" in str(firewall.get(WAN, 80))
    assert stored(firewall) == {"enable": "", "maxconn": "300", "nbthread": "2"}

    firewall.gui_save(f"{SECTION}['maxconn'] = '400';")
    repo.publish(site(8080, settings(enable=True, maxconn=400)))
    assert "setting maxconn is 300, but should be 400" in repo.apply().out

    repo.publish(site(8080))
    assert "switch HAProxy off" in refused(repo, code=4)
    assert "stopped haproxy" in repo.apply("--allow-deletes").out
    assert not firewall.running("haproxy")
    assert stored(firewall) == {"nbthread": "2"}


def test_an_undo_switches_it_off_again_and_keeps_what_was_saved_meanwhile(repo, make_firewall):
    """The administrator saves another field of the section between the write and the undo."""
    firewall = repo.target = make_firewall(FACTORY)
    repo.publish(site(8080, settings(enable=True, maxconn=300)))
    pause = firewall.inject("after-restart", "pause")
    firewall.inject("after-restart", "error")
    with repo.start("apply") as process:
        assert pause.reached()
        firewall.gui_save(f"{SECTION}['nbthread'] = '4';")
        pause.release()
        assert process.wait() == 1, process.stderr.read()
    assert stored(firewall) == {"nbthread": "4"}
    assert not firewall.running("haproxy")


def test_each_field_is_owned_by_itself(repo, tmp_path):
    """A field that is set by hand needs --adopt, an edit is drift, and a released field stays."""
    target = repo.target = ConfigFile(tmp_path / "config.xml", EMPTY_FIREWALL)
    repo.publish(declared(settings(maxconn=300)))
    repo.apply()
    repo.publish(declared(settings(enable=True, maxconn=300)))
    assert "haproxy/settings/enable: was made by hand" in refused(repo, code=4)
    repo.apply("--adopt")
    edit(target, "<maxconn>300<", "<maxconn>5<")
    assert "was edited on the firewall" in refused(repo, code=4)
    repo.run("release", "haproxy/settings/maxconn")
    assert stored(target) == {"enable": "", "maxconn": "5"}


@pytest.mark.parametrize(
    ("definition", "message"),
    [({"enable": False}, "Leave it out"), ({"maxconn": 0}, "whole number"), ({"maxcon": 5}, "maxconn")],
)
def test_a_bad_setting_is_an_error(repo, definition, message):
    """Nothing unchecked reaches the section."""
    assert message in repo.render(declared(settings(**definition)), code=1).err


def test_a_tenant_needs_the_resource_listed(repo):
    """The settings concern the whole firewall."""
    policy = {"policy": {"apps": {"resources": ["backend"]}}}
    assert "haproxy-settings" in repo.render(declared(settings(maxconn=5)), settings=policy, code=1).err

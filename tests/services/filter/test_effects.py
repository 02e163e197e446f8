"""The exposure guard and the shadow warnings, as `plan` and `apply` give them."""

from renderer.services.filter.kinds import FIREWALL_ALIAS, FIREWALL_RULE
from renderer.services.filter.rules.names import described, tracker_for
from tests.pusher.samples import commit_entries, config_with, edit, entry, hand_backend, hand_frontend, refused
from tests.support import ConfigFile

GUI = "<webgui><protocol>https</protocol></webgui><ssh><enable/><port>2222</port></ssh></system>"
FACTORY = config_with(hand_backend("nas"), hand_frontend("public", "nas", 80)).replace("</system>", GUI)
DENY = (
    "<filter><rule><type>block</type><interface>uplinks</interface><descr>Pests</descr>"
    "<source><address>9.9.9.9</address></source><destination><any/></destination></rule></filter>"
    "<ifgroups><ifgroupentry><ifname>uplinks</ifname><members>wan</members></ifgroupentry></ifgroups><revision>"
)


def opening(port, source=None):
    return entry(
        FIREWALL_RULE,
        tracker=tracker_for("web"),
        type="pass",
        interface="wan",
        ipprotocol="inet",
        protocol="tcp",
        source={"address": source} if source else {"any": "yes"},
        destination={"network": "wanip", "port": str(port)},
        descr=described("web"),
    )


def admins(members):
    return entry(FIREWALL_ALIAS, name="admins", type="network", address=members)


def test_a_listener_on_the_guis_port_waits_for_the_gui_to_move(repo, tmp_path):
    """The refusal names the listener and the fix."""
    repo.target = ConfigFile(tmp_path / "config.xml", FACTORY)
    commit_entries(repo, opening(80))
    message = " ".join(refused(repo, code=4).split())
    assert "open TCP port 80 (the web GUI's redirect) to the internet, through filter/rules/web on WAN, from" in message
    assert "'public' is a listener on the GUI's port" in message
    assert "First disable the redirect under System > Advanced" in message
    edit(repo.target, "<webgui>", "<webgui><disablehttpredirect/>")
    repo.apply()


def test_the_flag_is_needed_for_each_widening_only(repo, tmp_path):
    """An alias that shrinks needs none."""
    repo.target = ConfigFile(tmp_path / "config.xml", FACTORY)
    commit_entries(repo, admins("9.9.9.0/24"), opening(2222, "admins"))
    repo.apply("--allow-exposure")
    commit_entries(repo, admins("9.9.9.0/25"), opening(2222, "admins"))
    repo.run("plan")
    commit_entries(repo, admins("9.9.8.0/23"), opening(2222, "admins"))
    assert "from 9.9.8.0/24. If that is meant, use --allow-exposure." in repo.run("plan", code=4).err


def test_a_live_read_holds_what_the_analysis_needs(repo, make_firewall):
    """Here SSH's port, and a group's members."""
    repo.target = make_firewall(FACTORY.replace("<revision>", DENY))
    commit_entries(repo, opening(2222))
    message = repo.run("plan", code=4).err
    assert "open TCP port 2222 (SSH) to the internet" in message
    assert "filter/rules/web: it is partly shadowed by uplinks rule 1 ('Pests'), which blocks its" in message


def test_a_repository_without_rules_loads_none_of_it(repo, tmp_path):
    """Only the review of a change loads it, since hand-made rules may use our alias."""
    repo.target = ConfigFile(tmp_path / "config.xml", FACTORY.replace("<revision>", DENY))
    commit_entries(repo, admins("9.9.9.0/24"))
    repo.apply("--adopt")
    _, imports = repo.start("plan", env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()
    assert "filter.effects" in imports
    assert "filter.traffic" not in imports

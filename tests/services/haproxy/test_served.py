"""HAProxy serves what is saved: after an apply, after a cold start or a failover, and after a revert."""

import json
import re

import pytest

from renderer.services.haproxy.kinds import BACKEND
from tests.lab.haproxy.admin import ask
from tests.objects import backend, declared, frontend, static
from tests.pusher.samples import WAN, commit_entries, entry, host, pool, site, www
from tests.support import EMPTY_FIREWALL

FOLLOWS_CARP = re.sub(
    r"<enable></enable>(?=\s*<configversion>)", "<enable/><carpdev>192.0.2.253</carpdev>", EMPTY_FIREWALL
).replace("ipalias", "carp")


@pytest.fixture
def start(repo, make_firewall):
    """Gives a function that applies some objects to a new firewall, with servers on three ports."""

    def make(*objects, config=EMPTY_FIREWALL):
        firewall = repo.target = make_firewall(config)
        firewall.origin("192.0.2.10", 8080, "old")
        firewall.origin("192.0.2.10", 9090, "new")
        firewall.origin("192.0.2.10", 8443, "tls", tls=True)
        if objects:
            move(repo, *objects)
        return firewall

    return make


def move(repo, *objects, flags=()):
    """Apply these objects, after which a plan must be empty."""
    repo.publish(*objects)
    result = repo.apply(*flags)
    repo.run("plan", "--exit-code")
    return result


def one_server(port=8080, definition=None, **server):
    servers = static("s1", "192.0.2.10", port, **server), static("spare", "192.0.2.11", 1, status="backup")
    return declared(backend("web", *servers, **definition or {"check_type": "none"}), frontend("www", "web"))


def admin(firewall, command):
    return ask(firewall.tmp_path / "haproxy.socket", command)


def column(firewall, name):
    heading, row = admin(firewall, "show servers state web_ipvANY").splitlines()[1:3]
    return row.split()[heading.split()[1:].index(name)]


def answer(firewall):
    return firewall.get(WAN, 80).text


def test_tls_is_switched_on_and_off(repo, start):
    """A reload restores whether a server speaks TLS."""
    firewall = start(one_server(checkssl="yes"))
    move(repo, one_server(8443, ssl="yes"))
    assert answer(firewall) == "tls"
    move(repo, one_server(9090, checkssl="yes"))
    assert answer(firewall) == "new"


def test_the_check_port_follows(repo, start):
    """A reload restores the port of the health check, which only raw text can set."""
    checked = {"check_type": "Basic"}
    firewall = start(one_server(definition=checked, advanced="port 9090"))
    move(repo, one_server(definition=checked, advanced="port 8443"))
    assert column(firewall, "srv_check_port") == "8443"
    move(repo, one_server(definition=checked))
    assert column(firewall, "srv_check_port") == "0"


def test_a_server_wakes_when_its_check_is_removed(repo, start):
    """A failing check is only a remark, but the state `down` must not outlive the check."""
    firewall = start(one_server(definition={"check_type": "Basic"}))
    admin(firewall, "disable health web_ipvANY/s1; set server web_ipvANY/s1 health down")
    assert "server web/s1 fails its health check" in repo.run("plan", "--exit-code").err
    move(repo, one_server())
    assert answer(firewall) == "old"


def test_a_frontend_is_disabled_and_its_backend_goes(repo, start):
    """The package then writes neither, though both are still saved."""
    firewall = start(site(8080, pool("other"), frontend("more", "other", 81)))
    move(repo, site(8080, pool("other"), frontend("more", "other", 81, status="disabled")))
    assert "other_ipvANY" not in admin(firewall, "show servers state")


def test_a_cold_start_keeps_the_new_port(repo, start):
    """The package saves the state before a reload, so the next start would read the old port."""
    firewall = start(site(8080))
    move(repo, site(9090))
    firewall.boot()
    assert answer(firewall) == "new"


def test_a_failover_serves_what_a_backup_was_given(repo, start):
    """A takeover starts HAProxy from the file and the state file that are there."""
    firewall = start(site(8080), config=FOLLOWS_CARP)
    firewall.fail_over("BACKUP")
    move(repo, site(9090))
    assert not firewall.running("haproxy")
    firewall.fail_over("MASTER")
    assert answer(firewall) == "new"


def test_a_takeover_between_the_two_calls(repo, start):
    """The plan saw a backup, but the transaction finds a master that serves the old entries."""
    firewall = start(site(8080), config=FOLLOWS_CARP)
    firewall.fail_over("BACKUP")
    repo.publish(site(9090))
    pause = firewall.inject("before-write", "pause")
    with repo.start("apply") as process:
        pause.reached(20)
        firewall.fail_over("MASTER")
        pause.release()
        assert "restarted haproxy" in process.communicate()[0]
    assert answer(firewall) == "new"


@pytest.mark.parametrize(("state", "bits", "remark"), [("drain", "8", "drained"), ("maint", "1", "put in maintenance")])
def test_an_operator_s_state_is_a_remark_and_stays(repo, start, state, bits, remark):
    """Neither a plan nor an apply that corrects the same server objects to it."""
    firewall = start(site(8080))
    admin(firewall, f"set server web_ipvANY/s1 state {state}")
    assert f"remark: server web/s1 was {remark} by hand" in repo.run("status").out
    move(repo, site(9090))
    assert (column(firewall, "srv_admin_state"), column(firewall, "srv_port")) == (bits, "9090")


def test_a_difference_is_reported_and_mended_without_a_write(repo, start):
    """Every format names it, it is in the digest, and `--skip` and `--only` leave it out."""
    firewall = start(site(8080))
    clean = json.loads(repo.run("plan", "--format", "json").out)
    admin(firewall, "set server web_ipvANY/s1 addr 192.0.2.10 port 9090")
    text = "server web/s1 is 192.0.2.10:9090, but should be 192.0.2.10:8080"
    assert f"Saved but not served:\n  ! haproxy: {text}" in repo.run("plan", "--exit-code", code=3).out
    assert text in repo.run("plan", "--format", "markdown").out
    assert f"saved but not served: {text}" in repo.run("status").out
    review = json.loads(repo.run("plan", "--format", "json").out)
    assert [(row["entry"], row["text"]) for row in review["unserved"]] == [("haproxy/backends/web", text)]
    assert (review["class"], clean["unserved"]) == ("review", [])
    admin(firewall, "set server web_ipvANY/s1 addr 192.0.2.10 port 9091")
    repo.run("apply", "--expect", review["digest"], code=4)
    repo.run("plan", "--exit-code", "--skip", "haproxy/backends/web")
    repo.run("plan", "--exit-code", "--only", "unbound")
    assert (repo.apply().cost, answer(firewall)) == ((2, 0, {"haproxy": 1}), "old")


def test_a_daemon_that_is_down_is_started(repo, start):
    """Unless that would activate someone's unapplied edits."""
    firewall = start(site(8080))
    firewall.crash("haproxy")
    assert "haproxy: it is not running" in repo.run("plan", "--exit-code", code=3).out
    firewall.mark_dirty("haproxy.conf")
    repo.run("apply", code=4)
    assert (repo.apply("--allow-pending").cost, answer(firewall)) == ((2, 0, {"haproxy": 1}), "old")


@pytest.mark.parametrize("is_ours", [True, False], ids=["drift", "adoption"])
def test_an_edit_that_the_gui_never_applied_does_not_pass_for_served(repo, start, is_ours):
    """Git comes to agree with config.xml, in a field that the admin socket does not show."""
    firewall = start(site(8080))
    if not is_ours:
        repo.run("release", "--all")
    firewall.gui_save("$config['installedpackages']['haproxy']['ha_pools']['item'][0]['balance'] = 'source'")
    firewall.mark_dirty("haproxy.conf")
    repo.publish(site(8080, balance="source"))

    assert "saved in the GUI but not applied" in repo.run("apply", "--adopt", code=4).err
    assert repo.apply("--adopt", "--allow-pending").cost == (2, 1, {"haproxy": 1})
    assert re.search(r"balance\s+source", firewall.haproxy_cfg)


@pytest.mark.parametrize(
    ("newer", "text"),
    [
        (site(9090), "server web/s1 is 192.0.2.10:9090"),
        (declared(pool("web"), frontend("www", "web", 81)), "frontend www is another version than the saved one\n"),
        (site(8080, balance="source"), "backend web is another version than the saved one\n"),
        (site(8080, frontend("more", "web", 81)), "a deleted frontend is still served (more)"),
    ],
    ids=["server", "listener", "backend", "frontend"],
)
def test_a_config_history_revert_is_found(repo, start, newer, text):
    """config.xml, the ledger and git all agree on the old entries, while HAProxy serves the newer."""
    firewall = start(site(8080))
    saved = firewall.config_path.read_bytes()
    move(repo, newer)
    firewall.config_path.write_bytes(saved)
    repo.publish(site(8080))
    assert text in repo.run("plan", "--exit-code", code=3).out
    assert (repo.apply().cost[1], answer(firewall)) == (0, "old")
    repo.run("plan", "--exit-code")


def test_unusual_servers_raise_no_alarm(repo, start):
    """Each of these is served as saved, though its row and HAProxy's look different."""
    servers = [
        static("off", "192.0.2.12", 80, status="inactive"),
        static("resting", "192.0.2.12", 80, status="disabled"),
        static("named", "app.example.com", 80),
        static("six", "2001:db8:0::1", 80),
        static("many", "192.0.2.13", 80, istemplate=3),
        static("raw", "192.0.2.14", 80, advanced="ssl verify none check port 8081 cookie backup disabled"),
        {"type": "node-static", "definition": {"name": "onward", "forwardto": "www"}},
    ]
    defaults = pool("other", advanced_backend="default-server ssl verify none\nserver extra 192.0.2.15:80")
    resources = backend("web", *servers, check_type="none"), defaults, pool("unused")
    firewall = start(declared(*resources, frontend("www", "web"), frontend("more", "other", 81)))
    firewall.gui_resave()
    repo.run("plan", "--exit-code")


def test_a_name_is_served_before_haproxy_looks_it_up(repo, start):
    """The package writes no line for a name that does not resolve, so that is a failure, and is rolled back."""
    firewall = start()
    web = entry(
        BACKEND, name="web", check_type="none", ha_servers=[{"name": "s1", "address": "app.internal", "port": "8080"}]
    )
    commit_entries(repo, web, www())
    error = repo.run("apply", code=1).err
    assert "server web/s1 is absent, but should be app.internal:8080" in error
    assert "The previous entries were put back" in error
    record = host("app", "192.0.2.10")
    commit_entries(repo, web, www(), entry(record.kind, host="app", domain="internal", ip="192.0.2.10"))
    repo.apply()
    assert answer(firewall) == "old"


def test_a_failed_restart_shows_its_cause(repo, start):
    """HAProxy first lists every server that is down."""
    many = backend("web", *(static(f"s{n}", "192.0.2.10", 8080) for n in range(40)), check_type="Basic")
    firewall = start(declared(many, frontend("www", "web")))
    for number in range(40):
        admin(firewall, f"disable health web_ipvANY/s{number}; set server web_ipvANY/s{number} health down")
    firewall.occupy(WAN, 81)
    repo.publish(declared(many, frontend("www", "web", 81)))
    error = repo.run("apply", code=1).err
    assert "cannot bind socket" in error
    assert "is DOWN" not in error


def test_a_revert_that_removes_the_only_frontend_is_seen(repo, start):
    """The owner then has only a backend, while the frontend still answers."""
    firewall = start(declared(pool("web")))
    saved = firewall.config_path.read_text()
    move(repo, site(8080))
    firewall.config_path.write_text(saved)
    (firewall.tmp_path / "config.cache").unlink(missing_ok=True)
    repo.publish(declared(pool("web")))
    assert "a deleted frontend is still served (www)" in repo.run("plan", "--exit-code", code=3).out
    assert repo.apply().cost == (2, 0, {"haproxy": 1})
    assert "web_ipvANY" not in admin(firewall, "show servers state")

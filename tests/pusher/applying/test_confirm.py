"""Commit-confirm: the fault matrix's steps that arm an undo, confirm it and carry it out."""

import json
import signal
import socket
import stat
import time
from contextlib import contextmanager

import pytest

from renderer.pusher.applying import firewall as applying
from renderer.pusher.targets.live import follow_up
from renderer.pusher.targets.live import target as live_target
from renderer.pusher.targets.live.xmlrpc import CallError
from renderer.services.filter.kinds import FIREWALL_ALIAS
from tests.lab.loopback import wait_until
from tests.pusher.applying.test_faults import NEW_BACKEND, STEPS, Scene
from tests.pusher.samples import (
    LIVED_IN,
    POOLS,
    WAN,
    backends,
    commit_entries,
    entries,
    entry,
    held,
    port_of,
    web,
    www,
)

ARMED, SOON = "--confirm-within=60", "--confirm-within=1"
FORBIDDEN = "192.0.2.66"


def table(address):
    return entry(FIREWALL_ALIAS, name="nodes", type="host", address=address)


@pytest.fixture
def scene(repo, make_firewall):
    return Scene(repo, make_firewall(LIVED_IN))


@pytest.fixture
def failing():
    """The flags of a probe that never passes."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"--probe=tcp://127.0.0.1:{bound.getsockname()[1]}", "--probe-timeout=1"


def check(scene, code):
    """Assert that nothing is left behind, then what the exit code promises."""
    scene.firewall.wait_idle()
    assert scene.firewall.leftovers == []
    scene.check(code)


def record_path(firewall):
    return firewall.config_path.with_name("pfgitops-undo.json")


def pass_deadline(firewall):
    record = json.loads(record_path(firewall).read_text())
    record_path(firewall).write_text(json.dumps(record | {"deadline": time.time()}))


def at_call(monkeypatch, call, action):
    """Have `action` send the first call of that name; it gets a function that really does."""
    real = live_target.exec_php

    def exec_php(login, code):
        if f"'pfgitops_{call}'" not in code:
            return real(login, code)
        monkeypatch.setattr(live_target, "exec_php", real)
        return action(lambda: real(login, code))

    monkeypatch.setattr(live_target, "exec_php", exec_php)


def during_probes(monkeypatch, action):
    real = applying.failures

    def failures(*arguments):
        monkeypatch.setattr(applying, "failures", real)
        action()
        return real(*arguments)

    monkeypatch.setattr(applying, "failures", failures)


@contextmanager
def probing(scene, *flags):
    """A pusher whose transaction has ended and whose probe does not pass. It is killed at the end."""
    pause = scene.firewall.inject("after-restart", "pause")
    with scene.repo.start("apply", *flags, "--probe-timeout=600") as process:
        try:
            assert pause.reached()
            pause.release()
            wait_until(lambda: '"applied"' in record_path(scene.firewall).read_text(), "the transaction to end")
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("more", "flags", "calls"),
    [
        ((), (), 2),
        ((), (ARMED,), 3),
        ((table("192.0.2.7"),), (), 3),
        ((table("192.0.2.7"),), ("--confirm-within=0",), 2),
    ],
)
def test_the_filter_or_the_flag_arms_an_undo(repo, make_firewall, more, flags, calls):
    """The confirmation is one more call and no more writes; with no change there is neither."""
    scene = Scene(repo, make_firewall(LIVED_IN), new=more)
    result = repo.apply(*flags)
    assert (result.cost[:2], "; confirmed." in result.out) == ((calls, 1), calls == 3)
    assert repo.apply(*flags).cost == (1, 0, {})
    check(scene, 0)


def test_a_file_cannot_undo_itself(repo, make_file):
    """Switching it off is allowed, so that one command line serves both sorts of target."""
    make_file()
    commit_entries(repo, table("192.0.2.7"))
    assert "needs a live firewall" in repo.run("apply", SOON, code=2).err
    repo.apply("--confirm-within=0")


@pytest.mark.parametrize("action", ["error", "die", "drop"])
def test_a_fault_at_each_step_of_an_armed_transaction(repo, scene, action):
    """With its undo armed, even a script that dies after saving is exit 1."""
    for step in ("detach", *STEPS[3:]):
        fault = scene.inject(step, action)
        code = repo.run("apply", ARMED, code=None).code
        assert (step, code, fault.fired) == (step, int(action != "drop"), 1)
        check(scene, code)
        scene.turn()


def test_an_undo_that_cannot_be_stored_stops_the_apply(repo, scene):
    """Nothing is saved without it."""
    obstacle = scene.firewall.config_path.with_name(".pfgitops-undo.json.new")
    obstacle.mkdir()
    assert "could not store its undo" in repo.run("apply", ARMED, code=1).err
    obstacle.rmdir()
    assert scene.firewall.writes == 0
    check(scene, 1)


def test_a_pending_confirmation_is_private_shown_and_respected(repo, scene, failing):
    """The default time is 120 s beyond the probes'. Once the pusher is killed, the timer undoes the change."""
    with probing(scene, failing[0]):
        record = json.loads(record_path(scene.firewall).read_text())
        assert record["deadline"] - record["since"] == pytest.approx(720)
        files = list(scene.firewall.config_path.parent.glob("pfgitops*"))
        assert [stat.S_IMODE(path.stat().st_mode) for path in files] == [0o600] * 2
        for command, code in (("status", 0), ("plan", 0), ("apply", 4)):
            result = repo.run(command, code=code)
            assert "awaits confirmation until 20" in result.out + result.err
        scene.firewall.cron()
        assert scene.firewall.get(WAN, 80).text == "new"
    pass_deadline(scene.firewall)
    check(scene, 1)
    assert "was not confirmed; the previous entries were put back" in scene.firewall.log


def test_an_apply_that_was_planned_earlier_is_refused_too(repo, scene, failing, monkeypatch):
    """It leaves the other's undo armed."""

    def behind_another(send):
        with probing(scene, failing[0]):
            return send()

    at_call(monkeypatch, "transact", behind_another)
    assert "awaits confirmation until" in repo.run("apply", code=4).err
    pass_deadline(scene.firewall)
    check(scene, 1)


@pytest.mark.parametrize("mishap", ["reboot", "kill_detached"])
def test_cron_undoes_it_when_the_timer_is_gone(repo, make_firewall, flavour, failing, mishap):
    """It waits for the end of a boot, and comes again if PHP dies after saving the previous entries."""
    scene = Scene(repo, make_firewall(LIVED_IN, flavour=flavour), [table("192.0.2.7")], [table("192.0.2.8")])
    with probing(scene, failing[0]):
        getattr(scene.firewall, mishap)()
    pass_deadline(scene.firewall)
    (scene.firewall.varrun_path / "booting").touch()
    scene.firewall.cron()
    assert port_of(scene.firewall) == 9090
    (scene.firewall.varrun_path / "booting").unlink()
    died = scene.firewall.inject("after-write", "die")
    scene.firewall.cron()
    scene.firewall.cron()
    assert (died.fired, scene.firewall.tables) == (1, {"nodes": ["192.0.2.7"]})
    check(scene, 1)


def test_the_timer_undoes_it_when_both_php_and_the_pusher_die(repo, scene):
    """The daemon that the script started must not keep its lock."""
    pause = scene.firewall.inject("after-restart", "pause")
    scene.firewall.inject("after-restart", "die")
    with repo.start("apply", SOON) as process:
        assert pause.reached()
        process.kill()
    pause.release()
    check(scene, 1)


def test_a_slow_restart_uses_up_none_of_the_time(repo, scene):
    """The first deadline passes while the transaction runs."""
    pause = scene.firewall.inject("before-restart", "pause")
    with repo.start("apply", ARMED) as process:
        assert pause.reached()
        pass_deadline(scene.firewall)
        time.sleep(0.5)  # for the timer to notice
        pause.release()
        assert process.wait() == 0
    assert scene.firewall.writes == 1
    check(scene, 0)


@pytest.mark.parametrize("is_reply_lost", [False, True])
def test_a_pusher_that_is_locked_out_waits_and_reports_the_undo(repo, make_firewall, is_reply_lost):
    """The change to the filter is what cut it off."""
    scene = Scene(repo, make_firewall(LIVED_IN), [table("192.0.2.7")], [table(FORBIDDEN)])
    scene.firewall.lock_out(FORBIDDEN)
    if is_reply_lost:
        scene.firewall.inject("after-restart", "drop", service="filter")
    assert "not confirmed in time. The previous entries were put back" in repo.run("apply", SOON, code=1).err
    scene.firewall.lock_out("")
    check(scene, 1)


def test_a_pusher_that_stays_locked_out_cannot_know(repo, make_firewall, monkeypatch):
    """The timer is lost here, so the undo waits for cron."""
    monkeypatch.setattr(follow_up, "GRACE_SECONDS", 0)
    scene = Scene(repo, make_firewall(LIVED_IN), new=[table(FORBIDDEN)])
    scene.firewall.lock_out(FORBIDDEN)
    scene.firewall.inject("detach", "fail")
    assert "undoes the change by itself" in repo.run("apply", SOON, code=5).err
    scene.firewall.cron()
    scene.firewall.lock_out("")
    check(scene, 1)


@pytest.mark.parametrize("reboots", [False, True])
def test_a_lost_reply_to_the_confirmation_is_still_exit_0(repo, scene, monkeypatch, reboots):
    """After a reboot only config.xml can tell."""

    def lose(send):
        send()
        if reboots:
            scene.firewall.reboot()
        raise CallError("it timed out.", may_have_run=True, retryable=True)

    at_call(monkeypatch, "confirm", lose)
    repo.run("apply", ARMED)
    check(scene, 0)


@pytest.mark.parametrize("moment", ["due", "undoing", "undone", "rebooted"])
def test_a_late_confirmation_loses(repo, scene, monkeypatch, moment):
    """It does so even if the undo has yet to begin, or has died halfway."""

    def delay():
        scene.firewall.kill_detached()
        pass_deadline(scene.firewall)
        if moment == "undoing":
            scene.firewall.inject("after-write", "die")
        if moment != "due":
            scene.firewall.cron()
        if moment == "rebooted":
            scene.firewall.reboot()

    during_probes(monkeypatch, delay)
    assert "not confirmed in time" in repo.run("apply", ARMED, code=1).err
    check(scene, 1)


def test_a_refused_login_is_not_tried_again(repo, scene, monkeypatch):
    """The firewall undoes the change, which the pusher cannot learn."""
    during_probes(monkeypatch, lambda: scene.firewall.change_password("another"))
    assert "refused the login" in repo.run("apply", SOON, code=5).err
    assert scene.firewall.refused_logins == 1
    scene.firewall.change_password(scene.firewall.password)
    check(scene, 1)


@pytest.mark.parametrize(("step", "times", "code"), [("reload", 1, 1), ("after-write", 1, 1), ("after-restart", 3, 5)])
def test_php_dies_in_the_pushers_undo(repo, scene, failing, monkeypatch, step, times, code):
    """It is tried three times, and then no longer blocks other applies."""
    during_probes(monkeypatch, lambda: scene.firewall.inject(step, "die", times=times))
    repo.run("apply", *failing, code=code)
    check(scene, code)


@pytest.mark.parametrize("flags", [(), ("--confirm-within=0",)])
def test_a_gui_save_during_the_probes_does_not_defeat_the_rollback(repo, scene, failing, monkeypatch, flags):
    """Here it adds a backend, reverses the list, and gives ours an id."""
    save = f"{POOLS}[1]['id'] = '101'; {NEW_BACKEND}; {POOLS} = array_reverse({POOLS})"
    during_probes(monkeypatch, lambda: scene.firewall.gui_save(save))
    repo.run("apply", *failing, *flags, code=1)
    assert (list(backends(scene.firewall)), scene.firewall.get(WAN, 80).text) == (["late", "web", "nas"], "old")
    repo.run("plan", "--exit-code", "--rev=HEAD~1", "--allow-older")


def test_an_edit_to_our_own_entry_is_kept_and_named(repo, scene, failing, monkeypatch):
    """The rest goes back, and the next plan shows the edit as drift."""
    commit_entries(repo, web(9090), www(), web(1, "extra"))
    during_probes(monkeypatch, lambda: scene.firewall.gui_save(f"{POOLS}[1]['retries'] = '7'"))
    assert "someone has edited since: haproxy/backends: web." in repo.run("apply", *failing, code=5).err
    assert (list(backends(scene.firewall)), backends(scene.firewall)["web"]["retries"]) == (["nas", "web"], "7")
    assert "edited on the firewall" in repo.run("plan", "--rev=HEAD~2", "--allow-older", code=4).err


@pytest.mark.parametrize("owner", ["other", "demo"])
def test_an_older_pusher_applies_while_a_confirmation_is_pending(repo, scene, failing, older_apply, owner):
    """Another owner's entries stay and ours go back. If it is the same owner, its later apply stays whole."""
    with probing(scene, failing[0]):
        commit_entries(repo, web(1, "theirs"), *([web(9090), www()] if owner == "demo" else []), owner=owner)
        older_apply()
    applied = entries(scene.firewall)
    pass_deadline(scene.firewall)
    scene.firewall.wait_idle()
    assert ("theirs" in backends(scene.firewall), "theirs" in held(scene.firewall, owner)) == (True, True)
    assert (entries(scene.firewall) == applied, port_of(scene.firewall)) == (
        (True, 9090) if owner == "demo" else (False, 8080)
    )
    assert scene.firewall.leftovers == []


def test_sighup_during_the_probes_rolls_back(scene, failing):
    """A terminal that closes is like SIGTERM."""
    with probing(scene, failing[0]) as process:
        process.send_signal(signal.SIGHUP)
        assert process.wait() == 1
    check(scene, 1)


def test_a_take_over_and_an_adoption_are_undone_whole(repo, scene, failing):
    """The former owner gets its part of the ledger back, and the history forgets the adoption."""
    commit_entries(repo, web(9090), web(1, "nas"), www(), owner="renamed")
    repo.run("apply", "--take-over=demo", "--adopt", *failing, code=1)
    assert (entries(scene.firewall), scene.firewall.get(WAN, 80).text) == (scene.old, "old")

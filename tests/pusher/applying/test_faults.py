"""The fault matrix. After each fault the config is all old or all new, the exit code is true, and a rerun converges."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import pytest

from renderer.pfsense import tree
from renderer.pusher.targets.live import target as live_target
from renderer.pusher.targets.live.xmlrpc import CallError
from tests.pusher.samples import (
    LIVED_IN,
    POOLS,
    WAN,
    backends,
    commit_entries,
    entries,
    frontends,
    host,
    host_names,
    neighbour,
    port_of,
    web,
    www,
)

STEPS = ("reload", "rehearse", "check", "before-write", "after-write", "before-restart", "after-restart")
SAVED = STEPS[4:]


class Scene:
    """A firewall that serves the old port, and a commit with the new one."""

    def __init__(self, repo, firewall, old=(), new=()):
        self.repo, self.firewall = repo, firewall
        repo.target = firewall
        firewall.origin("192.0.2.10", 8080, "old")
        firewall.origin("192.0.2.10", 9090, "new")
        commit_entries(repo, web(8080), www(), *old)
        repo.run("apply")
        self.hand_made, self.answers = self._hand_made(), ["new", "old"]
        self.turn(*new)

    def turn(self, *more):
        """Commit the port that is not being served."""
        self.answers.reverse()
        self.old = entries(self.firewall)
        commit_entries(self.repo, web(9090 if self.answers[1] == "new" else 8080), www(), *more)
        self.firewall.reset_counts()

    def _hand_made(self):
        return backends(self.firewall)["nas"], frontends(self.firewall)["home"], host_names(self.firewall)[0]

    def inject(self, step, action, **options):
        """The read passes `reload` too, so that pass is let by."""
        return self.firewall.inject(step, action, skip=step == "reload", **options)

    def check(self, code):
        """Assert what the exit code promises, and that another apply finishes the job."""
        self.firewall.wait_idle()
        self.firewall.clear_faults()
        left, (old, new) = entries(self.firewall), self.answers
        if code != 5:
            assert (left == self.old, self.firewall.get(WAN, 80).text) == ((True, old) if code else (False, new))
        if code:
            self.repo.apply()
        else:
            assert self.repo.run("apply").out == "No changes.\n"
        assert left in (self.old, entries(self.firewall))
        assert (self.firewall.get(WAN, 80).text, self._hand_made()) == (new, self.hand_made)


@pytest.fixture
def scene(repo, make_firewall):
    return Scene(repo, make_firewall(LIVED_IN))


def expected(step, action):
    if action in ("drop", "504"):
        return 0
    return 5 if action in ("die", "fatal") and step in SAVED else 1


# How a fatal error is reported, and how a reload and a write fail, differ between versions.
MATRIX = [
    *((action, "2.7.2", STEPS) for action in ("error", "die", "drop", "504", "fail")),
    ("fail", "master", ("reload", "before-write", "after-write")),
    *(("fatal", flavour, ("check", "after-write")) for flavour in ("2.7.2", "master")),
    ("refuse", "2.7.2", ("before-write",)),
]


@pytest.mark.parametrize(("action", "version", "steps"), MATRIX)
def test_a_fault_at_each_step(repo, make_firewall, action, version, steps):
    """A script that runs on succeeds, one that fails is undone, and one that dies after saving is exit 5."""
    scene = Scene(repo, make_firewall(LIVED_IN, flavour=version))
    calls = 2 if action in ("error", "fail", "refuse") else 3
    for step in steps:
        fault = scene.inject(step, action)
        code = repo.run("apply", code=None).code
        assert (step, code, fault.fired, scene.firewall.calls) == (step, expected(step, action), 1, calls)
        scene.check(code)
        scene.turn()


def test_a_signal_at_each_step_waits_for_the_transaction(repo, scene):
    """The exit code is that of the transaction."""
    for step, number in zip(STEPS, cycle([signal.SIGINT, signal.SIGTERM, signal.SIGHUP])):
        pause = scene.inject(step, "pause")
        with repo.start("apply") as process:
            assert pause.reached()
            process.send_signal(number)
            assert "waiting for the running transaction" in process.stderr.readline()
            pause.release()
            assert "applied; restarted haproxy" in process.stdout.read()
        assert (step, process.returncode) == (step, 0)
        scene.check(0)
        scene.turn()


def test_a_second_signal_leaves_with_exit_5(repo, scene):
    """The script on the firewall runs on."""
    pause = scene.inject("before-write", "pause")
    with repo.start("apply") as process:
        assert pause.reached()
        process.send_signal(signal.SIGINT)
        process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        assert "outcome is unknown" in process.stderr.read()
    assert process.returncode == 5
    pause.release()
    scene.check(5)


def test_a_closed_pipe_does_not_change_the_exit_code(repo, scene):
    """Exit 1 would claim that nothing changed."""
    pause = scene.inject("before-write", "pause")
    with repo.start("apply") as process:
        assert pause.reached()
        process.stdout.close()
        pause.release()
    assert process.returncode == 0


def test_a_busy_port_is_rolled_back(repo, scene):
    """HAProxy's check binds nothing, so only the restart finds out."""
    commit_entries(repo, web(9090), www(81))
    with scene.firewall.occupy(WAN, 81):
        assert "The previous entries were put back" in repo.run("apply", code=1).err
    assert (scene.firewall.writes, scene.firewall.restarts) == (2, {"haproxy": 2})
    commit_entries(repo, web(9090), www())
    scene.check(1)


@pytest.mark.parametrize(("point", "action"), [("before-write", "fail"), ("before-write", "die"), ("reload", "error")])
def test_a_failed_rollback_is_exit_5(repo, scene, point, action):
    """The restart stays pending, so the next apply does it although no entry differs."""
    scene.inject("before-restart", "fail")
    scene.firewall.inject(point, action, skip=2 if point == "reload" else 1)
    assert "pfgitops status" in repo.run("apply", code=5).err
    assert "has a restart pending" in repo.run("status").out
    scene.check(5)


@pytest.mark.parametrize(("point", "times", "code"), [("before-restart", 1, 1), ("after-restart", 2, 5)])
def test_a_resolver_that_does_not_come_back_undoes_every_entry(repo, make_firewall, point, times, code):
    """HAProxy and FRR had not restarted yet, and are left alone."""
    old, new = ([host("lb", f"192.0.2.{n}"), neighbour(f"192.0.2.{n}")] for n in (11, 12))
    scene = Scene(repo, make_firewall(LIVED_IN), old, new)
    scene.inject("update", "error")
    scene.inject(point, "fail", times=times, service="unbound")
    assert "unbound did not restart" in repo.run("apply", code=code).err
    assert (scene.firewall.restarts, entries(scene.firewall)) == ({"unbound": 2}, scene.old)
    assert code == 5 or scene.firewall.resolve("lb.example.com") == ["192.0.2.11"]
    scene.check(code)
    assert scene.firewall.resolve("lb.example.com") == ["192.0.2.12"]


def test_one_failed_restart_does_not_stop_the_others_from_going_back(repo, make_firewall):
    """The resolver must not serve entries that config.xml no longer holds."""
    old, new = ([host("lb", f"192.0.2.{n}"), neighbour(f"192.0.2.{n}")] for n in (11, 12))
    scene = Scene(repo, make_firewall(LIVED_IN), old, new)
    scene.inject("before-restart", "error", service="frr")
    scene.firewall.inject("before-restart", "fail", skip=1, service="haproxy")
    assert "The rollback failed too: haproxy" in repo.run("apply", code=5).err
    assert scene.firewall.resolve("lb.example.com") == ["192.0.2.11"]
    assert pending_restarts(scene.firewall) == ["haproxy"]
    scene.check(5)


def pending_restarts(firewall):
    return sorted(json.loads((firewall.varrun_path / "pfgitops.owed").read_text()))


def test_a_service_that_matches_the_entries_left_has_no_pending_restart(repo, make_firewall):
    """The new entries stay, and the resolver has restarted with them already."""
    scene = Scene(repo, make_firewall(LIVED_IN), new=[host("lb", "192.0.2.12"), neighbour("192.0.2.12")])
    scene.inject("before-restart", "error", service="haproxy")
    scene.firewall.inject("before-write", "fail", skip=1)
    repo.run("apply", code=5)
    assert pending_restarts(scene.firewall) == ["frr", "haproxy"]
    scene.check(5)


def apply_during(repo, pause, action):
    """Run an apply, do something while its script is paused, and give its exit code."""
    with ThreadPoolExecutor() as pool:
        running = pool.submit(repo.run, "apply", code=None)
        try:
            assert pause.reached()
            action()
        finally:
            pause.release()
        return running.result().code


NEW_BACKEND = f"{POOLS}[] = ['name' => 'late']"
NEW_RULE = "$config['late'] = 'yes'"


@pytest.mark.parametrize(
    ("step", "save", "code"),
    [
        *((step, NEW_BACKEND, 1) for step in ("reload", "before-write")),
        *((step, NEW_RULE, 1) for step in ("check", "before-write")),
        ("after-write", NEW_BACKEND, 1),
        ("before-restart", NEW_BACKEND, 0),
    ],
)
def test_a_gui_save_during_an_apply_is_never_lost(repo, scene, step, save, code):
    """Before our write, it stops the apply, even if it has to be fetched back from the history."""
    assert apply_during(repo, scene.inject(step, "pause"), lambda: scene.firewall.gui_save(save)) == code
    assert port_of(scene.firewall) == (8080 if code == 1 else 9090)
    repo.apply()
    assert "late" in backends(scene.firewall) | scene.firewall.config()
    assert scene.firewall.get(WAN, 80).text == "new"


def test_a_later_save_in_the_same_second_is_not_taken_for_an_overwritten_one(repo, scene):
    """Such saves share one history file."""
    before = scene.firewall.config()["revision"]["time"]
    save = f"$config['revision']['time'] = {before}; {NEW_RULE}"
    assert apply_during(repo, scene.inject("after-write", "pause"), lambda: scene.firewall.gui_save(save)) == 0
    assert (tree.text(scene.firewall.config(), "late"), port_of(scene.firewall)) == ("yes", 9090)


def test_edits_saved_after_the_read_still_stop_a_restart(repo, scene):
    """The transaction looks for them again."""
    assert apply_during(repo, scene.inject("reload", "pause"), lambda: scene.firewall.mark_dirty("haproxy.conf")) == 4
    assert entries(scene.firewall) == scene.old


def interfere(monkeypatch, action):
    """Have `action` send the first transaction; it gets a function that really does."""
    real = live_target.exec_php

    def exec_php(login, code):
        if "'pfgitops_transact'" not in code:
            return real(login, code)
        monkeypatch.setattr(live_target, "exec_php", real)
        return action(lambda: real(login, code))

    monkeypatch.setattr(live_target, "exec_php", exec_php)


def test_of_two_pushers_at_once_the_later_changes_nothing(repo, scene, monkeypatch):
    """It loaded config.xml before it got its turn, and must not write that stale copy."""

    def behind_another(send):
        pause = scene.firewall.inject("check", "pause")
        with repo.start("apply") as other, ThreadPoolExecutor() as pool:
            assert pause.reached()
            queued = pool.submit(send)
            scene.firewall.wait_queued(2)
            pause.release()
            assert other.wait() == 0
            return queued.result()

    interfere(monkeypatch, behind_another)
    assert "saved by someone else" in repo.run("apply", code=1).err
    assert scene.firewall.writes == 1
    scene.check(0)


def test_a_transaction_that_arrives_after_it_was_given_up_does_nothing(repo, scene, monkeypatch):
    """Exit 1 stays true, even when the read that cancelled it had to be sent twice."""
    held_up = []

    def delay(send):
        held_up.append(send)
        scene.firewall.inject("reload", "drop")
        raise CallError("it timed out.", may_have_run=True)

    interfere(monkeypatch, delay)
    assert "Nothing was changed" in repo.run("apply", code=1).err
    held_up[0]()
    scene.check(1)


def test_a_lost_reply_with_no_way_to_ask_is_exit_5(repo, scene, monkeypatch):
    """The transaction is not sent again."""

    def lose(send):
        send()
        scene.firewall.respond(502, "", times=live_target.READ_ATTEMPTS)
        raise CallError("it timed out.", may_have_run=True)

    interfere(monkeypatch, lose)
    assert "outcome is unknown" in repo.run("apply", code=5).err
    assert scene.firewall.writes == 1
    scene.check(5)


def test_a_fault_in_pfgitops_itself_is_exit_5(repo, scene, monkeypatch):
    """It may have come after the write."""
    interfere(monkeypatch, lambda send: send() / 0)
    assert "pfgitops itself failed (TypeError)" in repo.run("apply", code=5).err
    scene.check(5)

"""Several firewalls in one run."""

import re
import signal
import threading
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from renderer.pusher.applying.firewall import Checks
from renderer.pusher.applying.rollout import Rollout
from renderer.pusher.model import Applied
from tests.pusher.samples import backends, commit_entries, config_with, hand_backend, host, web
from tests.support import EMPTY_FIREWALL

APPLIED = "applied; restarted haproxy"
NOT_BEGUN = "not begun; nothing was changed"


@pytest.fixture
def fleet(repo, make_firewall):
    """Gives a function from config.xml texts to the firewalls a, b, c…, their flags, and their variables."""

    def make(*configs):
        firewalls = dict(zip("abcd", map(make_firewall, configs), strict=False))
        env = {
            variable.replace("PFSENSE", f"PFSENSE_EDGE_{name.upper()}"): value
            for name, firewall in firewalls.items()
            for variable, value in firewall.env.items()
        }
        commit_entries(repo, web(8080))
        return list(firewalls.values()), [f"--firewall=edge-{name}" for name in firewalls], env

    return make


def results(output):
    return dict(re.findall(r"^edge-(\w): (.*)\.$", output, re.MULTILINE))


def test_all_are_planned_before_any_is_applied(repo, fleet):
    """A refusal on the last stops the first, and names its firewall."""
    (a, _), flags, env = fleet(EMPTY_FIREWALL, config_with(hand_backend("web", 1)))
    assert "edge-b: haproxy/backends/web: was made by hand" in repo.run("apply", *flags, env=env, code=4).err
    assert a.writes == 0


def test_each_firewall_has_its_own_digest_and_result_line(repo, fleet):
    """The same digests serve a second run, in which some firewalls have nothing to do."""
    _, flags, env = fleet(EMPTY_FIREWALL, EMPTY_FIREWALL.replace(">fw<", ">fw2<"))
    expect = [f"--expect={digest}" for digest in re.findall(r"Digest: (\w+)", repo.run("plan", *flags, env=env).out)]
    assert "error: edge-b: this plan's digest" in repo.run("apply", *flags, expect[0], env=env, code=4).err
    repo.run("apply", flags[0], expect[0], env=env)
    assert results(repo.run("apply", *flags, *expect, env=env).out) == {"a": "nothing to do", "b": APPLIED}
    assert results(repo.run("apply", *flags, env=env).out) == {"a": "nothing to do", "b": "nothing to do"}


@pytest.mark.parametrize(
    ("action", "code", "line"),
    [("fail", 1, "failed; it has its previous entries"), ("die", 5, "state unknown; look at it")],
)
def test_a_failure_stops_those_not_begun(repo, fleet, action, code, line):
    """Those already applied stay so."""
    (a, b, c), flags, env = fleet(*[EMPTY_FIREWALL] * 3)
    b.inject("before-restart", action)
    result = repo.run("apply", *flags, env=env, code=code)
    assert results(result.out) == {"a": APPLIED, "b": line, "c": NOT_BEGUN}
    assert ("error: edge-b: " in result.err, list(backends(a)), c.calls) == (True, ["web"], 1)


def test_the_first_goes_alone_and_the_rest_a_few_at_a_time(repo, fleet):
    """Those that have begun are finished, and the gravest result is the exit code."""
    firewalls, flags, env = fleet(*[EMPTY_FIREWALL] * 4)
    pauses = [firewall.inject("check", "pause") for firewall in firewalls[:3]]
    firewalls[1].inject("before-write", "fail")
    firewalls[2].inject("after-write", "die")
    with repo.start("apply", *flags, "--jobs=2", env=env) as process:
        assert pauses[0].reached()
        assert [firewall.calls for firewall in firewalls] == [2, 1, 1, 1]
        pauses[0].release()
        assert all(pause.reached() for pause in pauses)
        for pause in pauses:
            pause.release()
        lines = results(process.stdout.read())
    assert (process.returncode, len(lines), lines["d"], firewalls[3].calls) == (5, 4, NOT_BEGUN, 1)


def test_a_signal_starts_no_more(repo, fleet):
    """The job is unfinished, so the exit is not 0."""
    (a, _), flags, env = fleet(*[EMPTY_FIREWALL] * 2)
    pause = a.inject("check", "pause")
    with repo.start("apply", *flags, env=env) as process:
        assert pause.reached()
        process.send_signal(signal.SIGINT)
        process.stderr.readline()
        pause.release()
        out, err = process.stdout.read(), process.stderr.read()
    assert (process.returncode, results(out)) == (1, {"a": APPLIED, "b": NOT_BEGUN})
    assert "interrupted before edge-b" in err


def test_a_late_refusal_is_not_exit_4_once_another_firewall_has_changed(repo, fleet):
    """Exit 4 promises that nothing was changed."""
    (a, b), flags, env = fleet(*[EMPTY_FIREWALL] * 2)
    pause = a.inject("check", "pause")
    with repo.start("apply", *flags, env=env) as process:
        assert pause.reached()
        b.mark_dirty("haproxy.conf")
        pause.release()
        lines = results(process.stdout.read())
    assert (process.returncode, lines) == (1, {"a": APPLIED, "b": "refused; nothing was changed"})


def test_a_named_firewall_never_borrows_the_plain_login(repo, firewall):
    """That would send one firewall's password to another; and all that is missing is reported together."""
    error = repo.run("status", "--firewall=a", "--firewall=b", env={"PFSENSE_A_URL": firewall.url}, code=1).err
    assert ("PFSENSE_A_PASSWORD: is not set" in error, "PFSENSE_B_URL" in error, firewall.calls) == (True, True, 0)


def test_ha_sync_is_reported_with_what_it_copies(repo, make_either):
    """The ledger stays behind, so the peer must not be a target for what is copied."""
    sync = "<synchronizetoip>192.0.2.2</synchronizetoip><synchronizednsforwarder>on</synchronizednsforwarder>"
    make_either(config_with(top=f"<hasync>{sync}</hasync>"))
    commit_entries(repo, web(8080), host("lb", "192.0.2.7"))
    warning = repo.run("plan").err
    assert "HA sync is on, to 192.0.2.2. It copies the entries of unbound but not the ledger" in warning
    assert "does not copy the entries of haproxy" in warning
    assert "it copies the entries of unbound, dnsmasq" in repo.run("status").out


@pytest.mark.parametrize(("signals", "code", "line"), [(1, 1, "applied"), (2, 5, "state unknown")])
def test_signals_during_the_first_transaction(caplog, signals, code, line):
    """One waits for it and a second does not; neither lets the next firewall begin."""
    finish = threading.Event()

    def write(_transaction):
        for _ in range(signals):
            rollout.interrupt()
        assert signals == 1 or finish.wait(60)
        return Applied("", {}, Mock())

    work = [(SimpleNamespace(name=name, is_live=False, write=write), Mock(is_empty=False)) for name in "ab"]
    rollout = Rollout(work, Checks(), 1)
    first, second = rollout.run()
    finish.set()
    assert (first.text.startswith(line), second.text, rollout.error().exit_code) == (True, NOT_BEGUN, code)
    assert "waiting for the running transaction" in caplog.text

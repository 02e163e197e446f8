"""Injected faults do what their names say."""

import pytest

from tests.lab.fixtures import MakeFirewall
from tests.lab.samples import CONFIG, RELOAD, call, post

WRITE = "try { $toreturn = json_encode([write_config()]); } catch (Throwable $e) { $toreturn = 'caught'; }"


@pytest.mark.parametrize(
    ("action", "status", "seen", "writes"),
    [
        ("error", 200, b"caught", 0),
        ("fatal", 200, b"PHP ERROR", 0),
        ("die", 502, b"502", 0),
        ("504", 504, b"504", 1),
        ("fail", 200, b"[-1]", 0),
        ("refuse", 200, b"[false]", 0),
    ],
)
def test_actions(make_firewall: MakeFirewall, action: str, status: int, seen: bytes, writes: int) -> None:
    """Each action shows the client its own symptom, fires once, and leaves the lock free."""
    firewall = make_firewall(CONFIG)
    fault = firewall.inject("before-write", action)
    answer = post(firewall, WRITE)
    firewall.wait_idle()
    assert (answer[0], seen in answer[1], firewall.writes) == (status, True, writes)
    call(firewall, WRITE)
    assert (firewall.writes, fault.fired) == (writes + 1, 1)


def test_drop(make_firewall: MakeFirewall) -> None:
    """The script runs on after the connection is dropped."""
    firewall = make_firewall(CONFIG)
    firewall.inject("reload", "drop")
    with pytest.raises(ConnectionError):
        post(firewall, RELOAD + WRITE)
    firewall.wait_idle()
    assert firewall.writes == 1


def test_skip(make_firewall: MakeFirewall) -> None:
    """Only the script's own dumps count as passes of `rehearse`, and the test's own code meets no fault."""
    firewall = make_firewall(CONFIG)
    firewall.inject("rehearse", "fail", skip=1)
    dump = "write_config(); $toreturn[] = strpos(dump_xml_config($config, 'pfsense'), '<0>') === false;"
    assert firewall.php(dump * 2) == [True, True]
    assert call(firewall, dump * 3) == [True, False, True]


@pytest.mark.parametrize(("point", "result"), [("check", False), ("before-restart", False), ("after-restart", True)])
def test_haproxy_fails(make_firewall: MakeFirewall, point: str, result: bool) -> None:
    """HAProxy is down after a failure at any of its points, although a crash after the start reports success."""
    firewall = make_firewall(CONFIG)
    firewall.inject(point, "fail")
    code = "require_once 'haproxy/haproxy.inc'; $toreturn = [haproxy_check_and_run($m, 1), haproxy_is_running()];"
    assert call(firewall, code) == [result, False]


def test_stop_while_paused(make_firewall: MakeFirewall) -> None:
    """Stopping ends a script that a test left paused."""
    firewall = make_firewall(CONFIG)
    firewall.inject("reload", "504")
    pause = firewall.inject("before-write", "pause")
    post(firewall, RELOAD + WRITE)
    assert pause.reached()
    firewall.stop()
    assert firewall.writes == 0

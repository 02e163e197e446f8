"""XML-RPC calls and `write_config` have pfSense's traps."""

import xmlrpc.client
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.lab.fixtures import MakeFirewall
from tests.lab.samples import CONFIG, RELOAD, call, post


def test_replies(make_firewall: MakeFirewall) -> None:
    """An empty result is `true`, a null is a fault, and printed text comes ahead of the XML."""
    firewall = make_firewall(CONFIG)
    assert call(firewall, "$toreturn = ['a' => [1, '<', false]];") == {"a": [1, "<", False]}
    assert call(firewall, "$toreturn = '0';") is True
    with pytest.raises(xmlrpc.client.Fault, match="Fault 1"):
        call(firewall, "$toreturn = [null];")
    assert post(firewall, "echo 'hello';")[1].startswith(b"hello<?xml")
    assert post(firewall, "die('bye');") == (200, b"bye")
    assert (firewall.calls, firewall.log) == (5, "")


def test_logins(make_firewall: MakeFirewall) -> None:
    """A wrong login is fault -1 and a missing privilege fault -2, and neither runs the code."""
    firewall = make_firewall(CONFIG, tls=False)
    for user, code in (("nobody", -1), (firewall.unprivileged_env["PFSENSE_USERNAME"], -2)):
        with pytest.raises(xmlrpc.client.Fault, match=f"Fault {code}"):
            call(firewall, "write_config();", user)
    assert (firewall.refused_logins, firewall.writes) == (2, 0)


def test_flavours(make_firewall: MakeFirewall, flavour: str) -> None:
    """Each flavour has its own reload function and its own answer to an uncaught error."""
    firewall = make_firewall(CONFIG, flavour=flavour)
    master = flavour == "master"
    functions = "$toreturn = array_map('function_exists', ['config_read_file', 'parse_config', 'test_unbound_config']);"
    assert call(firewall, functions) == [master, not master, False]
    assert post(firewall, "missing();")[0] == (500 if master else 200)


def test_missing_package(make_firewall: MakeFirewall) -> None:
    """A package that is not installed has no include file."""
    code = "$toreturn = [(bool) @include_once 'frr.inc', (bool) @include_once 'haproxy/haproxy.inc'];"
    assert call(make_firewall(CONFIG, packages=("frr",)), code) == [True, False]


def test_write(make_firewall: MakeFirewall, flavour: str) -> None:
    """A write keeps the old file under its revision time, and parses the new one back."""
    firewall = make_firewall(CONFIG, flavour=flavour)
    assert call(firewall, "$config['n'] = 5; write_config('why'); $toreturn = $config['n'];") == "5"
    assert firewall.config()["revision"]["description"] == "(system)@127.0.0.1: why"
    assert (firewall.config_path.parent / "backup" / "config-1700000000.xml").read_text() == CONFIG
    firewall.gui_save("$config['n'] = 6")
    assert (firewall.writes, firewall.config()["n"]) == (1, "6")


def test_unparsable_write(make_firewall: MakeFirewall, flavour: str) -> None:
    """A file that does not parse is set aside and the backup restored, and master calls that a success."""
    firewall = make_firewall(CONFIG, flavour=flavour)
    code = (
        "$config['a'] = ['x']; try { $toreturn = gettype(write_config()); } catch (Error $e) { $toreturn = 'error'; }"
    )
    assert call(firewall, code) == ("array" if flavour == "master" else "error")
    assert firewall.config_path.read_text() == CONFIG
    assert firewall.config_path.with_suffix(".xml.bad").exists()


@pytest.mark.parametrize(("reload", "survives"), [("", False), (RELOAD, True)], ids=["stale", "reloaded"])
def test_queued_call(make_firewall: MakeFirewall, reload: str, survives: bool) -> None:
    """A queued call that writes without reloading erases what was saved while it waited."""
    firewall = make_firewall(CONFIG)
    pause = firewall.inject("before-write", "pause")
    with ThreadPoolExecutor() as pool:
        pool.submit(call, firewall, "$config['first'] = 'x'; write_config();")
        assert pause.reached()
        pool.submit(call, firewall, f"{reload} write_config();")
        firewall.wait_queued(2)
        pause.release()
    assert (firewall.writes, "first" in firewall.config()) == (2, survives)


def test_canned_reply(make_firewall: MakeFirewall) -> None:
    """A canned reply takes the place of PHP once."""
    firewall = make_firewall(CONFIG)
    firewall.respond(503, "busy")
    assert post(firewall, "") == (503, b"busy")
    assert call(firewall, "") is True

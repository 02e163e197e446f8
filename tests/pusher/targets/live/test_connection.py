"""Reaching a firewall: TLS, the login, bad replies, retries, and what a read returns."""

import base64
import socket
from xmlrpc.client import Fault, dumps

import pytest

from renderer.errors import Problems
from renderer.pusher.targets.live import xmlrpc
from renderer.pusher.targets.live.login import read_login
from renderer.pusher.targets.live.target import READ_ATTEMPTS, LiveTarget
from tests.pusher.samples import config_with, site
from tests.support import EMPTY_FIREWALL

NO_CA = {"PFSENSE_SSLCAFILE": ""}


def reply(value):
    return dumps(value if isinstance(value, Exception) else (value,), methodresponse=True)


def test_tls_is_verified_before_the_password_is_sent(repo, firewall):
    """An unknown authority and a wrong fingerprint both stop the call, even with PFSENSE_INSECURE."""
    assert "is not trusted" in repo.run("status", env=NO_CA, code=1).err
    wrong = {"PFSENSE_SSLFINGERPRINT": "0" * 64, "PFSENSE_INSECURE": "true"}
    assert "not the pinned one" in repo.run("status", env=wrong, code=1).err
    assert firewall.calls == 0


def test_each_way_to_trust_a_firewall(repo, firewall):
    """A fingerprint may be pasted as openssl prints it, and turning the check off gives a warning."""
    assert "verified by certificate authority" in repo.run("status").out
    pasted = "sha256 Fingerprint=" + bytes.fromhex(firewall.fingerprint.replace(":", "")).hex(":").upper()
    assert "verified by pinned" in repo.run("status", env=NO_CA | {"PFSENSE_SSLFINGERPRINT": pasted}).out
    assert "turns off the check" in repo.run("status", env=NO_CA | {"PFSENSE_INSECURE": "true"}).err


def test_plain_http_works_with_a_warning(repo, make_firewall):
    """A fingerprint that could not be checked is an error, and so is TLS to that port."""
    firewall = repo.target = make_firewall(EMPTY_FIREWALL, tls=False)
    assert "is plain HTTP" in repo.run("status").err
    assert "cannot be checked" in repo.run("status", env={"PFSENSE_SSLFINGERPRINT": "0" * 64}, code=1).err
    secure = {"PFSENSE_URL": firewall.url.replace("http", "https"), "PFSENSE_TIMEOUT": "1"}
    assert firewall.url.replace("http", "https") in repo.run("status", env=secure, code=1).err


def test_a_refused_login_is_explained_and_never_retried(repo, firewall):
    """Three failures would lock the runner out."""
    assert "refused the login of 'admin'" in repo.run("status", env={"PFSENSE_PASSWORD": "wrong"}, code=1).err
    assert "System - HA node sync" in repo.run("status", env=firewall.unprivileged_env, code=1).err
    assert firewall.calls == 2


def test_a_password_file_may_end_in_a_newline(repo, firewall):
    """That is how `echo` writes one."""
    path = repo.write("password", f"{firewall.password}\n")
    assert "accepted" in repo.run("status", env={"PFSENSE_PASSWORD": "", "PFSENSE_PASSWORD_FILE": str(path)}).out


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("URL", "", "is not set"),
        ("URL", "https://admin:hunter2@127.0.0.1:1", "must not hold a login"),
        ("URL", "127.0.0.1", "is not a valid address"),
        ("URL", "https://127.0.0.1:99999", "a port that is not valid"),
        ("PASSWORD", "", "is not set"),
        ("PASSWORD_FILE", "password", "Keep one"),
        ("TIMEOUT", "0", "seconds"),
        ("SSLFINGERPRINT", "abc", "64 hex digits"),
        ("SSLCAFILE", "missing.pem", "cannot be loaded"),
    ],
)
def test_a_bad_login_variable_is_named(repo, name, value, message):
    """The password is never repeated."""
    env = {"PFSENSE_URL": "https://127.0.0.1:1", "PFSENSE_PASSWORD": "hunter2", f"PFSENSE_{name}": value}
    error = repo.run("status", env=env, code=1).err
    assert (f"PFSENSE_{name}" in error, message in error, "hunter2" in error) == (True, True, False)


def test_each_bad_reply_has_its_own_message(repo, firewall):
    """None of these is retried, and a redirect is not followed."""
    replies = [
        (302, "", "Redirects are not followed"),
        (404, "", "HTTP 404"),
        (200, "<!DOCTYPE html><html>Login</html>", "a web page, not XML-RPC"),
        (200, reply(True), "a bare `true`"),
        (200, reply("text"), "the script failed"),
        (200, reply("e30="), "something other than its state"),
        (200, reply(Fault(-32601, "")), "no pfsense.exec_php method"),
        (200, reply(Fault(1, f"bad {firewall.password}")), "fault 1. It said: bad (secret)"),
        (200, reply(Fault([], "odd")), "XML-RPC fault"),
        (200, "", "did not answer in XML-RPC"),
        (200, b"\xff", "did not answer in XML-RPC"),
    ]
    for status, body, message in replies:
        firewall.reset_counts()
        firewall.respond(status, body, {"Location": f"{firewall.url}/xmlrpc.php"})
        assert message in repo.run("status", code=1).err
        assert firewall.calls == 1


def test_an_unreachable_host_is_an_error(repo):
    """The port is bound, so nothing else can be listening on it."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {"PFSENSE_URL": f"https://127.0.0.1:{closed.getsockname()[1]}", "PFSENSE_PASSWORD": "x"}
        assert "cannot be reached: Connection refused" in repo.run("status", env=env, code=1).err


def test_a_read_is_retried_a_few_times(repo, firewall):
    """Server errors and a reply that is cut short may pass."""
    firewall.respond(502, "")
    firewall.respond(200, "<?xml", {"Content-Length": "1000"})
    repo.run("status")
    assert firewall.calls == 3
    firewall.reset_counts()
    firewall.respond(503, "", times=READ_ATTEMPTS + 1)
    assert "HTTP 503" in repo.run("status", code=1).err
    assert firewall.calls == READ_ATTEMPTS


def test_a_transaction_that_is_too_large_is_not_sent(repo, firewall, monkeypatch):
    """The firewall's XML parser would refuse it without a reason."""
    repo.publish(site(advanced_backend="# " + "padding " * 10_000))
    monkeypatch.setattr(xmlrpc, "MAX_REQUEST_BYTES", 100_000)
    assert "Apply it in parts" in repo.run("plan", code=1).err
    assert "Apply it in parts" in repo.run("apply", code=1).err
    assert firewall.calls == 2


def test_a_read_returns_no_keys_and_no_users(make_firewall):
    """Only the public parts of certificates, and the names of files, leave the firewall."""
    stores = "".join(f"<{s}><refid>a</refid><descr>shop</descr><prv>MARKER</prv></{s}>" for s in ("cert", "ca", "crl"))
    text = config_with(top=f"{stores}<hasync><password>MARKER</password></hasync>")
    for section, secret in {
        "system": "<user><name>MARKER</name></user>",
        "unbound": f"<custom_options>{base64.b64encode(b'redis-server-password: MARKER').decode()}</custom_options>",
        "vip": "<password>MARKER</password>",
        "haproxy": "<files><item><name>f</name><content>MARKER</content></item></files><advanced>MARKER</advanced>",
        "config": "<password>MARKER</password>",
    }.items():
        text = text.replace(f"<{section}>", f"<{section}>{secret}")
    config = LiveTarget(read_login(None, make_firewall(text).env, Problems())).read().config
    assert config["ca"] == [{"refid": "a", "descr": "shop"}]
    assert config["cert"][0]["prv"].startswith("withheld:")
    assert "MARKER" not in repr(config)
    assert config["unbound"]["custom_options"] == ""


def test_status_shows_the_last_commit_and_changes_nothing(repo, make_target):
    """A live firewall also says whether each service runs."""
    target = make_target()
    assert "nothing has been applied yet" in repo.run("status").out
    commit = repo.publish(site())
    repo.apply()
    before = target.config_path.read_bytes()
    rows = {line[:10].strip(): line[10:] for line in repo.run("status").out.splitlines()}
    assert rows["Owner"].startswith(f"demo: 2 entries, commit {commit}")
    assert (rows["Host"], rows["HA sync"]) == ("fw.home.arpa", "off")
    assert rows["haproxy"] == ("enabled, running" if hasattr(target, "flavour") else "enabled")
    assert target.config_path.read_bytes() == before

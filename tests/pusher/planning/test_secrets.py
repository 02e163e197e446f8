"""Secrets and certificates, which fragments only name."""

import base64
import re
import xmlrpc.client

from renderer.services.bgp.kinds import OPENBGPD_NEIGHBOR
from tests.objects import declared, frontend
from tests.pusher.samples import (
    backends,
    commit_entries,
    config_with,
    edit,
    entry,
    frontends,
    neighbour,
    pool,
    refused,
    site,
    web,
    www,
)

NAMED = {"secret": "KEY"}


def secret(value):
    return {"PFGITOPS_SECRET_KEY": value}


def test_a_secret_comes_from_its_own_variable_and_can_be_rotated(repo, make_either):
    """A rotation is a change, while a new value on the firewall is drift."""
    target = make_either()
    repo.publish(site(stats_enabled=True, stats_password=NAMED))
    assert "as PFGITOPS_SECRET_KEY" in refused(repo, code=1, env={"KEY": "other"})
    assert "cannot be used here" in refused(repo, code=1, env=secret("two\nlines"))
    repo.apply(env=secret("first\n"))
    assert "(secret) -> (another secret)" in repo.apply(env=secret("second")).out
    assert backends(target)["web"]["stats_password"] == "second"
    edit(target, ">second<", ">third<")
    assert "was edited on the firewall" in refused(repo, code=4, env=secret("second"))


def test_a_secret_that_pfsense_does_not_use_is_not_demanded(repo, make_either):
    """The stored password survives an unrelated change, and is demanded once the statistics page is on."""
    target = make_either()
    repo.publish(site(stats_password=NAMED))
    repo.apply(env=secret("kept"))
    repo.run("plan", "--exit-code")
    repo.publish(site(8081, stats_password=NAMED))
    assert "stats_password" not in repo.apply().out
    assert backends(target)["web"]["stats_password"] == "kept"
    repo.publish(site(8081, stats_enabled=True, stats_password=NAMED))
    result = repo.run("plan", code=1)
    assert "as PFGITOPS_SECRET_KEY" in result.err
    assert "stats_enabled" in result.out
    assert "stats_password" not in result.out


def test_a_neighbours_password_is_demanded_only_with_a_type(repo, make_file):
    """FRR is given no password without one."""
    make_file()
    commit_entries(repo, neighbour("192.0.2.21", password=NAMED))
    repo.apply()
    commit_entries(repo, neighbour("192.0.2.21", password=NAMED, password_type="both"))
    assert "as PFGITOPS_SECRET_KEY" in refused(repo, code=1)


def test_a_plan_digest_does_not_depend_on_a_secret(repo, make_file):
    """Otherwise a published digest could be used to guess it."""
    make_file()
    repo.publish(site(stats_password=NAMED))
    assert repo.run("plan", env=secret("one")).out == repo.run("plan", env=secret("two")).out


def test_a_certificate_is_found_by_its_description(repo, make_file):
    """A renewal under the same description is a change, and a description used twice is an error."""
    target = make_file(config_with(top="<cert><refid>aaa</refid><descr>shop</descr></cert>"))
    bind = [{"extaddr": "wan_ipv4", "extaddr_port": 443, "extaddr_ssl": True}]
    repo.publish(declared(pool("web"), frontend("www", "web", a_extaddr=bind, ssloffloadcert={"certificate": "shop"})))
    assert "ssloffloadcert: aaa (shop)" in repo.apply().out
    edit(target, "<cert>", "<cert><refid>bbb</refid><descr>shop</descr></cert><cert>")
    assert "describes the refids bbb and aaa" in refused(repo, code=1)
    edit(target, "aaa</refid><descr>shop", "aaa</refid><descr>expired")
    repo.apply()
    assert frontends(target)["www"]["ssloffloadcert"] == "bbb"


def test_no_secret_is_written_anywhere_whatever_fails(repo, firewall):
    """Every output and every file of the repository is searched for planted markers and the ledger's salts."""
    said = []

    def run(*arguments, code, value="MARKER&1"):
        result = repo.run(*arguments, "--verbose", code=code, env=secret(value))
        said.append(result.out + result.err)
        return said[-1]

    rows = [{"parameters": "tcp md5sig password", "parmvalue": NAMED}]
    peers = [
        neighbour("192.0.2.11", password=NAMED, password_type="frr"),
        entry(OPENBGPD_NEIGHBOR, neighbor="192.0.2.11", md5sigpass=NAMED, row=rows),
    ]
    stats = {"stats_enabled": "yes", "stats_uri": "/s", "stats_username": "u", "stats_password": NAMED}
    commit_entries(repo, web(8080, **stats), www(), *peers)
    run("plan", code=0)
    run("apply", code=0)
    run("apply", code=0, value="MARKER&2")
    run("apply", code=1, value="MARKER'3")
    run("apply", code=1, value="MARKERé")
    salts = re.findall("[0-9a-f]{16}(?=:[0-9a-f]{32})", firewall.config_path.read_text())
    for point, action, code in [("check", "fail", 1), ("before-write", "fatal", 1), ("before-restart", "error", 1)]:
        firewall.inject(point, action)
        run("apply", code=code)
    firewall.inject("before-restart", "error", times=2)
    run("apply", code=5)
    edit(firewall, ">MARKER&amp;2<", ">MARKER4<")
    run("plan", code=4)
    run("status", code=0)
    fault = xmlrpc.client.Fault(1, firewall.password)
    firewall.respond(200, xmlrpc.client.dumps(fault, methodresponse=True))
    run("plan", code=1)
    commit_entries(repo)
    assert "(secret)" in run("apply", "--allow-deletes", "--overwrite-drift", code=0)

    everything = "".join([*said, repo.git("log", "-p"), *repo.files().values()])
    markers = ["MARKER", base64.b64encode(b"MARKER").decode(), firewall.password, *salts]
    assert salts
    assert [marker for marker in markers if marker in everything] == []


def test_a_secret_that_haproxy_quotes_is_hidden(repo, firewall):
    """Its check repeats the words of a line that it refuses."""
    repo.publish(site(stats_password=NAMED, advanced_backend="MARKER"))
    error = repo.run("apply", code=1, env=secret("MARKER")).err
    assert ("unknown keyword '(secret)'" in error, "MARKER" in error) == (True, False)

"""The guards, each with the flag that overrides it."""

import re

import pytest

from tests.objects import backend, declared, static
from tests.pusher.samples import (
    WAN,
    backends,
    commit_entries,
    config_with,
    edit,
    hand_host,
    held,
    host,
    host_names,
    pool,
    port_of,
    refused,
    site,
    web,
)
from tests.support import EMPTY_FIREWALL, Repo


def test_an_edit_on_the_firewall_is_drift(repo, make_either):
    """It is shown against the fragment, and kept until --overwrite-drift."""
    target = make_either()
    repo.publish(site())
    repo.apply()
    edit(target, "<port>8080", "<port>1234")
    shown = repo.run("plan", code=4).out
    assert "drift: edited on the firewall" in shown
    assert "ha_servers[s1].port: 1234 -> 8080" in shown
    assert "--overwrite-drift" in refused(repo, "--adopt", code=4)
    repo.apply("--overwrite-drift")
    assert port_of(target) == 8080


def test_drift_also_stops_a_removal_and_a_deleted_entry_is_drift(repo, make_file):
    """An entry that is gone on both sides is only forgotten."""
    target = make_file()
    repo.publish(declared(pool("a", 1001), pool("b"), pool("c")))
    repo.apply()
    edit(target, "<port>1001", "<port>1234")
    edit(target, "<name>b<", "<name>renamed<")
    assert "backends/b: was deleted on the firewall" in refused(repo, code=4)
    repo.publish(declared(pool("c")))
    assert "backends/a: was edited on the firewall" in refused(repo, code=4)
    assert "1 to remove, 1 to forget" in repo.apply("--overwrite-drift").out
    assert (list(backends(target)), held(target)) == (["renamed", "c"], ["c"])


def test_an_edit_that_equals_the_fragment_is_not_drift(repo, firewall):
    """It needs no flag. HAProxy restarts only because the edit was saved and never served."""
    repo.publish(site())
    repo.apply()
    edit(firewall, "<port>8080", "<port>9090")
    repo.publish(site(9090))
    result = repo.apply()

    assert "1 to record as ours" in result.out
    assert "is 192.0.2.10:8080, but should be 192.0.2.10:9090" in result.out
    assert result.cost == (2, 1, {"haproxy": 1})


def test_a_gui_save_that_changes_nothing_is_not_drift(repo, firewall):
    """The ids that it added outlive a later change."""
    repo.publish(site(advanced_backend="retries 2\noption redispatch"))
    repo.apply()
    firewall.gui_resave()
    saved = backends(firewall)["web"]
    assert repo.apply().cost == (1, 0, {})
    repo.publish(site(9090))
    repo.apply()
    now = backends(firewall)["web"]
    assert (now["id"], now["ha_servers"]["item"][0]["id"]) == (saved["id"], saved["ha_servers"]["item"][0]["id"])


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [(4, 1, ""), (14, 10, ""), (13, 9, "4 of the 13 entries"), (1, 0, "all that this owner has")],
)
def test_many_deletions_need_a_flag(repo, make_file, before, after, message):
    """The limits are more than 3 and over 30%, or everything."""
    target = make_file()
    repo.publish(declared(*(pool(f"b{i}") for i in range(before))))
    repo.apply()
    repo.publish(declared(*(pool(f"b{i}") for i in range(after))))
    assert not message or message in refused(repo, code=4)
    repo.apply(*["--allow-deletes"] * bool(message))
    assert len(backends(target)) == after


@pytest.mark.parametrize("status", [None, "inactive", "disabled"])
def test_emptying_a_backend_needs_a_flag(repo, make_file, status):
    """That is what a lookup that found nothing looks like. A server that takes no requests counts as none."""
    make_file()
    repo.publish(declared(pool("web")))
    repo.apply()
    servers = [static("s1", "192.0.2.10", 8080, status=status)] if status else []
    repo.publish(declared(backend("web", *servers)))
    assert "the last server from haproxy/backends/web" in refused(repo, code=4)
    repo.apply("--allow-deletes")


def test_an_older_commit_is_refused_by_ancestry(repo, make_either):
    """Its time does not matter; a revert is a newer commit, and needs no flag."""
    target = make_either()
    repo.render(site())
    repo.commit(GIT_COMMITTER_DATE="2030-01-01T00:00:00Z")
    repo.publish(site(9090))
    repo.apply()
    assert "--allow-older" in refused(repo, "--rev", "HEAD~1", code=4)
    repo.apply("--rev", "HEAD~1", "--allow-older")
    assert port_of(target) == 8080
    repo.apply()
    repo.git("revert", "--no-edit", "HEAD")
    repo.apply()
    assert port_of(target) == 8080


def test_a_clone_that_lacks_the_last_commit_goes_by_time(repo, make_file, tmp_path):
    """That is a pipeline's shallow clone."""
    other = Repo(tmp_path / "other")
    other.target = make_file()
    repo.render(site())
    repo.commit(GIT_COMMITTER_DATE="2020-01-01T00:00:00Z")
    repo.apply()
    other.render(site(9090))
    other.commit(GIT_COMMITTER_DATE="2019-01-01T00:00:00Z")
    assert "of 2020-01-01 00:00:00 UTC, which was applied last" in refused(other, code=4)
    other.commit(GIT_COMMITTER_DATE="2021-01-01T00:00:00Z")
    other.apply()


def test_unapplied_gui_edits_stop_a_restart(repo, firewall):
    """Those of another service do not, and the flag is cleared as the GUI would."""
    repo.publish(site())
    firewall.mark_dirty("unbound")
    firewall.mark_dirty("haproxy.conf")
    assert "haproxy has edits that were saved in the GUI but not applied" in refused(repo, code=4)
    repo.apply("--allow-pending")
    assert [path.name for path in firewall.varrun_path.glob("*.dirty")] == ["unbound.dirty"]


def test_expect_applies_only_the_plan_that_was_shown(repo, make_either):
    """An empty digest is no wildcard; with nothing to do, any digest passes."""
    target = make_either()
    repo.publish(site())
    shown = re.search(r"Digest: (\w+)", repo.run("plan").out)[1]
    repo.publish(site(9090))
    for digest in (shown, ""):
        assert "Review this one" in repo.run("apply", "--expect", digest, code=4).err
    assert not backends(target)
    repo.apply("--rev", "HEAD~1", "--expect", shown)
    assert repo.apply("--rev", "HEAD~1", "--expect", shown).out == "No changes.\n"


def serve(repo, *servers):
    job = site()
    rows = [static(name, "192.0.2.10", port, status=status) for name, port, status in servers]
    repo.publish(job, declared(backend("web", *rows, check_type="none"), name="apps/first", created=2020))
    repo.apply("--allow-deletes")


def test_a_server_that_keeps_its_name_takes_its_new_port_and_status(repo, firewall):
    """HAProxy's saved state would override both; a server with a name like a numbered copy is left alone."""
    for port in (8080, 9090, 7070):
        firewall.origin("192.0.2.10", port, str(port))
    steps = [
        ([("s1", 8080, "active")], "8080"),
        ([("s1", 9090, "active")], "9090"),
        ([("s1", 9090, "disabled"), ("s1_2", 7070, "active")], "7070"),
        ([("s1", 8080, "active"), ("s1_2", 7070, "disabled")], "8080"),
        ([("s1", 8080, "inactive"), ("s1_2", 7070, "active")], "7070"),
        ([("s1", 9090, "inactive"), ("s1_2", 7070, "active")], "7070"),
    ]
    for servers, answer in steps:
        serve(repo, *servers)
        assert {firewall.get(WAN, 80).text for _ in range(2)} == {answer}


def test_only_and_skip_leave_the_rest_in_the_ledger(repo, make_file):
    """What they pass over stays held, still counts for the deletion guard, and is pruned by a later apply."""
    target = make_file()
    commit_entries(repo, *(web(80, f"b{i}") for i in range(5)), host("lb", "192.0.2.7"))
    repo.apply()
    commit_entries(repo)
    assert "4 of the 5 entries" in refused(repo, "--skip", "haproxy/backends/b0", code=4)
    repo.apply("--only", "haproxy", "--skip", "haproxy/backends/b0", "--allow-deletes")
    assert (held(target), list(backends(target))) == (["b0", "lb.example.com"], ["b0"])
    assert "all that this owner has" in refused(repo, code=4)


def test_owners_that_differ_in_case_are_two(repo, make_file):
    """Only the ledger says who holds an entry, whatever its description claims."""
    marked = hand_host("nas", "192.0.2.5").replace("<ip>", "<descr>(managed by pfgitops: Demo)</descr><ip>")
    target = make_file(EMPTY_FIREWALL.replace("</unbound>", f"{marked}</unbound>"))
    commit_entries(repo, web(8080))
    repo.apply()
    commit_entries(repo, web(9090), owner="Demo")
    error = refused(repo, "--take-over", "DEMO", "--adopt", code=4)
    assert "no other owner named 'DEMO' is in the ledger. Did you mean 'demo'?" in error
    repo.apply("--take-over", "demo")
    assert (held(target, "Demo"), host_names(target)) == (["web"], [("nas", [])])


def test_an_unknown_refid_stops_only_an_entry_that_is_written(repo, make_file):
    """A certificate that was deleted on the firewall must not block every other change."""
    target = make_file(config_with(top="<ca><refid>abc</refid><descr>old</descr></ca>"))

    def secure(port):
        return backend("web", static("s1", "192.0.2.10", port, **{"ssl-server-ca": "abc"}))

    repo.publish(declared(secure(443)))
    repo.apply()
    edit(target, "<refid>abc", "<refid>def")
    repo.publish(declared(secure(443), pool("api")))
    assert "warning: haproxy/backends/web: ssl-server-ca: the firewall has no" in repo.apply().err
    repo.publish(declared(secure(8443), pool("api")))
    assert "error: haproxy/backends/web: ssl-server-ca: the firewall has no" in refused(repo, code=1)


def test_commits_on_two_branches_go_by_time(repo, make_file):
    """Neither descends from the other. So does a ledger's commit that is no id, which git is never asked about."""
    target = make_file()
    base = repo.publish(site())
    last = repo.commit(GIT_COMMITTER_DATE="2031-01-01T00:00:00Z")
    repo.apply()
    repo.git("checkout", "-q", base)
    repo.render(site(9090))
    repo.commit(GIT_COMMITTER_DATE="2030-01-01T00:00:00Z")
    assert "--allow-older" in refused(repo, code=4)
    edit(target, last, "HEAD~1")
    assert "--allow-older" in refused(repo, code=4)

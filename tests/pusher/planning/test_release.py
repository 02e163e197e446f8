"""Adopted entries are kept from deletion, and `release` makes entries hand-made again."""

import os
import pty
import shlex
import subprocess
import sys

import pytest

from renderer.fragments.claims_file import claims_file
from renderer.pusher.ledger import read_ledger
from tests.objects import declared
from tests.pusher.samples import (
    LIVED_IN,
    alias,
    backends,
    commit_entries,
    config_with,
    edit,
    entries,
    frontends,
    hand_backend,
    held,
    host,
    host_names,
    neighbour,
    pool,
    refused,
    site,
    web,
    www,
)
from tests.support import ROOT


def test_reverting_an_import_offers_the_release_that_keeps_the_entries(repo, make_either):
    """The command in the message works as printed, and the revert then applies as no change."""
    target = make_either(LIVED_IN)
    commit_entries(repo, host("app", "192.0.2.10"))
    repo.apply()
    commit_entries(repo, host("app", "192.0.2.10"), host("nas", "192.0.2.5"), alias("files", "nas"))
    repo.apply("--adopt")
    repo.git("revert", "--no-edit", "HEAD")
    repo.run(*shlex.split(refused(repo, code=4).split("`")[1])[1:])
    assert repo.apply().out == "No changes.\n"
    assert (host_names(target), held(target)) == ([("nas", ["files"]), ("app", [])], ["app.example.com"])
    assert "pfgitops_history" not in target.config()["installedpackages"]


def test_an_entry_stays_adopted_until_it_is_deleted(repo, make_file):
    """A change and a take-over keep the fact; an entry of that name that we make later is not adopted."""
    target, prod = make_file(config_with(hand_backend("nas"))), {"controller-id": "prod"}
    repo.publish(declared(pool("nas"), pool("web")))
    repo.apply("--adopt")
    repo.publish(declared(pool("nas", 9090), pool("web")), settings=prod)
    repo.apply("--take-over", "demo")
    repo.publish(declared(pool("web")), settings=prod)
    assert "pfgitops release haproxy/backends/nas`" in refused(repo, code=4)
    repo.apply("--allow-deletes")
    for _ in range(2):
        repo.git("revert", "--no-edit", "HEAD")
        repo.apply()
    assert list(backends(target)) == ["web"]


def test_rebuilding_a_lost_ledger_does_not_make_marked_entries_adopted(repo, make_file):
    """Their mark shows that nobody made them by hand."""
    target = make_file()
    commit_entries(repo, host("a", "192.0.2.1"), host("b", "192.0.2.2"))
    repo.apply()
    edit(target, "<pfgitops>", "<lost>")
    edit(target, "</pfgitops>", "</lost>")
    repo.apply("--adopt")
    commit_entries(repo, host("a", "192.0.2.1"))
    repo.apply()
    assert host_names(target) == [("a", [])]


def test_a_release_removes_only_the_mark_and_restarts_nothing(repo, firewall):
    """While the fragment is in git, the entry is refused as hand-made. A second release changes nothing."""
    repo.publish(site())
    repo.apply()
    before = frontends(firewall)["www"]
    firewall.reset_counts()
    assert "the fragments still have haproxy/frontends/www" in repo.run("release", "haproxy/frontends/www.xml").err
    assert "nothing to release" in repo.run("release", "haproxy/frontends/www").out
    assert (firewall.calls, firewall.writes, dict(firewall.restarts)) == (3, 1, {})
    assert frontends(firewall)["www"] == before | {"descr": before["descr"].partition("(managed")[0].strip()}
    assert "If you released it, remove its manifest." in refused(repo, code=4)
    repo.apply("--adopt")


def test_the_last_owner_to_leave_takes_all_traces_along(repo, make_target):
    """Until then the other owner is untouched, and an owner with no entries can leave too."""
    target = make_target(LIVED_IN)
    wanted = [web(80), www(), host("nas", "192.0.2.5"), alias("a", "nas"), neighbour("192.0.2.9")]
    first = commit_entries(repo, *wanted)
    repo.apply("--adopt")
    repo.git("checkout", "-q", "--orphan", "other")
    commit_entries(repo, web(81, "api"), owner="other")
    repo.apply()
    repo.run("release", "haproxy/backends/api")
    repo.run("release", "--all")
    assert list(read_ledger(target.config())) == ["demo"]
    repo.git("checkout", "-q", first)
    repo.apply()
    repo.run("release", "--all")
    assert "pfgitops" not in str(entries(target))
    assert "5 to record as ours" in repo.run("plan", "--adopt").out


def test_leaving_is_refused_while_the_claims_would_take_entries_again(repo, make_file):
    """An apply reads the committed file, so deleting it from the work tree is not enough."""
    make_file(config_with(hand_backend("web")))
    repo.render(declared(pool("web")))
    claims = repo.write("rendered/claims.json", claims_file("demo", ["haproxy/backends/web"]))
    repo.commit()
    repo.apply()
    claims.unlink()
    assert "claims.json would let the next apply take haproxy/backends/web" in repo.run("release", "--all", code=4).err
    repo.commit()
    repo.run("release", "--all")
    assert "was made by hand" in refused(repo, code=4)


def test_a_release_with_one_bad_name_releases_nothing(repo, make_file):
    """Another owner's entry is as bad a name as a misspelt one."""
    target = make_file()
    repo.publish(declared(pool("api")), settings={"controller-id": "other", "output": "other"})
    repo.apply()
    repo.publish(site())
    repo.apply()
    before = target.config_path.read_bytes()
    errors = repo.run("release", *(f"haproxy/backends/{name}" for name in ("web", "webb", "api")), code=1).err
    assert "Did you mean 'haproxy/backends/web'" in errors
    assert "belongs to the owner 'other'" in errors
    repo.run("release", code=2)
    repo.run("release", "--all", "haproxy/backends/web", code=2)
    assert target.config_path.read_bytes() == before
    repo.run("release", "-o", "other", "haproxy/backends/api")
    assert held(target, "other") == []


@pytest.mark.parametrize(("flags", "typed", "code"), [([], b"n\n", 1), ([], b"y\n", 0), (["--yes"], b"n\n", 0)])
def test_on_a_terminal_a_release_asks_first(repo, make_file, flags, typed, code):
    """Only a yes, typed or given as a flag, releases anything."""
    target = make_file()
    repo.publish(site())
    repo.apply()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    command = [sys.executable, "-m", "renderer", "release", "--all", "--config-xml", target.config_path, *flags]
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=repo.path, env=env, stdin=terminal, capture_output=True, check=False, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, "demo" in read_ledger(target.config())) == (code, bool(code))


def test_a_release_is_refused_while_an_apply_awaits_confirmation(repo, firewall, monkeypatch):
    """There seems to be nothing to release, but the undo of the take-over would give the entries back."""
    repo.publish(declared(pool("web")))
    repo.apply()
    repo.publish(declared(pool("web")), settings={"controller-id": "prod"})
    monkeypatch.setattr("renderer.pusher.targets.live.follow_up.LiveFollowUp.confirm", lambda _: None)
    repo.run("apply", "--take-over", "demo", "--confirm-within=60")
    repo.git("checkout", "-q", "HEAD~1")
    assert "awaits confirmation" in repo.run("release", "--all", code=4).err

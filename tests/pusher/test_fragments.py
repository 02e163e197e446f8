"""Which fragments are applied: committed ones that validate, after a yes on a terminal."""

import os
import pty
import subprocess
import sys
from unittest.mock import Mock

import pytest

from renderer.fragments import layout, parsing
from tests.pusher.samples import backends, pool, port_of, refused, site
from tests.support import Repo

WEB = "rendered/haproxy/backends/web.xml"


def test_only_committed_fragments_are_applied(repo, make_file):
    """The work tree is what plan shows by default, and what apply warns of."""
    target = make_file()
    repo.render(site())
    assert "'HEAD' is not a commit" in repo.run("apply", code=1).err
    repo.git("commit", "--allow-empty", "-m", "Start")
    assert "has no fragments here" in repo.run("apply", code=1).err
    repo.commit()
    repo.render(site(9090))
    assert "has uncommitted changes, which are not applied" in repo.apply().err
    assert port_of(target) == 8080
    assert "8080 -> 9090" in repo.run("plan").out


def test_a_folder_outside_git_can_be_planned_but_not_applied(repo, make_file, tmp_path):
    """There is no commit to record."""
    make_file()
    repo.render(site())
    folder = (repo.path / "rendered").rename(tmp_path / "loose")
    env = {"GIT_CEILING_DIRECTORIES": str(tmp_path)}
    repo.run("plan", folder, "--exit-code", code=3, env=env)
    assert "not in a usable git repository" in repo.run("apply", folder, code=1, env=env).err


TAMPERED = {
    "must hold one backend": ("</installedpackages>", "</installedpackages><system><user>x</user></system>"),
    "and nothing else": ("</ha_pools>", "<item><name>two</name></item></ha_pools>"),
    "belongs in haproxy/backends/other.xml": ("<name>web<", "<name>other<"),
    "is not valid": ("<name>web<", "<name>../web<"),
    "holds a line break": ("<port>8080<", "<port>8080&#10;  server evil 192.0.2.66:1<"),
    "have no DOCTYPE": ("<pfsense", '<!DOCTYPE pfsense [<!ENTITY a "b">]><pfsense'),
    "not well-formed": ("</pfsense>", "<<<<<<< HEAD"),
    "must not be written here": ("<name>web</name>", "<name>web</name><stats_password>hunter2</stats_password>"),
    "balance": ("<name>web</name>", '<name>web</name><balance secret="TOKEN"/>'),
    "holds no entry under": ("pfsense", "opnsense"),
    "balance: ": ("<name>web</name>", f"<name>web</name><balance>{'<a>' * 30}x{'</a>' * 30}</balance>"),
    "config.xml cannot hold": ("<name>web</name>", "<name>web</name><Name>x</Name>"),
}


@pytest.mark.parametrize("message", TAMPERED)
def test_a_tampered_fragment_is_refused(repo, make_file, message):
    """The error names the file, and repeats no password."""
    make_file()
    repo.render(site())
    repo.write(WEB, repo.read(WEB).replace(*TAMPERED[message]).encode())
    repo.commit()
    error = refused(repo, code=1)
    assert (WEB in error, message in error, "hunter2" in error) == (True, True, False)


def test_unknown_paths_and_links_are_refused(repo, make_file):
    """A fragment can reach only the lists that pfgitops knows."""
    make_file()
    repo.render(site())
    stray = repo.write("rendered/system/user/root.xml", "<pfsense><system><user/></system></pfsense>")
    repo.commit()
    assert "is not a fragment of a known kind" in refused(repo, code=1)
    stray.unlink()
    (repo.path / "rendered/haproxy/backends/link.xml").symlink_to("web.xml")
    repo.commit()
    assert "is a link" in refused(repo, code=1)


@pytest.mark.parametrize(("typed", "flags", "code"), [("y\n", [], 0), ("\n", [], 1), ("n\n", ["--yes"], 0)])
def test_a_terminal_is_asked_first(repo, make_file, typed, flags, code):
    """No is the default, and --yes skips the question."""
    target = make_file()
    repo.publish(site())
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    command = [sys.executable, "-m", "renderer", "apply", "--config-xml", target.config_path, *flags]
    done = subprocess.run(command, cwd=repo.path, stdin=terminal, capture_output=True, text=True, check=False)
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, "Apply this?" in done.stderr, "web" in backends(target)) == (code, not flags, not code)


def test_fragments_that_git_ignores_stop_an_apply(repo, make_file):
    """`git status` is clean, so the apply would pass for complete. Other ignored files and hidden links do no harm."""
    make_file()
    repo.write(".gitignore", "frontends/\n.DS_Store\n")
    repo.render(site())
    repo.write("rendered/.DS_Store", "x")
    (repo.path / "rendered/.link").symlink_to("pfgitops.json")
    repo.commit()
    assert "rendered/haproxy/frontends/www.xml: is ignored by git" in refused(repo, code=1)
    repo.write(".gitignore", ".DS_Store\n")
    repo.commit()
    assert "2 to add" in repo.apply().out


def test_any_checkout_can_apply(repo, make_file, tmp_path):
    """A subfolder, a linked work tree, a shallow clone, and a repository whose top is the folder of fragments."""
    target = make_file()
    for port in (1, 2, 3):
        repo.publish(site(port))
    repo.git("worktree", "add", "-q", tmp_path / "linked", "HEAD~1")
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), tmp_path / "shallow")
    repo.render(site(4))
    top = Repo((repo.path / "rendered").rename(tmp_path / "top"))
    top.commit()
    home = repo.path
    for port, place, arguments in (
        (1, home / "manifests", ["../rendered", "--rev", "HEAD~2"]),
        (2, tmp_path / "linked", []),
        (3, tmp_path / "shallow", []),
        (4, top.path, ["."]),
    ):
        repo.path = place
        repo.run("apply", *arguments)
        assert port_of(target) == port


def test_a_damaged_clone_and_a_missing_git_are_named(repo, make_file):
    """Neither passes for a commit with fewer fragments."""
    make_file()
    repo.publish(site())
    assert "git cannot be run" in repo.run("apply", env={"PATH": os.devnull}, code=1).err
    for path, message in ((WEB, "this clone lacks its content"), ("rendered/haproxy", "git ls-tree failed")):
        name = repo.git("rev-parse", f"HEAD:{path}")
        (repo.path / ".git/objects" / name[:2] / name[2:]).unlink()
        assert message in refused(repo, code=1)


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (layout, "MAX_FILE_BYTES", "Is it the right folder?"),
        (layout, "MAX_BYTES", "for a rendered file"),
        (parsing, "MAX_TAGS", "the limit of 10 tags"),
    ],
)
def test_fragments_past_a_limit_are_refused(repo, make_file, monkeypatch, module, limit, message):
    """In the work tree and in a commit alike."""
    make_file()
    repo.publish(site())
    monkeypatch.setattr(module, limit, 10)
    assert message in repo.run("plan", code=1).err
    assert message in refused(repo, code=1)


def test_a_folder_without_the_marker_is_not_an_empty_rendering(repo, make_file):
    """That would delete every entry."""
    make_file()
    repo.publish(site())
    assert "holds no pfgitops.json" in refused(repo, "manifests", code=1)
    assert "is a file" in repo.run("plan", "pfgitops.yaml", code=1).err


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ('{"format": 1, "owner": null}', "names no valid owner"),
        ('{"format": "1", "owner": "demo"}', "has no format number"),
        ('{"format": 2, "owner": "demo"}', "Upgrade pfgitops"),
    ],
)
def test_a_damaged_marker_is_refused(repo, make_file, marker, message):
    """A null is not an owner named None, and only a newer format calls for an upgrade."""
    make_file()
    repo.render(site())
    repo.write("rendered/pfgitops.json", marker)
    assert message in repo.run("plan", code=1).err


def test_a_folder_that_cannot_be_listed_or_changed_is_an_error(repo, make_file, monkeypatch):
    """It is not taken for empty, and a render that could not prune writes nothing."""
    make_file()
    repo.render(site(8080, pool("api")))
    before = repo.files()
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda *_: False)
        assert "cannot be changed" in repo.render(site(9090), code=1).err
        patch.setattr(os, "scandir", Mock(side_effect=PermissionError(13, "Permission denied")))
        assert "cannot be listed: Permission denied" in repo.run("plan", code=1).err
    assert repo.files() == before

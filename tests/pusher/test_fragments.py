"""Which fragments are applied: committed ones that validate, after a yes on a terminal."""

import os
import pty
import subprocess
import sys

import pytest

from tests.pusher.samples import backends, port_of, refused, site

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

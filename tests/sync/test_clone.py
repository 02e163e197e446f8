"""What sync takes from git, and what it leaves alone."""

import re
import shutil
import subprocess

import pytest

from renderer.sync import git
from renderer.sync.state import opened_store
from tests.sync.conftest import port, sync, web


def test_the_upstream_is_applied_and_local_work_is_left_alone(repo, clone):
    clone.publish(web(1111))
    clone.write("manifests/objects.yaml", "half: [done")
    before = clone.git("status", "--porcelain"), clone.git("for-each-ref", "refs/heads", "refs/remotes")
    head = repo.publish(web(9090))
    assert f"origin/main is at commit {head[:12]}." in sync(clone).out
    assert port(clone) == 9090
    assert head in clone.target.config_path.read_text()
    assert before == (clone.git("status", "--porcelain"), clone.git("for-each-ref", "refs/heads", "refs/remotes"))


def test_fragments_that_the_inputs_do_not_give_are_not_applied(repo, clone):
    repo.write("manifests/objects.yaml", web(9090))
    repo.commit()
    assert "are not what its inputs render to: haproxy/backends/web.xml" in sync(clone, code=1).err
    repo.write("manifests/objects.yaml", "half: [done")
    repo.commit()
    assert "error: manifests/objects.yaml:" in sync(clone, code=1).err
    assert port(clone) is None


def test_a_hand_written_fragment_is_not_applied(repo, clone):
    """`render` leaves such a file alone, and `render --check` only warns of it."""
    entry = repo.read("rendered/haproxy/backends/web.xml").replace(">web<", ">extra<")
    repo.write("rendered/haproxy/backends/extra.xml", re.sub("<pfsense .*>", "<pfsense>", entry))
    repo.commit()
    assert "do not render to: haproxy/backends/extra.xml" in sync(clone, code=1).err
    assert port(clone) is None


def test_a_loop_of_links_is_named(repo, clone):
    shutil.rmtree(repo.path / "rendered")
    (repo.path / "rendered").symlink_to("rendered")
    repo.commit()
    assert "error: rendered: is a loop of symbolic links" in sync(clone, code=1).err


def test_a_rewound_branch_meets_the_guard_even_in_a_shallow_clone(repo, clone):
    repo.publish(web(9090))
    shutil.rmtree(clone.path)
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), str(clone.path))
    sync(clone)
    repo.git("reset", "-q", "--hard", "HEAD^")
    assert "is older than" in sync(clone, code=4).err
    assert "--allow-older would hold for every later commit" in sync(clone, "--allow-older", "--every=1", code=2).err
    assert port(clone) == 9090
    sync(clone, "--allow-older")
    assert port(clone) == 8080


def test_faults_of_the_set_up_name_their_fix(repo, clone):
    assert "need a live firewall" in sync(clone, "--probe=tcp://127.0.0.1:1", code=2).err
    assert "give a number of seconds" in sync(clone, "--every=nan", code=2).err
    assert "is outside the clone" in sync(clone, "--config", repo.path / "pfgitops.yaml", code=1).err
    assert "error: other.yaml: is not in commit" in sync(clone, "--config=other.yaml", code=1).err
    with opened_store(clone.path / ".git"):
        assert "another sync is running" in sync(clone, code=1).err
    clone.git("remote", "set-url", "origin", str(repo.path / "gone"))
    assert "origin/main cannot be fetched" in sync(clone, code=1).err
    clone.write(".git/pfgitops/state.json", "[")
    assert "state.json: is damaged" in sync(clone, code=1).err
    clone.git("branch", "--unset-upstream")
    assert "--set-upstream-to origin/main" in sync(clone, "--every=1", code=1).err
    clone.git("switch", "-q", "--detach")
    assert "HEAD is detached" in sync(clone, code=1).err
    assert port(clone) is None


def test_a_git_that_hangs_is_ended(clone, monkeypatch):
    monkeypatch.setattr(git, "TIMEOUT_SECONDS", 0.05)
    with pytest.raises(git.PfgitopsError, match="no answer in"):
        git.git(clone.path, "-c", "alias.hang=!sleep 600", "hang", failure="failed.")


def test_settings_in_a_subfolder(repo, clone):
    (repo.path / "site").mkdir()
    repo.git("mv", "pfgitops.yaml", "manifests", "rendered", "site")
    repo.commit()
    repo.write("site/manifests/objects.yaml", web(9090))
    repo.run("render", "--config=site/pfgitops.yaml")
    repo.commit()
    sync(clone, "--config=site/pfgitops.yaml")
    assert port(clone) == 9090
    clone.path = clone.write("site/manifests/note", "local").parent
    sync(clone)


def test_only_a_signature_by_a_listed_key_is_taken(repo, clone, tmp_path):
    for name in ("ours", "theirs"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    (tmp_path / "signers").write_text(f"tests@example.com {(tmp_path / 'ours.pub').read_text()}")
    clone.git("config", "gpg.ssh.allowedSignersFile", str(tmp_path / "signers"))
    assert "has no signature that git verifies" in sync(clone, "--require-signed", code=1).err
    for name, code, applied in (("theirs", 1, None), ("ours", 0, 8080)):
        repo.git("-c", "gpg.format=ssh", "commit", "--allow-empty", "-m", "Sign", f"-S{tmp_path / name}")
        sync(clone, "--require-signed", code=code)
        assert port(clone) == applied


def test_no_hook_or_filter_runs(repo, clone, tmp_path):
    ran = tmp_path / "ran"
    for hook in ("reference-transaction", "post-checkout", "post-index-change"):
        repo.write(f"hooks/{hook}", f"#!/bin/sh\ntouch {ran}\n").chmod(0o755)
    repo.write(".gitattributes", "* filter=own\n")
    (repo.path / "unrelated").symlink_to(tmp_path)
    repo.commit()
    clone.git("pull", "-q")
    repo.publish(web(9090))
    settings = tmp_path / "gitconfig"
    settings.write_text(f'[core]\nhooksPath = hooks\n[filter "own"]\nsmudge = touch {ran}\nclean = touch {ran}\n')
    sync(clone, env={"GIT_CONFIG_GLOBAL": str(settings)})
    assert (port(clone), ran.exists()) == (9090, False)


@pytest.mark.parametrize("way", ["setting", "link", "settings"])
def test_nothing_outside_the_commit_is_read(repo, clone, way):
    if way == "setting":
        repo.write("pfgitops.yaml", {"controller-id": "demo", "sources": [str(clone.path / "manifests")]})
    else:
        name = "manifests/objects.yaml" if way == "link" else "pfgitops.yaml"
        (repo.path / name).unlink()
        (repo.path / name).symlink_to(clone.path / name)
    repo.commit()
    assert "leads outside the commit" in sync(clone, code=1).err
    assert port(clone) is None

"""What sync tries again, and what it never does."""

import signal
import socket

from renderer.pusher.targets.file import FileTarget
from renderer.pusher.targets.live import follow_up
from tests.objects import declared
from tests.pusher.applying.test_confirm import FORBIDDEN, SOON
from tests.services.certs.samples import SHOP, encoded, issue, shop
from tests.support import EMPTY_FIREWALL
from tests.sync.conftest import port, rounds, sync, web


def test_a_loop_is_silent_until_something_changes(repo, clone, monkeypatch):
    def edit_by_hand():
        path = clone.target.config_path
        path.write_text(path.read_text().replace("9090", "7070"))

    def cut_off():
        clone.git("remote", "set-url", "origin", str(repo.path / "gone"))

    said = rounds(clone, monkeypatch, None, lambda: repo.publish(web(9090)), None, edit_by_hand, None, cut_off, None)
    assert [bool(text) for text in said] == [True, False, True, False, True, False, True, False]
    assert "the file was written" in said[2]
    assert "--overwrite-drift" in said[4]
    assert said[6].startswith("warning: origin/main cannot be fetched")
    assert port(clone) == 7070


def test_a_failed_apply_is_held_until_something_changes(repo, clone):
    path = clone.target.config_path
    path.chmod(0o400)

    def is_held(*flags, **options):
        said = sync(clone, *flags, code=1, **options).err
        assert "is read-only" in said
        return "not tried again" in said

    assert [is_held(), is_held(), is_held("--retry"), is_held()] == [False, True, False, True]
    repo.commit()
    assert [is_held(), is_held(env={"PFGITOPS_SECRET_A": "hunter2"})] == [False, False]
    assert "hunter2" not in clone.read(".git/pfgitops/state.json")
    assert not is_held()
    path.chmod(0o600)
    assert is_held()
    path.write_text(EMPTY_FIREWALL + "\n")
    sync(clone)
    assert port(clone) == 8080


def test_a_save_by_someone_else_is_no_failure_of_the_commit(clone, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(FileTarget, "check", lambda target, _: target.path.write_text(EMPTY_FIREWALL + "\n"))
        assert "saved by someone else" in sync(clone, code=1).err
    sync(clone)
    assert port(clone) == 8080


def test_certificates_without_a_cluster(repo, clone, tmp_path):
    repo.publish(shop(SHOP))
    assert "needs the Secret apps/shop-tls" in sync(clone, code=1).err
    (folder := tmp_path / "tls/apps/shop-tls").mkdir(parents=True)
    for name, content in (files := issue("shop.example.com")).items():
        (folder / name).write_bytes(content)
    sync(clone, f"--secrets-dir={tmp_path / 'tls'}")
    assert "no certificate is renewed" in sync(clone).err
    assert clone.target.config()["cert"][-1]["crt"] == encoded(files["tls.crt"])


def test_a_renewed_certificate_needs_no_commit(repo, clone, cluster, monkeypatch):
    def renew(files):
        data = {name: encoded(content) for name, content in files.items()}
        metadata = {"name": "shop-tls", "namespace": "apps"}
        cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})

    repo.publish(shop(SHOP))
    old, new = issue("old.example.com"), issue("new.example.com")
    monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig))
    said = rounds(clone, monkeypatch, lambda: renew(old), None, lambda: renew(new))
    assert "Secret apps/shop-tls: does not exist" in said[0]
    assert ["the file was written" in text for text in said] == [False, True, False, True]
    assert clone.target.config()["cert"][-1]["crt"] == encoded(new["tls.crt"])


def test_a_live_firewall(repo, clone, make_firewall):
    """A refused login, an outage, a probe that fails, and SIGTERM in the midst of an apply."""
    firewall = clone.target = make_firewall(EMPTY_FIREWALL)
    wrong = {"PFSENSE_PASSWORD": "wrong"}
    assert "refused the login" in sync(clone, env=wrong, code=1).err
    assert "more tries would lock this host out" in sync(clone, "--retry", env=wrong, code=1).err
    assert firewall.refused_logins == 1
    firewall.respond(503, "", times=4)
    assert "503" in sync(clone, code=1).err

    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        repo.publish(web(), settings={"probes": [f"tcp://127.0.0.1:{server.getsockname()[1]}"]})
        assert "1 probe did not pass" in sync(clone, "--probe-timeout=1", code=1).err
        firewall.reset_counts()
        assert "not tried again" in sync(clone, "--probe-timeout=1", code=1).err
        assert (firewall.calls, port(clone)) == (1, None)

        server.listen()
        restarted = firewall.inject("after-restart", "pause")
        with clone.start("sync", "--every=3600") as process:
            assert restarted.reached()
            process.send_signal(signal.SIGTERM)
            restarted.release()
            assert "1 probe passed; confirmed" in process.stdout.read()
    assert (process.returncode, port(clone)) == (0, 8080)


def test_a_commit_that_locks_the_host_out_is_not_applied_again_after_its_undo(repo, clone, make_firewall, monkeypatch):
    monkeypatch.setattr(follow_up, "GRACE_SECONDS", 0)
    firewall = clone.target = make_firewall(EMPTY_FIREWALL)
    repo.publish(declared({"type": "firewall-alias", "name": "nodes", "addresses": [FORBIDDEN]}))
    firewall.lock_out(FORBIDDEN)
    firewall.inject("detach", "fail")  # so the undo waits for cron
    assert "undoes the change by itself" in sync(clone, SOON, code=5).err
    firewall.cron()
    firewall.lock_out("")
    firewall.reset_counts()
    assert "not tried again" in sync(clone, SOON, code=5).err
    assert firewall.writes == 0

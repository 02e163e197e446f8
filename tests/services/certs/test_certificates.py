"""A certificate follows its Secret, and no key is lost or shown on the way."""

import base64
import socket
import stat

import pytest

from renderer.pusher.targets.live import target as live_target
from tests.lab.tls import authority
from tests.objects import declared
from tests.pusher.applying.test_confirm import at_call, pass_deadline, record_path
from tests.pusher.samples import WAN, config_with, edit, pool
from tests.services.certs.samples import SHOP, encoded, hand_certificate, issue, shop
from tests.support import EMPTY_FIREWALL, ConfigFile

OLD, NEW, OTHER = issue("old.example.com"), issue("new.example.com"), issue("other.example.com")
PASTED = OTHER | {"tls.crt": OTHER["tls.crt"] + OTHER["tls.key"]}
HAND_MADE = config_with(
    top=hand_certificate("aaa1", "Shop", OLD, "<caref>ca1</caref><note>mine</note>")
    + hand_certificate("bbb2", "Other", PASTED)
)


@pytest.fixture
def secret(tmp_path):
    """Gives a function that saves the Secret's files, and returns the flag that names them."""

    def save(files):
        folder = tmp_path / "tls/apps/shop-tls"
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return f"--secrets-dir={tmp_path / 'tls'}"

    return save


@pytest.fixture
def backup(repo, tmp_path):
    repo.target = ConfigFile(tmp_path / "config.xml", EMPTY_FIREWALL)
    repo.publish(shop(SHOP))
    return repo.target


@pytest.fixture
def firewall(repo, make_firewall):
    """A firewall that presents OLD, a hand-made certificate that has been adopted."""
    repo.target = make_firewall(HAND_MADE)
    repo.publish(shop(SHOP))
    repo.run("apply", "--adopt")
    return repo.target


def presented(firewall):
    return firewall.presented(WAN, 443)


def certificates(target):
    return target.config().get("cert", [])


def test_one_apply_adds_it_and_a_renewal_needs_no_commit(repo, make_firewall, secret):
    """The frontend finds the new refid, a renewal keeps it, and the whole chain is stored."""
    firewall = repo.target = make_firewall(EMPTY_FIREWALL)
    repo.publish(shop(SHOP))
    repo.apply(secret(OLD))
    refid = certificates(firewall)[-1]["refid"]
    assert presented(firewall) == "old.example.com"

    renewed = issue("new.example.com", issuer=authority().create_child_ca())
    result = repo.apply(secret(renewed), "--only", "certs")

    assert presented(firewall) == "new.example.com"
    assert result.cost == (2, 1, {"haproxy": 1})
    assert certificates(firewall)[-1]["refid"] == refid
    assert base64.b64decode(certificates(firewall)[-1]["crt"]) == renewed["tls.crt"]
    repo.run("plan", "--exit-code", secret(renewed))


def test_no_key_is_read_or_printed_and_no_field_is_lost(repo, firewall, secret, monkeypatch):
    """That holds for a key that someone pasted into a certificate's own field, too."""
    before, replies, real = certificates(firewall), [], live_target.exec_php
    monkeypatch.setattr(live_target, "exec_php", lambda *call: replies.append(real(*call)) or replies[-1])

    results = [
        repo.run("plan", secret(NEW), "--format=json"),
        repo.run("apply", "-v", secret(NEW), "--confirm-within=60"),
    ]

    after = certificates(firewall)
    seen = "".join([*(base64.b64decode(reply).decode() for reply in replies), *(r.out + r.err for r in results)])
    assert before[-2]["crt"] in seen
    assert not [
        key for key in (before[-1]["crt"], *(row["prv"] for row in before + after), "PRIVATE KEY") if key in seen
    ]
    assert after[-1] == before[-1]
    assert after[-2] | {"crt": "", "prv": ""} == before[-2] | {"crt": "", "prv": ""}
    assert presented(firewall) == "new.example.com"


def test_a_failed_renewal_gets_the_old_key_back(repo, firewall, secret):
    """Whether HAProxy ignores its reload, or a probe fails with or without an armed undo."""
    before = certificates(firewall)
    flag = secret(issue("new.example.com", issuer=authority().create_child_ca()))
    firewall.ignore_restarts("haproxy")
    assert "certificate Shop is not loaded, but should be loaded" in repo.run("apply", flag, code=1).err
    assert (certificates(firewall), presented(firewall)) == (before, "old.example.com")

    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        probe = f"--probe=tcp://127.0.0.1:{bound.getsockname()[1]}", "--probe-timeout=1"
        for seconds in (0, 60):
            assert "were put back" in repo.run("apply", flag, *probe, f"--confirm-within={seconds}", code=1).err
            assert (certificates(firewall), presented(firewall)) == (before, "old.example.com")


def test_the_firewall_restores_the_key_by_itself_after_a_reboot(repo, firewall, secret, monkeypatch):
    """The old key is in the undo's private record, which outlives /var/run."""
    before = certificates(firewall)

    def expire(send):
        assert presented(firewall) == "new.example.com"
        assert stat.S_IMODE(record_path(firewall).stat().st_mode) == 0o600
        firewall.reboot()
        pass_deadline(firewall)
        firewall.cron()
        firewall.wait_idle()
        assert (certificates(firewall), presented(firewall)) == (before, "old.example.com")
        return send()

    at_call(monkeypatch, "confirm", expire)
    assert "not confirmed in time" in repo.run("apply", secret(NEW), "--confirm-within=60", code=1).err
    assert firewall.leftovers == []


def test_deleting_waits_for_every_user_and_can_be_undone(repo, firewall):
    """A plan sees HAProxy, the GUI and VPNs; the firewall itself finds the rest."""
    before = certificates(firewall)
    firewall.gui_save(
        "$config['system']['webgui']['ssl-certref'] = 'aaa1';"
        "$config['openvpn'] = ['openvpn-server' => [['certref' => 'aaa1', 'description' => 'staff']]];"
        "$config['installedpackages']['stunnel'] = ['config' => [['certificate' => 'aaa1']]]"
    )
    repo.publish(shop())
    refusal = repo.run("apply", "--allow-deletes", code=1).err
    for user in ("the GUI", "the OpenVPN server 'staff'", "the HAProxy frontend 'www'"):
        assert f"a certificate that {user} uses" in refusal

    firewall.gui_save("unset($config['system']['webgui']['ssl-certref'], $config['openvpn'])")
    repo.publish(declared(pool("web")))
    assert "in use at installedpackages/stunnel" in repo.run("apply", "--allow-deletes", code=1).err

    firewall.gui_save("unset($config['installedpackages']['stunnel'])")
    firewall.inject("before-restart", "fail", service="haproxy")
    assert "were put back" in repo.run("apply", "--allow-deletes", code=1).err
    assert (certificates(firewall), presented(firewall)) == (before, "old.example.com")

    repo.apply("--allow-deletes")
    assert certificates(firewall) == [*before[:-2], before[-1]]


def test_without_the_folder_it_is_left_alone_and_drift_stays_guarded(repo, backup, secret):
    """An apply that lacks the Secret must not accept an emergency fix for a later one to overwrite."""
    assert "needs the Secret apps/shop-tls. Run `pfgitops secrets" in repo.run("apply", code=1).err
    repo.apply(secret(OLD))
    edit(backup, encoded(OLD["tls.crt"]), encoded(OTHER["tls.crt"]))
    edited = backup.config_path.read_bytes()

    assert "was edited on the firewall" in repo.run("apply").err
    assert "same change in its Secret" in repo.run("apply", secret(OLD), code=4).err
    assert backup.config_path.read_bytes() == edited
    repo.apply(secret(OLD), "--overwrite-drift")
    repo.run("release", "certs/certificates/Shop")
    assert "made by hand" in repo.run("apply", secret(OLD), code=4).err


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"tls.crt": OLD["tls.crt"]}, "tls.key: does not exist"),
        (OLD | {"tls.key": NEW["tls.key"]}, "is not the key of the first certificate"),
        (OLD | {"tls.key": OLD["tls.key"][:90]}, "no readable PEM private key"),
        (OLD | {"tls.crt": OLD["tls.key"]}, "no readable PEM certificate"),
        (issue("a.example.com", -9, -1), "expired on"),
        (issue("a.example.com", 1, 9), "is not valid before"),
    ],
    ids=["missing", "mismatch", "cut", "swapped", "expired", "early"],
)
def test_a_bad_secret_changes_nothing(repo, backup, secret, files, message):
    """The error names the cause and quotes no key."""
    error = repo.run("apply", secret(files), code=1).err

    assert message in error
    assert OLD["tls.key"].splitlines()[1].decode()[:40] not in error
    assert backup.config_path.read_text() == EMPTY_FIREWALL


def test_files_saved_on_windows_are_no_change(repo, backup, secret):
    """Nor is a key that was appended to the chain, which must not reach the public field."""
    repo.apply(secret(OLD))
    joined = OLD | {"tls.crt": OLD["tls.crt"] + OLD["tls.key"]}

    repo.run(
        "plan", "--exit-code", secret({n: c.decode().replace("\n", "\r\n").encode("utf-16") for n, c in joined.items()})
    )


@pytest.mark.parametrize(("start", "end", "warns"), [(-61, 29, False), (-70, 20, True), (-1, 5, False)])
def test_status_warns_once_a_renewal_is_overdue(repo, backup, secret, start, end, warns):
    """Neither a short life nor cert-manager's usual renewal time is a cause for alarm."""
    repo.apply(secret(issue("a.example.com", start, end)))

    assert ("warning: Shop expires soon" if warns else "Shop is valid until") in repo.run("status").out


def test_a_tenant_gets_only_listed_names_and_its_own_secrets(repo):
    """It could otherwise present another namespace's key."""
    allowed = {"resources": ["certificate"], "certificates": ["Shop"]}
    for resource, policy, refusal in (
        (SHOP, {"certificates": ["Shop"]}, "the resource type 'certificate'"),
        (SHOP | {"name": "Bank"}, allowed, "the certificate 'Bank'"),
        (SHOP | {"secretNamespace": "apps2"}, allowed, "the Secret apps2/shop-tls"),
    ):
        assert refusal in repo.render(declared(resource), settings={"policy": {"*": policy}}, code=1).err
    repo.render(declared(SHOP), settings={"policy": {"*": allowed}})


@pytest.mark.parametrize("text", ["<tlssecret>../shop-tls</tlssecret>", "<tlssecret>a/b</tlssecret><prv>a2V5</prv>"])
def test_a_fragment_holds_no_path_and_no_key(repo, backup, secret, text):
    """Fragments can be edited by hand, so they are checked again."""
    (path,) = repo.path.glob("rendered/certs/certificates/*.xml")
    path.write_text(path.read_text().replace("<tlssecret>apps/shop-tls</tlssecret>", text))

    assert path.name in repo.run("plan", secret(OLD), code=1).err


def test_the_review_names_the_secret(repo, backup):
    """Another Secret is a change for a person to see, and `explain` shows the present one."""
    repo.publish(shop(SHOP | {"secretName": "next-tls"}))

    assert "from the Secret apps/next-tls" in repo.run("diff", "HEAD~1", "HEAD").out
    assert "apps/next-tls" in repo.run("explain", "certs/certificates/Shop").out


def test_the_review_of_a_new_certificate(repo):
    """The certificate manager has no daemon to restart."""
    repo.publish(declared())
    repo.publish(shop(SHOP))
    review = repo.run("diff", "HEAD~1", "HEAD").out
    assert "Restarts: haproxy." in review
    assert "frontend www starts to use the certificates {certificate: Shop}" in review


def test_a_tenants_broken_certificate_blocks_nobody(repo, backup, secret):
    """Its frontend goes with it. A trusted one's stays, and the plan then keeps both."""
    repo.apply(secret(OLD))
    broken = shop(SHOP | {"secretName": "Not a name"})
    repo.render(broken, flags=["--keep-going"])
    assert "would delete a certificate that the HAProxy frontend 'www' uses" in repo.run("plan", code=1).err
    policy = {"apps": {key: ["*"] for key in ("resources", "frontends", "backends", "listen", "certificates")}}
    assert (
        "needs certs/certificates/shop" in repo.render(broken, settings={"policy": policy}, flags=["--keep-going"]).err
    )
    assert "certificate Shop is deleted" in repo.run("plan", "--allow-deletes").out

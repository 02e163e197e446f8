"""What outlives a request in the lab: daemons with its lock, detached scripts and cron jobs."""

import fcntl

import pytest

from renderer.errors import Problems
from renderer.pusher.targets.live.login import read_login
from renderer.pusher.targets.live.xmlrpc import CallError, exec_php
from tests.support import EMPTY_FIREWALL


def call(firewall, code):
    return exec_php(read_login(None, firewall.env, Problems()), f"{code}; $toreturn = 'done';")


@pytest.mark.parametrize("dies", [False, True])
def test_a_daemon_keeps_the_lock_of_a_request_that_died(make_firewall, dies):
    """A request that ends normally unlocks it for its children too."""
    firewall = make_firewall(EMPTY_FIREWALL)
    if dies:
        with pytest.raises(CallError):
            call(firewall, "services_unbound_configure(false); die()")
    else:
        call(firewall, "services_unbound_configure(false)")
    with (firewall.tmp_path / "xmlrpc.lock").open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            assert dies
        else:
            assert not dies


def test_a_reboot_ends_detached_scripts_and_keeps_cron_jobs(make_firewall):
    """It empties /tmp and /var/run too."""
    firewall = make_firewall(EMPTY_FIREWALL)
    script, note = firewall.config_path.with_name("job.php"), firewall.varrun_path / "note"
    script.write_text(f"<?php isset($argv[1]) ? sleep(600) : touch('{note}');")
    (firewall.root / "etc/cron.d/job").write_text(f"* * * * * root /usr/local/bin/php -f {script}\n")
    call(firewall, f"mwexec_bg('/usr/local/bin/php -f {script} wait'); touch('{note}')")
    assert firewall.leftovers == ["job", "job.php", "a process"]
    firewall.reboot()
    assert (firewall.leftovers, note.exists()) == (["job", "job.php"], False)
    firewall.cron()
    assert note.exists()

"""What all commands share."""

import subprocess
import sys

import pytest

from tests.objects import backend, declared, frontend
from tests.support import ROOT


def test_help_loads_no_library_but_click():
    """That is what keeps it quick."""
    code = "import sys; from renderer.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True
    ).stdout.split()

    assert "click" in loaded
    assert {"jinja2", "kubernetes", "ruamel.yaml", "xmltodict", "tenacity", "renderer.shapes"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    ("arguments", "env"),
    [(["-v", "status"], {}), (["status", "--verbose"], {}), (["status"], {"PFSENSE_DEBUG": "true"})],
)
def test_verbose_logs_the_requests_however_it_is_asked_for(repo, firewall, arguments, env):
    """Without it, nothing is logged."""
    assert "debug: POST" in repo.run(*arguments, env=env).err
    assert repo.run("status").err == ""


@pytest.mark.parametrize(
    ("error", "message"),
    [(KeyboardInterrupt(), "error: interrupted.\n"), (OSError(28, "No space left", "x"), "error: x: No space left.\n")],
)
def test_an_interruption_or_a_system_error_is_a_message_and_exit_1(repo, monkeypatch, error, message):
    """There is no traceback."""

    def fail(*_):
        raise error

    monkeypatch.setattr("renderer.project.output.compare_folder", fail)
    assert repo.render(declared(), code=1).err == message


def test_a_reference_that_was_already_broken_does_not_block_other_changes(repo, firewall):
    """An entry of ours that the plan does not write only gets a warning."""
    files = "$config['installedpackages']['haproxy']['files']"
    firewall.gui_save(f"{files} = ['item' => [['name' => 'sorry', 'content' => '']]];")
    www = frontend("www", status="disabled", a_errorfiles=[{"errorcode": 503, "errorfile": "sorry"}])
    repo.publish(declared(www))
    repo.apply()
    firewall.gui_save(f"unset({files});")
    repo.publish(declared(www, backend("new")))

    assert "warning: haproxy/frontends/www: it uses the error file 'sorry', which does not exist" in repo.apply().err


def test_a_read_that_begins_early_is_the_only_one_and_its_error_is_reported(repo, make_target, monkeypatch):
    """With many fragments, the firewall is read while they are validated."""
    monkeypatch.setattr("renderer.cli.pushing.MANY_FRAGMENTS", 0)
    target = make_target()
    repo.publish(declared(backend("web")))

    assert repo.apply().cost in (None, (2, 1, {"haproxy": 1}))
    if hasattr(target, "env"):
        assert "refused the login" in repo.run("plan", env={"PFSENSE_PASSWORD": "wrong"}, code=1).err
        assert target.refused_logins == 1

"""What all commands share."""

import subprocess
import sys

import pytest

from renderer.fragments.reader import read_fragments
from tests.lab.loopback import wait_until
from tests.objects import backend, declared, frontend
from tests.support import ROOT


def test_help_loads_no_library_but_click():
    """That is what keeps it quick."""
    code = "import sys; from renderer.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True
    ).stdout.split()

    assert "click" in loaded
    assert {"jinja2", "kubernetes", "ruamel.yaml", "xmltodict", "tenacity", "rich", "renderer.shapes"}.isdisjoint(
        loaded
    )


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


def test_many_fragments_are_validated_while_the_firewall_is_read(repo, firewall, monkeypatch):
    """That early read is the only one, and its error is reported."""

    def validate_once_called(*arguments):
        wait_until(lambda: firewall.calls or firewall.refused_logins, "the early read")
        return read_fragments(*arguments)

    monkeypatch.setattr("renderer.cli.pushing.MANY_FRAGMENTS", 0)
    monkeypatch.setattr("renderer.cli.pushing.read_fragments", validate_once_called)
    repo.publish(declared(backend("web")))
    firewall.reset_counts()

    assert "backend web" in repo.run("plan").out
    assert firewall.calls == 1
    firewall.reset_counts()
    assert "refused the login" in repo.run("plan", env={"PFSENSE_PASSWORD": "wrong"}, code=1).err
    assert firewall.refused_logins == 1

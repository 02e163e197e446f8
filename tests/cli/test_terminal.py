"""Annotations, colour, completion and progress."""

import io
import json
import logging
import os
import subprocess
import sys

import click
import pytest

from renderer.cli import console, main, progress
from renderer.cli.apply import _confirmed
from renderer.cli.command import Command
from renderer.cli.github_annotations import annotation
from renderer.errors import Problem
from tests.lab.loopback import wait_until
from tests.objects import backend, declared


class Terminal(io.TextIOWrapper):
    def __init__(self):
        super().__init__(io.BytesIO(), encoding="utf-8", newline="", write_through=True)

    def isatty(self):
        return True

    @property
    def text(self):
        return self.buffer.getvalue().decode()

    def screen(self):
        """The lines as they look once each carriage return has had its effect."""
        lines = []
        for line in self.text.split("\n"):
            shown = ""
            for part in line.split("\r"):
                shown = part + shown[len(part) :]
            lines.append(shown.rstrip())
        return lines


@pytest.fixture
def on_terminal(monkeypatch):
    """Gives a function that runs a callback as a command whose output goes to a terminal."""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_INTERVAL", 0.002)

    def run(callback):
        terminal = Terminal()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", terminal)
            patch.setattr(sys, "stderr", terminal)
            Command("slow", callback=lambda problems: callback(terminal)).main([], standalone_mode=False)
        return terminal

    return run


def test_problems_become_annotations_under_github_actions(repo, monkeypatch):
    """Each names its file from the workspace's root, and its line; elsewhere there are none."""
    objects = declared(backend("web", balance="fastest"), backend("api", balanse="x"))
    assert "::" not in repo.render(objects, code=1).err
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(repo.path.parent))
    lines = repo.read("manifests/objects.yaml").splitlines()
    warned, failed = (next(n for n, line in enumerate(lines, 1) if word in line) for word in ("balanse", "fastest"))
    commands = [line.split("::")[1] for line in repo.run("render", code=1).err.splitlines() if line.startswith("::")]
    assert commands == [
        f"warning title=pfgitops,file=repo/manifests/objects.yaml,line={warned}",
        f"error title=pfgitops,file=repo/manifests/objects.yaml,line={failed}",
    ]


def test_an_annotation_is_one_command_whatever_its_text(repo, monkeypatch):
    """Separators are escaped, and a place that is no file in the workspace is left out."""
    monkeypatch.chdir(repo.write("a,b:c.yaml", "x").parent)
    assert annotation(Problem("error", "5%\n::stop-commands::x\r", "a,b:c.yaml", part="data.data")) == (
        "::error title=pfgitops,file=a%2Cb%3Ac.yaml::a,b:c.yaml (data.data): 5%25%0A: :stop-commands::x\\r"
    )
    for place in ("edge-a", __file__):
        assert annotation(Problem("warning", "m", place, 3)).startswith("::warning title=pfgitops::")


@pytest.mark.parametrize("name", ["in.json", "in (data.old).json"])
@pytest.mark.parametrize("data", ["resources:\n- type: bakend", "resources:\n- }"])
def test_a_fault_in_an_embedded_document_is_annotated_on_its_file(repo, name, data):
    """The message names the part and the line within it, whatever the file is called."""
    repo.write(name, json.dumps(declared() | {"data": {"data": data}}))
    errors = repo.run("render", "-f", name, env={"GITHUB_ACTIONS": "true"}, code=1).err
    assert f"::error title=pfgitops,file={name},line=2::{name} (data.data):2: ConfigMap " in errors


@pytest.mark.parametrize(("value", "coloured"), [("", True), ("1", False)])
def test_no_color_is_honoured(on_terminal, monkeypatch, value, coloured):
    """Messages and results are coloured on a terminal unless the variable has a value."""
    monkeypatch.setenv("NO_COLOR", value)
    terminal = on_terminal(lambda _: console.print_labelled("error", "message") or click.secho("result", bold=True))
    assert ["\x1b[" in line for line in terminal.text.splitlines()] == [coloured, coloured]


def test_progress_shows_the_current_request_and_leaves_no_trace(on_terminal, monkeypatch):
    """It is cleared before text, before bytes and at the end."""
    monkeypatch.setattr(progress, "PATIENCE", 0)

    def work(terminal):
        for number, output in enumerate(["text", b"bytes", None]):
            logging.getLogger("renderer.test").debug("GET /%d", number)
            wait_until(lambda n=number: f"s  GET /{n}" in terminal.text, "the progress line")
            output and click.echo(output)

    assert on_terminal(work).screen() == ["text", "bytes", ""]


def test_progress_keeps_off_a_prompt_and_a_pause(on_terminal, monkeypatch):
    """Nothing is drawn over a question, or while another program may write."""
    monkeypatch.setattr(progress, "PATIENCE", 0)

    def work(terminal):
        with progress.paused():
            before = terminal.text
            progress._line.draw("slow")  # noqa: SLF001 - the thread's next turn, without waiting for it
            assert terminal.text == before
        click.echo("Apply this? ", nl=False, err=True)
        progress._line.draw("slow")  # noqa: SLF001

    assert on_terminal(work).text.endswith("Apply this? ")


@pytest.mark.parametrize(("term", "patience"), [("xterm", 3600), ("dumb", 0)])
def test_a_quick_command_or_a_dumb_terminal_gets_no_progress(on_terminal, monkeypatch, term, patience):
    """The output is the command's alone."""
    monkeypatch.setenv("TERM", term)
    monkeypatch.setattr(progress, "PATIENCE", patience)
    terminal = on_terminal(lambda _: progress._line.draw("slow") or click.echo("done"))  # noqa: SLF001
    assert terminal.text == "done\n"


@pytest.mark.parametrize(
    ("words", "expected"),
    [("pfgitops ren", "render"), ("pfgitops render --wa", "--watch"), ("pfgitops schema r", "resources")],
)
def test_bash_completes(command_on_path, words, expected):
    """The line that the docs give completes commands, flags and choices."""
    script = f"""
        eval "$(_PFGITOPS_COMPLETE=bash_source pfgitops)"
        COMP_WORDS=({words}); COMP_CWORD={words.count(" ")}
        _pfgitops_completion pfgitops; echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True, env=os.environ) == f"{expected}\n"


def test_every_command_has_examples(repo):
    """Each --help shows the command in use."""
    names = main.list_commands(None)
    assert [
        name for name in names if f"pfgitops {name}" not in repo.run(name, "-h").out.partition("Examples:")[2]
    ] == []


def test_progress_returns_once_the_prompt_is_answered(on_terminal, monkeypatch):
    """The terminal echoes the answer's line end, so no output of ours says that the prompt is over."""
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(click, "confirm", lambda text, **_: click.echo(text, nl=False, err=True) or True)

    def work(_):
        assert _confirmed()
        progress._line.draw("slow")  # noqa: SLF001

    assert "slow 0s" in on_terminal(work).text.partition("Apply this?")[2]

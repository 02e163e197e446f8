"""Annotations, colour, completion and progress."""

import io
import json
import logging
import os
import re
import subprocess
import sys
import threading
from functools import partial

import click
import pytest

from renderer.cli import console, main, progress
from renderer.cli.apply import _confirmed
from renderer.cli.command import Command
from renderer.cli.github_annotations import annotation
from renderer.errors import Problem
from tests.lab.loopback import wait_until
from tests.objects import backend, declared
from tests.support import ROOT


class Terminal(io.TextIOWrapper):
    def __init__(self):
        super().__init__(io.BytesIO(), encoding="utf-8", newline="", write_through=True)

    def isatty(self):
        return True

    @property
    def text(self):
        return self.buffer.getvalue().decode()

    def screen(self):
        """The lines as they look once the cursor has moved up and lines have been erased."""
        lines, row = [""], 0
        for piece in re.split(r"(\x1b\[[\d;?]*\w|\r|\n)", self.text):
            if piece == "\n":
                row += 1
                lines.append("")
            elif piece == "\x1b[1A":
                row -= 1
            elif piece == "\x1b[2K":
                lines[row] = ""
            elif not piece.startswith(("\x1b", "\r")):
                lines[row] += piece
        return "\n".join(lines).rstrip().split("\n")


def let_progress_start():
    """Wait for the timer that starts the line, if there is one."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.join(10)


@pytest.fixture
def on_terminal(monkeypatch):
    """Gives a function that runs a callback as a command whose output goes to a terminal."""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "DELAY", 0)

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
    monkeypatch.setattr(progress, "DELAY", 3600)
    terminal = on_terminal(lambda _: console.print_labelled("error", "message") or click.secho("result", bold=True))
    assert ["\x1b[" in line for line in terminal.text.splitlines()] == [coloured, coloured]


def test_progress_shows_the_current_request_and_leaves_no_trace(on_terminal):
    """It is cleared before a result, before a message and at the end. Brackets are not taken for markup."""
    outputs = [partial(console.print_result, b"result"), partial(console.print_line, "message", err=True), str]

    def work(terminal):
        for number, output in enumerate(outputs):
            logging.getLogger("renderer.test").debug("GET [/%d]", number)
            wait_until(lambda n=number: f"s  GET [/{n}]" in terminal.text, "the progress line")
            output()

    assert on_terminal(work).screen() == ["result", "message"]


def test_progress_leaves_standard_output_alone(on_terminal):
    """A result that is redirected to a file must not land on the terminal."""

    def work(terminal):
        wait_until(lambda: "slow 0s" in terminal.text, "the progress line")
        assert sys.stdout is terminal

    on_terminal(work)


def test_progress_keeps_off_a_prompt_and_returns_after_it(on_terminal, monkeypatch):
    """Nothing is drawn over the question, even if something is printed while it is open."""

    def confirm(text, **_):
        console.print_line(text, err=True)
        let_progress_start()
        assert sys.stderr.text.endswith("Apply this?\n")
        return True

    def work(terminal):
        wait_until(lambda: "slow 0s" in terminal.text, "the progress line")
        assert _confirmed()
        wait_until(lambda: "slow 0s" in terminal.text.partition("Apply this?")[2], "the progress line")

    monkeypatch.setattr(click, "confirm", confirm)
    assert on_terminal(work).screen() == ["Apply this?"]


def test_a_dumb_terminal_gets_no_progress(on_terminal, monkeypatch):
    """The output is the command's alone."""
    monkeypatch.setenv("TERM", "dumb")
    assert on_terminal(lambda _: let_progress_start() or console.print_result("done")).text == "done\n"


def test_a_quick_command_gets_no_progress_and_does_not_load_rich():
    """Loading it would slow every command down."""
    code = (
        "import sys; from renderer.cli import main, progress; progress.DELAY = 3600; sys.stderr.isatty = lambda: True;"
        "main(['schema'], standalone_mode=False); sys.exit('rich' in sys.modules)"
    )
    env = os.environ | {"TERM": "xterm"}
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=env, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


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

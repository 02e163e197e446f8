"""`render --live --watch`, against the real API server and against scripted events."""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from renderer.cli import console
from renderer.cli.watching import Loop
from renderer.cluster import watch
from renderer.cluster.api import ApiError
from renderer.cluster.kinds.node import Node
from renderer.errors import Problem
from renderer.fragments.folder import Update
from tests.lab.loopback import wait_until
from tests.objects import backend, declared, lookup, node, service
from tests.plugins.sources.test_gateway_api import definition, route
from tests.support import ROOT

WEB = "rendered/haproxy/backends/web.xml"


def test_it_follows_the_real_cluster_until_sigterm(repo, cluster, monkeypatch):
    """The command runs only for a changed fragment; a failed render and a restart of the API server are outlived."""
    monkeypatch.setattr(watch, "PAUSE", 0.05)
    monkeypatch.setattr(watch, "_LONGEST_PAUSE", 0.3)
    said = []
    monkeypatch.setattr(console, "print_labelled", lambda _, text: said.append(text))
    cluster.grant((ROOT / "templates/init/common/rbac.yaml").read_text())
    cluster.apply([node("a", "192.0.2.11"), service("apps/web"), declared(backend("web", lookup("apps/web")))])
    repo.write("pfgitops.yaml", {"snapshot": "cluster.yaml"})
    repo.write("runs", b"")

    def drive():
        try:
            wait_until(lambda: repo.read("runs") == "1\n", "the first run")
            cluster.apply(service("apps/unused", ports={80: 30081}))
            wait_until(lambda: "unused" in repo.read("cluster.yaml"), "the snapshot")
            cluster.apply([definition("Gateway"), definition("HTTPRoute"), route("a.example.com")])
            wait_until(lambda: "HTTPRoute" in repo.read("cluster.yaml"), "a kind that came later")
            before = repo.files()
            cluster.delete("Service", "apps", "web")
            wait_until(lambda: any("apps/web does not exist" in text for text in said), "the error")
            assert repo.files() == before
            cluster.apply(service("apps/web"))
            cluster.restart_apiserver()
            cluster.apply(node("b", "192.0.2.12"))
            wait_until(lambda: "2" in repo.read("runs"), "the second run", timeout=60)
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    flags = "--kubeconfig", cluster.reader_kubeconfig, "--settle", "0.05", "--exec", f"grep -c '<address>' {WEB} >>runs"
    with console.handling({signal.SIGTERM: lambda *_: None}), ThreadPoolExecutor() as pool:
        driver = pool.submit(drive)
        repo.run("render", "--live", "--watch", *flags)
        driver.result()
    assert repo.read("runs") == "1\n2\n"


@pytest.mark.parametrize(
    ("flags", "code", "expected"),
    [
        ("--watch", 2, "--watch needs --live"),
        ("--live --watch --check", 2, "cannot be combined with --check"),
        ("--live --exec true", 2, "need --watch"),
        ("--live --watch -f -", 2, "standard input"),
        ("--live --watch", 1, "the kubeconfig cannot be used"),
    ],
)
def test_what_can_never_work_ends_it_at_once(repo, flags, code, expected):
    """The message names the fault."""
    assert expected in repo.run("render", *flags.split(), code=code).err


def event(action, version, address="192.0.2.11", **status):
    raw = node("a", address)
    raw["metadata"]["resourceVersion"] = version
    raw["status"] |= status
    return json.dumps({"type": action, "object": raw}).encode()


def follow(monkeypatch, *replies):
    """Watch Nodes through these replies. Gives each request's version, and the number of changes that it gave."""
    monkeypatch.setattr(watch, "PAUSE", 0)
    pending, requests, stop = list(replies), [], threading.Event()

    @contextmanager
    def respond(_path, query, _timeout):
        requests.append([query.get("resourceVersion"), 0])
        reply = pending.pop(0)
        if not pending:
            stop.set()
        if isinstance(reply, Exception):
            raise reply
        yield reply

    def notice():
        requests[-1][1] += 1

    api = SimpleNamespace(open=respond, host="https://127.0.0.1", timeout=1)
    watches = watch.Watches(api, with_configuration=False)
    watches.changes, watches.stop, watches.needed = SimpleNamespace(notice=notice), stop, {Node}
    watch._Watch(watches, Node, "").run()  # noqa: SLF001 - without its thread
    return requests


def test_a_watch_goes_on_from_its_last_version_and_ignores_heartbeats(monkeypatch):
    """Only a change in what rendering reads counts."""
    idle = [event("MODIFIED", "2", conditions=[{"type": "Ready"}]), event("BOOKMARK", "3")]
    busy = [event("MODIFIED", "4", "192.0.2.12"), event("DELETED", "5", "192.0.2.12")]
    requests = follow(monkeypatch, [event("ADDED", "1")], idle, busy, [event("BOOKMARK", "6"), b"never read"])
    assert requests == [[None, 2], ["1", 0], ["3", 2], ["5", 0]]


@pytest.mark.parametrize(
    ("failure", "warnings"),
    [
        ([json.dumps({"type": "ERROR", "object": {"code": 410}}).encode()], 0),
        (ApiError("gone", 410), 0),
        (ApiError("refused"), 1),
        ([b"<html>"], 1),
    ],
)
def test_a_broken_watch_starts_afresh_and_counts_as_a_change(monkeypatch, caplog, failure, warnings):
    """Events may have been missed. Expiry is routine, and an outage is told once."""
    requests = follow(monkeypatch, [event("ADDED", "1")], failure, failure, [])
    assert (requests[1][0], requests[-1], len(caplog.records)) == ("1", [None, 1], warnings)


@pytest.mark.parametrize(
    ("events", "waits"),
    [([False], [9]), ([True, True, True, False], [9, 2, 2, 2]), ([True] * 9, [9, 2, 2, 2, 2, 1])],
)
def test_the_wait_ends_in_quiet_or_at_its_limit(monkeypatch, events, waits):
    """On a clock that the test turns, with a change each second."""
    asked, changes = [], watch.Changes()
    monkeypatch.setattr(watch, "time", SimpleNamespace(monotonic=lambda: len(asked)))
    changes._changed.wait = lambda timeout: asked.append(timeout) or events[len(asked) - 1]  # noqa: SLF001
    changes.wait(9, 2, 5)
    assert asked == waits


def run_loop(command, *rounds):
    """Each round is whether a fragment changes, or an error. Gives the timeout of each wait."""
    pending, waits = list(rounds), []

    def prepare(problems):
        problems.append(Problem("warning", "lasting"))
        if isinstance(each := pending.pop(0), Exception):
            raise each
        return Update(Path("rendered"), {"a.xml": b""} if each else {}, {}, []), {}, 1

    def wait(timeout, *_):
        waits.append(timeout)
        if not pending:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Loop(prepare, command, 1, 30).run(SimpleNamespace(wait=wait))
    return waits


def test_a_failed_command_is_run_again_until_it_succeeds(repo, monkeypatch, capsys):
    """The pauses grow, no further change is needed, and a lasting warning is told once."""
    monkeypatch.chdir(repo.path)
    rounds = True, OSError(28, "No space left"), False, False, False
    assert run_loop("echo >>runs; test $(wc -l <runs) = 3", *rounds) == [None, 30, 60, 120, None, None]
    err = capsys.readouterr().err
    assert (repo.read("runs"), *map(err.count, ["status 1", "No space", "lasting"])) == ("\n" * 3, 2, 1, 1)


def test_a_signal_lets_the_command_finish(repo, monkeypatch):
    """An apply is never cut short, and no round follows it."""
    monkeypatch.chdir(repo.path)
    assert run_loop(f"kill -TERM {os.getpid()}; sleep 0.4; echo whole >runs", True, True) == [None]
    assert repo.read("runs") == "whole\n"

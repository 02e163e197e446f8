"""Probes after an apply, and the way back when one does not pass."""

import json
import signal
import socket
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from unittest.mock import Mock

import dns.resolver
import pytest

from renderer.errors import Problems
from renderer.pusher.applying import probes
from renderer.pusher.model import RECOVERY_HINT
from tests.lab import tls
from tests.lab.loopback import Listener
from tests.pusher.samples import LIVED_IN, WAN, alias, commit_entries, entries, host, port_of, site, web, www


def failures(*texts, timeout=0.2):
    return probes.failures(probes.read_probes(texts, Problems()), timeout, threading.Event())


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(probes, "PAUSE_SECONDS", 0.1)


@pytest.fixture
def closed():
    """A port that refuses connections."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def shop():
    """An HTTPS server for shop.example.com, whose status is the request's path; and the Hosts that it was asked for."""
    hosts, context = [], tls.server_context("shop.example.com")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            hosts.append(self.headers["Host"])
            self.send_response_only(int(self.path[1:4]))
            self.end_headers()

    def serve(connection):
        with context.wrap_socket(connection, server_side=True) as stream:
            Handler(stream, ("127.0.0.1", 0), None)

    listener = Listener(("127.0.0.1", 0), serve)
    yield f"https://127.0.0.1:{listener.address[1]}", hosts
    listener.close()


def test_an_https_probe_checks_the_certificate_of_its_host(shop, tmp_path, monkeypatch):
    """A redirect passes, an error does not unless it is the wanted status, and a query is never shown."""
    url, hosts = shop
    tls.authority().cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert failures(f"{url}/302 host=shop.example.com", f"{url}/401 verify=no status=401", timeout=20) == []
    assert hosts == ["shop.example.com", url.removeprefix("https://")]
    assert "CERTIFICATE_VERIFY_FAILED" in failures(f"{url}/200 host=blog.example.com", timeout=1)[0]
    assert failures(f"{url}/503?token=1 verify=no", timeout=1) == [f"{url}/503 verify=no: HTTP 503"]


def test_a_probe_is_tried_until_it_passes():
    """One that has passed is not asked again."""
    answers = {"slow": [None, "not yet", "not yet"], "quick": [None]}
    both = [probes.Probe(name, lambda _, name=name: answers[name].pop()) for name in answers]
    assert (probes.failures(both, 60, threading.Event()), answers) == ([], {"slow": [], "quick": []})


@pytest.mark.parametrize(
    "text",
    [
        *("", "127.0.0.1:1", "ftp://127.0.0.1", "http://", "http://[::1", "http://127.0.0.1:99999", "http://a..b/"),
        *("http://127.0.0.1:1/é", "http://127.0.0.1:1 Host:a", "https://127.0.0.1:1 host=a..b"),
        *("http://admin:hunter2@127.0.0.1:1", "admin:hunter2@127.0.0.1:1"),
        *("tcp://127.0.0.1", "tcp://127.0.0.1:0", "tcp://127.0.0.1:1 host=a"),
        *("dns://127.0.0.1", "dns://localhost/a.example.com", "dns://127.0.0.1/a..b"),
    ],
)
def test_a_bad_probe_is_refused_before_anything_else(repo, text):
    """Neither the login nor the fragments have been looked at."""
    error = repo.run("apply", "--probe", text, code=1).err
    assert (error.startswith("error: --probe: "), "hunter2" in error) == (True, False)


def test_a_file_cannot_be_probed(repo, make_file):
    """Its result line says that nothing restarted."""
    make_file()
    commit_entries(repo, web(8080))
    assert "needs a live firewall" in repo.run("apply", "--probe", "tcp://127.0.0.1:1", code=2).err
    assert repo.apply().out.endswith("config.xml: the file was written; nothing was restarted.\n")


def test_the_probes_of_the_settings_travel_with_the_fragments(repo, make_file):
    """A change to them is never routine, a file skips them, and a bad one is an error at its line."""

    def render(*texts, code=0):
        repo.write("pfgitops.yaml", "sources: [m]\nprobes:\n" + "".join(f"  - {text}\n" for text in texts))
        return repo.run("render", code=code)

    def review():
        found = json.loads(repo.run("diff", "HEAD", "--format=json").out)
        return found["class"], [(item["topic"], item["text"]) for item in found["attention"]]

    make_file()
    repo.write("m/site.yaml", json.dumps(site()))
    render("tcp://127.0.0.1:1", "http://127.0.0.1:1/?a=1")
    repo.commit()
    result = repo.apply()
    assert ("the file was written" in result.out, "probes: not run, since --config-xml" in result.err) == (True, True)
    render("http://127.0.0.1:1/?a=2", "tcp://127.0.0.1:1")
    edited = [("probe", f"the probe http://127.0.0.1:1/ is {verb}") for verb in ("added", "removed")]
    assert (review()[0], sorted(review()[1])) == ("review", edited)
    assert "pfgitops.yaml:4: probes[1]: " in render("tcp://127.0.0.1:1", "tcp://127.0.0.1", code=1).err
    render()
    assert not (repo.path / "rendered/probes.json").exists()
    repo.write("rendered/probes.json", '{"format": 1, "owner": "default", "probes": ["file:///etc"]}')
    repo.commit()
    assert "probes.json: probes[0]: 'file:///etc' is not a probe" in repo.run("apply", code=1).err
    render()
    assert review() == ("review", [("remark", "probes.json could not be read before this change")])


@pytest.fixture
def served(repo, make_firewall):
    """A firewall that serves port 8080, and the address of its frontend."""
    firewall = repo.target = make_firewall(LIVED_IN)
    firewall.origin("192.0.2.10", 8080, "old")
    commit_entries(repo, web(8080), www(), host("lb", "192.0.2.7"))
    repo.run("apply")
    return firewall, "{}:{}".format(*firewall.endpoint(WAN, 80))


def test_probes_of_each_sort_pass_after_an_apply(repo, served):
    """They ask the daemons that were just restarted; an IPv6 address is enough for a name."""
    firewall, address = served
    commit_entries(repo, web(8080), www(), host("lb", "2001:db8::7"), alias("shop", "lb"))
    resolver = "dns://{}:{}".format(*firewall.dns_endpoint())
    texts = [f"http://{address} host=shop.example.com", f"tcp://{address}", f"{resolver}/shop.example.com"]
    assert "nothing; 3 probes passed; confirmed." in repo.apply(*(f"--probe={text}" for text in texts)).out
    assert len(failures(f"{resolver}/missing.example.com")) == 1


def test_a_failed_probe_puts_the_previous_entries_back(repo, served, closed):
    """The ledger, the server's port and the resolver's answers all go back. `--probe` adds to the commit's."""
    firewall, address = served
    before = entries(firewall)
    commit_entries(repo, web(9090, retries="0"), web(1, "new"), www(), alias("shop", "nas"), host("b", "192.0.2.8"))
    repo.write("rendered/probes.json", json.dumps({"format": 1, "owner": "demo", "probes": [f"http://{address}"]}))
    repo.commit()
    result = repo.run("apply", f"--probe=tcp://{closed}", "--probe-timeout=1", code=1)
    assert "2 probes did not pass in 1 s. The previous entries were put back." in result.err
    assert "HTTP 503" in result.err
    assert (entries(firewall), firewall.get(WAN, 80).text) == (before, "old")
    assert firewall.resolve("lb.example.com") == ["192.0.2.7"]


def test_a_failed_way_back_is_exit_5(repo, served, closed):
    """The entries that failed their probe are still in place."""
    firewall, _ = served
    commit_entries(repo, web(9090), www(), host("lb", "192.0.2.7"))
    firewall.inject("before-write", "fail", skip=1)
    result = repo.run("apply", f"--probe=tcp://{closed}", "--probe-timeout=1", code=5)
    assert ("state unknown" in result.out, "rollback failed too" in result.err, port_of(firewall)) == (True, True, 9090)
    assert result.err.count(RECOVERY_HINT) == 1


def test_a_signal_rolls_back_what_is_not_yet_probed(repo, served, closed):
    """It does not wait for the probes' time to run out."""
    firewall, _ = served
    before = entries(firewall)
    commit_entries(repo, web(9090), www(), host("lb", "192.0.2.7"))
    restarted = firewall.inject("after-restart", "pause")
    with repo.start("apply", f"--probe=tcp://{closed}", "--probe-timeout=3600") as process:
        assert restarted.reached()
        restarted.release()
        process.send_signal(signal.SIGTERM)
        assert "did not pass before the interruption" in process.stderr.read()
    assert (process.returncode, entries(firewall)) == (1, before)


def test_an_answer_that_is_not_http_does_not_pass():
    """Another service may have the port."""
    listener = Listener(("127.0.0.1", 0), lambda peer: (peer.recv(1000), peer.sendall(b"SSH-2.0\r\n")))
    with closing(listener):
        assert failures(f"http://127.0.0.1:{listener.address[1]}")[0].endswith(": the answer is not HTTP")


def test_a_dns_probe_needs_a_server_to_ask(repo, monkeypatch):
    """The machine's own resolver is not assumed to exist."""
    monkeypatch.setattr("dns.resolver.Resolver", Mock(side_effect=dns.resolver.NoResolverConfiguration))
    assert "has no DNS server to ask" in repo.run("apply", "--probe", "dns:///a.example.com", code=1).err


def test_no_probe_passes_after_an_interruption():
    """The entries are then put back."""
    stop = threading.Event()
    stop.set()
    assert probes.failures([probes.Probe("web", lambda _: None)], 60, stop) == ["web: interrupted"]

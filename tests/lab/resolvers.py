"""Real Unbound and dnsmasq, which serve the host overrides and can ask nobody else."""

import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

import dns.message
import dns.query
import dns.reversename

from tests.lab.loopback import Endpoint, accepts, wait_until
from tests.lab.machine import Machine, run_check
from tests.lab.programs import require
from tests.lab.service import Service
from tests.lab.tree import Tree, decoded, find, ip_version, present, rows, text

_UNBOUND = """server:
interface: {host}@{port}
outgoing-interface: {host}
do-not-query-address: 0.0.0.0/0
do-ip6: no
local-zone: "." static
module-config: "iterator"
directory: "{folder}"
chroot: ""
username: ""
pidfile: ""
use-syslog: no
outgoing-range: 16
"""


def _records(config: Tree, section: str) -> Iterator[tuple[str, str]]:
    """Yield each name, aliases included, with its override's `ip` field. Nothing is escaped."""
    for override in rows(config, f"{section}/hosts"):
        for row in (override, *rows(override, "aliases/item")):
            yield ".".join(filter(None, [text(row, "host"), text(row, "domain")])), text(override, "ip")


class Resolver(Service):
    """A DNS daemon on its own loopback port."""

    @property
    def endpoint(self) -> Endpoint:
        """Where it listens, on UDP and TCP."""
        return self.machine.addresses.bind(self.process_name, 53)

    def resolve(self, name: str, rdtype: str) -> list[str]:
        """Return the answers, sorted; for PTR, the name may be an address."""
        if not self.running:
            raise ConnectionRefusedError(f"{self.process_name} is not running")
        question = dns.message.make_query(dns.reversename.from_address(name) if ip_version(name) else name, rdtype)
        host, port = self.endpoint
        response, _ = dns.query.udp_with_fallback(question, host, timeout=10, port=port)
        return sorted(record.to_text() for records in response.answer for record in records)

    def await_start(self, process: subprocess.Popen[bytes]) -> None:
        """Wait until a daemon listens or has given up."""
        wait_until(lambda: process.poll() is not None or accepts(self.endpoint), f"{self.process_name} to start")
        if process.returncode is None:
            self.adopt(process)


class Unbound(Resolver):
    """The DNS Resolver."""

    process_name = "unbound"

    def check(self, config: Tree, fail: bool, settings: Tree) -> tuple[int, list[str]]:
        """Run `unbound-checkconf`."""
        return run_check(require("unbound-checkconf"), self._write("unbound_test.conf", config, settings, fail))

    def restart(self, config: Tree, fail: bool) -> None:
        """Stop, then start without checking first."""
        self.stop()
        if not present(config, "unbound/enable"):
            return
        path = self._write("unbound.conf", config, find(config, "unbound"), fail)
        process = self.spawn(require("unbound"), "-d", "-c", path)
        # It listens before it reads its records, so an open port does not show that it will stay.
        wait_until(lambda: process.poll() is not None or "start of service" in "".join(self.output()), "Unbound")
        self.await_start(process)

    def _write(self, name: str, config: Tree, settings: Tree, broken: bool) -> Path:
        lines, reversed_already = [], set()
        for host, addresses in _records(config, "unbound"):
            for address in addresses.split(","):
                if address not in reversed_already:
                    reversed_already.add(address)
                    lines.append(f'local-data-ptr: "{address} {host}"')
                lines.append(f'local-data: "{host}. {"AAAA" if ":" in address else "A"} {address}"')
        lines += decoded(settings, "custom_options").splitlines() + ['local-data: "injected failure"'] * broken
        # Only local data is taken from raw text, since other directives could listen or forward elsewhere.
        kept = [line for line in "\n".join(lines).split("\n") if _is_local_data(line)]
        host, port = self.endpoint
        path = self.machine.etc / name
        path.write_text(_UNBOUND.format(host=host, port=port, folder=self.machine.etc) + "\n".join([*kept, ""]))
        return path


def _is_local_data(line: str) -> bool:
    return line.strip().startswith("local-") and "".join(line.split('"')[::2]).count(":") == 1


class Dnsmasq(Resolver):
    """The DNS Forwarder."""

    process_name = "dnsmasq"

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._lock = threading.RLock()
        self._generation = 0

    def restart(self, config: Tree, fail: bool) -> None:
        """Stop, then start in the background."""
        self.stop()
        if fail or not present(config, "dnsmasq/enable"):
            return
        hosts = self.machine.etc / "hosts"
        lines = [f"{address}\t{name}\n" for name, address in _records(config, "dnsmasq") if ip_version(address)]
        hosts.write_text("".join(lines))
        host, port = self.endpoint
        command = [require("dnsmasq"), "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"]
        command += [f"--addn-hosts={hosts}", "--bind-interfaces", f"--listen-address={host}", f"--port={port}"]
        generation = self._generation
        self.machine.background(lambda: self._start(command, generation), delay=0.03)

    def stop(self) -> None:
        """End the daemon, and call off a start that is still to come."""
        with self._lock:
            self._generation += 1
            super().stop()

    def _start(self, command: list[str], generation: int) -> None:
        with self._lock:
            if generation == self._generation:
                self.await_start(self.spawn(*command))

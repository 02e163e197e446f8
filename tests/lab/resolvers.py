"""Real Unbound and dnsmasq, which serve the host overrides and can ask nobody else."""

import signal
import subprocess
import threading
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import dns.message
import dns.query
import dns.reversename

from tests.lab.loopback import Endpoint, accepts, wait_until
from tests.lab.machine import Machine, run_check
from tests.lab.programs import require
from tests.lab.service import Service
from tests.lab.tree import Tree, decoded, find, ip_version, present, rows, text

# Unbound shuffles its outgoing ports when it starts, which is slow unless they are few.
_UNBOUND = """server:
interface: {host}@{port}
outgoing-interface: {host}
do-not-query-address: 0.0.0.0/0
do-ip6: no
module-config: "iterator"
directory: "{folder}"
chroot: ""
username: ""
pidfile: ""
use-syslog: no
outgoing-range: 16
outgoing-port-avoid: 1024-64999
include: "{hosts}"
{forwards}
auth-zone:
name: "."
zonefile: "{upstream}"
for-downstream: no
server:
{options}
remote-control:
control-enable: yes
control-interface: "{socket}"
"""
# A root zone stands for the rest of the DNS. Unbound recurses into it, and caches what it finds.
_UPSTREAM = """. 3600 SOA . . 1 3600 3600 3600 3600
*.public.example. 3600 A 198.51.100.1
*.public.example. 3600 AAAA 2001:db8:ffff::1
"""
# A wired Unbound answers everybody, so that only the packet filter keeps a client out.
_ON_EVERY_ADDRESS = "interface: 0.0.0.0@53\naccess-control: 0.0.0.0/0 allow\n"


def host_entries(config: Tree, settings: Tree) -> Iterator[dict[str, str]]:
    """Yield what `system_hosts_entries` does: the firewall's own name, DHCP's, then the overrides, unescaped."""
    for name, domain, address in _hosts(config, settings):
        yield {"ipaddr": address, "fqdn": ".".join(filter(None, [name, domain])), "name": name, "domain": domain}


def _hosts(config: Tree, settings: Tree) -> Iterator[tuple[str, str, str]]:
    domain = text(config, "system/domain")
    if domain and ip_version(own := text(config, "interfaces/lan/ipaddr")):
        yield text(config, "system/hostname"), domain, own
    if present(settings, "regdhcpstatic") and present(config, "dhcpd/lan/enable"):
        for mapping in rows(config, "dhcpd/lan/staticmap"):
            yield text(mapping, "hostname"), text(mapping, "domain") or domain, text(mapping, "ipaddr")
    for override in rows(settings, "hosts"):
        for row in (override, *rows(override, "aliases/item")):
            yield from (
                (text(row, "host"), text(row, "domain"), address) for address in text(override, "ip").split(",")
            )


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
        with self.machine.socket() as stream:
            stream.connect((host, port))
            stream.setblocking(False)
            response = dns.query.tcp(question, host, timeout=10, port=port, sock=stream)
        return sorted(record.to_text() for records in response.answer for record in records)

    def write_hosts(self, config: Tree) -> Path:
        """Write /etc/hosts, as either resolver's restart does."""
        entries = host_entries(config, find(config, "dnsmasq" if present(config, "dnsmasq/enable") else "unbound"))
        path = self.machine.etc / "hosts"
        path.write_text("".join("{ipaddr}\t{fqdn} {name}\n".format(**entry) for entry in entries))
        return path

    def await_start(self, process: subprocess.Popen[bytes]) -> None:
        """Wait until a daemon listens or has given up."""
        wait_until(
            lambda: process.poll() is not None or accepts(self.endpoint, self.machine.socket),
            f"{self.process_name} to start",
        )
        if process.returncode is None:
            self.adopt(process)


class Unbound(Resolver):
    """The DNS Resolver."""

    process_name = "unbound"

    def check(self, config: Tree, fail: bool, settings: Tree) -> tuple[int, list[str]]:
        """Run `unbound-checkconf`."""
        return run_check(require("unbound-checkconf"), self._write("unbound_test", config, settings, fail))

    def restart(self, config: Tree, fail: bool) -> None:
        """Stop, then start without checking first."""
        path = self._write("unbound", config, find(config, "unbound"), fail)
        if self.ignores_restart():
            return
        self.stop()
        if not present(config, "unbound/enable"):
            return
        self.write_hosts(config)
        process = self.spawn(require("unbound"), "-d", "-c", path)
        # It listens before it reads its records, so an open port does not show that it will stay.
        wait_until(lambda: process.poll() is not None or "start of service" in "".join(self.output()), "Unbound")
        self.await_start(process)

    def control(self, *arguments: str) -> tuple[int, list[str]]:
        """Run `unbound-control`, with any input after a `<`. While restarts are ignored, so is that input."""
        if "<" not in arguments:
            return run_check(require("unbound-control"), *arguments)
        if self.ignored_restarts:
            return 0, []
        return run_check(require("unbound-control"), *arguments[:-2], stdin=Path(arguments[-1]).read_bytes())

    def write_host_entries(self, config: Tree, name: str = "unbound", broken: bool = False) -> Path:
        """Write host_entries.conf: the system domain first, then domain by domain, with one PTR for each address."""
        domain = text(config, "system/domain")
        zone_type = text(config, "unbound/system_domain_local_zone_type") or "transparent"
        lines, reversed_already = [f'local-zone: "{domain}." {zone_type}'] if domain else [], set()
        by_domain: dict[str, list[dict[str, str]]] = {domain: []}
        for entry in host_entries(config, find(config, "unbound")):
            by_domain.setdefault(entry["domain"], []).append(entry)
        for entry in chain(*by_domain.values()):
            host, address = entry["fqdn"], entry["ipaddr"]
            if address not in reversed_already:
                reversed_already.add(address)
                lines.append(f'local-data-ptr: "{address} {host}"')
            if zone_type == "redirect" and entry["domain"] == domain:
                lines.append(f'local-zone: "{host}." redirect')
            lines.append(f'local-data: "{host}. {"AAAA" if ":" in address else "A"} {address}"')
        if broken:
            lines.append('local-data: "injected failure"')
        path = self.machine.etc / name / "host_entries.conf"
        path.write_text(_local_data("\n".join(lines)))
        return path

    def _write(self, name: str, config: Tree, settings: Tree, broken: bool) -> Path:
        folder = self.machine.etc / name
        folder.mkdir(exist_ok=True)
        hosts, path, upstream = self.write_host_entries(config, name, broken), folder / "unbound.conf", folder / "root"
        upstream.write_text(_UPSTREAM)
        host, port = self.endpoint
        options, socket = _local_data(decoded(settings, "custom_options")), self.machine.tmp / "unbound.socket"
        options = _ON_EVERY_ADDRESS * bool(self.machine.network) + options
        places = {"host": host, "port": port, "folder": folder, "hosts": hosts, "socket": socket, "upstream": upstream}
        path.write_text(_UNBOUND.format(**places, forwards=_forward_zones(config), options=options))
        return path


def _forward_zones(config: Tree) -> str:
    """Unbound loads and lists these, but may query no address."""
    servers: dict[str, str] = {}
    for override in rows(config, "unbound/domainoverrides"):
        zone = next(iter(override.values()))  # as pfSense takes it
        servers[zone] = servers.get(zone, "") + f"forward-addr: {text(override, 'ip')}\n"
    return "".join(f'forward-zone:\nname: "{zone}"\n{lines}' for zone, lines in servers.items())


def _local_data(lines: str) -> str:
    """Keep only local data, since other directives could listen or forward elsewhere."""
    return "".join(f"{line}\n" for line in lines.split("\n") if _is_local_data(line))


def _is_local_data(line: str) -> bool:
    return line.strip().startswith("local-") and "".join(line.split('"')[::2]).count(":") == 1


class Dnsmasq(Resolver):
    """The DNS Forwarder."""

    process_name = "dnsmasq"

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self.listeners: list[tuple[str, int]] = []  # As configured; `endpoint` stands for them all.
        self._lock = threading.RLock()
        self._generation = 0
        self._servers: list[str] = []

    def restart(self, config: Tree, fail: bool) -> None:
        """Stop, then start in the background."""
        if self.ignores_restart():
            return
        self.stop()
        if fail or not present(config, "dnsmasq/enable"):
            return
        hosts = self.write_hosts(config)
        self.listeners = [
            (text(config, f"interfaces/{key}/ipaddr") or "127.0.0.1", int(text(config, "dnsmasq/port") or 53))
            for key in (text(config, "dnsmasq/interface") or "lo0").split(",")
        ]
        host, port = self.endpoint
        command = [require("dnsmasq"), "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"]
        command += [f"--addn-hosts={hosts}", "--bind-interfaces", f"--listen-address={host}", f"--port={port}"]
        options = decoded(config, "dnsmasq/custom_options").split()
        command += [f"--{option}" for option in options if option.startswith(("address=", "local=/pfgitops-"))]
        overrides = rows(config, "dnsmasq/domainoverrides")
        self._servers = [f"--server=/{text(row, 'domain')}/{text(row, 'ip')}" for row in overrides]
        generation = self._generation
        self.machine.background(lambda: self._start(command, generation), delay=0.03)

    def hang_up(self) -> None:
        """Make it read /etc/hosts again, unless restarts are ignored."""
        if self.running and not self.ignored_restarts:
            self.process.send_signal(signal.SIGHUP)

    def ps(self, *arguments: str) -> tuple[int, list[str]]:
        """Show the daemon's command line, with the domain overrides that it is not given lest it dial them."""
        if not self.running or arguments != ("-ww", "-o", "command=", "-p", str(self.process.pid)):
            return 1, []
        return 0, [" ".join([*self.process.args, *self._servers])]

    def stop(self) -> None:
        """End the daemon, and call off a start that is still to come."""
        with self._lock:
            self._generation += 1
            super().stop()

    def _start(self, command: list[str], generation: int) -> None:
        with self._lock:
            if generation == self._generation:
                self.await_start(self.spawn(*command))

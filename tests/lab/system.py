"""The firewall behind its web server: scripts, and the services and counters that they reach."""

import collections
import shlex
import subprocess
import threading
import time
from collections.abc import Callable
from typing import Any

from tests.lab import interpreter
from tests.lab.bgp import Frr, OpenBgpd
from tests.lab.faults import Faults
from tests.lab.haproxy.daemon import HAProxy
from tests.lab.interfaces import Interfaces
from tests.lab.machine import Machine
from tests.lab.packet_filter import PacketFilter
from tests.lab.resolvers import Dnsmasq, Unbound, host_entries
from tests.lab.tree import Tree

VERSIONS = {"2.7.2": "2.7.2-RELEASE", "master": "2.9.0-DEVELOPMENT"}


class System:
    """The state that outlives a request."""

    def __init__(self, machine: Machine, flavour: str, command: list[str]) -> None:
        self.machine, self.flavour, self.command = machine, flavour, command
        self.services: dict[str, Any] = {
            "haproxy": HAProxy(machine),
            "unbound": Unbound(machine),
            "dnsmasq": Dnsmasq(machine),
            "frr": Frr(machine),
            "openbgpd": OpenBgpd(machine),
            "filter": PacketFilter(machine, flavour),
            "vip": Interfaces(machine),
        }
        self.services["haproxy"].lookup = self._lookup
        self.faults = Faults()
        self.writes = 0
        self.restarts: collections.Counter[str] = collections.Counter()
        self.steps: list[str] = []
        self.log: list[str] = []
        self.queued: set[Script] = set()
        self.scripts: set[interpreter.Interpreter] = set()
        self.detached: set[interpreter.Interpreter] = set()
        self.globals = {
            "product_name": "pfSense",
            "product_label": "pfSense",
            "product_version": VERSIONS[flavour],
            "xml_rootobj": "pfsense",
            "conf_path": str(machine.conf),
            "cf_conf_path": str(machine.conf),
            "varrun_path": str(machine.run),
            "varetc_path": str(machine.etc),
            "etc_path": str(machine.etc),
            "unbound_chroot_path": str(machine.etc / "unbound"),
            "tmp_path": str(machine.tmp),
        }

    def _lookup(self, name: str) -> list[str]:
        """Ask Unbound for a name under `.internal`. Any other name stands for itself, and is never resolved."""
        if not name.endswith(".internal"):
            return [name]
        return self.services["unbound"].resolve(name, "A") if self.services["unbound"].running else []

    def evaluate(self, code: str) -> Any:
        """Run code for the test itself: no XML-RPC lock, no counting and no faults."""
        script = Script(self, {"code": code})
        status, output = script.run()
        if status or not script.results:
            raise RuntimeError(f"PHP ended with status {status}: {output.decode(errors='replace')}")
        return script.results[0]

    def saved_config(self) -> Tree:
        """Parse config.xml."""
        config = self.evaluate("$toreturn = parse_xml_config(lab_config_file(), 'pfsense');")
        if not isinstance(config, dict):
            raise AssertionError("config.xml does not parse")  # noqa: TRY004 (a finding, not a misuse)
        return config

    def detach(self, command: str) -> subprocess.Popen[bytes]:
        """Start a shell command that runs a PHP file. It is counted, and meets faults, as a call does."""
        program, flag, *argv = shlex.split(command.removesuffix(" >/dev/null 2>&1"))
        if (program, flag) != ("/usr/local/bin/php", "-f"):
            raise ValueError(f"the lab cannot run {command!r}")
        script = Script(self, {"argv": argv}, lambda _action: None)
        self.detached.add(script.php)
        self.machine.background(script.run)
        return script.php.process

    def halt(self) -> None:
        """End every script, then every daemon."""
        for script in list(self.scripts):
            script.process.kill()
        self.faults.clear()
        try:
            self.machine.wait_idle()
        finally:
            for service in self.services.values():
                service.stop()

    def stop(self) -> None:
        """Halt for good."""
        try:
            self.halt()
        finally:
            self.machine.close()


class Script:
    """One request. Each `on_` method answers the `lab_call` of that name."""

    def __init__(self, system: System, request: Tree, hang_up: Callable[[str], None] | None = None) -> None:
        self._system, self._request, self._hang_up = system, request, hang_up
        self._remote = hang_up is not None
        self.php = interpreter.Interpreter(system.command, system.machine.tmp)
        system.scripts.add(self.php)
        self.results: list[Any] = []
        self._children: list[subprocess.Popen[bytes]] = []

    def run(self) -> tuple[int, bytes]:
        """Return PHP's exit status and output."""
        try:
            return self.php.converse(lambda name, arguments: getattr(self, f"on_{name}")(*arguments))
        finally:
            self._system.scripts.discard(self.php)
            self._system.detached.discard(self.php)
            self._system.queued.discard(self)
            threading.Thread(target=self._close_lock, daemon=True).start()

    def _close_lock(self) -> None:
        """Keep the lock's descriptor open while a child runs, as inheriting it would. An `unlock` still frees it."""
        with self.php.lock:
            while any(child.returncode is None and child.poll() is None for child in self._children):
                time.sleep(0.1)

    def on_request(self) -> Tree:
        """Say what to do."""
        return {**self._request, "flavour": self._system.flavour, "g": self._system.globals}

    def on_result(self, value: object) -> None:
        """Keep `$toreturn`."""
        self.results.append(value)

    def on_queued(self) -> None:
        """Note that a call has loaded the configuration and is about to wait for the lock."""
        self._system.queued.add(self)

    def on_point(self, point: str, service: str | None) -> str | None:
        """Carry out the faults that are due, and return the action that PHP must carry out itself."""
        if self._hang_up is None:
            return None
        action = None
        for fault in self._system.faults.due(point, service):
            fault.strike()
            if fault.action == "die":
                self.php.process.kill()
            elif fault.action in {"drop", "504"}:
                self._hang_up(fault.action)
            elif fault.action != "pause":
                action = fault.action
        return action

    def on_wrote(self) -> None:
        """Count a write."""
        self._system.writes += self._remote

    def on_count(self, service: str) -> None:
        """Count a restart."""
        if self._remote:
            self._system.restarts[service] += 1
            self._system.steps.append(service)

    def on_check(self, service: str, *arguments: object) -> object:
        """Run a service's own check."""
        return self._system.services[service].check(*arguments)

    def on_restart(self, service: str, config: Tree, fail: bool, *arguments: object) -> object:
        """Restart a service."""
        self.on_count(service)
        daemon = self._system.services[service]
        earlier = daemon.process
        result = daemon.restart(config, fail, *arguments)
        if daemon.process not in {None, earlier}:
            self._children.append(daemon.process)
        return result

    def on_detach(self, command: str) -> None:
        """Start a process that outlives the request."""
        self._children.append(self._system.detach(command))

    def on_crash(self, service: str) -> None:
        """End a service that has just been restarted."""
        self._system.services[service].stop()

    def on_queue_filter(self, fail: bool) -> None:
        """Reload the filter later, from the saved configuration, as another process would."""
        self._system.machine.background(lambda: self.on_restart("filter", self._system.saved_config(), fail))

    def on_command(self, command: str) -> tuple[int, str]:
        """Run one of the firewall's programs, and return its exit status and output."""
        services = self._system.services
        programs = {
            "/sbin/pfctl": services["filter"].pfctl,
            "/usr/local/sbin/unbound-control": services["unbound"].control,
            "/bin/ps": services["dnsmasq"].ps,
            "/usr/local/bin/vtysh": services["frr"].vtysh,
            "/usr/local/etc/rc.d/frr.sh": services["frr"].rc_script,
            "/bin/pgrep": services["frr"].pgrep,
        }
        program, *arguments = shlex.split(command.removesuffix(" 2>&1"))
        status, lines = programs[program](*arguments)
        return status, "".join(f"{line}\n" for line in lines)

    def on_dial(self, address: str, port: int) -> object:
        """Return where dnsmasq stands, if it listens on that address and port of the firewall."""
        dnsmasq = self._system.services["dnsmasq"]
        return dnsmasq.endpoint if (address.removeprefix("udp://"), port) in dnsmasq.listeners else None

    def on_host_entries(self, config: Tree, settings: Tree) -> list[dict[str, str]]:
        """Return what `system_hosts_entries` does."""
        return list(host_entries(config, settings))

    def on_write_host_entries(self, config: Tree) -> None:
        """Do what `unbound_add_host_entries` does."""
        self._system.services["unbound"].write_host_entries(config)

    def on_signal(self, daemon: str, name: str) -> None:
        """Send a daemon a signal."""
        {("dnsmasq", "HUP"): self._system.services["dnsmasq"].hang_up}[daemon, name]()

    def on_has_rules(self) -> bool:
        """Tell whether the last filter reload worked."""
        return bool(self._system.services["filter"].running)

    def on_has_process(self, name: str) -> bool:
        """Tell whether one of this firewall's daemons has that name."""
        return any(s.process_name == name and s.running for s in self._system.services.values())

    def on_has_pid(self, pid: int) -> bool:
        """Tell whether one of this firewall's daemons has that process id."""
        return any(s.running and s.process and s.process.pid == pid for s in self._system.services.values())

    def on_addresses(self, device: str) -> object:
        """Return a device's virtual IPs."""
        return self._system.services["vip"].listed(device)

    def on_ifconfig(self, device: str, address: str, bits: str | None) -> None:
        """Add or remove a virtual IP."""
        self._system.steps.append(f"{'up' if bits else 'down'} {address}")
        self._system.services["vip"].configure(device, address, bits)

    def on_enable_carp(self) -> None:
        """Switch CARP on."""
        if self._system.machine.carp == "DISABLED":
            self._system.machine.carp = "MASTER"

    def on_carp(self) -> str:
        """Return the state of every CARP address."""
        return self._system.machine.carp

    def on_log(self, message: str) -> None:
        """Keep a line of the system log."""
        self._system.log.append(message)
